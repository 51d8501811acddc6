// The conversion kernel, with one item for each element.
#ifndef SOFTHALF_OPS_CONVERT_DEVICE_H_
#define SOFTHALF_OPS_CONVERT_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  spec_u32 count, rounding, flags;
  gpu_random random;
} gpu_convert_job;

#ifdef GPU_KERNEL
#include "gpu/device/integer_float.h"
#include "gpu/device/tensor.h"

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

GPU_KERNEL gpu_convert(GPU_TENSOR(source), GPU_TENSOR(destination), gpu_slice slice,
                       gpu_convert_job job) {
  const spec_u32 i = gpu_item_of(slice);
  if (i >= job.count) return;
  const spec_u32 to = destination_layout.dtype;
  const int is_wide = source_layout.dtype == GPU_FP64;
  const int saturates = (job.flags & GPU_SATURATE) != 0;
  const spec_u64 wide = is_wide ? GPU_ARRAY(spec_u64, source)[i] : 0;
  float x = is_wide ? 0.0f : gpu_get(GPU_FLAT(source), i);
  if (to == GPU_FP64) {
    const spec_u64 result = is_wide ? wide : gpu_widen_to_fp64(x, 0);
    const int clamps = saturates && (result & ~GPU_FP64_SIGN) == GPU_FP64_INFINITY;
    GPU_ARRAY(spec_u64, destination)[i] = clamps ? result - 1 : result;
    return;
  }
  if (is_wide) {
    // After rounding to odd, a second rounding gives what a single one would.
    const int last = job.rounding == GPU_NEAREST ? GPU_PACK_NEAREST : GPU_PACK_TRUNCATED;
    x = gpu_narrow_fp64(wide, to == GPU_FP32 ? last : (int)GPU_PACK_ODD);
  }
  if (saturates) x = gpu_saturate(to, x);
  if (job.rounding == GPU_TOWARD_ZERO) x = gpu_truncate(to, x);
  if (job.rounding == GPU_STOCHASTIC) {
    x = gpu_stochastic(to, x, spec_random_for_value(gpu_random_word(job.random, i)));
  }
  gpu_put(GPU_FLAT(destination), i, x);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_CONVERT_DEVICE_H_
