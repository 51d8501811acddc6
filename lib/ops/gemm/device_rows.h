// GEMM with very few rows, for any types and alignment and any size of group. The runs of the
// summation order are independent, so they are shared among items like the columns are.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_ROWS_H_
#define SOFTHALF_OPS_GEMM_DEVICE_ROWS_H_

#include "ops/gemm/device_epilogue.h"
#include "ops/gemm/device_operands.h"

// Terms k to k + 3 of a row.
SPEC_FUNCTION gpu_quad gpu_load_terms(gpu_operand a, spec_u32 row, spec_u32 k) {
  if (a.along_k) return gpu_load_quad(a, row, k);
  a.count = row + 1;
  // Through scalars: Oclgrind 21.10 crashes on the shuffle that Clang would make of the lanes.
  const float first = gpu_load_quad(a, row, k).x, second = gpu_load_quad(a, row, k + 1).x,
              third = gpu_load_quad(a, row, k + 2).x, fourth = gpu_load_quad(a, row, k + 3).x;
  const gpu_quad terms = {first, second, third, fourth};
  return terms;
}

// Adds a.x * b0 + ... + a.w * b3, in that order.
SPEC_FUNCTION gpu_quad gpu_add_four_terms(int is_fused, gpu_quad sums, gpu_quad a, gpu_quad b0,
                                          gpu_quad b1, gpu_quad b2, gpu_quad b3) {
  if (is_fused) {
    sums = gpu_add_exact_product(gpu_add_exact_product(sums, a.x, b0), a.y, b1);
    return gpu_add_exact_product(gpu_add_exact_product(sums, a.z, b2), a.w, b3);
  }
  sums = gpu_add_product(gpu_add_product(sums, a.x, b0), a.y, b1);
  return gpu_add_product(gpu_add_product(sums, a.z, b2), a.w, b3);
}

// The run that starts at `first`, for one row and four columns.
SPEC_FUNCTION gpu_quad gpu_sum_run(gpu_operand a, gpu_operand b, spec_u32 row, spec_u32 col,
                                   spec_u32 first) {
  const spec_u32 end = col < b.count ? gpu_min(first + SPEC_GEMM_RUN, b.depth) : 0;
  const spec_u32 across = b.along_k ? 1 : 0, along = 1 - across;
  const int is_fused = a.dtype != GPU_FP32 && b.dtype != GPU_FP32;
  gpu_quad sums = gpu_zero_quad();
  for (spec_u32 k = first; k < end; k += 4) {
    const gpu_quad x = gpu_load_terms(a, row, k);
    const gpu_quad b0 = gpu_load_quad(b, col, k);
    const gpu_quad b1 = gpu_load_quad(b, col + across, k + along);
    const gpu_quad b2 = gpu_load_quad(b, col + 2 * across, k + 2 * along);
    const gpu_quad b3 = gpu_load_quad(b, col + 3 * across, k + 3 * along);
    if (b.along_k) {
      const gpu_quad t0 = {b0.x, b1.x, b2.x, b3.x}, t1 = {b0.y, b1.y, b2.y, b3.y};
      const gpu_quad t2 = {b0.z, b1.z, b2.z, b3.z}, t3 = {b0.w, b1.w, b2.w, b3.w};
      sums = gpu_add_four_terms(is_fused, sums, x, t0, t1, t2, t3);
    } else {
      sums = gpu_add_four_terms(is_fused, sums, x, b0, b1, b2, b3);
    }
  }
  return sums;
}

// A group takes one row, and as many quads of columns as leave runs_at_once items for each.
GPU_KERNEL gpu_gemm_rows(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c),
                         GPU_TENSOR(carry), GPU_JOB_WITH_LOCAL(gpu_gemm_job)) {
  GPU_LOCAL gpu_quad* const sums = (GPU_LOCAL gpu_quad*)GPU_LOCAL_MEMORY;
  const spec_u32 quads = gpu_group_size() / job.runs_at_once, width = quads * GPU_QUAD;
  const spec_u32 quad = gpu_item() % quads, run = gpu_item() / quads;
  // Rows come first, so that groups which read the same part of B run together.
  const spec_u32 strip = gpu_group_of(slice) / job.rows, strips = (job.cols + width - 1) / width;
  const gpu_position at = {strip / strips, gpu_group_of(slice) % job.rows,
                           strip % strips * width + quad * GPU_QUAD, 0};
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, at.matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, at.matrix, job.cols, slice.end);
  GPU_GLOBAL gpu_quad* carried = GPU_ARRAY(gpu_quad, carry) + (gpu_group() * quads + quad);

  gpu_quad total = gpu_zero_quad();
  if (slice.begin > 0 && run == 0) total = *carried;
  // At least once: a barrier that may be skipped costs some compilers dearly.
  spec_u32 k = slice.begin;
  do {
    sums[gpu_item()] = gpu_sum_run(a, b, at.row, at.col, k + run * SPEC_GEMM_RUN);
    gpu_local_barrier();
    for (spec_u32 i = 0; run == 0 && i < job.runs_at_once; ++i)
      total = total + sums[i * quads + quad];
    gpu_local_barrier();
    k += job.runs_at_once * SPEC_GEMM_RUN;
  } while (k < slice.end);

  if (run != 0) return;
  if (slice.end < slice.length) {
    *carried = total;
    return;
  }
  GPU_ROLLED
  for (spec_u32 j = 0; j < GPU_QUAD && at.col + j < job.cols; ++j) {
    const float own = j == 0 ? total.x : j == 1 ? total.y : j == 2 ? total.z : total.w;
    gpu_finish_element(GPU_ROW(bias, at), GPU_ROW(c, at), at.col + j, job, own);
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_ROWS_H_
