// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_STATISTICS_GPU_H_
#define SOFTHALF_OPS_STATISTICS_GPU_H_

#include "gpu/jobs.h"
#include "ops/statistics/device.h"

namespace softhalf::gpu {

inline void AddStatistics(Plan& plan, uint32_t count, uint32_t goal, const Tensor& values,
                          const Tensor& result) {
  const uint32_t blocks = Narrow(DivideUp(count, SPEC_SQUARES_BLOCK));
  if (blocks == 0) return;
  const Tensor words = plan.Scratch(SOFTHALF_INT32, uint64_t{GPU_STATISTICS_WORDS} * blocks);
  const Kernel kernel =
      goal == GPU_STATISTICS_SQUARES ? Kernel::square_blocks : Kernel::classify_blocks;
  const RowWork rows =
      EachRow(plan, kernel, blocks, std::min<uint32_t>(count, SPEC_SQUARES_BLOCK), kLightCost);
  const gpu_statistics_job job = {count, goal, rows.teams};
  plan.Add(kernel, {values, words}, job, rows.work);
  plan.Add(Kernel::finish_statistics, {words, result}, job, {{1}, 1, kHeavyCost, blocks});
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_STATISTICS_GPU_H_
