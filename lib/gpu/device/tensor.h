// How kernels find and move elements. A dtype is the same for a whole launch, so the branches on it
// never diverge, and one kernel serves every mix of types.
#ifndef SOFTHALF_GPU_DEVICE_TENSOR_H_
#define SOFTHALF_GPU_DEVICE_TENSOR_H_

#include "gpu/device/abi.h"
#include "spec/formats.h"

// Declares a kernel's parameter, and opens one of its rows.
#define GPU_TENSOR(name) GPU_GLOBAL unsigned char *name##_memory, gpu_layout name##_layout
#define GPU_ROW(name, at) gpu_open(name##_memory, name##_layout, (at).matrix, (at).row)
#define GPU_AT(name, first) gpu_open_at(name##_memory, name##_layout, first)
#define GPU_FLAT(name) GPU_AT(name, 0)
#define GPU_ARRAY(type, name) ((GPU_GLOBAL type*)(gpu_start(name##_memory, name##_layout)))
#define GPU_HAS(name) (name##_layout.dtype != GPU_NONE)

// The last parameters of a kernel that takes no local memory from its plan.
#define GPU_JOB(type) gpu_slice slice, type job

typedef struct {
  GPU_GLOBAL unsigned char* data;
  spec_u32 dtype, step;
} gpu_line;

typedef struct {
  spec_u32 matrix, row, col;
  spec_u32 flat_row;  // counted through the batch
} gpu_position;

SPEC_FUNCTION spec_u32 gpu_magnitude(float x) { return spec_bits(x) & SPEC_MAGNITUDE; }

SPEC_FUNCTION int gpu_is_nan(float x) { return gpu_magnitude(x) > SPEC_INFINITY; }

SPEC_FUNCTION spec_u32 gpu_group_of(gpu_slice slice) { return slice.first_group + gpu_group(); }

SPEC_FUNCTION spec_u32 gpu_item_of(gpu_slice slice) {
  return gpu_group_of(slice) * gpu_group_size() + gpu_item();
}

SPEC_FUNCTION spec_u32 gpu_divide(spec_u32 number, gpu_divisor divisor) {
  return (gpu_multiply_high(number, divisor.multiplier) + number) >> divisor.shift;
}

// Returns the remainder, and leaves the quotient.
SPEC_FUNCTION spec_u32 gpu_take_digit(spec_u32* number, gpu_divisor base) {
  const spec_u32 whole = *number;
  *number = gpu_divide(whole, base);
  return whole - *number * base.value;
}

SPEC_FUNCTION gpu_position gpu_row_position(gpu_shape shape, spec_u32 flat_row) {
  const spec_u32 matrix = gpu_divide(flat_row, shape.rows);
  const gpu_position at = {matrix, flat_row - matrix * shape.rows.value, 0, flat_row};
  return at;
}

// The logarithm of an element's size, from a table of two bits for each dtype.
SPEC_FUNCTION spec_u32 gpu_size_bits(spec_u32 dtype) { return (0x50E394u >> (2 * dtype)) & 3; }

SPEC_FUNCTION GPU_GLOBAL unsigned char* gpu_start(GPU_GLOBAL unsigned char* memory,
                                                  gpu_layout layout) {
  return memory + (size_t)((spec_u64)layout.high_offset << 32 | layout.offset);
}

// The line that starts `elements` later.
SPEC_FUNCTION gpu_line gpu_skip(gpu_line line, spec_u32 elements) {
  line.data += (size_t)elements * (1u << gpu_size_bits(line.dtype));
  return line;
}

// The same line of a tensor that is absent.
SPEC_FUNCTION gpu_line gpu_no_line(gpu_line line) {
  line.dtype = GPU_NONE;
  return line;
}

SPEC_FUNCTION gpu_line gpu_open_at(GPU_GLOBAL unsigned char* memory, gpu_layout layout,
                                   spec_u32 first) {
  const gpu_line line = {gpu_start(memory, layout), layout.dtype, layout.col_stride};
  return gpu_skip(line, first);
}

SPEC_FUNCTION gpu_line gpu_open(GPU_GLOBAL unsigned char* memory, gpu_layout layout,
                                spec_u32 matrix, spec_u32 row) {
  return gpu_open_at(memory, layout, matrix * layout.batch_stride + row * layout.row_stride);
}

SPEC_FUNCTION float gpu_widen(spec_u32 dtype, spec_u32 bits) {
  return dtype == GPU_BF16 ? spec_widen_bf16(bits) : gpu_widen_fp16(bits);
}

SPEC_FUNCTION spec_u32 gpu_narrow(spec_u32 dtype, float x) {
  return dtype == GPU_BF16 ? spec_narrow_bf16(x) : gpu_narrow_fp16(x);
}

SPEC_FUNCTION float gpu_get(gpu_line line, spec_u32 col) {
  const spec_u32 i = col * line.step;
  if (line.dtype == GPU_FP32) return ((GPU_GLOBAL float*)line.data)[i];
  return gpu_widen(line.dtype, ((GPU_GLOBAL unsigned short*)line.data)[i]);
}

SPEC_FUNCTION float gpu_get_or(gpu_line line, spec_u32 col, float otherwise) {
  return line.dtype != GPU_NONE ? gpu_get(line, col) : otherwise;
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

SPEC_FUNCTION void gpu_put_index(gpu_line indices, spec_u32 i, int index) {
  if (indices.dtype == GPU_INT32) {
    ((GPU_GLOBAL int*)indices.data)[i] = index;
  } else {
    ((GPU_GLOBAL spec_u64*)indices.data)[i] = (spec_u64)index;
  }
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

SPEC_FUNCTION int gpu_is_dropped(spec_u32 word, float probability) {
  return spec_uniform(word) < probability;
}

SPEC_FUNCTION float gpu_stochastic(spec_u32 dtype, float x, spec_u32 random) {
  if (dtype == GPU_FP32) return x;
  return dtype == GPU_BF16 ? spec_stochastic_bf16(x, random) : spec_stochastic_fp16(x, random);
}

#endif  // SOFTHALF_GPU_DEVICE_TENSOR_H_
