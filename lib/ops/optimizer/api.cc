#include "core/run.h"
#include "ops/optimizer/op.h"
#include "spec/optimizer_constants.h"

using namespace softhalf;

softhalf_status softhalf_optimizer_step(const softhalf_context* context,
                                        const softhalf_optimizer_args* args, void* weights,
                                        const void* gradients, void* moment1, void* moment2,
                                        void* extra) {
  return Run(context, args, op::OptimizerStep{weights, gradients, moment1, moment2, extra});
}

double softhalf_bias_correction(double beta, uint64_t step) {
  if (!InRange(beta, 0, kBelowOne)) return __builtin_nan("");
  const port::FpMode mode;
  // Volatile, so that the arithmetic cannot move out from under the guard.
  const volatile double input = beta;
  const volatile double result = spec_bias_correction(input, step);
  return result;
}
