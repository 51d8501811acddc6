// How a CPU's tile gets a run of an operand into local memory, as fp32. An item fills a stretch of
// the panel, by squares of four quads that lie under each other in global memory.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_CPU_PANELS_H_
#define SOFTHALF_OPS_GEMM_DEVICE_CPU_PANELS_H_

#include "ops/gemm/device_operands.h"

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

// The panel holds `extent` rows or columns, from `first` on, for one term after another.
SPEC_FUNCTION void gpu_fill(GPU_LOCAL float* panel, spec_u32 extent, gpu_operand operand,
                            spec_u32 first, spec_u32 k) {
  const spec_u32 share = extent * SPEC_GEMM_RUN / 16 / CPU_ITEMS;
  const int along_k = operand.along_k;
  const int is_plain =
      operand.dtype != GPU_FP32 && (size_t)operand.data % 8 == 0 && operand.pitch % 4 == 0;
  GPU_ROLLED
  for (spec_u32 n = gpu_item() * share; n < (gpu_item() + 1) * share; ++n) {
    const gpu_place corner = gpu_quad_place(extent, SPEC_GEMM_RUN, along_k, n);
    const gpu_place place = {along_k ? 4 * corner.i : corner.i, along_k ? corner.k : 4 * corner.k};
    const gpu_place source = {first + place.i, k + place.k};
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
    if (along_k) gpu_transpose(quads);
    GPU_UNROLL
    for (spec_u32 j = 0; j < 4; ++j)
      *(GPU_LOCAL gpu_quad*)(panel + ((place.k + j) * CPU_PITCH(extent) + place.i)) = quads[j];
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_CPU_PANELS_H_
