// GEMM for an OpenCL device that is a CPU, such as PoCL's. A group widens a whole run of its rows
// and columns into local memory, and each item multiplies 4 rows by a vector of 16 columns. A CPU
// has neither the registers to prefetch nor the need.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_CPU_TILES_H_
#define SOFTHALF_OPS_GEMM_DEVICE_CPU_TILES_H_

#include "ops/gemm/device_cpu_panels.h"
#include "ops/gemm/device_epilogue.h"

#define CPU_ITEMS_ACROSS (CPU_COLS / CPU_WIDTH)
#define CPU_ITEM_ROWS 4

#define CPU_FOR_ROWS(i, count) \
  GPU_UNROLL                   \
  for (spec_u32 i = 0; i < (count); ++i)

SPEC_FUNCTION float16 gpu_add_exact_vector(float16 sum, float a, float16 b) {
  GPU_RETURN_FUSED(float16, a, b, sum);
}

// The last steps for a vector of a row-major, 16-bit C that takes only alpha * total. With a
// constant dtype, the compiler does them in vectors.
SPEC_FUNCTION void gpu_finish_plainly(gpu_line c, spec_u32 dtype, spec_u32 col, gpu_gemm_job job,
                                      GPU_LOCAL const float* totals) {
  const gpu_line part = {c.data + (size_t)col * 2, dtype, 1};
  GPU_ROLLED
  for (spec_u32 j = 0; j < CPU_WIDTH; ++j)
    gpu_put_result(part, j, job.flags, job.alpha * totals[j]);
}

SPEC_FUNCTION void gpu_finish_vector(gpu_line bias, gpu_line c, spec_u32 col, gpu_gemm_job job,
                                     GPU_LOCAL const float* totals) {
  const int is_plain = job.depth > 0 && job.beta == 0.0f && bias.dtype == GPU_NONE &&
                       job.function == 0 && c.step == 1 && col + CPU_WIDTH <= job.cols;
  if (is_plain && c.dtype == GPU_BF16) {
    gpu_finish_plainly(c, GPU_BF16, col, job, totals);
  } else if (is_plain && c.dtype == GPU_FP16) {
    gpu_finish_plainly(c, GPU_FP16, col, job, totals);
  } else {
    GPU_ROLLED
    for (spec_u32 j = 0; j < CPU_WIDTH && col + j < job.cols; ++j)
      gpu_finish_element(bias, c, col + j, job, totals[j]);
  }
}

GPU_KERNELS(gpu_gemm_cpu_tiles, 2, CPU_ITEMS)
(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c), GPU_TENSOR(carry),
 GPU_JOB(gpu_gemm_job)) {
  __local float a_panel[CPU_PITCH(CPU_ROWS) * SPEC_GEMM_RUN] __attribute__((aligned(64)));
  __local float b_panel[CPU_PITCH(CPU_COLS) * SPEC_GEMM_RUN] __attribute__((aligned(64)));
  const gpu_position corner = gpu_tile_corner(job, CPU_ROWS, CPU_COLS, gpu_group_of(slice));
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, corner.matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, corner.matrix, job.cols, slice.end);
  const spec_u32 own_row = gpu_item() / CPU_ITEMS_ACROSS * CPU_ITEM_ROWS;
  const spec_u32 own_col = gpu_item() % CPU_ITEMS_ACROSS * CPU_WIDTH;
  // Besides saving work, a condition that differs among items keeps PoCL from turning the loops
  // under it inside out, which would move their sums from registers to memory.
  const int is_inside = corner.row + own_row < job.rows && corner.col + own_col < job.cols;
  GPU_GLOBAL float16* carried =
      GPU_ARRAY(float16, carry) + (size_t)(gpu_group() * CPU_ITEMS + gpu_item()) * CPU_ITEM_ROWS;

  float16 totals[CPU_ITEM_ROWS];
  CPU_FOR_ROWS (s, CPU_ITEM_ROWS) totals[s] = 0.0f;
  if (slice.begin > 0) {
    CPU_FOR_ROWS (s, CPU_ITEM_ROWS) totals[s] = carried[s];
  }
  // Each turn multiplies the run before k, and brings in the one from k on.
  spec_u32 k = slice.begin;
  do {
    if (is_inside && k > slice.begin) {
      float16 run[CPU_ITEM_ROWS];
      CPU_FOR_ROWS (s, CPU_ITEM_ROWS) run[s] = 0.0f;
      for (spec_u32 term = 0; term < SPEC_GEMM_RUN; ++term) {
        GPU_LOCAL const float* xs = a_panel + (term * CPU_PITCH(CPU_ROWS) + own_row);
        const float16 y =
            *(GPU_LOCAL const float16*)(b_panel + (term * CPU_PITCH(CPU_COLS) + own_col));
        CPU_FOR_ROWS (s, CPU_ITEM_ROWS)
          run[s] = GPU_VARIANT != 0 ? gpu_add_exact_vector(run[s], xs[s], y) : run[s] + xs[s] * y;
      }
      CPU_FOR_ROWS (s, CPU_ITEM_ROWS) totals[s] += run[s];
    }
    gpu_local_barrier();
    if (k < slice.end) {
      gpu_fill(a_panel, CPU_ROWS, a, corner.row, k);
      gpu_fill(b_panel, CPU_COLS, b, corner.col, k);
    }
    gpu_local_barrier();
    k += SPEC_GEMM_RUN;
  } while (k < slice.end + SPEC_GEMM_RUN);

  if (slice.end < slice.length) {
    CPU_FOR_ROWS (s, CPU_ITEM_ROWS) carried[s] = totals[s];
    return;
  }
  // A vector cannot be indexed, so each goes through the item's own place in local memory.
  GPU_LOCAL float* own = a_panel + (size_t)gpu_item() * CPU_WIDTH;
  GPU_ROLLED
  for (spec_u32 s = 0; is_inside && s < CPU_ITEM_ROWS; ++s) {
    *(GPU_LOCAL float16*)own = totals[0];
    CPU_FOR_ROWS (later, CPU_ITEM_ROWS - 1) totals[later] = totals[later + 1];
    const gpu_position at = {corner.matrix, corner.row + own_row + s, corner.col + own_col, 0};
    if (at.row < job.rows) gpu_finish_vector(GPU_ROW(bias, at), GPU_ROW(c, at), at.col, job, own);
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_CPU_TILES_H_
