// Loading operands of any type and alignment, four elements at a time.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_OPERANDS_H_
#define SOFTHALF_OPS_GEMM_DEVICE_OPERANDS_H_

#include "gpu/device/products.h"
#include "ops/gemm/device_job.h"
#include "spec/sums.h"

// A or B, as `count` rows or columns of `depth` terms each. A quad is four elements that are
// neighbours in memory: along k, or else across it.
typedef struct {
  GPU_GLOBAL unsigned char* data;
  spec_u32 dtype, pitch;
  spec_u32 count, depth;
  int along_k;
} gpu_operand;

SPEC_FUNCTION gpu_operand gpu_open_operand(GPU_GLOBAL unsigned char* memory, gpu_layout layout,
                                           spec_u32 matrix, spec_u32 count, spec_u32 depth) {
  const int along_k = layout.col_stride == 1;
  const gpu_operand operand = {gpu_open(memory, layout, matrix, 0).data,
                               layout.dtype,
                               along_k ? layout.row_stride : layout.col_stride,
                               count,
                               depth,
                               along_k};
  return operand;
}

// The bits of the quad that starts at term k of row or column i, with zeros outside the operand.
// They are widened later, so that nothing waits for the load.
SPEC_FUNCTION gpu_words4 gpu_fetch_quad(gpu_operand operand, spec_u32 i, spec_u32 k) {
  gpu_words4 words = {0, 0, 0, 0};
  if (i >= operand.count || k >= operand.depth) return words;
  const spec_u32 first = operand.along_k ? i * operand.pitch + k : k * operand.pitch + i;
  const spec_u32 left = operand.along_k ? operand.depth - k : operand.count - i;
  if (operand.dtype == GPU_FP32) {
    GPU_GLOBAL const spec_u32* at = (GPU_GLOBAL const spec_u32*)operand.data + first;
    if (left >= 4 && (size_t)at % 16 == 0) return *(GPU_GLOBAL const gpu_words4*)at;
    words.x = at[0];
    if (left > 1) words.y = at[1];
    if (left > 2) words.z = at[2];
    if (left > 3) words.w = at[3];
    return words;
  }
  GPU_GLOBAL const unsigned short* at = (GPU_GLOBAL const unsigned short*)operand.data + first;
  if (left >= 4 && (size_t)at % 8 == 0) {
    const gpu_words2 pair = *(GPU_GLOBAL const gpu_words2*)at;
    words.x = pair.x;
    words.y = pair.y;
    return words;
  }
  words.x = at[0];
  if (left > 1) words.x |= (spec_u32)at[1] << 16;
  if (left > 2) words.y = at[2];
  if (left > 3) words.y |= (spec_u32)at[3] << 16;
  return words;
}

SPEC_FUNCTION gpu_quad gpu_widen_quad(spec_u32 dtype, gpu_words4 words) {
  if (dtype == GPU_FP16) return gpu_widen_fp16_quad(words.x, words.y);
  const gpu_quad fp32 = {spec_float(words.x), spec_float(words.y), spec_float(words.z),
                         spec_float(words.w)};
  const gpu_quad bf16 = {spec_widen_bf16(words.x), spec_widen_bf16(words.x >> 16),
                         spec_widen_bf16(words.y), spec_widen_bf16(words.y >> 16)};
  if (dtype == GPU_FP32) return fp32;
  return bf16;
}

SPEC_FUNCTION gpu_quad gpu_load_quad(gpu_operand operand, spec_u32 i, spec_u32 k) {
  return gpu_widen_quad(operand.dtype, gpu_fetch_quad(operand, i, k));
}

typedef struct {
  spec_u32 i, k;
} gpu_place;

// Where the n-th quad lies of `depth` terms of `extent` rows or columns, in the order of memory.
SPEC_FUNCTION gpu_place gpu_quad_place(spec_u32 extent, spec_u32 depth, int along_k, spec_u32 n) {
  const gpu_place place = {along_k ? 4 * n / depth : 4 * n % extent,
                           along_k ? 4 * n % depth : 4 * n / extent};
  return place;
}

// The first element of a tile. They are counted across, down, and through the batch.
SPEC_FUNCTION gpu_position gpu_tile_corner(gpu_gemm_job job, spec_u32 rows, spec_u32 cols,
                                           spec_u32 tile) {
  const spec_u32 down = (job.rows + rows - 1) / rows, across = (job.cols + cols - 1) / cols;
  const gpu_position corner = {tile / across / down, tile / across % down * rows,
                               tile % across * cols, 0};
  return corner;
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_OPERANDS_H_
