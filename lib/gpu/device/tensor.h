// How kernels find and move elements. A dtype is the same for a whole launch, so the branches on it
// never diverge, and one kernel serves every mix of types.
#ifndef SOFTHALF_GPU_DEVICE_TENSOR_H_
#define SOFTHALF_GPU_DEVICE_TENSOR_H_

#include "gpu/device/abi.h"
#include "spec/formats.h"

// Declares a kernel's parameter, and opens one of its rows.
#define GPU_TENSOR(name) GPU_GLOBAL unsigned char *name##_memory, gpu_layout name##_layout
#define GPU_ROW(name, at) gpu_open(name##_memory, name##_layout, (at).matrix, (at).row)
#define GPU_FLAT(name) gpu_open(name##_memory, name##_layout, 0, 0)
#define GPU_ARRAY(type, name) ((GPU_GLOBAL type*)(name##_memory + name##_layout.offset))

typedef struct {
  GPU_GLOBAL unsigned char* data;
  spec_u32 dtype, step;
} gpu_line;

typedef struct {
  spec_u32 matrix, row, col;
  spec_u32 flat_row;  // counted through the batch
} gpu_position;

SPEC_FUNCTION spec_u32 gpu_min(spec_u32 a, spec_u32 b) { return a < b ? a : b; }
SPEC_FUNCTION spec_u32 gpu_max(spec_u32 a, spec_u32 b) { return a > b ? a : b; }
SPEC_FUNCTION spec_u32 gpu_magnitude(float x) { return spec_bits(x) & SPEC_MAGNITUDE; }

SPEC_FUNCTION spec_u32 gpu_group_of(gpu_slice slice) { return slice.first_group + gpu_group(); }

SPEC_FUNCTION spec_u32 gpu_item_of(gpu_slice slice) {
  return gpu_group_of(slice) * gpu_group_size() + gpu_item();
}

SPEC_FUNCTION gpu_position gpu_row_position(gpu_shape shape, spec_u32 flat_row) {
  const gpu_position at = {flat_row / shape.rows, flat_row % shape.rows, 0, flat_row};
  return at;
}

// This item's element, in a launch with one item for each. Its flat_row may be past the end.
SPEC_FUNCTION gpu_position gpu_element_position(gpu_shape shape, gpu_slice slice) {
  gpu_position at = gpu_row_position(shape, gpu_item_of(slice) / shape.cols);
  at.col = gpu_item_of(slice) % shape.cols;
  return at;
}

SPEC_FUNCTION gpu_line gpu_open(GPU_GLOBAL unsigned char* memory, gpu_layout layout,
                                spec_u32 matrix, spec_u32 row) {
  const spec_u32 size = layout.dtype == GPU_BOOL ? 1 : layout.dtype <= GPU_FP16 ? 2 : 4;
  const spec_u32 first = matrix * layout.batch_stride + row * layout.row_stride;
  const gpu_line line = {memory + layout.offset + (size_t)first * size, layout.dtype,
                         layout.col_stride};
  return line;
}

SPEC_FUNCTION float gpu_widen(spec_u32 dtype, spec_u32 bits) {
  return dtype == GPU_BF16 ? spec_widen_bf16(bits) : gpu_widen_fp16(bits);
}

SPEC_FUNCTION spec_u32 gpu_narrow(spec_u32 dtype, float x) {
  return dtype == GPU_BF16 ? spec_narrow_bf16(x) : spec_narrow_fp16(x);
}

SPEC_FUNCTION float gpu_get(gpu_line line, spec_u32 col) {
  const spec_u32 i = col * line.step;
  if (line.dtype == GPU_FP32) return ((GPU_GLOBAL float*)line.data)[i];
  return gpu_widen(line.dtype, ((GPU_GLOBAL unsigned short*)line.data)[i]);
}

SPEC_FUNCTION void gpu_put(gpu_line line, spec_u32 col, float x) {
  const spec_u32 i = col * line.step;
  if (line.dtype == GPU_FP32) {
    ((GPU_GLOBAL float*)line.data)[i] = x;
  } else {
    ((GPU_GLOBAL unsigned short*)line.data)[i] = (unsigned short)gpu_narrow(line.dtype, x);
  }
}

SPEC_FUNCTION float gpu_flushed(spec_u32 flags, float x) {
  return spec_flush_below(x, (flags & GPU_FLUSH_TINY) != 0 ? SPEC_TINY_RESULT : 0);
}

SPEC_FUNCTION void gpu_put_result(gpu_line line, spec_u32 col, spec_u32 flags, float x) {
  gpu_put(line, col, gpu_flushed(flags, x));
}

SPEC_FUNCTION void gpu_put_sum(gpu_line line, spec_u32 col, spec_u32 flags, float sum) {
  gpu_put_result(line, col, flags, (flags & GPU_ACCUMULATE) != 0 ? gpu_get(line, col) + sum : sum);
}

// In two's complement, so that a negative index is beyond every table.
SPEC_FUNCTION spec_u64 gpu_get_index(gpu_line indices, spec_u32 i) {
  if (indices.dtype == GPU_INT32) return (spec_u64)((GPU_GLOBAL int*)indices.data)[i];
  return ((GPU_GLOBAL spec_u64*)indices.data)[i];
}

// A call that checks no data passes no state.
SPEC_FUNCTION int gpu_is_vetoed(gpu_line state) {
  return state.dtype != GPU_NONE && ((GPU_GLOBAL spec_u32*)state.data)[GPU_VETOED] != 0;
}

SPEC_FUNCTION spec_u32 gpu_random_word(gpu_random random, spec_u32 i) {
  const spec_u32 index = random.first_index + i;
  if (index < random.first_index) return spec_random_word(random.next_key, index);
  return spec_random_word(random.key, index);
}

SPEC_FUNCTION float gpu_stochastic(spec_u32 dtype, float x, spec_u32 random) {
  if (dtype == GPU_FP32) return x;
  return dtype == GPU_BF16 ? spec_stochastic_bf16(x, random) : spec_stochastic_fp16(x, random);
}

#endif  // SOFTHALF_GPU_DEVICE_TENSOR_H_
