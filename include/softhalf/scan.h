/* Read-only passes over a tensor: its norm, whether it is finite, and whether it fits fp16.
 *
 * The rules of base.h apply. `values` is a dense array. Each call adds to a result that the caller
 * has zeroed, so one result can cover many tensors, and a count of 0 leaves it as it is. */
#ifndef SOFTHALF_SCAN_H_
#define SOFTHALF_SCAN_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

/* Adds the number of Inf and NaN values to *non_finite. */
SOFTHALF_API softhalf_status softhalf_count_non_finite(const softhalf_context* context,
                                                       softhalf_dtype dtype, size_t count,
                                                       const void* values, uint64_t* non_finite);

/* Adds the squares of the values to *sum. Its square root is the global gradient norm.
 *
 * Blocks of 4096 values are summed in fp32, scaled by a power of two where that is needed, and then
 * added in order in double. The relative error is below 2^-15.
 *
 * The sum stays finite if and only if all values are, however large they are, so this is the
 * non-finite check too. */
SOFTHALF_API softhalf_status softhalf_sum_squares(const softhalf_context* context,
                                                  softhalf_dtype dtype, size_t count,
                                                  const void* values, double* sum);

/* What rounding to nearest in fp16 would do to a tensor. Each value is in exactly one count. */
typedef struct softhalf_fp16_range {
  uint64_t zero;        /* is zero already */
  uint64_t vanishing;   /* would become zero */
  uint64_t subnormal;   /* would become subnormal, and so keep fewer than 11 bits */
  uint64_t normal;      /* would fit */
  uint64_t overflowing; /* is finite, and would become Inf */
  uint64_t non_finite;  /* is Inf or NaN already */
  double largest;       /* the largest finite magnitude */
} softhalf_fp16_range;

/* Adds to the counts of *range, and raises its `largest`. All are exact, and ignore the sign. */
SOFTHALF_API softhalf_status softhalf_scan_fp16_range(const softhalf_context* context,
                                                      softhalf_dtype dtype, size_t count,
                                                      const void* values,
                                                      softhalf_fp16_range* range);

SOFTHALF_END_C

#endif /* SOFTHALF_SCAN_H_ */
