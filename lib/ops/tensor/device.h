// The kernels that copy and pad.
#ifndef SOFTHALF_OPS_TENSOR_DEVICE_H_
#define SOFTHALF_OPS_TENSOR_DEVICE_H_

#include "gpu/device/walk.h"

enum { GPU_PAD_CONSTANT, GPU_PAD_REFLECT, GPU_PAD_REPLICATE, GPU_PAD_CIRCULAR };

typedef struct {
  gpu_pair_walk walk;  // through y, with the strides of y and x
  spec_u32 before[GPU_MOST_AXES], x_sizes[GPU_MOST_AXES];
  spec_u32 count, padding;
  float value;
} gpu_pad_job;

#ifdef GPU_KERNEL
// Also of an integer of 8 or 16 bits.
SPEC_FUNCTION float gpu_get_number(gpu_line line, spec_u32 col) {
  if (line.dtype < GPU_UINT8) return gpu_get(line, col);
  const spec_u32 i = col * line.step;
  if (line.dtype == GPU_UINT8) return (float)line.data[i];
  if (line.dtype == GPU_INT8) return (float)((GPU_GLOBAL signed char*)line.data)[i];
  if (line.dtype == GPU_UINT16) return (float)((GPU_GLOBAL unsigned short*)line.data)[i];
  return (float)((GPU_GLOBAL short*)line.data)[i];
}

// Moves the bits of an octet's elements, 16 bytes at a time where it can.
SPEC_FUNCTION void gpu_move(gpu_line from, gpu_line to, gpu_stop stop) {
  const spec_u32 bits = gpu_size_bits(to.dtype), count = gpu_min(stop.cols - stop.col, GPU_OCTET);
  from = gpu_skip(from, stop.col * from.step);
  to = gpu_skip(to, stop.col * to.step);
  if (from.step == 1 && to.step == 1 &&
      ((size_t)from.data | (size_t)to.data | count << bits) % 16 == 0) {
    for (spec_u32 i = 0; i < (count << bits) / 16; ++i)
      ((GPU_GLOBAL gpu_words4*)to.data)[i] = ((GPU_GLOBAL gpu_words4*)from.data)[i];
    return;
  }
#define GPU_MOVE(type)                 \
  for (spec_u32 i = 0; i < count; ++i) \
  ((GPU_GLOBAL type*)to.data)[i * to.step] = ((GPU_GLOBAL type*)from.data)[i * from.step]
  // Through gpu_min, since Oclgrind 21.10 misreads the switch of two bits that Clang would make.
  const spec_u32 size = gpu_min(1u << bits, 8);
  if (size > 4) {
    GPU_MOVE(spec_u64);
  } else if (size > 2) {
    GPU_MOVE(spec_u32);
  } else if (size > 1) {
    GPU_MOVE(unsigned short);
  } else {
    GPU_MOVE(unsigned char);
  }
#undef GPU_MOVE
}

// An item for each octet.
GPU_KERNEL gpu_copy(GPU_TENSOR(y), GPU_TENSOR(x), GPU_JOB(gpu_octet_walk)) {
  const gpu_stop stop = gpu_stop_of(&job, slice);
  if (stop.cols == 0) return;
  const gpu_line y = GPU_AT(y, stop.line.of[0]), x = GPU_AT(x, stop.line.of[1]);
  if (x.dtype == y.dtype) {
    gpu_move(x, y, stop);
    return;
  }
  gpu_octet numbers = gpu_splat(0.0f);
  if (x.dtype < GPU_UINT8) {
    numbers = gpu_load_broadcast(x, stop);
  } else {
    GPU_FOR_LANES (i, GPU_OCTET)
      numbers.at[i] = stop.col + i < stop.cols ? gpu_get_number(x, stop.col + i) : 0.0f;
  }
  gpu_store(y, stop.col, stop.cols, 0, numbers);
}

// An item for each element of y.
GPU_KERNEL gpu_pad(GPU_TENSOR(y), GPU_TENSOR(x), GPU_JOB(gpu_pad_job)) {
  spec_u32 number = gpu_item_of(slice), to = 0, from = 0;
  if (number >= job.count) return;
  int is_constant = !GPU_HAS(x);
  GPU_FOR_LANES (axis, GPU_MOST_AXES) {
    if (axis >= job.walk.rank) break;
    const spec_u32 index = gpu_take_digit(&number, job.walk.sizes[axis]), size = job.x_sizes[axis];
    const int is_before = index < job.before[axis];
    spec_u32 i = index - job.before[axis];
    if (i >= size) {
      is_constant |= job.padding == GPU_PAD_CONSTANT;
      if (job.padding == GPU_PAD_REFLECT) i = (is_before ? 0 : 2 * (size - 1)) - i;
      if (job.padding == GPU_PAD_REPLICATE) i = is_before ? 0 : size - 1;
      if (job.padding == GPU_PAD_CIRCULAR) i = is_before ? i + size : i - size;
    }
    to += index * job.walk.strides[axis][0];
    from += i * job.walk.strides[axis][1];
  }
  gpu_put(GPU_FLAT(y), to, is_constant ? job.value : gpu_get_number(GPU_FLAT(x), from));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_TENSOR_DEVICE_H_
