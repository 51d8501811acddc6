// The end of a product that was split along k. Each run was summed as a product of its own.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_RUNS_H_
#define SOFTHALF_OPS_GEMM_DEVICE_RUNS_H_

#include "ops/gemm/device_epilogue.h"
#include "ops/gemm/device_operands.h"

// An item for each quad of C. `runs` is a batch of fp32 matrices whose rows are whole quads.
GPU_KERNEL gpu_gemm_add_runs(GPU_TENSOR(runs), GPU_TENSOR(bias), GPU_TENSOR(c),
                             GPU_JOB(gpu_gemm_job)) {
  const gpu_position at = gpu_tile_corner(job, 1, GPU_QUAD, gpu_item_of(slice));
  if (at.matrix > 0) return;
  GPU_GLOBAL const gpu_quad* sums =
      (GPU_GLOBAL const gpu_quad*)gpu_skip(GPU_ROW(runs, at), at.col).data;
  gpu_quad total = gpu_zero_quad();
  for (spec_u32 run = 0; run * SPEC_GEMM_RUN < job.depth; ++run)
    total = total + sums[run * (runs_layout.batch_stride / GPU_QUAD)];
  // No run has written the lanes past the last column.
  const spec_u32 written = (1u << gpu_min(job.cols - at.col, GPU_QUAD)) - 1;
  gpu_finish_some(GPU_ROW(bias, at), GPU_ROW(c, at), at.col, GPU_QUAD, job,
                  gpu_select(written, gpu_join_quads(total, total), 0.0f));
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_RUNS_H_
