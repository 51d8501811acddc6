// GEMM by tiles. A group widens TILE_DEPTH terms of its rows and columns into local memory, and
// each item multiplies them into registers, while the next terms are on their way.
//
// The TILE_ constants are those of a TileShape (gpu/kernel_list.h): macros in OpenCL C, and
// template parameters in CUDA. TILE_FUSED says that both operands have 16 bits, so that products
// are exact.
#ifndef SOFTHALF_GPU_KERNELS_GEMM_TILES_H_
#define SOFTHALF_GPU_KERNELS_GEMM_TILES_H_

#include "gpu/kernels/gemm_edges.h"

#define TILE_ITEMS (TILE_ITEMS_DOWN * TILE_ITEMS_ACROSS)
#define TILE_ROWS (TILE_ITEMS_DOWN * TILE_ITEM_ROWS)
#define TILE_COLS (TILE_ITEMS_ACROSS * TILE_ITEM_VECTORS * TILE_WIDTH)
#define TILE_SUMS (TILE_ITEM_ROWS * TILE_ITEM_VECTORS)
#define TILE_QUADS(extent) ((extent) * TILE_DEPTH / 4 / TILE_ITEMS)  // for each item

// A panel holds `extent` rows or columns for one k after another. A vector of padding after each k
// spreads a transposing store over the banks.
typedef struct {
  GPU_LOCAL float* floats;
  spec_u32 extent, depth, items;
} gpu_panel;

#define TILE_PITCH(extent) ((extent) + TILE_WIDTH)

typedef struct {
  spec_u32 i, k;
} gpu_place;

// Where an item's n-th quad lies in a panel. Neighbouring items get neighbours in global memory.
SPEC_FUNCTION gpu_place gpu_quad_place(gpu_panel panel, int along_k, spec_u32 n) {
  const spec_u32 element = 4 * (n * panel.items + gpu_item());
  const gpu_place place = {along_k ? element / panel.depth : element % panel.extent,
                           along_k ? element % panel.depth : element / panel.extent};
  return place;
}

SPEC_FUNCTION gpu_words4 gpu_fetch_for(gpu_panel panel, gpu_operand operand, spec_u32 first,
                                       spec_u32 k, spec_u32 n) {
  const gpu_place place = gpu_quad_place(panel, operand.along_k, n);
  return gpu_fetch_quad(operand, first + place.i, k + place.k);
}

SPEC_FUNCTION void gpu_stash(gpu_panel panel, gpu_operand operand, spec_u32 n, gpu_words4 words) {
  const gpu_place place = gpu_quad_place(panel, operand.along_k, n);
  const gpu_quad quad = gpu_widen_quad(operand.dtype, words);
  const size_t pitch = TILE_PITCH(panel.extent);
  GPU_LOCAL float* at = panel.floats + (place.k * TILE_PITCH(panel.extent) + place.i);
  if (operand.along_k) {
    at[0] = quad.x;
    at[pitch] = quad.y;
    at[2 * pitch] = quad.z;
    at[3 * pitch] = quad.w;
  } else {
    *(GPU_LOCAL gpu_quad*)at = quad;
  }
}

// The loops over an item's registers.
#define TILE_FOR(i, count) \
  GPU_UNROLL               \
  for (spec_u32 i = 0; i < (count); ++i)

GPU_TILE_KERNEL gpu_gemm_tiles(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c),
                               GPU_TENSOR(carry), gpu_slice slice, gpu_gemm_job job) {
  GPU_LOCAL_ARRAY(float, a_floats, TILE_DEPTH* TILE_PITCH(TILE_ROWS));
  GPU_LOCAL_ARRAY(float, b_floats, TILE_DEPTH* TILE_PITCH(TILE_COLS));
  const gpu_panel a_panel = {a_floats, TILE_ROWS, TILE_DEPTH, TILE_ITEMS};
  const gpu_panel b_panel = {b_floats, TILE_COLS, TILE_DEPTH, TILE_ITEMS};
  const spec_u32 tiles_down = (job.rows + TILE_ROWS - 1) / TILE_ROWS;
  const spec_u32 tiles_across = (job.cols + TILE_COLS - 1) / TILE_COLS;
  const spec_u32 tile = gpu_group_of(slice), matrix = tile / tiles_across / tiles_down;
  const spec_u32 first_row = tile / tiles_across % tiles_down * TILE_ROWS;
  const spec_u32 first_col = tile % tiles_across * TILE_COLS;
  const gpu_operand a = gpu_open_operand(a_memory, a_layout, matrix, job.rows, slice.end);
  const gpu_operand b = gpu_open_operand(b_memory, b_layout, matrix, job.cols, slice.end);
  // An item's rows are neighbours. Its vectors take turns with those of the items beside it.
  const spec_u32 own_row = gpu_item() / TILE_ITEMS_ACROSS * TILE_ITEM_ROWS;
  const spec_u32 own_col = gpu_item() % TILE_ITEMS_ACROSS * TILE_WIDTH;
  const spec_u32 col_step = TILE_ITEMS_ACROSS * TILE_WIDTH;
  GPU_GLOBAL gpu_vector* carried =
      GPU_ARRAY(gpu_vector, carry) + (size_t)(gpu_group() * TILE_ITEMS + gpu_item()) * TILE_SUMS;

  gpu_vector runs[TILE_SUMS], totals[TILE_SUMS];
  TILE_FOR (s, TILE_SUMS) {
    runs[s] = totals[s] = gpu_zero_vector();
    if (slice.begin > 0) totals[s] = carried[s];
  }
  gpu_words4 a_next[TILE_QUADS(TILE_ROWS)], b_next[TILE_QUADS(TILE_COLS)];
  spec_u32 k = slice.begin;
  TILE_FOR (n, TILE_QUADS(TILE_ROWS)) a_next[n] = gpu_fetch_for(a_panel, a, first_row, k, n);
  TILE_FOR (n, TILE_QUADS(TILE_COLS)) b_next[n] = gpu_fetch_for(b_panel, b, first_col, k, n);
  do {
    k += TILE_DEPTH;
    TILE_FOR (n, TILE_QUADS(TILE_ROWS)) {
      gpu_stash(a_panel, a, n, a_next[n]);
      a_next[n] = gpu_fetch_for(a_panel, a, first_row, k, n);
    }
    TILE_FOR (n, TILE_QUADS(TILE_COLS)) {
      gpu_stash(b_panel, b, n, b_next[n]);
      b_next[n] = gpu_fetch_for(b_panel, b, first_col, k, n);
    }
    gpu_local_barrier();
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
    if (k % SPEC_GEMM_RUN == 0 || k >= slice.end) {
      TILE_FOR (s, TILE_SUMS) {
        totals[s] = totals[s] + runs[s];
        runs[s] = gpu_zero_vector();
      }
    }
    gpu_local_barrier();
  } while (k < slice.end);

  if (slice.end < slice.length) {
    TILE_FOR (s, TILE_SUMS) carried[s] = totals[s];
    return;
  }
  // The last steps are long, so there is one copy of them. Registers cannot be indexed, so the
  // totals queue up to pass through a place of the item's own in local memory.
  GPU_LOCAL float* own = a_floats + (size_t)gpu_item() * TILE_WIDTH;
  GPU_ROLLED
  for (spec_u32 s = 0; s < TILE_SUMS; ++s) {
    *(GPU_LOCAL gpu_vector*)own = totals[0];
    TILE_FOR (later, TILE_SUMS - 1) totals[later] = totals[later + 1];
    const gpu_position at = {matrix, first_row + own_row + s / TILE_ITEM_VECTORS,
                             first_col + own_col + s % TILE_ITEM_VECTORS * col_step, 0};
    GPU_ROLLED
    for (spec_u32 j = 0; j < TILE_WIDTH && at.row < job.rows && at.col + j < job.cols; ++j) {
      gpu_finish_element(GPU_ROW(bias, at), GPU_ROW(c, at), at.col + j, job, own[j]);
    }
  }
}

#endif  // SOFTHALF_GPU_KERNELS_GEMM_TILES_H_
