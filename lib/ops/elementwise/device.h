// The kernel of elementwise arithmetic, with one item for each element.
#ifndef SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_
#define SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_

#include "gpu/device/abi.h"

enum { GPU_ADD, GPU_MULTIPLY, GPU_SCALE };

typedef struct {
  gpu_shape shape;
  spec_u32 operation;
  float scale;  // for GPU_SCALE, in place of b
} gpu_binary_job;

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"

GPU_KERNEL gpu_binary(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(y), gpu_slice slice,
                      gpu_binary_job job) {
  const gpu_position at = gpu_element_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  const float left = gpu_get(GPU_ROW(a, at), at.col);
  const float right = job.operation == GPU_SCALE ? job.scale : gpu_get(GPU_ROW(b, at), at.col);
  gpu_put_result(GPU_ROW(y, at), at.col, job.shape.flags,
                 job.operation == GPU_ADD ? left + right : left * right);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_
