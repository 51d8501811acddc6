// The statistics of gradients on a GPU.
#include "ops/statistics/gpu.h"
#include "gpu/run.h"
#include "ops/statistics/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

static_assert(sizeof(softhalf_fp16_range) == GPU_STATISTICS_WORDS * sizeof(uint64_t));

void PlanCountNonFinite(Plan& plan, const op::ArrayArgs& args,
                        const Tensors<op::CountNonFinite>& t) {
  AddStatistics(plan, Narrow(args.count), GPU_STATISTICS_NON_FINITE, t.values, t.non_finite);
}

void PlanSumSquares(Plan& plan, const op::ArrayArgs& args, const Tensors<op::SumSquares>& t) {
  AddStatistics(plan, Narrow(args.count), GPU_STATISTICS_SQUARES, t.values, t.sum);
}

void PlanFp16Range(Plan& plan, const op::ArrayArgs& args, const Tensors<op::Fp16Range>& t) {
  AddStatistics(plan, Narrow(args.count), GPU_STATISTICS_RANGE, t.values, t.range);
}

}  // namespace

softhalf_status softhalf_gpu_count_non_finite(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                              softhalf_gpu_buffer values,
                                              softhalf_gpu_buffer non_finite) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run<op::CountNonFinite>(gpu, &args, {values, non_finite}, PlanCountNonFinite);
}

softhalf_status softhalf_gpu_sum_squares(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                         softhalf_gpu_buffer values, softhalf_gpu_buffer sum) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run<op::SumSquares>(gpu, &args, {values, sum}, PlanSumSquares);
}

softhalf_status softhalf_gpu_scan_fp16_range(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                             softhalf_gpu_buffer values,
                                             softhalf_gpu_buffer range) {
  const op::ArrayArgs args = {sizeof args, dtype, count};
  return Run<op::Fp16Range>(gpu, &args, {values, range}, PlanFp16Range);
}
