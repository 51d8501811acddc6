// GEMM by tiles, for any types and alignment. A group widens TILE_DEPTH terms of its rows and
// columns into local memory, and each item multiplies them into registers, while the next are on
// their way.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_TILES_H_
#define SOFTHALF_OPS_GEMM_DEVICE_TILES_H_

#include "ops/gemm/device_epilogue.h"
#include "ops/gemm/device_operands.h"

#define TILE_ITEMS (TILE_SIDE(GPU_VARIANT) * TILE_SIDE(GPU_VARIANT))
#define TILE_SUMS TILE_ITEM_ROWS(GPU_VARIANT)  // the quads of an item
#define TILE_ROWS (TILE_SIDE(GPU_VARIANT) * TILE_SUMS)
#define TILE_COLS (TILE_SIDE(GPU_VARIANT) * GPU_QUAD)
// The quads that an item prefetches. Those of neighbouring items are neighbours.
#define TILE_QUADS(extent) ((extent) * TILE_DEPTH / 4 / TILE_ITEMS)
#define TILE_NTH(operand, extent, n) \
  gpu_quad_place(extent, TILE_DEPTH, (operand).along_k, (n) * TILE_ITEMS + gpu_item())

SPEC_FUNCTION gpu_words4 gpu_fetch_at(gpu_operand operand, spec_u32 first, spec_u32 k,
                                      gpu_place place) {
  return gpu_fetch_quad(operand, first + place.i, k + place.k);
}

// A panel holds one term of all its rows or columns after another.
SPEC_FUNCTION void gpu_stash(GPU_LOCAL float* panel, spec_u32 pitch, gpu_operand operand,
                             gpu_place place, gpu_words4 words) {
  const gpu_quad four = gpu_widen_quad(operand.dtype, words);
  GPU_LOCAL float* at = panel + (place.k * pitch + place.i);
  if (operand.along_k) {
    at[0] = four.x;
    at[pitch] = four.y;
    at[2 * pitch] = four.z;
    at[3 * pitch] = four.w;
  } else {
    *(GPU_LOCAL gpu_quad*)at = four;
  }
}

GPU_KERNELS(gpu_gemm_tiles, 4, TILE_ITEMS)
(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c), GPU_TENSOR(carry),
 GPU_JOB_WITH_LOCAL(gpu_gemm_job)) {
  GPU_LOCAL float* const a_panel = GPU_LOCAL_MEMORY;
  GPU_LOCAL float* const b_panel = a_panel + TILE_PITCH(TILE_ROWS) * TILE_DEPTH;
  const gpu_position corner = gpu_tile_corner(job, TILE_ROWS, TILE_COLS, gpu_group_of(slice));
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, corner.matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, corner.matrix, job.cols, slice.end);
  const spec_u32 own_row = gpu_item() / TILE_SIDE(GPU_VARIANT) * TILE_SUMS;
  const spec_u32 own_col = gpu_item() % TILE_SIDE(GPU_VARIANT) * GPU_QUAD;
  gpu_position at = {corner.matrix, corner.row + own_row, corner.col + own_col, 0};
  const int is_inside = at.row < job.rows && at.col < job.cols;
  GPU_GLOBAL gpu_quad* carried =
      GPU_ARRAY(gpu_quad, carry) + (gpu_group() * TILE_SUMS * TILE_ITEMS + gpu_item());

  gpu_quad run[TILE_SUMS], totals[TILE_SUMS];
  GPU_FOR_LANES (s, TILE_SUMS) {
    run[s] = gpu_zero_quad();
    totals[s] = slice.begin > 0 ? carried[s * TILE_ITEMS] : gpu_zero_quad();
  }
  // Each turn multiplies the terms before k, and brings in those from k on.
  spec_u32 k = slice.begin;
  do {
    gpu_words4 a_next[TILE_QUADS(TILE_ROWS)], b_next[TILE_QUADS(TILE_COLS)];
    GPU_FOR_LANES (n, TILE_QUADS(TILE_ROWS))
      a_next[n] = gpu_fetch_at(a, corner.row, k, TILE_NTH(a, TILE_ROWS, n));
    GPU_FOR_LANES (n, TILE_QUADS(TILE_COLS))
      b_next[n] = gpu_fetch_at(b, corner.col, k, TILE_NTH(b, TILE_COLS, n));
    if (is_inside && k > slice.begin) {
      GPU_FOR_LANES (term, TILE_DEPTH) {
        GPU_LOCAL const gpu_quad* xs =
            (GPU_LOCAL const gpu_quad*)(a_panel + (term * TILE_PITCH(TILE_ROWS) + own_row));
        const gpu_octet x = gpu_join_quads(xs[0], xs[TILE_SUMS / 4 - 1]);
        const gpu_quad y =
            *(GPU_LOCAL const gpu_quad*)(b_panel + (term * TILE_PITCH(TILE_COLS) + own_col));
        GPU_FOR_LANES (s, TILE_SUMS)
          run[s] = gpu_add_terms((GPU_VARIANT & TILE_FUSED) != 0, run[s], x.at[s], y);
      }
      if (k % SPEC_GEMM_RUN == 0 || k >= slice.end) gpu_end_run(totals, run, TILE_SUMS);
    }
    gpu_local_barrier();
    GPU_FOR_LANES (n, TILE_QUADS(TILE_ROWS))
      gpu_stash(a_panel, TILE_PITCH(TILE_ROWS), a, TILE_NTH(a, TILE_ROWS, n), a_next[n]);
    GPU_FOR_LANES (n, TILE_QUADS(TILE_COLS))
      gpu_stash(b_panel, TILE_PITCH(TILE_COLS), b, TILE_NTH(b, TILE_COLS, n), b_next[n]);
    gpu_local_barrier();
    k += TILE_DEPTH;
  } while (k < slice.end + TILE_DEPTH);

  if (slice.end < slice.length) {
    GPU_FOR_LANES (s, TILE_SUMS) carried[s * TILE_ITEMS] = totals[s];
  } else if (is_inside) {
    GPU_FINISH_ROWS(at, totals, TILE_SUMS, 1)
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_TILES_H_
