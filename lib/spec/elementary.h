// exp, log, sin and cos over their whole domains. softhalf/pointwise.h states their errors.
#ifndef SOFTHALF_SPEC_ELEMENTARY_H_
#define SOFTHALF_SPEC_ELEMENTARY_H_

#include "spec/functions.h"

// exp is 0 below the first, and Inf above the second.
#define SPEC_EXP_LOWEST (-104.0f)
#define SPEC_EXP_HIGHEST 89.0f

// As spec_exp, with the power of two in two halves, so that the result rounds once at either end.
SPEC_FUNCTION float spec_exp_any(float x) {
  x = x < SPEC_EXP_LOWEST ? SPEC_EXP_LOWEST : x > SPEC_EXP_HIGHEST ? SPEC_EXP_HIGHEST : x;
  const float magic = SPEC_TO_INTEGER + 127.0f;
  const float shifted = x * SPEC_LOG2_E + magic;
  const float n = shifted - magic;
  const float r = (x - n * SPEC_LN2_HIGH) - n * SPEC_LN2_LOW;
  const float r2 = r * r;
  const float high = (SPEC_EXP_C5 * r + SPEC_EXP_C4) * r2 + (SPEC_EXP_C3 * r + SPEC_EXP_C2);
  const spec_u32 both = spec_bits(shifted) + 127, first = both >> 1 << 23,
                 rest = (both << 23) - first;
  return (((high * r2 + SPEC_EXP_C1 * r) + 1.0f) * spec_float(first)) * spec_float(rest);
}

#define SPEC_SQRT_HALF 0x3F3504F3u

// As spec_log1p, with nothing lost to restore.
SPEC_FUNCTION float spec_log(float x) {
  if (x == 0.0f) return spec_float(SPEC_MINUS_INFINITY);
  if (spec_bits(x) >= SPEC_INFINITY) return x > 0.0f ? x : spec_float(SPEC_NAN);
  const int is_subnormal = x < 0x1p-126f;
  const spec_u32 moved = spec_bits(is_subnormal ? x * 0x1p23f : x) + (0x3F800000u - SPEC_SQRT_HALF);
  const float f = spec_float((moved & 0x7FFFFFu) + SPEC_SQRT_HALF);
  const float n = (float)((int)(moved >> 23) - (is_subnormal ? 150 : 127));
  const float s = spec_divide(f - 1.0f, f + 1.0f);
  const float s2 = s * s;
  const float tail = (((2.0f / 9) * s2 + 2.0f / 7) * s2 + 2.0f / 5) * s2 + 2.0f / 3;
  const float small = s * (tail * s2 - (f - 1.0f)) + n * SPEC_LN2_LOW;
  return (small + (f - 1.0f)) + n * SPEC_LN2_HIGH;
}

// pi / 2 in four parts. The first three have 11 bits, so their products with a count of quarter
// turns are exact for an angle below SPEC_LARGE_ANGLE, which is the pattern of 8192.
#define SPEC_HALF_PI_1 0x1.92p+0f
#define SPEC_HALF_PI_2 0x1.fb4p-12f
#define SPEC_HALF_PI_3 0x1.444p-24f
#define SPEC_HALF_PI_4 0x1.68c234p-39f
#define SPEC_HALF_PI 0x1.921fb6p+0f
#define SPEC_TWO_OVER_PI 0x1.45f306p-1f
#define SPEC_LARGE_ANGLE 0x46000000u

// Taylor's series, which need no fit within an eighth of a turn.
#define SPEC_SIN_C3 (-1.0f / 6)
#define SPEC_SIN_C5 (1.0f / 120)
#define SPEC_SIN_C7 (-1.0f / 5040)
#define SPEC_SIN_C9 (1.0f / 362880)
#define SPEC_COS_C4 (1.0f / 24)
#define SPEC_COS_C6 (-1.0f / 720)
#define SPEC_COS_C8 (1.0f / 40320)

// The sine of r plus some quarter turns, for |r| up to about pi / 4.
SPEC_FUNCTION float spec_turned_sine(float r, spec_u32 quarters) {
  const float r2 = r * r;
  const float sine = ((SPEC_SIN_C9 * r2 + SPEC_SIN_C7) * r2 + SPEC_SIN_C5) * r2 + SPEC_SIN_C3;
  const float cosine = ((SPEC_COS_C8 * r2 + SPEC_COS_C6) * r2 + SPEC_COS_C4) * r2 - 0.5f;
  const float lead = (quarters & 1) != 0 ? 1.0f : r;
  const float value = lead + (lead * r2) * ((quarters & 1) != 0 ? cosine : sine);
  return spec_float(spec_bits(value) ^ (quarters >> 1 << 31));
}

// Payne and Hanek's reduction of a finite magnitude: times 2 / pi, modulo 4, with 62 bits after the
// point. Only 96 bits of that constant matter, and the exponent says which.
SPEC_FUNCTION spec_u64 spec_quarter_turns(spec_u32 magnitude) {
  const spec_u32 two_over_pi[8] = {0,           0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u,
                                   0xF534DDC0u, 0xDB629599u, 0x3C439041u, 0xFE5163ABu};
  const spec_u32 skipped = (magnitude >> 23) - 120;
  const spec_u64 mantissa = (magnitude & 0x7FFFFFu) | 0x800000u;
  spec_u64 products[3];
  for (spec_u32 i = 0; i < 3; ++i) {
    const spec_u64 pair =
        (spec_u64)two_over_pi[skipped / 32 + i] << 32 | two_over_pi[skipped / 32 + i + 1];
    products[i] = mantissa * (pair << skipped % 32 >> 32);
  }
  return (products[0] << 32) + products[1] + (products[2] >> 32);
}

// sin x, or with a `phase` of 1, cos x.
SPEC_FUNCTION float spec_sine(float x, spec_u32 phase) {
  const spec_u32 magnitude = spec_bits(x) & SPEC_MAGNITUDE;
  const spec_u32 turned = phase != 0 ? phase : spec_bits(x) >> 31 << 1;
  if (magnitude >= SPEC_INFINITY) return spec_float(SPEC_NAN);
  if (magnitude < SPEC_LARGE_ANGLE) {
    const float a = spec_float(magnitude), shifted = a * SPEC_TWO_OVER_PI + SPEC_TO_INTEGER;
    const float n = shifted - SPEC_TO_INTEGER;
    const float r =
        (((a - n * SPEC_HALF_PI_1) - n * SPEC_HALF_PI_2) - n * SPEC_HALF_PI_3) - n * SPEC_HALF_PI_4;
    return spec_turned_sine(r, spec_bits(shifted) + turned);
  }
  const spec_u64 turns = spec_quarter_turns(magnitude);
  const spec_u32 rounds_up = (spec_u32)(turns >> 61) & 1;
  const spec_u64 rest = rounds_up != 0 ? 0 - (turns << 2) : turns << 2;
  const float quarters =
      (float)(int)(rest >> 40) * 0x1p-24f + (float)(int)(rest >> 9 & 0x7FFFFFFFu) * 0x1p-55f;
  return spec_turned_sine(quarters * (rounds_up != 0 ? -SPEC_HALF_PI : SPEC_HALF_PI),
                          (spec_u32)(turns >> 62) + rounds_up + turned);
}

#endif  // SOFTHALF_SPEC_ELEMENTARY_H_
