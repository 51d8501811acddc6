// GEMM straight from global memory, for devices whose local memory is only emulated, as on Mali, or
// whose groups are too small for a tile. An item takes 4 x 4 sums, four terms at a time.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_DIRECT_H_
#define SOFTHALF_OPS_GEMM_DEVICE_DIRECT_H_

#include "ops/gemm/device_epilogue.h"
#include "ops/gemm/device_operands.h"

// square[j] becomes term k + j of the four rows or columns from `first` on.
SPEC_FUNCTION void gpu_load_terms_of_four(gpu_operand operand, spec_u32 first, spec_u32 k,
                                          gpu_quad* square) {
  GPU_FOR_LANES (j, 4)
    square[j] =
        gpu_load_quad(operand, first + (operand.along_k ? j : 0), k + (operand.along_k ? 0 : j));
  if (operand.along_k) gpu_transpose(square);
}

GPU_KERNEL gpu_gemm_direct(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c),
                           GPU_TENSOR(carry), GPU_JOB(gpu_gemm_job)) {
  // A group's items form a square, or half of one, and so share their loads in the cache.
  const spec_u32 across = job.items_across, down = gpu_group_size() / across;
  gpu_position at = gpu_tile_corner(job, down * GPU_QUAD, across * GPU_QUAD, gpu_group_of(slice));
  at.row += gpu_item() / across * GPU_QUAD;
  at.col += gpu_item() % across * GPU_QUAD;
  if (at.row >= job.rows || at.col >= job.cols) return;
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, at.matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, at.matrix, job.cols, slice.end);
  GPU_GLOBAL gpu_quad* carried =
      GPU_ARRAY(gpu_quad, carry) + (size_t)(gpu_group() * gpu_group_size() + gpu_item()) * 4;
  gpu_quad run[4], totals[4];
  GPU_FOR_LANES (s, 4) {
    run[s] = gpu_zero_quad();
    totals[s] = slice.begin > 0 ? carried[s] : gpu_zero_quad();
  }
  for (spec_u32 k = slice.begin; k < slice.end; k += 4) {
    gpu_quad x[4], y[4];
    gpu_load_terms_of_four(a, at.row, k, x);
    gpu_load_terms_of_four(b, at.col, k, y);
    if (a.dtype != GPU_FP32 && b.dtype != GPU_FP32) {
      GPU_FOR_LANES (j, 4) gpu_add_outer(1, run, x[j], y[j]);
    } else {
      GPU_FOR_LANES (j, 4) gpu_add_outer(0, run, x[j], y[j]);
    }
    if ((k + 4) % SPEC_GEMM_RUN == 0 || k + 4 >= slice.end) gpu_end_run(totals, run, 4);
  }
  if (slice.end < slice.length) {
    GPU_FOR_LANES (s, 4) carried[s] = totals[s];
  } else {
    GPU_FINISH_ROWS(at, totals, 4, 1)
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_DIRECT_H_
