// spec/elementary.h on vectors. Rare lanes take the scalar functions.
#ifndef SOFTHALF_SIMD_ELEMENTARY_H_
#define SOFTHALF_SIMD_ELEMENTARY_H_

#include "simd/functions.h"
#include "spec/elementary.h"

namespace softhalf::SOFTHALF_LEVEL {

// function(a, b) for each lane.
template <class Function>
SOFTHALF_NOINLINE Floats EachLane(const Function& function, Floats a, Floats b) {
  float x[kLanes], y[kLanes];
  StoreFloats(a, x);
  StoreFloats(b, y);
  for (size_t i = 0; i < kLanes; ++i) x[i] = function(x[i], y[i]);
  return LoadFloats(x);
}

// Whether every lane is positive, finite and normal.
SOFTHALF_INLINE bool AreOrdinary(Floats x) {
  const Ints moved = hn::BitCast(IntTag(), AsBits(x) + SplatBits(0x00800000));
  return hn::AllTrue(IntTag(), moved > hn::Set(IntTag(), 0x00FFFFFF));
}

SOFTHALF_INLINE Floats ExpAny(Floats x) {
  if (kLanes == 1 || HWY_UNLIKELY(!hn::AllFalse(FloatTag(), MagnitudeAbove(x, 0x42AE0000)))) {
    if (kLanes == 1) return Splat(spec_exp_any(hn::GetLane(x)));
    // Beyond 87, only the lanes that are neither 0 nor ordinary need care.
    const Mask is_near = hn::And(MagnitudeAbove(x, 0x42AE0000), x > Splat(SPEC_EXP_LOWEST));
    if (!hn::AllFalse(FloatTag(), is_near))
      return EachLane([](float a, float) { return spec_exp_any(a); }, x, x);
  }
  return Exp<kWatched>(x);
}

// The logarithm of 2^n f, plus `lost`, for the pattern of that number.
SOFTHALF_INLINE Floats LogOfPattern(Bits pattern, const Floats* lost) {
  const Bits moved = pattern + SplatBits(0x3F800000 - SPEC_SQRT_HALF);
  const Floats f = AsFloats((moved & SplatBits(0x7FFFFF)) + SplatBits(SPEC_SQRT_HALF));
  const Ints exponent = hn::BitCast(IntTag(), hn::ShiftRight<23>(moved)) - hn::Set(IntTag(), 127);
  const Floats n = hn::ConvertTo(FloatTag(), exponent), excess = f - Splat(1);
  const Floats s = Divide(excess, f + Splat(1)), s2 = s * s;
  const Floats tail =
      (Linear(2.0f / 9, s2, 2.0f / 7) * s2 + Splat(2.0f / 5)) * s2 + Splat(2.0f / 3);
  Floats small = s * (tail * s2 - excess);
  if (lost != nullptr) small = small + *lost;
  return AddProduct<true>((small + n * Splat(SPEC_LN2_LOW)) + excess, n, Splat(SPEC_LN2_HIGH));
}

SOFTHALF_INLINE Floats Log(Floats x) {
  if (kLanes == 1) return Splat(spec_log(hn::GetLane(x)));
  if (HWY_LIKELY(AreOrdinary(x))) return LogOfPattern(AsBits(x), nullptr);
  return EachLane([](float a, float) { return spec_log(a); }, x, x);
}

// spec_log1p.
SOFTHALF_INLINE Floats Log1p(Floats t) {
  const Floats u = Splat(1) + t, lost = Divide(t - (u - Splat(1)), u);
  return LogOfPattern(AsBits(u), &lost);
}

SOFTHALF_INLINE Floats TurnedSine(Floats r, Bits quarters) {
  const Floats r2 = r * r;
  const Floats sine =
      (Linear(SPEC_SIN_C9, r2, SPEC_SIN_C7) * r2 + Splat(SPEC_SIN_C5)) * r2 + Splat(SPEC_SIN_C3);
  const Floats cosine =
      (Linear(SPEC_COS_C8, r2, SPEC_COS_C6) * r2 + Splat(SPEC_COS_C4)) * r2 - Splat(0.5f);
  const Mask is_odd = hn::RebindMask(FloatTag(), hn::TestBit(quarters, SplatBits(1)));
  const Floats lead = hn::IfThenElse(is_odd, Splat(1), r);
  const Floats value = lead + (lead * r2) * hn::IfThenElse(is_odd, cosine, sine);
  return value ^ (AsFloats(hn::ShiftLeft<30>(quarters)) & Pattern(SPEC_SIGN));
}

SOFTHALF_INLINE Floats Sine(Floats x, uint32_t phase) {
  if (kLanes == 1) return Splat(spec_sine(hn::GetLane(x), phase));
  if (HWY_UNLIKELY(!hn::AllTrue(FloatTag(), MagnitudeBelow(x, SPEC_LARGE_ANGLE))))
    return EachLane([phase](float a, float) { return spec_sine(a, phase); }, x, x);
  const Floats a = x & Pattern(SPEC_MAGNITUDE),
               shifted = Linear(SPEC_TWO_OVER_PI, a, SPEC_TO_INTEGER);
  const Floats n = shifted - Splat(SPEC_TO_INTEGER);
  Floats r = AddProduct<true>(a, n, Splat(-SPEC_HALF_PI_1));
  r = AddProduct<true>(r, n, Splat(-SPEC_HALF_PI_2));
  r = AddProduct<true>(r, n, Splat(-SPEC_HALF_PI_3)) - n * Splat(SPEC_HALF_PI_4);
  const Floats value = TurnedSine(r, AsBits(shifted) + SplatBits(phase));
  return value ^ (x & Pattern(phase == 0 ? SPEC_SIGN : 0));
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_ELEMENTARY_H_
