// Loss scaling and clipping, from a sum of squares.
#include "core/call.h"
#include "core/values.h"
#include "simd/compiler.h"

using namespace softhalf;

namespace {

constexpr double kLeastScale = 0x1p-126;
constexpr double kMostScale = 0x1p127;

bool IsFiniteDouble(double x) { return InRange(__builtin_fabs(x), 0, kDoubleMax); }

softhalf_status CheckScaler(const softhalf_loss_scaler* scaler) {
  constexpr softhalf_code kBad = SOFTHALF_BAD_VALUE;
  SOFTHALF_REQUIRE_STRUCT(scaler);
  SOFTHALF_REQUIRE(InRange(scaler->min_scale, kLeastScale, kMostScale), kBad,
                   "min_scale: must be from 2^-126 to 2^127");
  SOFTHALF_REQUIRE(InRange(scaler->max_scale, scaler->min_scale, kMostScale), kBad,
                   "max_scale: must be from min_scale to 2^127");
  SOFTHALF_REQUIRE(InRange(scaler->scale, scaler->min_scale, scaler->max_scale), kBad,
                   "scale: must be from min_scale to max_scale");
  SOFTHALF_REQUIRE(InRange(scaler->growth_factor, 1, kMostScale), kBad,
                   "growth_factor: must be from 1 to 2^127");
  SOFTHALF_REQUIRE(InRange(scaler->backoff_factor, kLeastScale, 1), kBad,
                   "backoff_factor: must be from 2^-126 to 1");
  SOFTHALF_REQUIRE(scaler->growth_interval >= 1, kBad, "growth_interval: must be at least 1");
  return kOk;
}

// The two functions with arithmetic are not inlined, so that it stays under the caller's guard.

SOFTHALF_NOINLINE void Rescale(softhalf_loss_scaler& scaler, double factor) {
  const double scale = scaler.scale * factor;
  scaler.scale = scale < scaler.min_scale ? scaler.min_scale : scale;
  if (scale > scaler.max_scale) scaler.scale = scaler.max_scale;
  scaler.finite_steps = 0;
}

SOFTHALF_NOINLINE void WriteGradientScale(double sum_squares, double loss_scale, double max_norm,
                                          double* gradient_scale) {
  const double clip = max_norm / (__builtin_sqrt(sum_squares) / loss_scale + 1e-6);
  *gradient_scale = (clip < 1 ? clip : 1) / loss_scale;
}

}  // namespace

softhalf_status softhalf_loss_scaler_update(softhalf_loss_scaler* scaler, double sum_squares,
                                            softhalf_scaler_verdict* verdict) {
  SOFTHALF_TRY(CheckScaler(scaler));
  SOFTHALF_REQUIRE(verdict != nullptr, SOFTHALF_NULL_POINTER, "verdict: is null");
  const port::FpMode mode;
  if (!IsFiniteDouble(sum_squares)) {
    *verdict = scaler->scale > scaler->min_scale ? SOFTHALF_SCALER_SKIP : SOFTHALF_SCALER_AT_FLOOR;
    Rescale(*scaler, scaler->backoff_factor);
    return kOk;
  }
  *verdict = SOFTHALF_SCALER_STEP;
  if (++scaler->finite_steps >= scaler->growth_interval) Rescale(*scaler, scaler->growth_factor);
  return kOk;
}

softhalf_status softhalf_gradient_scale(double sum_squares, double loss_scale, double max_norm,
                                        double* gradient_scale) {
  SOFTHALF_REQUIRE(gradient_scale != nullptr, SOFTHALF_NULL_POINTER, "gradient_scale: is null");
  SOFTHALF_REQUIRE(InRange(loss_scale, kLeastScale, kMostScale), SOFTHALF_BAD_VALUE,
                   "loss_scale: must be from 2^-126 to 2^127");
  SOFTHALF_REQUIRE(InRange(max_norm, 0, __builtin_inf()), SOFTHALF_BAD_VALUE,
                   "max_norm: must not be negative or NaN");
  SOFTHALF_REQUIRE(IsFiniteDouble(sum_squares), SOFTHALF_NON_FINITE,
                   "sum_squares: is not finite, so skip the step");
  SOFTHALF_REQUIRE(InRange(sum_squares, 0, kDoubleMax), SOFTHALF_BAD_VALUE,
                   "sum_squares: must not be negative");
  const port::FpMode mode;
  WriteGradientScale(sum_squares, loss_scale, max_norm, gradient_scale);
  return kOk;
}
