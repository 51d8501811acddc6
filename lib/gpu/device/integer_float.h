// Floating-point steps that a device cannot be trusted with, in integers: packing a rounded fp32
// value, and the little fp64 that the API has. No flushing mode touches them.
#ifndef SOFTHALF_GPU_DEVICE_INTEGER_FLOAT_H_
#define SOFTHALF_GPU_DEVICE_INTEGER_FLOAT_H_

#include "spec/formats.h"

#define GPU_FP64_SIGN ((spec_u64)1 << 63)
#define GPU_FP64_LEADING_ONE ((spec_u64)1 << 52)
#define GPU_FP64_ONE ((spec_u64)1023 << 52)
#define GPU_FP64_INFINITY ((spec_u64)0x7FF << 52)
#define GPU_FP64_NAN ((spec_u64)0xFFF << 51)
#define GPU_FP64_REBIAS (1023 - 127)

// significand * 2^(exponent - 150), with a significand from 2^23 to below 2^24.
typedef struct {
  spec_u32 significand;
  int exponent;
} gpu_unpacked;

// For the pattern of a finite magnitude that is not 0.
SPEC_FUNCTION gpu_unpacked gpu_unpack(spec_u32 magnitude) {
  // Converting the integer finds a subnormal's leading bit, and is exact.
  const int is_subnormal = magnitude < 0x800000u;
  const spec_u32 normal = is_subnormal ? spec_bits((float)(int)magnitude) : magnitude;
  const gpu_unpacked x = {(normal & 0x7FFFFFu) | 0x800000u,
                          (int)(normal >> 23) - (is_subnormal ? 149 : 0)};
  return x;
}

// value / 2^shift, truncated, and made odd if that lost anything.
SPEC_FUNCTION spec_u64 gpu_shift_sticky(spec_u64 value, spec_u32 shift) {
  if (shift > 63) return value != 0 ? 1 : 0;
  return (value >> shift) | ((value >> shift) << shift != value ? 1 : 0);
}

enum { GPU_PACK_NEAREST, GPU_PACK_TRUNCATED, GPU_PACK_ODD };

// The pattern of a magnitude. `wide` is a significand with two more bits, the last of them sticky.
SPEC_FUNCTION spec_u32 gpu_pack(spec_u32 wide, int exponent, int rounding) {
  if (exponent > 254) return rounding == GPU_PACK_NEAREST ? SPEC_INFINITY : SPEC_FP32_MAX;
  if (exponent < 1) wide = (spec_u32)gpu_shift_sticky(wide, (spec_u32)(1 - exponent));
  const spec_u32 base = exponent < 1 ? 0 : (spec_u32)(exponent - 1) << 23;
  if (rounding == GPU_PACK_NEAREST) return base + spec_shift_nearest(wide, 2);
  return base + ((wide >> 2) | (rounding == GPU_PACK_ODD && (wide & 3) != 0 ? 1 : 0));
}

// The pattern of x * 2^power in fp64, which must not leave its normal range.
SPEC_FUNCTION spec_u64 gpu_widen_to_fp64(float x, int power) {
  const spec_u64 sign = (spec_u64)(spec_bits(x) & SPEC_SIGN) << 32;
  const spec_u32 magnitude = spec_bits(x) & SPEC_MAGNITUDE;
  if (magnitude == 0) return sign;
  if (magnitude >= SPEC_INFINITY) return sign | GPU_FP64_INFINITY | (spec_u64)magnitude << 29;
  const gpu_unpacked parts = gpu_unpack(magnitude);
  const spec_u32 below = (spec_u32)(parts.exponent + power + GPU_FP64_REBIAS - 1);
  return sign | (((spec_u64)below << 52) + ((spec_u64)parts.significand << 29));
}

SPEC_FUNCTION float gpu_narrow_fp64(spec_u64 x, int rounding) {
  const spec_u32 sign = (spec_u32)(x >> 32) & SPEC_SIGN;
  const spec_u64 magnitude = x & ~GPU_FP64_SIGN;
  if (magnitude > GPU_FP64_INFINITY) return spec_float(sign | SPEC_NAN);
  if (magnitude == GPU_FP64_INFINITY) return spec_float(sign | SPEC_INFINITY);
  if (magnitude == 0) return spec_float(sign);
  // The leading one is wrong for a subnormal, of which only the sticky bit is left anyway.
  const spec_u64 significand = (x & (GPU_FP64_LEADING_ONE - 1)) | GPU_FP64_LEADING_ONE;
  const int exponent = (int)(magnitude >> 52) - GPU_FP64_REBIAS;
  return spec_float(sign |
                    gpu_pack((spec_u32)gpu_shift_sticky(significand, 27), exponent, rounding));
}

// IEEE addition of two fp64 patterns, to nearest.
SPEC_FUNCTION spec_u64 gpu_add_fp64(spec_u64 a, spec_u64 b) {
  const int a_leads = (a & ~GPU_FP64_SIGN) >= (b & ~GPU_FP64_SIGN);
  const spec_u64 sign = (a_leads ? a : b) & GPU_FP64_SIGN;
  const spec_u64 large = (a_leads ? a : b) & ~GPU_FP64_SIGN;
  const spec_u64 small = (a_leads ? b : a) & ~GPU_FP64_SIGN;
  const int subtracts = ((a ^ b) & GPU_FP64_SIGN) != 0;
  if (subtracts && large == small) return large >= GPU_FP64_INFINITY ? GPU_FP64_NAN : 0;
  if (large >= GPU_FP64_INFINITY) return sign | large;

  // A magnitude is (steps << 52) + significand, also where it is subnormal. Three bits guard it.
  spec_u64 steps = large < GPU_FP64_LEADING_ONE ? 0 : (large >> 52) - 1;
  const spec_u64 small_steps = small < GPU_FP64_LEADING_ONE ? 0 : (small >> 52) - 1;
  const spec_u64 aligned =
      gpu_shift_sticky((small - (small_steps << 52)) << 3, (spec_u32)(steps - small_steps));
  spec_u64 sum = (large - (steps << 52)) << 3;
  sum = subtracts ? sum - aligned : sum + aligned;
  if (sum >= GPU_FP64_LEADING_ONE << 4) {
    sum = gpu_shift_sticky(sum, 1);
    ++steps;
  }
  for (; sum < GPU_FP64_LEADING_ONE << 3 && steps > 0; --steps) sum <<= 1;
  const spec_u64 rounded = (steps << 52) + ((sum + 3 + ((sum >> 3) & 1)) >> 3);
  return sign | (rounded < GPU_FP64_INFINITY ? rounded : GPU_FP64_INFINITY);
}

// Multiplication and division of fp64 patterns, to nearest. Operands and results are normal or 0.

SPEC_FUNCTION spec_u64 gpu_significand_of(spec_u64 x) {
  return (x & (GPU_FP64_LEADING_ONE - 1)) | GPU_FP64_LEADING_ONE;
}

// `wide` is from 2^55 to below 2^57, and its last bit is sticky. At 2^55 it stands for `power`.
SPEC_FUNCTION spec_u64 gpu_pack_fp64(spec_u64 power, spec_u64 wide) {
  if (wide >= GPU_FP64_LEADING_ONE << 4) {
    wide = gpu_shift_sticky(wide, 1);
    power += GPU_FP64_LEADING_ONE;
  }
  return power - GPU_FP64_LEADING_ONE + ((wide + 3 + ((wide >> 3) & 1)) >> 3);
}

SPEC_FUNCTION spec_u64 gpu_multiply_fp64(spec_u64 a, spec_u64 b) {
  const spec_u64 sign = (a ^ b) & GPU_FP64_SIGN;
  if (a << 1 == 0 || b << 1 == 0) return sign;
  const spec_u64 x = gpu_significand_of(a), y = gpu_significand_of(b), mask = 0xFFFFFFFFu;
  const spec_u64 low = (x & mask) * (y & mask);
  const spec_u64 middle = (x >> 32) * (y & mask) + (x & mask) * (y >> 32) + (low >> 32);
  const spec_u64 wide =
      (((x >> 32) * (y >> 32) << 15) + gpu_shift_sticky(middle, 17)) | ((low & mask) != 0 ? 1 : 0);
  return sign |
         gpu_pack_fp64((a & GPU_FP64_INFINITY) + (b & GPU_FP64_INFINITY) - GPU_FP64_ONE, wide);
}

SPEC_FUNCTION spec_u64 gpu_divide_fp64(spec_u64 a, spec_u64 b) {
  const spec_u64 sign = (a ^ b) & GPU_FP64_SIGN, divisor = gpu_significand_of(b);
  if (a << 1 == 0) return sign;
  spec_u64 rest = gpu_significand_of(a), quotient = 0;
  for (int bit = 56; bit >= 0; --bit) {
    const int goes = rest >= divisor;
    quotient = 2 * quotient + (goes ? 1 : 0);
    rest = 2 * (goes ? rest - divisor : rest);
  }
  const spec_u64 power = (a & GPU_FP64_INFINITY) - (b & GPU_FP64_INFINITY) + GPU_FP64_ONE;
  return sign | gpu_pack_fp64(power - GPU_FP64_LEADING_ONE, quotient | (rest != 0 ? 1 : 0));
}

#endif  // SOFTHALF_GPU_DEVICE_INTEGER_FLOAT_H_
