/* Add, multiply and scale, and the sums that are the backward pass of broadcasting.
 *
 * The rules of base.h apply. */
#ifndef SOFTHALF_ELEMENTWISE_H_
#define SOFTHALF_ELEMENTWISE_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_binary_args {
  size_t struct_size;
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY */
  softhalf_layout a, y; /* of one shape */
  softhalf_layout b;    /* its batch, rows and columns are each those of a, or 1 to serve all */
} softhalf_binary_args;

/* A y laid out like a. */
static inline softhalf_binary_args softhalf_binary_defaults(softhalf_layout a, softhalf_layout b) {
  softhalf_binary_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.a = a;
  args.y = a;
  args.b = b;
  return args;
}

/* y = a + b, as an IEEE fp32 addition that is then rounded to y. If all three have one dtype, that
 * is the correctly rounded sum. y may be in place on a, or on a b that is not broadcast. */
SOFTHALF_API softhalf_status softhalf_add(const softhalf_context* context,
                                          const softhalf_binary_args* args, const void* a,
                                          const void* b, void* y);

/* y = a * b, otherwise as softhalf_add. */
SOFTHALF_API softhalf_status softhalf_multiply(const softhalf_context* context,
                                               const softhalf_binary_args* args, const void* a,
                                               const void* b, void* y);

typedef struct softhalf_scale_args {
  size_t struct_size;
  float scale;          /* finite */
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY */
  softhalf_layout x, y; /* of one shape */
} softhalf_scale_args;

/* A y laid out like x. */
static inline softhalf_scale_args softhalf_scale_defaults(softhalf_layout x, float scale) {
  softhalf_scale_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.scale = scale;
  args.x = x;
  args.y = x;
  return args;
}

/* y = scale * x, with the bits of softhalf_multiply by one fp32 value. y may be in place. */
SOFTHALF_API softhalf_status softhalf_scale(const softhalf_context* context,
                                            const softhalf_scale_args* args, const void* x,
                                            void* y);

typedef struct softhalf_sums_args {
  size_t struct_size;
  softhalf_flags flags; /* SOFTHALF_ACCUMULATE, SOFTHALF_FLUSH_TINY */
  softhalf_layout x, y;
} softhalf_sums_args;

/* Overwrites y. */
static inline softhalf_sums_args softhalf_sums_defaults(softhalf_layout x, softhalf_layout y) {
  softhalf_sums_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.x = x;
  args.y = y;
  return args;
}

/* The sum of each row. y has the batch and rows of x, and one column.
 *
 * Order: element i goes to partial sum i mod 16, each of which keeps its rounding errors, and they
 * are merged by halving. So zeros on either side of a row change nothing.
 *
 * Error: before its rounding, a sum of n terms is within 2^-24 * |sum| + n^2 * 2^-48 * sum |x|.
 * Inf, NaN and overflow act as in any fp32 sum. It is never in place. */
SOFTHALF_API softhalf_status softhalf_row_sums(const softhalf_context* context,
                                               const softhalf_sums_args* args, const void* x,
                                               void* y);

/* The sum of each column. y has one row, the columns of x, and either its batch or a batch of 1,
 * which sums over all matrices.
 *
 * Order: rows are added one by one, to one sum that keeps its rounding errors, so rows of zeros
 * change nothing. Otherwise as softhalf_row_sums. */
SOFTHALF_API softhalf_status softhalf_column_sums(const softhalf_context* context,
                                                  const softhalf_sums_args* args, const void* x,
                                                  void* y);

SOFTHALF_END_C

#endif /* SOFTHALF_ELEMENTWISE_H_ */
