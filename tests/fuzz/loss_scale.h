// The entry points of loss_scale.h, which have no operands for tests/harness/ to place.
#ifndef SOFTHALF_TESTS_FUZZ_LOSS_SCALE_H_
#define SOFTHALF_TESTS_FUZZ_LOSS_SCALE_H_

#include <algorithm>
#include <cmath>

#include "harness/choices.h"
#include "softhalf/loss_scale.h"

namespace fuzz {

// Mostly `usual`, else one of the limits, a neighbour of one, or any bits.
inline double AnyDouble(calls::Choices& choices, double usual) {
  if (!choices.OneIn(4)) return usual;
  double x = choices.Pick<double>({0, -0.0, 1, 0x1p-126, 0x1p127, INFINITY, NAN});
  const uint64_t bits = choices.Bits();
  if (choices.OneIn(3)) memcpy(&x, &bits, sizeof x);
  return choices.OneIn(2) ? x : std::nextafter(x, choices.OneIn(2) ? INFINITY : -INFINITY);
}

inline bool Between(double low, double x, double high) { return low <= x && x <= high; }

// Each tells whether the call did what its comment says.

inline bool TryScalerUpdate(calls::Choices& choices) {
  softhalf_loss_scaler s = softhalf_loss_scaler_defaults();
  for (double* field : {&s.scale, &s.min_scale, &s.max_scale, &s.growth_factor, &s.backoff_factor})
    *field = AnyDouble(choices, *field);
  s.growth_interval = choices.Below(5);
  s.finite_steps = choices.Below(5);
  const double squares = AnyDouble(choices, 1);
  const bool is_valid = Between(0x1p-126, s.min_scale, s.scale) &&
                        Between(s.scale, s.max_scale, 0x1p127) &&
                        Between(1, s.growth_factor, 0x1p127) &&
                        Between(0x1p-126, s.backoff_factor, 1) && s.growth_interval > 0;
  softhalf_loss_scaler actual = s;
  softhalf_scaler_verdict verdict = -1, expected = -1;
  if ((softhalf_loss_scaler_update(&actual, squares, &verdict).code == SOFTHALF_OK) != is_valid)
    return false;
  if (is_valid) {
    const bool overflowed = !std::isfinite(squares);
    expected = s.scale == s.min_scale ? SOFTHALF_SCALER_AT_FLOOR : SOFTHALF_SCALER_SKIP;
    if (!overflowed) expected = SOFTHALF_SCALER_STEP;
    if (overflowed || ++s.finite_steps >= s.growth_interval) {
      const double factor = overflowed ? s.backoff_factor : s.growth_factor;
      s.scale = std::clamp(s.scale * factor, s.min_scale, s.max_scale);
      s.finite_steps = 0;
    }
  }
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a NaN must be left as it was
  return verdict == expected && memcmp(&actual, &s, sizeof s) == 0;
}

inline bool TryGradientScale(calls::Choices& choices) {
  const double squares = AnyDouble(choices, 900), scale = AnyDouble(choices, 8);
  const double max_norm = AnyDouble(choices, 2);
  const bool is_valid =
      std::isfinite(squares) && squares >= 0 && Between(0x1p-126, scale, 0x1p127) && max_norm >= 0;
  double actual = -1;
  if (softhalf_gradient_scale(squares, scale, max_norm, &actual).code != SOFTHALF_OK)
    return !is_valid && actual == -1;
  return is_valid &&
         actual == std::min(1.0, max_norm / (std::sqrt(squares) / scale + 1e-6)) / scale;
}

}  // namespace fuzz

#endif  // SOFTHALF_TESTS_FUZZ_LOSS_SCALE_H_
