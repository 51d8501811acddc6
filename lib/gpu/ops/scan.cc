// The read-only passes over a tensor.
#include "gpu/ops/jobs.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// What a scan adds to.
struct Goal {
  uint32_t goal;
  size_t bytes;
  check::Role role;
  BufferTexts texts;
};

#define SOFTHALF_GOAL(goal, type, name) \
  {goal, sizeof(type), SOFTHALF_ROLE(name, check::kOutput), SOFTHALF_BUFFER_TEXTS(name)}

constexpr Goal kNonFinite = SOFTHALF_GOAL(GPU_SCAN_NON_FINITE, uint64_t, "non_finite");
constexpr Goal kSquares = SOFTHALF_GOAL(GPU_SCAN_SQUARES, double, "sum");
constexpr Goal kRange = SOFTHALF_GOAL(GPU_SCAN_RANGE, softhalf_fp16_range, "range");
static_assert(kRange.bytes == GPU_SCAN_WORDS * sizeof(uint64_t));

softhalf_status Scan(softhalf_gpu* gpu, const Goal& goal, softhalf_dtype dtype, size_t count,
                     Buffer values, Buffer result) {
  static constexpr check::Role kValues = SOFTHALF_ROLE("values", check::kInput);
  const StandardFpMode mode;
  check::Operand operands[2];
  SOFTHALF_TRY(check::Describe(kValues, dtype, count, &operands[0]));
  operands[1] = {&goal.role, nullptr, SOFTHALF_INT64, goal.bytes};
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
