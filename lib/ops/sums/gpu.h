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
  const uint32_t rows = shape.all_rows / sums;
  // Two items load each row of a tile.
  const RowWork strip = EachRow(plan, Kernel::column_sums, 1, uint64_t{rows} * SPEC_ROW_LANES, 0);
  const Group group = strip.work.group;
  plan.Add(Kernel::column_sums, {terms, x, statistics, y, kCarry}, gpu_sums_job{shape, strip.teams},
           {group, sums * DivideUp(shape.cols, SPEC_ROW_LANES),
            DivideUp(kHeavyCost * 16, group.items), rows, 1, SPEC_ROW_LANES * sizeof(spec_sum)});
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_SUMS_GPU_H_
