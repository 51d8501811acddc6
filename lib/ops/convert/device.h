// The conversion kernels.
#ifndef SOFTHALF_OPS_CONVERT_DEVICE_H_
#define SOFTHALF_OPS_CONVERT_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  spec_u32 count, rounding, flags;
  gpu_random random;
} gpu_convert_job;

#ifdef GPU_KERNEL
#include "gpu/device/integer_float.h"
#include "gpu/device/octet.h"

SPEC_FUNCTION float gpu_saturate(spec_u32 dtype, float x) {
  const spec_u32 largest_half = dtype == GPU_BF16 ? SPEC_BF16_MAX : SPEC_FP16_MAX;
  const spec_u32 largest = dtype == GPU_FP32 ? SPEC_FP32_MAX : largest_half;
  if (gpu_magnitude(x) <= largest || gpu_magnitude(x) > SPEC_INFINITY) return x;
  return spec_float((spec_bits(x) & SPEC_SIGN) | largest);
}

// The 16-bit neighbour on the side of zero.
SPEC_FUNCTION float gpu_truncate(spec_u32 dtype, float x) {
  if (dtype == GPU_FP32 || gpu_magnitude(x) >= SPEC_INFINITY) return x;
  const spec_u32 nearest = gpu_narrow(dtype, x);
  const int grew = gpu_magnitude(gpu_widen(dtype, nearest)) > gpu_magnitude(x);
  return gpu_widen(dtype, grew ? nearest - 1 : nearest);
}

// Element i, such that rounding it to nearest gives the job's result.
SPEC_FUNCTION float gpu_prepared(gpu_convert_job job, spec_u32 to, spec_u32 i, float x) {
  if ((job.flags & GPU_SATURATE) != 0) x = gpu_saturate(to, x);
  if (job.rounding == GPU_TOWARD_ZERO) return gpu_truncate(to, x);
  if (job.rounding == GPU_NEAREST) return x;
  return gpu_stochastic(to, x, spec_random_for_value(gpu_random_word(job.random, i)));
}

// An item for each octet.
GPU_KERNEL gpu_convert(GPU_TENSOR(source), GPU_TENSOR(destination), GPU_JOB(gpu_convert_job)) {
  const spec_u32 col = gpu_item_of(slice) * GPU_OCTET;
  if (col >= job.count) return;
  gpu_octet x = gpu_load(GPU_FLAT(source), col, job.count);
  GPU_FOR_LANES (i, GPU_OCTET)
    x.at[i] = gpu_prepared(job, destination_layout.dtype, col + i, x.at[i]);
  gpu_store(GPU_FLAT(destination), col, job.count, 0, x);
}

// From or to fp64, with an item for each element.
GPU_KERNEL gpu_convert_fp64(GPU_TENSOR(source), GPU_TENSOR(destination), GPU_JOB(gpu_convert_job)) {
  const spec_u32 i = gpu_item_of(slice), to = destination_layout.dtype;
  if (i >= job.count) return;
  const spec_u64 wide = source_layout.dtype == GPU_FP64
                            ? GPU_ARRAY(spec_u64, source)[i]
                            : gpu_widen_to_fp64(gpu_get(GPU_FLAT(source), i), 0);
  if (to == GPU_FP64) {
    const int clamps =
        (job.flags & GPU_SATURATE) != 0 && (wide & ~GPU_FP64_SIGN) == GPU_FP64_INFINITY;
    GPU_ARRAY(spec_u64, destination)[i] = clamps ? wide - 1 : wide;
    return;
  }
  // After rounding to odd, a second rounding gives what a single one would.
  const int last = job.rounding == GPU_NEAREST ? GPU_PACK_NEAREST : GPU_PACK_TRUNCATED;
  const float x = gpu_narrow_fp64(wide, to == GPU_FP32 ? last : (int)GPU_PACK_ODD);
  gpu_put(GPU_FLAT(destination), i, gpu_prepared(job, to, i, x));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_CONVERT_DEVICE_H_
