// The step that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_SUMS_GPU_H_
#define SOFTHALF_OPS_SUMS_GPU_H_

#include "gpu/jobs.h"
#include "ops/sums/device.h"

namespace softhalf::gpu {

// The `sums` rows of y share the rows of `shape`. x and statistics are as in gpu_column_sums.
inline void AddColumnSums(Plan& plan, const gpu_shape& shape, uint32_t sums, const Tensor& terms,
                          const Tensor& y, const Tensor& x = kAbsent,
                          const Tensor& statistics = kAbsent) {
  if (!y.is_used()) return;
  plan.Add(Kernel::column_sums, {terms, x, statistics, y, kScratch},
           gpu_column_sums_job{shape, sums},
           {Work::kItems, uint64_t{sums} * shape.cols, kHeavyCost, shape.all_rows / sums, 1,
            sizeof(spec_sum)});
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_SUMS_GPU_H_
