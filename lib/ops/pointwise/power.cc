#include "ops/pointwise/power.h"

#include "simd/elementary.h"
#include "spec/power.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Whether spec_pow takes its general path for each element, if no result is out of range.
bool AreGeneral(const float* bases, const float* exponents) {
  bool general = kLanes > 1;
  for (size_t i = 0; general && i < kStrip; i += kLanes) {
    const Floats y = LoadFloats(exponents + i);
    const Mask is_plain = hn::Or(hn::Or(y == Splat(2), y == Splat(3)), y == Splat(0.5f));
    general = AreOrdinary(LoadFloats(bases + i)) &&
              hn::AllTrue(FloatTag(), hn::AndNot(is_plain, MagnitudeBelow(y, SPEC_INFINITY)));
  }
  return general;
}

}  // namespace

void Power(float (&bases)[kStrip], const float (&exponents)[kStrip]) {
  if (AreGeneral(bases, exponents)) {
    double logarithms[kStrip];
    uint64_t beyond = 0;
    for (size_t i = 0; i < kStrip; ++i) logarithms[i] = spec_pow_exponent(bases[i], exponents[i]);
    for (const double t : logarithms)
      beyond |= spec_double_bits(200) - (spec_double_bits(t) << 1 >> 1);
    if (beyond >> 63 == 0) {
      for (size_t i = 0; i < kStrip; ++i) bases[i] = spec_pow_finish(logarithms[i]);
      return;
    }
  }
  for (size_t i = 0; i < kStrip; ++i) bases[i] = spec_pow(bases[i], exponents[i]);
}

}  // namespace softhalf::SOFTHALF_LEVEL
