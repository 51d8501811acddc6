// The activation kernel, with an item for each octet.
#ifndef SOFTHALF_OPS_ACTIVATION_DEVICE_H_
#define SOFTHALF_OPS_ACTIVATION_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  spec_u32 function;
} gpu_activation_job;

#ifdef GPU_KERNEL
#include "ops/activation/device_functions.h"

// It is the backward pass if there is a dy, and `result` is then dx.
GPU_KERNEL gpu_activation(GPU_TENSOR(x), GPU_TENSOR(up), GPU_TENSOR(dy), GPU_TENSOR(result),
                          GPU_TENSOR(dup), GPU_JOB(gpu_activation_job)) {
  const gpu_position at = gpu_octet_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  const spec_u32 cols = job.shape.cols;
  const gpu_octet x = gpu_load(GPU_ROW(x, at), at.col, cols);
  const gpu_octet up = gpu_load_or(GPU_ROW(up, at), at.col, cols, 1.0f);
  const gpu_octet dy = gpu_load_or(GPU_ROW(dy, at), at.col, cols, 1.0f);
  gpu_octet result, dup;
  GPU_FOR_LANES (i, GPU_OCTET) {
    const spec_point f = gpu_activate(job.function, SPEC_NEGATIVE_SLOPE, x.at[i]);
    const float arriving = GPU_HAS(dy) ? dy.at[i] : f.value;
    const float gated = GPU_HAS(up) ? arriving * up.at[i] : arriving;
    result.at[i] = GPU_HAS(dy) ? gated * f.slope : gated;
    dup.at[i] = arriving * f.value;
  }
  gpu_store(GPU_ROW(result, at), at.col, cols, job.shape.flags, result);
  if (GPU_HAS(dup)) gpu_store(GPU_ROW(dup, at), at.col, cols, job.shape.flags, dup);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_ACTIVATION_DEVICE_H_
