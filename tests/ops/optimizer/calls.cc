// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/optimizer/reference.h"

namespace calls {
namespace {

template <class Op>
void OptimizerStep(Trial& t, Op op) {
  const auto algorithm = t.choices.Pick({SOFTHALF_ADAMW, SOFTHALF_ADAM, SOFTHALF_SGD});
  const softhalf_dtype dtype = t.Dtype();
  auto args = softhalf_optimizer_defaults(algorithm, dtype, t.Count(kElements / 2));
  args.update = static_cast<softhalf_update>(
      t.OneIn(2) ? 0 : t.choices.Below(dtype == SOFTHALF_FP32 ? 2 : 4));
  args.gradient_dtype = t.Dtype();
  args.moment_dtype = t.OneIn(3) ? SOFTHALF_FP32 : SOFTHALF_BF16;
  for (uint64_t* counter : {&args.step, &args.seed, &args.tensor, &args.first_index})
    *counter = t.Counter();
  if (args.step == 0) args.step = 1;
  for (double* field : {&args.learning_rate, &args.weight_decay, &args.beta1, &args.beta2,
                        &args.epsilon, &args.momentum, &args.dampening}) {
    *field = t.Fraction(*field);
  }
  args.gradient_scale = t.Factor(1);
  const bool may_look_ahead =
      algorithm == SOFTHALF_SGD && args.momentum != 0 && args.dampening == 0;
  args.flags =
      t.Flags(SOFTHALF_SKIP_NON_FINITE | kFlush | (may_look_ahead ? SOFTHALF_NESTEROV : 0));
  t.Settle(args);
  const bool is_adam = args.algorithm != SOFTHALF_SGD,
             is_master = args.update == SOFTHALF_UPDATE_MASTER;
  const bool has_moment1 = is_adam || args.momentum != 0;
  const bool has_extra = is_master || args.update == SOFTHALF_UPDATE_KAHAN;
  Operand& weights = t.Output("weights", Array(args.weight_dtype, args.count));
  Operand& gradients = t.Input("gradients", Array(args.gradient_dtype, args.count));
  Operand& moment1 = t.Output("moment1", Array(args.moment_dtype, has_moment1 ? args.count : 0));
  Operand& moment2 = t.Output("moment2", Array(args.moment_dtype, is_adam ? args.count : 0),
                              {Content::kMagnitudes});
  Operand& extra = t.Output(
      "extra", Array(is_master ? SOFTHALF_FP32 : SOFTHALF_BF16, has_extra ? args.count : 0));
  t.may_skip = (args.flags & SOFTHALF_SKIP_NON_FINITE) != 0;
  t.Check(op, args, weights, gradients, moment1, moment2, extra);
}

SOFTHALF_DESCRIBE(optimizer_step, OptimizerStep, 300);

}  // namespace
}  // namespace calls
