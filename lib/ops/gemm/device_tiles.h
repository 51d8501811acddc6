// GEMM by tiles. A group widens TILE_DEPTH terms of its rows and columns into local memory, and
// each item multiplies them into registers, while the next terms are on their way.
//
// The TILE_ constants are those of a TileShape (gpu/kernel_list.h): macros in OpenCL C, and
// template parameters in CUDA. TILE_FUSED says that both operands have 16 bits, so that products
// are fused.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_TILES_H_
#define SOFTHALF_OPS_GEMM_DEVICE_TILES_H_

#include "ops/gemm/device_panels.h"

#define TILE_ITEMS (TILE_ITEMS_DOWN * TILE_ITEMS_ACROSS)
#define TILE_ROWS (TILE_ITEMS_DOWN * TILE_ITEM_ROWS)
#define TILE_COLS (TILE_ITEMS_ACROSS * TILE_ITEM_VECTORS * TILE_WIDTH)
#define TILE_SUMS (TILE_ITEM_ROWS * TILE_ITEM_VECTORS)

// A tile as deep as a run is for a CPU, which has neither the registers to prefetch nor the need.
#define TILE_PREFETCHES (TILE_DEPTH < SPEC_GEMM_RUN)
// The quads that an item prefetches. Those of neighbouring items are neighbours.
#define TILE_QUADS(extent) ((extent) * TILE_DEPTH / 4 / TILE_ITEMS)
#define TILE_NTH(n) ((n) * TILE_ITEMS + gpu_item())

// The loops over an item's registers.
#define TILE_FOR(i, count) \
  GPU_UNROLL               \
  for (spec_u32 i = 0; i < (count); ++i)

// The last steps for a vector of a row-major, 16-bit C that takes only alpha * total. With a
// constant dtype, a CPU does them in vectors.
SPEC_FUNCTION void gpu_finish_plainly(gpu_line c, spec_u32 dtype, spec_u32 col, gpu_gemm_job job,
                                      GPU_LOCAL const float* totals) {
  const gpu_line part = {c.data + (size_t)col * 2, dtype, 1};
  GPU_ROLLED
  for (spec_u32 j = 0; j < TILE_WIDTH; ++j)
    gpu_put_result(part, j, job.flags, job.alpha * totals[j]);
}

SPEC_FUNCTION void gpu_finish_vector(gpu_line bias, gpu_line c, spec_u32 col, gpu_gemm_job job,
                                     GPU_LOCAL const float* totals) {
  const int is_plain = job.depth > 0 && job.beta == 0.0f && bias.dtype == GPU_NONE &&
                       job.function == 0 && c.step == 1 && col + TILE_WIDTH <= job.cols;
  if (is_plain && c.dtype == GPU_BF16) {
    gpu_finish_plainly(c, GPU_BF16, col, job, totals);
  } else if (is_plain && c.dtype == GPU_FP16) {
    gpu_finish_plainly(c, GPU_FP16, col, job, totals);
  } else {
    GPU_ROLLED
    for (spec_u32 j = 0; j < TILE_WIDTH && col + j < job.cols; ++j) {
      gpu_finish_element(bias, c, col + j, job, totals[j]);
    }
  }
}

GPU_TILE_KERNEL gpu_gemm_tiles(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c),
                               GPU_TENSOR(carry), gpu_slice slice, gpu_gemm_job job) {
  GPU_LOCAL_ARRAY(float, a_floats, TILE_PITCH(TILE_ROWS) * TILE_DEPTH);
  GPU_LOCAL_ARRAY(float, b_floats, TILE_PITCH(TILE_COLS) * TILE_DEPTH);
  const spec_u32 tiles_down = (job.rows + TILE_ROWS - 1) / TILE_ROWS;
  const spec_u32 tiles_across = (job.cols + TILE_COLS - 1) / TILE_COLS;
  const spec_u32 tile = gpu_group_of(slice), matrix = tile / tiles_across / tiles_down;
  const gpu_panel a_panel = {a_floats, tile / tiles_across % tiles_down * TILE_ROWS, TILE_ROWS,
                             TILE_DEPTH, TILE_ITEMS};
  const gpu_panel b_panel = {b_floats, tile % tiles_across * TILE_COLS, TILE_COLS, TILE_DEPTH,
                             TILE_ITEMS};
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, matrix, job.cols, slice.end);
  // An item's rows are neighbours. Its vectors take turns with those of the items beside it.
  const spec_u32 own_row = gpu_item() / TILE_ITEMS_ACROSS * TILE_ITEM_ROWS;
  const spec_u32 own_col = gpu_item() % TILE_ITEMS_ACROSS * TILE_WIDTH;
  const size_t col_step = (size_t)TILE_ITEMS_ACROSS * TILE_WIDTH;
  // Besides saving work, a condition that differs among items keeps PoCL from turning the loops
  // under it inside out, which would move their sums from registers to memory.
  const int is_inside = a_panel.first + own_row < job.rows && b_panel.first + own_col < job.cols;
  GPU_GLOBAL gpu_vector* carried =
      GPU_ARRAY(gpu_vector, carry) +
      (size_t)(gpu_group() * TILE_ITEMS + gpu_item()) * TILE_ITEM_ROWS * TILE_ITEM_VECTORS;

  gpu_vector runs[TILE_SUMS], totals[TILE_SUMS];
  TILE_FOR (s, TILE_SUMS) runs[s] = totals[s] = gpu_zero_vector();
  if (slice.begin > 0) {
    TILE_FOR (s, TILE_SUMS) totals[s] = carried[s];
  }
  // Each turn multiplies the terms before k, and brings in those from k on.
  spec_u32 k = slice.begin;
  do {
    gpu_words4 a_next[TILE_QUADS(TILE_ROWS)], b_next[TILE_QUADS(TILE_COLS)];
    if (TILE_PREFETCHES) {
      TILE_FOR (n, TILE_QUADS(TILE_ROWS)) a_next[n] = gpu_fetch_for(a_panel, a, k, TILE_NTH(n));
      TILE_FOR (n, TILE_QUADS(TILE_COLS)) b_next[n] = gpu_fetch_for(b_panel, b, k, TILE_NTH(n));
    }
    if (is_inside && k > slice.begin) {
      for (spec_u32 term = 0; term < TILE_DEPTH; ++term) {
        GPU_LOCAL const float* xs = a_floats + (term * TILE_PITCH(TILE_ROWS) + own_row);
        GPU_LOCAL const float* ys = b_floats + (term * TILE_PITCH(TILE_COLS) + own_col);
        TILE_FOR (s, TILE_SUMS) {
          const float x = xs[s / TILE_ITEM_VECTORS];
          const gpu_vector y = *(GPU_LOCAL const gpu_vector*)&ys[s % TILE_ITEM_VECTORS * col_step];
          runs[s] =
              TILE_FUSED ? gpu_add_exact_product(runs[s], x, y) : gpu_add_product(runs[s], x, y);
        }
      }
      if (TILE_DEPTH == SPEC_GEMM_RUN || k % SPEC_GEMM_RUN == 0 || k >= slice.end) {
        TILE_FOR (s, TILE_SUMS) {
          totals[s] = totals[s] + runs[s];
          runs[s] = gpu_zero_vector();
        }
      }
    }
    gpu_local_barrier();
    if (TILE_PREFETCHES) {
      TILE_FOR (n, TILE_QUADS(TILE_ROWS)) gpu_stash(a_panel, a, TILE_NTH(n), a_next[n]);
      TILE_FOR (n, TILE_QUADS(TILE_COLS)) gpu_stash(b_panel, b, TILE_NTH(n), b_next[n]);
    } else if (k < slice.end) {
      gpu_fill(a_panel, a, k);
      gpu_fill(b_panel, b, k);
    }
    gpu_local_barrier();
    k += TILE_DEPTH;
  } while (k < slice.end + TILE_DEPTH);

  if (slice.end < slice.length) {
    TILE_FOR (s, TILE_SUMS) carried[s] = totals[s];
    return;
  }
  // The epilogue, as a rolled loop, since it is long. Registers cannot be indexed, so each turn
  // takes totals[0], through the item's own place in local memory, and moves the other totals down.
  GPU_LOCAL float* own = a_floats + (size_t)gpu_item() * TILE_WIDTH;
  GPU_ROLLED
  for (spec_u32 s = 0; is_inside && s < TILE_SUMS; ++s) {
    *(GPU_LOCAL gpu_vector*)own = totals[0];
    TILE_FOR (later, TILE_SUMS - 1) totals[later] = totals[later + 1];
    const gpu_position at = {matrix, a_panel.first + own_row + s / TILE_ITEM_VECTORS,
                             b_panel.first + own_col + s % TILE_ITEM_VECTORS * (spec_u32)col_step,
                             0};
    if (at.row < job.rows) gpu_finish_vector(GPU_ROW(bias, at), GPU_ROW(c, at), at.col, job, own);
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_TILES_H_
