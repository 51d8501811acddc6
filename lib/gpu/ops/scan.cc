// The read-only passes over a tensor.
#include "gpu/ops/jobs.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// What a scan adds to.
struct Goal {
  uint32_t goal;
  check::ScanRules* rules;
  BufferTexts texts;
};

constexpr Goal kNonFinite = {GPU_SCAN_NON_FINITE, check::CountNonFinite,
                             SOFTHALF_BUFFER_TEXTS("non_finite")};
constexpr Goal kSquares = {GPU_SCAN_SQUARES, check::SumSquares, SOFTHALF_BUFFER_TEXTS("sum")};
constexpr Goal kRange = {GPU_SCAN_RANGE, check::ScanFp16Range, SOFTHALF_BUFFER_TEXTS("range")};
static_assert(sizeof(softhalf_fp16_range) == GPU_SCAN_WORDS * sizeof(uint64_t));

softhalf_status Scan(softhalf_gpu* gpu, const Goal& goal, softhalf_dtype dtype, size_t count,
                     Buffer values, Buffer result) {
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(goal.rules(dtype, count, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(values), {&result, goal.texts}}));
  Plan plan(gpu);
  AddScan(plan, {Narrow(count), goal.goal}, values, result);
  return plan.Run();
}

}  // namespace

softhalf_status softhalf_gpu_count_non_finite(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                              softhalf_gpu_buffer values,
                                              softhalf_gpu_buffer non_finite) {
  return Scan(gpu, kNonFinite, dtype, count, values, non_finite);
}

softhalf_status softhalf_gpu_sum_squares(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                         softhalf_gpu_buffer values, softhalf_gpu_buffer sum) {
  return Scan(gpu, kSquares, dtype, count, values, sum);
}

softhalf_status softhalf_gpu_scan_fp16_range(softhalf_gpu* gpu, softhalf_dtype dtype, size_t count,
                                             softhalf_gpu_buffer values,
                                             softhalf_gpu_buffer range) {
  return Scan(gpu, kRange, dtype, count, values, range);
}
