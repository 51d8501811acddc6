// Conversions between fp32 and the 16-bit formats, one value at a time.
#ifndef SOFTHALF_SPEC_FORMATS_H_
#define SOFTHALF_SPEC_FORMATS_H_

#include "spec/dialect.h"

// Bit patterns of fp32 values. Magnitudes order like their patterns.
#define SPEC_SIGN 0x80000000u
#define SPEC_MAGNITUDE 0x7FFFFFFFu
#define SPEC_INFINITY 0x7F800000u
#define SPEC_MINUS_INFINITY 0xFF800000u
#define SPEC_NAN 0x7FC00000u
#define SPEC_FP32_MAX 0x7F7FFFFFu
#define SPEC_BF16_MAX 0x7F7F0000u
#define SPEC_FP16_MAX 0x477FE000u           // 65504
#define SPEC_FP16_OVERFLOW 0x477FF000u      // 65520, the least that rounds to Inf
#define SPEC_FP16_MIN_NORMAL 0x38800000u    // 2^-14
#define SPEC_FP16_STAYS_NORMAL 0x387FE000u  // the least that rounds to a normal number
#define SPEC_FP16_VANISHES 0x33000000u      // 2^-25, the most that rounds to zero
#define SPEC_FP16_REBIAS 0x38000000u        // the difference of the two exponent biases
#define SPEC_TINY_RESULT 0x23800000u        // 2^-56
#define SPEC_TINY_MOMENT 0x0D800000u        // 2^-100

// +0 for a magnitude below the value whose pattern is `limit`.
SPEC_FUNCTION float spec_flush_below(float x, spec_u32 limit) {
  return (spec_bits(x) & SPEC_MAGNITUDE) < limit ? 0.0f : x;
}

SPEC_FUNCTION float spec_widen_bf16(spec_u32 half_bits) { return spec_float(half_bits << 16); }

SPEC_FUNCTION float spec_widen_fp16(spec_u32 half_bits) {
  const spec_u32 sign = (half_bits & 0x8000u) << 16;
  const spec_u32 magnitude = half_bits & 0x7FFFu;
  const spec_u32 moved = magnitude << 13;
  if (magnitude >= 0x7C00u) return spec_float(sign | SPEC_INFINITY | moved);
  if (magnitude >= 0x0400u) return spec_float(sign | (moved + SPEC_FP16_REBIAS));
  // Lend a subnormal the leading bit of 2^-14, and take it back in an exact subtraction.
  const float value = spec_float(moved + SPEC_FP16_MIN_NORMAL) - spec_float(SPEC_FP16_MIN_NORMAL);
  return spec_float(sign | spec_bits(value));
}

// value / 2^shift, to nearest with ties to even.
SPEC_FUNCTION spec_u32 spec_shift_nearest(spec_u32 value, spec_u32 shift) {
  return (value + (1u << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

SPEC_FUNCTION spec_u32 spec_narrow_bf16(float x) {
  const spec_u32 bits = spec_bits(x);
  if ((bits & SPEC_MAGNITUDE) > SPEC_INFINITY) return (bits | SPEC_NAN) >> 16;
  return spec_shift_nearest(bits, 16);
}

SPEC_FUNCTION spec_u32 spec_narrow_fp16(float x) {
  const spec_u32 sign = (spec_bits(x) & SPEC_SIGN) >> 16;
  const spec_u32 magnitude = spec_bits(x) & SPEC_MAGNITUDE;
  if (magnitude > SPEC_INFINITY) return sign | 0x7E00u | ((magnitude >> 13) & 0x3FFu);
  if (magnitude >= SPEC_FP16_OVERFLOW) return sign | 0x7C00u;
  if (magnitude >= SPEC_FP16_MIN_NORMAL) {
    return sign | spec_shift_nearest(magnitude - SPEC_FP16_REBIAS, 13);
  }
  if (magnitude <= SPEC_FP16_VANISHES) return sign;
  return sign | spec_shift_nearest((magnitude & 0x7FFFFFu) | 0x800000u, 126 - (magnitude >> 23));
}

// The stochastic roundings take 16 random bits, and return the chosen neighbour as an fp32 value.
// A NaN, or a value beyond the largest finite one, comes back as it is, to be narrowed to nearest.

SPEC_FUNCTION float spec_stochastic_bf16(float x, spec_u32 random) {
  if ((spec_bits(x) & SPEC_MAGNITUDE) > SPEC_BF16_MAX) return x;
  return spec_float((spec_bits(x) + random) & 0xFFFF0000u);
}

SPEC_FUNCTION float spec_stochastic_fp16(float x, spec_u32 random) {
  const spec_u32 magnitude = spec_bits(x) & SPEC_MAGNITUDE;
  if (magnitude > SPEC_FP16_MAX) return x;
  // Subnormals are spaced like the lowest normal numbers, so they are rounded among those.
  const float offset = spec_float(magnitude < SPEC_FP16_MIN_NORMAL ? SPEC_FP16_MIN_NORMAL : 0u);
  const spec_u32 rounded = (spec_bits(spec_float(magnitude) + offset) + (random >> 3)) & ~0x1FFFu;
  return spec_float((spec_bits(x) & SPEC_SIGN) | spec_bits(spec_float(rounded) - offset));
}

#endif  // SOFTHALF_SPEC_FORMATS_H_
