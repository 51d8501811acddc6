#include "api/call.h"
#include "spec/optimizer_constants.h"

using namespace softhalf;

softhalf_status softhalf_optimizer_step(const softhalf_context* context,
                                        const softhalf_optimizer_args* args, void* weights,
                                        const void* gradients, void* moment1, void* moment2,
                                        void* extra) {
  Call call;
  check::Operand operands[5];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Optimizer(args, operands));
  SOFTHALF_TRY(
      check::Buffers(call.context(), operands, {weights, gradients, moment1, moment2, extra}));
  if ((args->flags & SOFTHALF_SKIP_NON_FINITE) != 0) {
    uint64_t non_finite = 0;
    const Array array = {args->gradient_dtype, args->count, gradients};
    SOFTHALF_AT_LEVEL(call, CountNonFinite)(call.context(), array, &non_finite);
    SOFTHALF_REQUIRE(non_finite == 0, SOFTHALF_NON_FINITE,
                     "gradients: hold an Inf or a NaN, so the step was skipped");
  }
  if (operands[2].bytes == 0) moment1 = nullptr;
  const OptimizerBuffers buffers = {weights, gradients, moment1, moment2, extra};
  SOFTHALF_AT_LEVEL(call, OptimizerStep)(call.context(), *args, buffers);
  return kOk;
}

double softhalf_bias_correction(double beta, uint64_t step) {
  if (!check::Within(beta, 0, check::kBelowOne)) return __builtin_nan("");
  const port::FpMode mode;
  // Volatile, so that the arithmetic cannot move out from under the guard.
  const volatile double input = beta;
  const volatile double result = spec_bias_correction(input, step);
  return result;
}
