// The kernel of elementwise arithmetic, with an item for each octet.
#ifndef SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_
#define SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_

#include "gpu/device/abi.h"

enum { GPU_ADD, GPU_MULTIPLY };

typedef struct {
  gpu_shape shape;
  spec_u32 operation;
  float scale;  // stands for a b that is absent
} gpu_binary_job;

#ifdef GPU_KERNEL
#include "gpu/device/octet.h"

GPU_KERNEL gpu_binary(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(y), GPU_JOB(gpu_binary_job)) {
  const gpu_position at = gpu_octet_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  gpu_octet x = gpu_load(GPU_ROW(a, at), at.col, job.shape.cols);
  const gpu_octet other = gpu_load_or(GPU_ROW(b, at), at.col, job.shape.cols, job.scale);
  GPU_FOR_LANES (i, GPU_OCTET)
    x.at[i] = job.operation == GPU_ADD ? x.at[i] + other.at[i] : x.at[i] * other.at[i];
  gpu_store(GPU_ROW(y, at), at.col, job.shape.cols, job.shape.flags, x);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_ELEMENTWISE_DEVICE_H_
