// Where the GEMM kernels meet global memory: loading operands four at a time, and the last steps.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_EDGES_H_
#define SOFTHALF_OPS_GEMM_DEVICE_EDGES_H_

#include "gpu/device/tensor.h"
#include "ops/activation/device_functions.h"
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

// The host describes B transposed, so that k is the column of both operands.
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

// From the total of an element to C.
SPEC_FUNCTION void gpu_finish_element(gpu_line bias, gpu_line c, spec_u32 col, gpu_gemm_job job,
                                      float total) {
  // Adding to -0 changes nothing, so it stands for "no term yet".
  const int has_term = job.depth > 0 || job.beta != 0.0f || bias.dtype != GPU_NONE;
  float result = job.depth > 0 ? job.alpha * total : spec_float(has_term ? SPEC_SIGN : 0);
  if (job.beta != 0.0f) result += job.beta * gpu_get(c, col);
  if (bias.dtype != GPU_NONE) result += gpu_get(bias, col);
  if (job.function != 0) result = gpu_activate(job.function, result).value;
  gpu_put_result(c, col, job.flags, result);
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_EDGES_H_
