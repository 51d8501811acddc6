// pow over its whole domain. softhalf/pointwise.h states its error.
#ifndef SOFTHALF_SPEC_POWER_H_
#define SOFTHALF_SPEC_POWER_H_

#include "spec/formats.h"

#define SPEC_WIDE_SQRT_HALF 0x3FE6A09E667F3BCDu  // a pattern

#ifdef GPU_KERNEL
// A GPU may have no double, and takes the same steps in integers.
SPEC_FUNCTION spec_u32 spec_pow_magnitude(float x, float y, spec_u32 limit);
#else
SPEC_FUNCTION spec_u64 spec_double_bits(double value) {
  spec_u64 bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

SPEC_FUNCTION double spec_double(spec_u64 bits) {
  double value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

#define SPEC_WIDE_LN2 0x1.62e42fefa39efp-1

// The two halves of exp(y log x), for a finite x above 0 and a finite y. They need double, or a
// large power would lose seven bits. They have no branch, so that a loop over them becomes vector
// code.

SPEC_FUNCTION double spec_pow_exponent(float x, float y) {
  const spec_u64 moved = spec_double_bits(x) + (0x3FF0000000000000u - SPEC_WIDE_SQRT_HALF);
  const double f = spec_double((moved & 0xFFFFFFFFFFFFFu) + SPEC_WIDE_SQRT_HALF);
  const double n = spec_double(0x4330000000000000u | moved >> 52) - (0x1p52 + 1023);
  const double s = (f - 1) / (f + 1), s2 = s * s, s4 = s2 * s2;
  const double series =
      ((2.0 / 13 * s4 + (2.0 / 11 * s2 + 2.0 / 9)) * s4 + (2.0 / 7 * s2 + 2.0 / 5)) * s4 +
      (2.0 / 3 * s2 + 2);
  return y * (n * SPEC_WIDE_LN2 + s * series);
}

// For |t| up to 200.
SPEC_FUNCTION float spec_pow_finish(double t) {
  const double magic = 0x1.8p52 + 1023, shifted = t * (1 / SPEC_WIDE_LN2) + magic;
  const double r = t - (shifted - magic) * SPEC_WIDE_LN2, r2 = r * r;
  const double high = ((1.0 / 362880 * r + 1.0 / 40320) * r2 + (1.0 / 5040 * r + 1.0 / 720)) * r2 +
                      (1.0 / 120 * r + 1.0 / 24);
  const double growth = (high * r2 + (1.0 / 6 * r + 0.5)) * r2 + (r + 1);
  return (float)(growth * spec_double(spec_double_bits(shifted) << 52));
}

// The pattern of x^y, or `limit` where that is far outside the range.
SPEC_FUNCTION spec_u32 spec_pow_magnitude(float x, float y, spec_u32 limit) {
  const double t = spec_pow_exponent(x, y);
  return t < -200 || t > 200 ? limit : spec_bits(spec_pow_finish(t));
}
#endif  // GPU_KERNEL

// The exponents that models use most are plain arithmetic.
SPEC_FUNCTION float spec_pow(float x, float y) {
  if (y == 2.0f) return x * x;
  if (y == 3.0f) return x * x * x;
  if (y == 0.5f && x > 0.0f) return spec_sqrt(x);
  if (y == 0.0f || x == 1.0f) return 1.0f;
  const spec_u32 base = spec_bits(x) & SPEC_MAGNITUDE, power = spec_bits(y) & SPEC_MAGNITUDE;
  if (base > SPEC_INFINITY || power > SPEC_INFINITY) return spec_float(SPEC_NAN);
  const int is_large = power >= 0x4B800000u, whole = is_large ? 0 : (int)y;
  const spec_u32 sign = (whole & 1) != 0 && (float)whole == y ? spec_bits(x) & SPEC_SIGN : 0;
  const spec_u32 limit = (base > 0x3F800000u) == (y > 0.0f) ? SPEC_INFINITY : 0;
  if (base == 0 || base == SPEC_INFINITY) return spec_float(sign | limit);
  if (x < 0.0f && !is_large && (float)whole != y) return spec_float(SPEC_NAN);
  if (power == SPEC_INFINITY) return x == -1.0f ? 1.0f : spec_float(limit);
  return spec_float(sign | spec_pow_magnitude(spec_float(base), y, limit));
}

#endif  // SOFTHALF_SPEC_POWER_H_
