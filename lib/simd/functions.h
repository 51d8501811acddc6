// spec/functions.h on vectors.
#ifndef SOFTHALF_SIMD_FUNCTIONS_H_
#define SOFTHALF_SIMD_FUNCTIONS_H_

#include "simd/vector.h"
#include "spec/functions.h"

namespace softhalf::SOFTHALF_LEVEL {

SOFTHALF_INLINE Floats Exp(Floats x, int lift = 0) {
  if constexpr (kLanes == 1) return Splat(spec_exp(hn::GetLane(x), lift));
  const Floats magic = Splat(SPEC_TO_INTEGER + static_cast<float>(127 + lift));
  const Floats shifted = x * Splat(SPEC_LOG2_E) + magic;
  const Floats n = shifted - magic;
  const Floats r = AddProduct<true>(x, n, Splat(-SPEC_LN2_HIGH)) - n * Splat(SPEC_LN2_LOW);
  const Floats r2 = r * r;
  const Floats high = (Splat(SPEC_EXP_C5) * r + Splat(SPEC_EXP_C4)) * r2 +
                      (Splat(SPEC_EXP_C3) * r + Splat(SPEC_EXP_C2));
  const Floats power = AsFloats(hn::ShiftLeft<23>(AsBits(shifted)));
  const Floats result = ((high * r2 + Splat(SPEC_EXP_C1) * r) + Splat(1)) * power;
  return hn::IfThenZeroElse(x < Splat(spec_exp_floor(lift)), result);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_FUNCTIONS_H_
