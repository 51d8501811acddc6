// How a tile's operands get into local memory, as fp32.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_PANELS_H_
#define SOFTHALF_OPS_GEMM_DEVICE_PANELS_H_

#include "ops/gemm/device_edges.h"

// Holds `extent` rows or columns of an operand, from `first` on, for one k after another. The
// group's `items` fill it together.
typedef struct {
  GPU_LOCAL float* floats;
  spec_u32 first, extent, depth, items;
} gpu_panel;

// A vector of padding after each k spreads a transposing store over the banks.
#define TILE_PITCH(extent) ((extent) + TILE_WIDTH)

typedef struct {
  spec_u32 i, k;
} gpu_place;

// Where a panel's n-th quad lies, in the order of global memory.
SPEC_FUNCTION gpu_place gpu_quad_place(gpu_panel panel, int along_k, spec_u32 n) {
  const gpu_place place = {along_k ? 4 * n / panel.depth : 4 * n % panel.extent,
                           along_k ? 4 * n % panel.depth : 4 * n / panel.extent};
  return place;
}

SPEC_FUNCTION gpu_words4 gpu_fetch_for(gpu_panel panel, gpu_operand operand, spec_u32 k,
                                       spec_u32 n) {
  const gpu_place place = gpu_quad_place(panel, operand.along_k, n);
  return gpu_fetch_quad(operand, panel.first + place.i, k + place.k);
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

// The rest is for tiles that do not prefetch. An item fills a stretch of the panel, by squares of
// four quads that lie under each other in global memory.

// For an aligned square of 16-bit values inside the operand.
SPEC_FUNCTION void gpu_load_square(gpu_operand operand, spec_u32 dtype, gpu_place place,
                                   gpu_quad* quads) {
  const spec_u32 line = operand.along_k ? place.i : place.k,
                 along = operand.along_k ? place.k : place.i;
  GPU_UNROLL
  for (spec_u32 j = 0; j < 4; ++j) {
    const gpu_words2 pair =
        ((GPU_GLOBAL const gpu_words2*)operand.data)[((line + j) * operand.pitch + along) / 4];
    const gpu_words4 words = {pair.x, pair.y, 0, 0};
    quads[j] = gpu_widen_quad(dtype, words);
  }
}

SPEC_FUNCTION void gpu_stash_square(gpu_panel panel, int along_k, gpu_place place,
                                    const gpu_quad* quads) {
  const gpu_quad turned[4] = {{quads[0].x, quads[1].x, quads[2].x, quads[3].x},
                              {quads[0].y, quads[1].y, quads[2].y, quads[3].y},
                              {quads[0].z, quads[1].z, quads[2].z, quads[3].z},
                              {quads[0].w, quads[1].w, quads[2].w, quads[3].w}};
  GPU_UNROLL
  for (spec_u32 j = 0; j < 4; ++j) {
    GPU_LOCAL float* at = panel.floats + ((place.k + j) * TILE_PITCH(panel.extent) + place.i);
    *(GPU_LOCAL gpu_quad*)at = along_k ? turned[j] : quads[j];
  }
}

SPEC_FUNCTION void gpu_fill(gpu_panel panel, gpu_operand operand, spec_u32 k) {
  const spec_u32 share = panel.extent * panel.depth / 16 / panel.items;
  const int along_k = operand.along_k;
  const int is_plain =
      operand.dtype != GPU_FP32 && (size_t)operand.data % 8 == 0 && operand.pitch % 4 == 0;
  GPU_ROLLED
  for (spec_u32 n = gpu_item() * share; n < (gpu_item() + 1) * share; ++n) {
    const gpu_place corner = gpu_quad_place(panel, along_k, n);
    const gpu_place place = {along_k ? 4 * corner.i : corner.i, along_k ? corner.k : 4 * corner.k};
    const gpu_place source = {panel.first + place.i, k + place.k};
    gpu_quad quads[4];
    if (!is_plain || source.i + 4 > operand.count || source.k + 4 > operand.depth) {
      GPU_UNROLL
      for (spec_u32 j = 0; j < 4; ++j)
        quads[j] =
            gpu_load_quad(operand, source.i + (along_k ? j : 0), source.k + (along_k ? 0 : j));
    } else if (operand.dtype == GPU_BF16) {
      gpu_load_square(operand, GPU_BF16, source, quads);
    } else {
      gpu_load_square(operand, GPU_FP16, source, quads);
    }
    gpu_stash_square(panel, along_k, place, quads);
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_PANELS_H_
