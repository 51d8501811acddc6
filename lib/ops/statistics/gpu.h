// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_STATISTICS_GPU_H_
#define SOFTHALF_OPS_STATISTICS_GPU_H_

#include "gpu/jobs.h"
#include "ops/statistics/device.h"

namespace softhalf::gpu {

inline void AddStatistics(Plan& plan, const gpu_statistics_job& job, const Tensor& values,
                          const Tensor& result) {
  const uint32_t blocks = Narrow(DivideUp(job.count, SPEC_SQUARES_BLOCK));
  if (blocks == 0) return;
  plan.NeedScratch(sizeof(uint32_t) * GPU_STATISTICS_WORDS * blocks);
  plan.Add(job.goal == GPU_STATISTICS_SQUARES ? Kernel::square_blocks : Kernel::classify_blocks,
           {values, kScratch}, job,
           {Work::kRowGroups, blocks, SPEC_SQUARES_BLOCK / SPEC_ROW_LANES * kLightCost});
  plan.Add(Kernel::finish_statistics, {kScratch, result}, job,
           {Work::kGroups, 1, kHeavyCost, blocks});
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_STATISTICS_GPU_H_
