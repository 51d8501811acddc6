// spec/attention.h on vectors.
#ifndef SOFTHALF_OPS_ATTENTION_STEPS_H_
#define SOFTHALF_OPS_ATTENTION_STEPS_H_

#include "simd/functions.h"
#include "spec/attention.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

#ifdef SOFTHALF_PORT_ATTENTION
constexpr ProductCheck kCheck = ProductCheckFor(true);
#else
constexpr ProductCheck kCheck = ProductCheckFor(false);
#endif
// Whether each block runs under a Watch, and is done again on the slow path if that trips.
constexpr bool kIsWatched = kCheck == ProductCheck::kFlags;

// Without FMA, it is right only if x * room does not overflow.
SOFTHALF_INLINE Floats RoundMantissa(Floats x, float room) {
  if constexpr (kLanes == 1 && !kHasScalarFma) return (x + x * Splat(room)) - x * Splat(room);
  return AddProduct<true>(AddProduct<true>(x, x, Splat(room)), x, Splat(-room));
}

// For any x if `slow`, or if no Watch would see the overflow.
SOFTHALF_INLINE Floats RoundAnyMantissa(Floats x, float room, bool slow) {
  const Floats rounded = RoundMantissa(x, room);
  if ((kLanes > 1 ? kHasFma : kHasScalarFma) || (kIsWatched && !slow)) return rounded;
  const Floats raised = x * Splat(room);
  const Mask overflows =
      hn::And(MagnitudeAbove(raised, SPEC_FP32_MAX), MagnitudeBelow(x, SPEC_INFINITY));
  return hn::IfThenElse(overflows, raised, rounded);
}

// +0 below SPEC_WEIGHT_FLOOR.
SOFTHALF_INLINE Floats WeightExp(Floats shifted) {
  Floats one[] = {shifted};
  ExpEach<kIsWatched>(one, SPEC_WEIGHT_FLOOR);
  return one[0];
}

SOFTHALF_INLINE Floats AddBias(Floats scaled, Floats bias) {
  return hn::IfThenElse(bias == Pattern(SPEC_HIDDEN), bias, scaled + bias);
}

SOFTHALF_INLINE Floats Weight(Floats shifted, float room) {
  return RoundMantissa(WeightExp(shifted), room);
}

SOFTHALF_INLINE Floats WeightedMean(Floats total, Floats sum) {
  return hn::IfThenZeroElse(sum == Zeros(), Divide(total, sum));
}

SOFTHALF_INLINE Floats Probability(Floats shifted, Floats inverse_sum) {
  return hn::IfThenZeroElse(shifted < Splat(SPEC_WEIGHT_FLOOR), WeightExp(shifted) * inverse_sum);
}

SOFTHALF_INLINE Floats LogitGradient(Floats probability, Floats excess, uint32_t tiny, float room,
                                     bool slow) {
  return hn::IfThenZeroElse(probability == Zeros(),
                            RoundAnyMantissa(FlushBelow(probability * excess, tiny), room, slow));
}

SOFTHALF_INLINE Floats ScaleGradient(Floats sum, float scale) {
  return Splat(scale) * sum + Zeros();
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_STEPS_H_
