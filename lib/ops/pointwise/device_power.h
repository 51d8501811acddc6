// pow, with the steps of spec/power.h. A device may have no double, so they are done on its
// patterns.
#ifndef SOFTHALF_OPS_POINTWISE_DEVICE_POWER_H_
#define SOFTHALF_OPS_POINTWISE_DEVICE_POWER_H_

#include "gpu/device/integer_float.h"
#include "ops/pointwise/device_job.h"
#include "spec/power.h"

// The patterns of its constants.
#define GPU_WIDE_2_OVER_13 0x3FC3B13B13B13B14u
#define GPU_WIDE_2_OVER_11 0x3FC745D1745D1746u
#define GPU_WIDE_2_OVER_7 0x3FD2492492492492u
#define GPU_WIDE_2_OVER_3 0x3FE5555555555555u
#define GPU_WIDE_2_OVER_9 0x3FCC71C71C71C71Cu
#define GPU_WIDE_2_OVER_5 0x3FD999999999999Au
#define GPU_WIDE_2 0x4000000000000000u
#define GPU_WIDE_1_OVER_362880 0x3EC71DE3A556C734u
#define GPU_WIDE_1_OVER_5040 0x3F2A01A01A01A01Au
#define GPU_WIDE_1_OVER_120 0x3F81111111111111u
#define GPU_WIDE_1_OVER_6 0x3FC5555555555555u
#define GPU_WIDE_1_OVER_40320 0x3EFA01A01A01A01Au
#define GPU_WIDE_1_OVER_720 0x3F56C16C16C16C17u
#define GPU_WIDE_1_OVER_24 0x3FA5555555555555u
#define GPU_WIDE_1_OVER_2 0x3FE0000000000000u
#define GPU_WIDE_LN2 0x3FE62E42FEFA39EFu
#define GPU_WIDE_LOG2_E 0x3FF71547652B82FEu
#define GPU_WIDE_MAGIC 0x43380000000003FFu  // 1.5 * 2^52 + 1023

// a * b + c, with both roundings.
SPEC_FUNCTION spec_u64 gpu_affine(spec_u64 a, spec_u64 b, spec_u64 c) {
  return gpu_add_fp64(gpu_multiply_fp64(a, b), c);
}

SPEC_FUNCTION spec_u64 gpu_pow_exponent(float x, float y) {
  const spec_u64 moved = gpu_widen_to_fp64(x, 0) + (GPU_FP64_ONE - SPEC_WIDE_SQRT_HALF);
  const spec_u64 f = (moved & (GPU_FP64_LEADING_ONE - 1)) + SPEC_WIDE_SQRT_HALF;
  const spec_u64 n = gpu_widen_to_fp64((float)((int)(moved >> 52) - 1023), 0);
  const spec_u64 s =
      gpu_divide_fp64(gpu_add_fp64(f, GPU_FP64_SIGN | GPU_FP64_ONE), gpu_add_fp64(f, GPU_FP64_ONE));
  const spec_u64 s2 = gpu_multiply_fp64(s, s), s4 = gpu_multiply_fp64(s2, s2);
  spec_u64 series = GPU_WIDE_2_OVER_13;
  GPU_ROLLED
  for (int i = 0; i < 3; ++i) {
    const spec_u64 odd = i == 0   ? GPU_WIDE_2_OVER_11
                         : i == 1 ? GPU_WIDE_2_OVER_7
                                  : GPU_WIDE_2_OVER_3;
    const spec_u64 even = i == 0 ? GPU_WIDE_2_OVER_9 : i == 1 ? GPU_WIDE_2_OVER_5 : GPU_WIDE_2;
    series = gpu_affine(series, s4, gpu_affine(odd, s2, even));
  }
  return gpu_multiply_fp64(gpu_widen_to_fp64(y, 0),
                           gpu_affine(n, GPU_WIDE_LN2, gpu_multiply_fp64(s, series)));
}

SPEC_FUNCTION float gpu_pow_finish(spec_u64 t) {
  const spec_u64 shifted = gpu_affine(t, GPU_WIDE_LOG2_E, GPU_WIDE_MAGIC);
  const spec_u64 whole = gpu_widen_to_fp64((float)((int)(spec_u32)shifted - 1023), 0);
  const spec_u64 r = gpu_affine(whole ^ GPU_FP64_SIGN, GPU_WIDE_LN2, t),
                 r2 = gpu_multiply_fp64(r, r);
  // The pairs of terms are r^(9 - 2 i) / (9 - 2 i)! and the one below it.
  spec_u64 growth = 0;
  GPU_ROLLED
  for (int i = 0; i < 5; ++i) {
    const spec_u64 odd = i == 0   ? GPU_WIDE_1_OVER_362880
                         : i == 1 ? GPU_WIDE_1_OVER_5040
                         : i == 2 ? GPU_WIDE_1_OVER_120
                         : i == 3 ? GPU_WIDE_1_OVER_6
                                  : GPU_FP64_ONE;
    const spec_u64 even = i == 0   ? GPU_WIDE_1_OVER_40320
                          : i == 1 ? GPU_WIDE_1_OVER_720
                          : i == 2 ? GPU_WIDE_1_OVER_24
                          : i == 3 ? GPU_WIDE_1_OVER_2
                                   : GPU_FP64_ONE;
    growth = gpu_affine(growth, r2, gpu_affine(odd, r, even));
  }
  return gpu_narrow_fp64(gpu_multiply_fp64(growth, shifted << 52), GPU_PACK_NEAREST);
}

SPEC_FUNCTION spec_u32 spec_pow_magnitude(float x, float y, spec_u32 limit) {
  const spec_u64 t = gpu_pow_exponent(x, y);
  return (t & ~GPU_FP64_SIGN) > gpu_widen_to_fp64(200.0f, 0) ? limit : spec_bits(gpu_pow_finish(t));
}

// An item for each octet.
GPU_KERNEL gpu_power(GPU_TENSOR(y), GPU_TENSOR(a), GPU_TENSOR(b), GPU_JOB(gpu_pointwise_job)) {
  const gpu_stop stop = gpu_stop_of(&job.walk, slice);
  if (stop.cols == 0) return;
  gpu_octet a = GPU_OPERAND(a, stop, 1), b = GPU_OPERAND(b, stop, 2);
  GPU_ROLLED
  for (spec_u32 i = 0; i < GPU_OCTET; ++i) {
    a = gpu_turn(a, spec_pow(a.at[0], b.at[0]));
    b = gpu_turn(b, 0.0f);
  }
  gpu_round_and_store(&job, GPU_AT(y, stop.line.of[0]), stop, a);
}

#endif  // SOFTHALF_OPS_POINTWISE_DEVICE_POWER_H_
