// Optimizer steps. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

template <softhalf_algorithm kAlgorithm>
void OptimizerSteps(Trial& trial) {
  constexpr size_t kCount = 101;
  for (const softhalf_dtype dtype : kFloats) {
    for (softhalf_update update = 0; update < (dtype == SOFTHALF_FP32 ? 2 : 4); ++update) {
      if (!trial.Reserve(kSmallestMemory)) return;
      softhalf_optimizer_args args = softhalf_optimizer_defaults(kAlgorithm, dtype, kCount);
      args.update = update;
      if (update % 2 == 1) args.moment_dtype = args.gradient_dtype = SOFTHALF_FP32;
      if (kAlgorithm == SOFTHALF_SGD && update != 1) args.flags = SOFTHALF_NESTEROV;
      args.momentum = 0.9;
      args.weight_decay = 0.1;
      args.gradient_scale = 0.3;
      args.seed = trial.Next();
      const Tensor weights = trial.Random(Flat(dtype, kCount), -14, 1);
      const Tensor moment1 = trial.Zeros(Flat(args.moment_dtype, kCount)),
                   moment2 = trial.Zeros(moment1.layout);
      const Tensor extra = update == SOFTHALF_UPDATE_MASTER
                               ? trial.Random(Flat(SOFTHALF_FP32, kCount))
                               : trial.Zeros(Flat(SOFTHALF_BF16, kCount));
      constexpr uint64_t kSteps[] = {1, 2, 7073, uint64_t{1} << 63};
      for (const uint64_t step : kSteps) {
        args.step = step;
        const Tensor gradients = trial.Random(Flat(args.gradient_dtype, kCount), -14, 3);
        trial.Expect(OPERATION(optimizer_step)(trial.context(), &args, weights.data, gradients.data,
                                               moment1.data, moment2.data, extra.data));
      }
      trial.AbsorbEach(weights, moment1, moment2, extra);
    }
  }
}

// The default recipe on enough weights for its own loop, some of them tiny, huge or not finite.
void DefaultRecipe(Trial& trial) {
  constexpr size_t kCount = 531;
  for (size_t i = 0; i < 12 && trial.Reserve(kSmallestMemory); ++i) {
    const softhalf_dtype dtype = kFloats[i % 2];
    softhalf_optimizer_args args =
        softhalf_optimizer_defaults(i < 10 ? SOFTHALF_ADAMW : SOFTHALF_SGD, dtype, kCount);
    args.flags = i % 4 < 2 ? softhalf_flags{SOFTHALF_FLUSH_TINY} : 0;
    args.seed = trial.Next();
    args.step = 1 + i;
    const bool is_tiny = i / 4 == 1;
    if (is_tiny) args.learning_rate = dtype == SOFTHALF_BF16 ? 1e-17 : 1e-4;
    const int top = !is_tiny ? 1 : dtype == SOFTHALF_BF16 ? -52 : -9;
    const Tensor weights = trial.Random(Flat(dtype, kCount), top - 5, top);
    const Tensor gradients = trial.Random(weights.layout, -14, 3);
    const Tensor moment1 = trial.Random(Flat(SOFTHALF_BF16, kCount));
    const Tensor moment2 = trial.Zeros(moment1.layout);
    trial.Sprinkle(weights, 100, {Special::kLargest, Special::kInfinity});
    trial.Sprinkle(moment2, 100, {Special::kMinusInfinity, Special::kNaN});
    trial.Expect(OPERATION(optimizer_step)(trial.context(), &args, weights.data, gradients.data,
                                           moment1.data, moment2.data, nullptr));
    trial.AbsorbEach(weights, moment1, moment2);
  }
}

}  // namespace

const Case optimizer_cases[] = {
    {"adamw", OptimizerSteps<SOFTHALF_ADAMW>},
    {"adamw/default-recipe", DefaultRecipe},
    {"adam", OptimizerSteps<SOFTHALF_ADAM>},
    {"sgd", OptimizerSteps<SOFTHALF_SGD>},
    {nullptr, nullptr},
};

}  // namespace check
