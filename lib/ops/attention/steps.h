// spec/attention.h on vectors.
#ifndef SOFTHALF_OPS_ATTENTION_STEPS_H_
#define SOFTHALF_OPS_ATTENTION_STEPS_H_

#include "simd/functions.h"
#include "spec/attention.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

SOFTHALF_INLINE Floats RoundMantissa(Floats x, float room) {
  return AddProduct<true>(AddProduct<true>(x, x, Splat(room)), x, Splat(-room));
}

SOFTHALF_INLINE Floats AddBias(Floats scaled, Floats bias) {
  return hn::IfThenElse(bias == Pattern(SPEC_HIDDEN), bias, scaled + bias);
}

SOFTHALF_INLINE Floats Weight(Floats shifted, float room) {
  if constexpr (kLanes == 1) return Splat(spec_weight(hn::GetLane(shifted), room));
  return hn::IfThenZeroElse(shifted < Splat(SPEC_WEIGHT_FLOOR), RoundMantissa(Exp(shifted), room));
}

SOFTHALF_INLINE Floats WeightedMean(Floats total, Floats sum) {
  return hn::IfThenZeroElse(sum == Zeros(), Divide(total, sum));
}

SOFTHALF_INLINE Floats Probability(Floats shifted, Floats inverse_sum) {
  return hn::IfThenZeroElse(shifted < Splat(SPEC_WEIGHT_FLOOR), Exp(shifted) * inverse_sum);
}

SOFTHALF_INLINE Floats LogitGradient(Floats probability, Floats excess, uint32_t tiny, float room) {
  return hn::IfThenZeroElse(probability == Zeros(),
                            RoundMantissa(FlushBelow(probability * excess, tiny), room));
}

SOFTHALF_INLINE Floats ScaleGradient(Floats sum, float scale) {
  return Splat(scale) * sum + Zeros();
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_STEPS_H_
