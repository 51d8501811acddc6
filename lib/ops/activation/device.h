// The activation kernel, with one item for each element.
#ifndef SOFTHALF_OPS_ACTIVATION_DEVICE_H_
#define SOFTHALF_OPS_ACTIVATION_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  spec_u32 function;
} gpu_activation_job;

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"
#include "ops/activation/device_functions.h"

// It is the backward pass if there is a dy, and `result` is then dx.
GPU_KERNEL gpu_activation(GPU_TENSOR(x), GPU_TENSOR(up), GPU_TENSOR(dy), GPU_TENSOR(result),
                          GPU_TENSOR(dup), gpu_slice slice, gpu_activation_job job) {
  const gpu_position at = gpu_element_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  const spec_point f = gpu_activate(job.function, gpu_get(GPU_ROW(x, at), at.col));
  const int is_gated = up_layout.dtype != GPU_NONE;
  const int is_backward = dy_layout.dtype != GPU_NONE;
  const float arriving = is_backward ? gpu_get(GPU_ROW(dy, at), at.col) : f.value;
  const float gated = is_gated ? arriving * gpu_get(GPU_ROW(up, at), at.col) : arriving;
  gpu_put_result(GPU_ROW(result, at), at.col, job.shape.flags,
                 is_backward ? gated * f.slope : gated);
  if (is_gated && is_backward) {
    gpu_put_result(GPU_ROW(dup, at), at.col, job.shape.flags, arriving * f.value);
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_ACTIVATION_DEVICE_H_
