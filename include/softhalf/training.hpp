// Optimizer steps, scans and loss scaling on dense arrays.
//
// Each function f calls softhalf_f, as softhalf.hpp describes.
#ifndef SOFTHALF_TRAINING_HPP_
#define SOFTHALF_TRAINING_HPP_

#include <limits>

#include "softhalf/context.hpp"
#include "softhalf/softhalf.h"
#include "softhalf/view.hpp"

namespace softhalf {

template <class T>
Status sum_squares(const softhalf_context* context, const T* values, std::size_t count,
                   double* sum) {
  return softhalf_sum_squares(context, dtype_of<T>(), count, values, sum);
}

template <class T>
Status count_non_finite(const softhalf_context* context, const T* values, std::size_t count,
                        std::uint64_t* non_finite) {
  return softhalf_count_non_finite(context, dtype_of<T>(), count, values, non_finite);
}

template <class T>
Status scan_fp16_range(const softhalf_context* context, const T* values, std::size_t count,
                       softhalf_fp16_range* range) {
  return softhalf_scan_fp16_range(context, dtype_of<T>(), count, values, range);
}

// The hyperparameters of a step. It starts from softhalf_optimizer_defaults, and optimizer_step
// fills in the dtypes and the count.
struct OptimizerOptions : softhalf_optimizer_args {
  explicit OptimizerOptions(softhalf_algorithm chosen = SOFTHALF_ADAMW)
      : softhalf_optimizer_args(softhalf_optimizer_defaults(chosen, SOFTHALF_NONE, 0)) {}
};

// What an optimizer keeps for one tensor, in the caller's memory. Moment is bf16 or float.
template <class Moment>
struct OptimizerState {
  Moment* moment1 = nullptr;
  Moment* moment2 = nullptr;
  bf16* kahan = nullptr;    // for SOFTHALF_UPDATE_KAHAN
  float* master = nullptr;  // for SOFTHALF_UPDATE_MASTER
};

template <class Weight, class Gradient, class Moment>
Status optimizer_step(const softhalf_context* context, Weight* weights, const Gradient* gradients,
                      std::size_t count, const OptimizerState<Moment>& state,
                      const OptimizerOptions& options) {
  softhalf_optimizer_args args = options;
  args.weight_dtype = dtype_of<Weight>();
  args.gradient_dtype = dtype_of<Gradient>();
  args.moment_dtype = dtype_of<Moment>();
  args.count = count;
  void* extra = state.kahan;
  if (args.update == SOFTHALF_UPDATE_MASTER) extra = state.master;
  return softhalf_optimizer_step(context, &args, weights, gradients, state.moment1, state.moment2,
                                 extra);
}

// What becomes of a step whose gradients carry a loss scale.
struct ScaledStep {
  softhalf_scaler_verdict verdict = SOFTHALF_SCALER_SKIP;
  double gradient_scale = 0;  // for the optimizer, if the verdict is SOFTHALF_SCALER_STEP
};

// A softhalf_loss_scaler that starts from its defaults.
struct DynamicLossScale : softhalf_loss_scaler {
  DynamicLossScale() : softhalf_loss_scaler(softhalf_loss_scaler_defaults()) {}

  // softhalf_loss_scaler_update, and softhalf_gradient_scale with the scale from before it.
  Status update(double sum_squares, ScaledStep* step,
                double max_norm = std::numeric_limits<double>::infinity()) {
    if (step == nullptr) return softhalf_status{SOFTHALF_NULL_POINTER, "step: is null"};
    ScaledStep next;
    softhalf_status status =
        softhalf_gradient_scale(sum_squares, scale, max_norm, &next.gradient_scale);
    if (status.code == SOFTHALF_OK || status.code == SOFTHALF_NON_FINITE)
      status = softhalf_loss_scaler_update(this, sum_squares, &next.verdict);
    if (status.code == SOFTHALF_OK) *step = next;
    return status;
  }
};

}  // namespace softhalf

#endif  // SOFTHALF_TRAINING_HPP_
