// Batch and group norms, forward and backward. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

constexpr Shape kShapes[] = {{{3, 12, 2, 3}}, {{2, 2, 70}}, {{2, 140}}, {{2, 4, 5, 5}}};

struct Norm {
  Norm(Trial& trial, const Shape& shape, size_t round) : types(trial) {
    args = softhalf_channel_norm_defaults(Stored(types(), shape, round % 2 == 0 ? kFirst : kLast));
    args.y = Stored(types(), shape, round == 3 ? kReversed : round % 2 == 0 ? kFirst : kLast);
    args.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
    args.epsilon = trial.Pick({1e-5f, 1e-5f, 0.0f});
    args.weight = Stored(types.OrNone(4), {{shape.sizes[1]}});
    args.bias = Stored(types.OrNone(4), {{shape.sizes[1]}});
    x = trial.Random(Flat(args.x), -2, 2);
    y = trial.Zeros(Flat(args.y));
    weight = trial.Random(Flat(args.weight));
    bias = trial.Random(Flat(args.bias));
    statistics = trial.Zeros(Flat(SOFTHALF_FP32, 2 * shape.sizes[0] * shape.sizes[1]));
  }

  // In place on y, which stands for dy. The bias gives way to its gradient.
  softhalf_channel_norm_backward_args Backward(Trial& trial) const {
    softhalf_channel_norm_backward_args backward = softhalf_channel_norm_backward_defaults(&args);
    backward.flags |= trial.AnyOf(SOFTHALF_ACCUMULATE);
    backward.dx = args.y;
    return backward;
  }

  Types types;
  softhalf_channel_norm_args args;
  Tensor x, y, weight, bias, statistics;
};

void BatchNorm(Trial& trial) {
  for (const Shape& shape : kShapes) {
    for (size_t round = 0; round < 6 && trial.Reserve(kSmallestMemory); ++round) {
      Norm norm(trial, shape, round);
      softhalf_channel_norm_args& args = norm.args;
      args.mean = args.variance = Stored(norm.types(), {{shape.sizes[1]}});
      const Tensor mean = trial.Random(Flat(args.mean)), variance = trial.Zeros(mean.layout),
                   dweight = trial.Zeros(norm.weight.layout);
      trial.Expect(OPERATION(batch_norm_training)(
          trial.context(), &args, norm.x.data, norm.weight.data, norm.bias.data, mean.data,
          variance.data, norm.y.data, round < 4 ? norm.statistics.floats() : nullptr));
      trial.AbsorbEach(norm.y, mean, variance, norm.statistics);
      trial.Expect(OPERATION(batch_norm)(trial.context(), &args, norm.x.data, norm.weight.data,
                                         norm.bias.data, mean.data, variance.data, norm.y.data));
      trial.Absorb(norm.y);
      softhalf_channel_norm_backward_args backward = norm.Backward(trial);
      const bool is_frozen = round >= 4;
      if (is_frozen) backward.mean = backward.variance = args.mean;
      trial.Expect(OPERATION(batch_norm_backward)(
          trial.context(), &backward, norm.x.data, norm.weight.data,
          is_frozen ? mean.data : nullptr, is_frozen ? variance.data : nullptr,
          is_frozen ? nullptr : norm.statistics.floats(), norm.y.data, norm.y.data, dweight.data,
          norm.bias.data));
      trial.AbsorbEach(norm.y, dweight, norm.bias);
    }
  }
}

void GroupNorm(Trial& trial) {
  for (const Shape& shape : kShapes) {
    for (size_t round = 0; round < 6 && trial.Reserve(kSmallestMemory); ++round) {
      Norm norm(trial, shape, round);
      norm.args.groups = round / 2;
      trial.Expect(OPERATION(group_norm)(trial.context(), &norm.args, norm.x.data, norm.weight.data,
                                         norm.bias.data, norm.y.data, norm.statistics.floats()));
      trial.AbsorbEach(norm.y, norm.statistics);
      const softhalf_channel_norm_backward_args backward = norm.Backward(trial);
      const Tensor dweight = trial.Zeros(norm.weight.layout);
      trial.Expect(OPERATION(group_norm_backward)(
          trial.context(), &backward, norm.x.data, norm.weight.data, norm.statistics.floats(),
          norm.y.data, norm.y.data, dweight.data, norm.bias.data));
      trial.AbsorbEach(norm.y, dweight, norm.bias);
    }
  }
}

void Folding(Trial& trial) {
  for (size_t round = 0; round < 6 && trial.Reserve(kSmallestMemory); ++round) {
    const bool transposed = round % 2 == 1;
    softhalf_fold_batch_norm_args args = softhalf_fold_batch_norm_defaults(
        Stored(kFloats[round % 3], {{10, 5, 3, 3}}), Stored(SOFTHALF_FP32, {{10}}));
    args.flags = transposed ? softhalf_flags{SOFTHALF_TRANSPOSED} : 0;
    args.groups = 2;
    args.epsilon = 0.5f;
    if (round < 3) args.bias = args.folded_bias;
    const Tensor weights = trial.Random(Flat(args.weights)),
                 vectors = trial.Random(Flat(SOFTHALF_FP32, 50), -6, -1);
    float* const each = vectors.floats();
    trial.Expect(CPU_OPERATION(fold_batch_norm)(trial.context(), &args, weights.data,
                                                round < 3 ? each : nullptr, each + 10, each + 20,
                                                each + 30, each + 40, weights.data, each));
    trial.AbsorbEach(weights, vectors);
  }
}

}  // namespace

const Case channel_norm_cases[] = {
    {"batch-norm", BatchNorm},
    {"group-norm", GroupNorm},
    {"fold-batch-norm", Folding, kCpuOnly},
    {nullptr, nullptr},
};

}  // namespace check
