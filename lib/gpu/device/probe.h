// One item's look at the arithmetic that all other kernels count on.
#ifndef SOFTHALF_GPU_DEVICE_PROBE_H_
#define SOFTHALF_GPU_DEVICE_PROBE_H_

#include "gpu/device/abi.h"

// They are parameters, so that the device computes with them and its compiler cannot.
typedef struct {
  float root, minus_square;
  float least_normal, one_half;
  float minus_zero;
  spec_u32 least_fp16;
} gpu_probe_job;

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"

GPU_KERNEL gpu_probe(GPU_TENSOR(state), GPU_JOB(gpu_probe_job)) {
  const float subnormal = job.least_normal * job.one_half;
  spec_u32 faults = 0;
  if (job.root * job.root + job.minus_square != 0.0f) faults |= GPU_FUSES;
  if (spec_bits(subnormal + subnormal) != spec_bits(job.least_normal)) faults |= GPU_FLUSHES_FP32;
  if (gpu_widen_fp16(job.least_fp16) != 0x1p-24f) faults |= GPU_FLUSHES_FP16;
  if (spec_bits(job.minus_zero * job.one_half) != SPEC_SIGN ||
      spec_bits(job.minus_zero + 0.0f) != 0)
    faults |= GPU_DROPS_ZERO_SIGNS;
  GPU_ARRAY(spec_u32, state)[GPU_FAULTS + gpu_item_of(slice)] = faults;
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_GPU_DEVICE_PROBE_H_
