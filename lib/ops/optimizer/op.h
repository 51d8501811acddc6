// Optimizer steps: operands and rules.
#ifndef SOFTHALF_OPS_OPTIMIZER_OP_H_
#define SOFTHALF_OPS_OPTIMIZER_OP_H_

#include "core/op.h"

namespace softhalf::op {

#define SOFTHALF_MOMENTS Allow(SOFTHALF_BF16) | Allow(SOFTHALF_FP32), "bf16 or fp32"

#define SOFTHALF_OPTIMIZER_STEP_OPERANDS(OPERAND)         \
  OPERAND(void, weights, SOFTHALF_FLOATS, kPlain)         \
  OPERAND(const void, gradients, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, moment1, SOFTHALF_MOMENTS, kPlain)        \
  OPERAND(void, moment2, SOFTHALF_MOMENTS, kPlain)        \
  OPERAND(void, extra, SOFTHALF_FLOATS, kPlain)

struct OptimizerStep {
  using Args = softhalf_optimizer_args;
  SOFTHALF_OPERANDS(SOFTHALF_OPTIMIZER_STEP_OPERANDS);
};

static inline bool HasMoment1(const softhalf_optimizer_args& args) {
  return args.algorithm != SOFTHALF_SGD || !InRange(args.momentum, 0, 0);
}

static inline softhalf_status CheckHyperparameters(const softhalf_optimizer_args& args) {
  constexpr softhalf_code kBad = SOFTHALF_BAD_VALUE;
  SOFTHALF_REQUIRE(args.step >= 1, kBad, "step: must be at least 1");
  SOFTHALF_REQUIRE(InRange(args.learning_rate, 0, kFloatMax), kBad,
                   "learning_rate: must be finite in fp32, and not negative");
  SOFTHALF_REQUIRE(InRange(args.weight_decay, 0, kFloatMax), kBad,
                   "weight_decay: must be finite in fp32, and not negative");
  SOFTHALF_REQUIRE(InRange(__builtin_fabs(args.gradient_scale), 0, kFloatMax), kBad,
                   "gradient_scale: must be finite in fp32");
  const bool nesterov = (args.flags & SOFTHALF_NESTEROV) != 0;
  if (args.algorithm == SOFTHALF_SGD) {
    SOFTHALF_REQUIRE(InRange(args.momentum, 0, 1), kBad, "momentum: must be from 0 to 1");
    SOFTHALF_REQUIRE(InRange(args.dampening, 0, 1), kBad, "dampening: must be from 0 to 1");
    SOFTHALF_REQUIRE(!nesterov || (!InRange(args.momentum, 0, 0) && InRange(args.dampening, 0, 0)),
                     kBad, "flags: Nesterov needs a momentum, and no dampening");
    return kOk;
  }
  SOFTHALF_REQUIRE(!nesterov, kBad, "flags: Nesterov is for SGD only");
  SOFTHALF_REQUIRE(InRange(args.beta1, 0, kBelowOne), kBad,
                   "beta1: must be at least 0 and below 1");
  SOFTHALF_REQUIRE(InRange(args.beta2, 0, kBelowOne), kBad,
                   "beta2: must be at least 0 and below 1");
  SOFTHALF_REQUIRE(InRange(args.epsilon, 0, kFloatMax), kBad,
                   "epsilon: must be finite in fp32, and not negative");
  return kOk;
}

static inline softhalf_status Check(const OptimizerStep::Args& args,
                                    OptimizerStep::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_SKIP_NON_FINITE | SOFTHALF_NESTEROV | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args.algorithm >= SOFTHALF_ADAMW && args.algorithm <= SOFTHALF_SGD,
                   SOFTHALF_BAD_VALUE, "algorithm: must be SOFTHALF_ADAMW, _ADAM or _SGD");
  SOFTHALF_REQUIRE(
      args.update >= SOFTHALF_UPDATE_STOCHASTIC && args.update <= SOFTHALF_UPDATE_MASTER,
      SOFTHALF_BAD_VALUE, "update: is not a SOFTHALF_UPDATE_ value");
  SOFTHALF_TRY(CheckHyperparameters(args));

  const bool is_master = args.update == SOFTHALF_UPDATE_MASTER;
  const bool has_extra = is_master || args.update == SOFTHALF_UPDATE_KAHAN;
  const bool has_moment2 = args.algorithm != SOFTHALF_SGD;
  SOFTHALF_REQUIRE(!has_extra || args.weight_dtype != SOFTHALF_FP32, SOFTHALF_BAD_VALUE,
                   "update: fp32 weights take no Kahan buffer or master copy");
  const size_t count = args.count;
  SOFTHALF_TRY(operands.weights().Describe(args.weight_dtype, count));
  SOFTHALF_TRY(operands.gradients().Describe(args.gradient_dtype, count));
  SOFTHALF_TRY(operands.moment1().Describe(args.moment_dtype, HasMoment1(args) ? count : 0));
  SOFTHALF_TRY(operands.moment2().Describe(args.moment_dtype, has_moment2 ? count : 0));
  return operands.extra().Describe(is_master ? SOFTHALF_FP32 : SOFTHALF_BF16,
                                   has_extra ? count : 0);
}

static inline softhalf_status CheckData(const softhalf_context& context,
                                        const OptimizerStep::Args& args,
                                        const OptimizerStep& call) {
  if ((args.flags & SOFTHALF_SKIP_NON_FINITE) == 0) return kOk;
  uint64_t non_finite = 0;
  SOFTHALF_TRY(softhalf_count_non_finite(&context, args.gradient_dtype, args.count, call.gradients,
                                         &non_finite));
  SOFTHALF_REQUIRE(non_finite == 0, SOFTHALF_NON_FINITE,
                   "gradients: hold an Inf or a NaN, so the step was skipped");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_OPTIMIZER_OP_H_
