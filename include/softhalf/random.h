/* Random fills, dropout, and sampling a token. The rules of base.h apply. */
#ifndef SOFTHALF_RANDOM_H_
#define SOFTHALF_RANDOM_H_

#include "softhalf/tensor.h"

SOFTHALF_BEGIN_C

/* The generator has no state. Its numbers for an element depend only on seed, step, stream and
 * first_index + i, where i is the element's row-major index. So layouts, threads and machines
 * agree, and a shard that gives its offset as first_index agrees with the whole.
 *
 * Give each use its own stream, and count the step up for each new draw. It is not for secrets. */
typedef struct softhalf_counter {
  uint64_t seed, step, stream, first_index;
} softhalf_counter;

typedef int32_t softhalf_distribution;
enum {
  /* a + (b - a) * u, for a u of 24 random bits in [0, 1), and a <= b. Where that would round to b
   * or more, y is the last value below b, but never less than the rounded a. */
  SOFTHALF_UNIFORM = 1,
  /* a + b * z, for b >= 0 and a standard normal z, by Box and Muller's method from two such u. So
   * |z| is below 5.8. It is within 2^-20 * (1 + |z|) of that method's exact value. */
  SOFTHALF_NORMAL = 2
};

typedef struct softhalf_random_args {
  size_t struct_size;
  softhalf_distribution distribution;
  float a, b; /* finite */
  softhalf_counter counter;
  softhalf_tensor y;
} softhalf_random_args;

/* a = 0 and b = 1. */
static inline softhalf_random_args softhalf_random_defaults(softhalf_distribution distribution,
                                                            softhalf_tensor y) {
  softhalf_random_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.distribution = distribution;
  args.b = 1;
  args.y = y;
  return args;
}

/* Fills y with random numbers, which are made in fp32 and rounded once. */
SOFTHALF_API softhalf_status softhalf_random(const softhalf_context* context,
                                             const softhalf_random_args* args, void* y);

typedef struct softhalf_dropout_args {
  size_t struct_size;
  float probability;    /* of dropping: from 0 to 1 */
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY */
  /* Bit i is set if all of axis i shares one draw, and so counts as size 1 for the index. Setting
   * those of the spatial axes drops whole channels. */
  uint32_t shared_axes;
  softhalf_counter counter;
  softhalf_tensor x, y; /* of one shape */
} softhalf_dropout_args;

/* A draw for each element, and a y laid out like x. */
static inline softhalf_dropout_args softhalf_dropout_defaults(softhalf_tensor x,
                                                              float probability) {
  softhalf_dropout_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.probability = probability;
  args.x = x;
  args.y = x;
  return args;
}

/* y = +0 where the element's u, as in SOFTHALF_UNIFORM, is below the probability, whatever x is.
 * Elsewhere y = x * (1 / (1 - probability)), within 3 * 2^-24 * |y| before its rounding.
 *
 * The same call on dy is the backward pass, so no mask is stored. y may be in place on x. */
SOFTHALF_API softhalf_status softhalf_dropout(const softhalf_context* context,
                                              const softhalf_dropout_args* args, const void* x,
                                              void* y);

typedef struct softhalf_sample_args {
  size_t struct_size;
  float temperature;          /* finite, and not negative; 0 takes the first of the largest */
  float top_p;                /* above 0, and at most 1, which keeps all */
  softhalf_dtype token_dtype; /* SOFTHALF_INT32 or SOFTHALF_INT64 */
  size_t top_k;               /* 0 keeps all */
  softhalf_counter counter;   /* a row counts as one element */
  softhalf_tensor logits;     /* its last axis has from 1 to 2^31 - 1 tokens */
} softhalf_sample_args;

/* The distribution as it is, and int32 tokens. */
static inline softhalf_sample_args softhalf_sample_defaults(softhalf_tensor logits) {
  softhalf_sample_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.temperature = 1;
  args.top_p = 1;
  args.token_dtype = SOFTHALF_INT32;
  args.logits = logits;
  return args;
}

/* Draws one token from each row, by softmax(logits / temperature), into a dense array.
 *
 * It first keeps the top_k largest logits, and of those the fewest largest ones that hold top_p of
 * their probability. Equal logits stay or go together. A row with NaN, or of only -Inf, gives -1.
 *
 * Order: a token's weight is 2^30 * exp((logit - the largest) / temperature), rounded to an
 * integer, so all sums are exact. The draw picks a point in their sum, in the order of the tokens.
 *
 * Error: a weight is within 1, plus 2^-18 of itself. It sorts nothing: time is linear in the row.
 */
SOFTHALF_API softhalf_status softhalf_sample(const softhalf_context* context,
                                             const softhalf_sample_args* args, const void* logits,
                                             void* tokens);

SOFTHALF_END_C

#endif /* SOFTHALF_RANDOM_H_ */
