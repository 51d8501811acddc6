/* Array conversions among bf16, fp16, fp32 and fp64. The rules of base.h apply. */
#ifndef SOFTHALF_CONVERT_H_
#define SOFTHALF_CONVERT_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_rounding;
enum {
  SOFTHALF_ROUND_NEAREST = 0,     /* ties to even */
  SOFTHALF_ROUND_TOWARD_ZERO = 1, /* so a finite value stays finite */
  /* To one of the two neighbours, with odds that make the mean exact (to 2^-16 of their distance
   * in bf16, and 2^-13 in fp16). A value beyond the largest finite one rounds as to nearest, so
   * luck never decides an overflow. The destination must be bf16 or fp16. */
  SOFTHALF_ROUND_STOCHASTIC = 2
};

typedef struct softhalf_convert_args {
  size_t struct_size;
  softhalf_dtype from, to;
  softhalf_rounding rounding;
  softhalf_flags flags; /* SOFTHALF_SATURATE */
  size_t count;
  /* Stochastic rounding of element i depends only on seed, step, tensor and first_index + i. So
   * replicas agree, and a shard that gives its offset as first_index agrees with the whole. */
  uint64_t seed, step, tensor, first_index;
} softhalf_convert_args;

/* Rounds to nearest, and overflows to infinity. */
static inline softhalf_convert_args softhalf_convert_defaults(softhalf_dtype from,
                                                              softhalf_dtype to, size_t count) {
  softhalf_convert_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.from = from;
  args.to = to;
  args.count = count;
  return args;
}

/* destination[i] = source[i] for two dense arrays, rounded once as `rounding` says, from fp64 too.
 *
 * Error: none but that rounding, for every input and on every machine. So widening is exact, and
 * subnormals are never flushed. Zero keeps its sign, Inf stays Inf, and a NaN stays a NaN.
 *
 * It may be in place, if the two types have the same size. */
SOFTHALF_API softhalf_status softhalf_convert(const softhalf_context* context,
                                              const softhalf_convert_args* args, const void* source,
                                              void* destination);

SOFTHALF_END_C

#endif /* SOFTHALF_CONVERT_H_ */
