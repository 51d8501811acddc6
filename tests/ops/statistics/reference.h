// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_STATISTICS_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_STATISTICS_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

// Unlike the library, they do not add to what the result holds.
void sum_squares(softhalf_dtype dtype, size_t count, const void* values, double* sum);
void scan_fp16_range(softhalf_dtype dtype, size_t count, const void* values,
                     softhalf_fp16_range* range);
void count_non_finite(softhalf_dtype dtype, size_t count, const void* values, uint64_t* non_finite);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_STATISTICS_REFERENCE_H_
