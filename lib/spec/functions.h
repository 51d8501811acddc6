// exp and log from adds, multiplies and one exact divide, so that they agree on every machine.
#ifndef SOFTHALF_SPEC_FUNCTIONS_H_
#define SOFTHALF_SPEC_FUNCTIONS_H_

#include "spec/formats.h"

#define SPEC_LOG2_E 0x1.715476p+0f
#define SPEC_LN2_HIGH 0x1.62e4p-1f  // 15 bits, so its product with an exponent is exact
#define SPEC_LN2_LOW 0x1.7f7d1cp-20f
#define SPEC_TO_INTEGER 0x1.8p23f  // adding this rounds, and leaves the integer in the low bits

// From tools/fit_polynomials.py.
#define SPEC_EXP_C1 0x1.fffff6p-1f
#define SPEC_EXP_C2 0x1.fffdc6p-2f
#define SPEC_EXP_C3 0x1.555a6ap-3f
#define SPEC_EXP_C4 0x1.573a54p-5f
#define SPEC_EXP_C5 0x1.0fa828p-7f

// Log-softmax sums its exponentials times 2^64, since many that are each below 2^-126 can add up
// to a result above it.
#define SPEC_LIFT 64
#define SPEC_UNLIFT 0x1p-64f

// Such a sum at its true size, or +0 if that would be subnormal.
SPEC_FUNCTION float spec_unlift_sum(float sum) { return sum < 0x1p-62f ? 0.0f : sum * SPEC_UNLIFT; }

// The least x for which exp(x) * 2^lift is a normal number. `lift` is 0 or SPEC_LIFT.
SPEC_FUNCTION float spec_exp_floor(int lift) { return lift == 0 ? -87.3365f : -131.6979f; }

// exp(x) * 2^lift for x <= 0, or +0 below spec_exp_floor. exp(0) is exactly 1, and NaN stays NaN.
//
// With x = n ln 2 + r, the result is 2^n times a polynomial in r. Its relative error is below
// 4 * 2^-24. The worst is 3.08 * 2^-24, at -0x1.79122ep+2.
SPEC_FUNCTION float spec_exp(float x, int lift) {
  if (x < spec_exp_floor(lift)) return 0.0f;
  const float magic = SPEC_TO_INTEGER + (float)(127 + lift);
  const float shifted = x * SPEC_LOG2_E + magic;
  const float n = shifted - magic;
  const float r = (x - n * SPEC_LN2_HIGH) - n * SPEC_LN2_LOW;
  const float r2 = r * r;
  const float high = (SPEC_EXP_C5 * r + SPEC_EXP_C4) * r2 + (SPEC_EXP_C3 * r + SPEC_EXP_C2);
  return ((high * r2 + SPEC_EXP_C1 * r) + 1.0f) * spec_float(spec_bits(shifted) << 23);
}

// log(1 + t) for finite t >= 0, with a relative error below 4 * 2^-24. NaN stays NaN.
//
// With 1 + t = 2^n f, log f is the series of 2 atanh((f - 1) / (f + 1)). A last term restores what
// the rounding of 1 + t lost, which is all of a tiny t. The worst error is 1.48 * 2^-24, at
// 0x1.282eeap-2.
SPEC_FUNCTION float spec_log1p(float t) {
  const float u = 1.0f + t;
  const float lost = spec_divide(t - (u - 1.0f), u);
  const spec_u32 exponent = (spec_bits(u) - 0x3F3504F3u) >> 23;  // f starts at sqrt(1/2)
  const float f = spec_float(spec_bits(u) - (exponent << 23));
  const float s = spec_divide(f - 1.0f, f + 1.0f);
  const float s2 = s * s;
  const float tail = (((2.0f / 9) * s2 + 2.0f / 7) * s2 + 2.0f / 5) * s2 + 2.0f / 3;
  const float n = (float)exponent;
  // 2 s = (f - 1) - s (f - 1), whose first term is exact.
  const float small = (s * (tail * s2 - (f - 1.0f)) + lost) + n * SPEC_LN2_LOW;
  return (small + (f - 1.0f)) + n * SPEC_LN2_HIGH;
}

#endif  // SOFTHALF_SPEC_FUNCTIONS_H_
