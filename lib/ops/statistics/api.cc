#include "core/run.h"
#include "ops/statistics/op.h"

using namespace softhalf;

softhalf_status softhalf_count_non_finite(const softhalf_context* context, softhalf_dtype dtype,
                                          size_t count, const void* values, uint64_t* non_finite) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run(context, &args, op::CountNonFinite{values, non_finite});
}

softhalf_status softhalf_sum_squares(const softhalf_context* context, softhalf_dtype dtype,
                                     size_t count, const void* values, double* sum) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run(context, &args, op::SumSquares{values, sum});
}

softhalf_status softhalf_scan_fp16_range(const softhalf_context* context, softhalf_dtype dtype,
                                         size_t count, const void* values,
                                         softhalf_fp16_range* range) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run(context, &args, op::Fp16Range{values, range});
}
