// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/channel_norm/reference.h"

namespace calls {
namespace {

enum ChannelNormKind { kFrozenNorm, kTrainingNorm, kGroupNorm };

// Sets the fields that both passes have, but for x, and returns the shape of that.
template <class Args>
Extents AnyChannelNorm(Trial& t, Args& args, ChannelNormKind kind) {
  Extents shape = t.AnyExtents(2 * kElements, 8000);
  shape.resize(std::max<size_t>(shape.size(), 2), 1);
  std::replace(shape.begin() + (kind == kTrainingNorm ? 0 : 1), shape.end(), 0, 1);
  if (kind == kTrainingNorm && shape[0] == 1) shape[0] = 2;
  args.epsilon = t.choices.Pick({1e-5f, 1e-5f, 0.0f, 0.5f});
  if (kind == kGroupNorm && !t.OneIn(4)) {
    args.groups = t.choices.Between(1, std::min<size_t>(shape[1], 40));
    shape[1] -= shape[1] % args.groups;
  }
  if (t.OneIn(2)) t.Tensor(args.weight, {shape[1]});
  if (kind == kFrozenNorm) {
    t.Tensor(args.mean, {shape[1]});
    t.Tensor(args.variance, {shape[1]});
  }
  return shape;
}

template <class Args>
Elements ChannelStatistics(const Args& args, ChannelNormKind kind) {
  if (kind != kGroupNorm)
    return Array(kind == kFrozenNorm ? SOFTHALF_NONE : SOFTHALF_FP32, args.x.sizes[1], 2);
  return Array(SOFTHALF_FP32, args.x.sizes[0], args.groups == 0 ? args.x.sizes[1] : args.groups, 2);
}

template <ChannelNormKind kKind, class Op>
void ChannelNorm(Trial& t, Op op) {
  auto args = Blank<softhalf_channel_norm_args>();
  const Extents shape = AnyChannelNorm(t, args, kKind);
  args.momentum = static_cast<float>(t.Fraction(0.1));
  args.flags = t.Flags(kFlush);
  t.Tensor(args.y, shape);
  t.Like(args.x, args.y);
  if (t.OneIn(2)) t.Tensor(args.bias, {shape[1]});
  if (kKind == kTrainingNorm && t.OneIn(2)) {
    t.Tensor(args.mean, {shape[1]});
    t.Tensor(args.variance, {shape[1]});
  }
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& weight = t.Input("weight", Of(args.weight));
  Operand& bias = t.Input("bias", Of(args.bias));
  const auto statistics = [&]() -> Operand& {
    return t.OrNull(t.Output("statistics", ChannelStatistics(args, kKind)));
  };
  if constexpr (kKind == kGroupNorm) {
    Operand& y = t.OutputOver("y", Of(args.y), {&x});
    t.Check(op, args, x, weight, bias, y, statistics());
  } else {
    Operand& mean = t.Input("mean", Of(args.mean));
    Operand& variance = t.Input("variance", Of(args.variance), {Content::kMagnitudes});
    mean.is_output = variance.is_output = kKind == kTrainingNorm;
    Operand& y = t.OutputOver("y", Of(args.y), {&x});
    if constexpr (kKind == kTrainingNorm) {
      t.Check(op, args, x, weight, bias, mean, variance, y, statistics());
    } else {
      t.Check(op, args, x, weight, bias, mean, variance, y);
    }
  }
}

// Its statistics are any numbers.
template <bool kIsBatch, class Op>
void ChannelNormBackward(Trial& t, Op op) {
  auto args = Blank<softhalf_channel_norm_backward_args>();
  const ChannelNormKind kind = !kIsBatch ? kGroupNorm : t.OneIn(3) ? kFrozenNorm : kTrainingNorm;
  const Extents shape = AnyChannelNorm(t, args, kind);
  args.flags = t.Flags(kFlush | SOFTHALF_ACCUMULATE);
  t.Tensor(args.dy, shape);
  t.Like(args.x, args.dy);
  if (!t.OneIn(5)) t.Like(args.dx, args.dy);
  if (!t.OneIn(3)) t.Tensor(args.dweight, {shape[1]});
  if (t.OneIn(2) || args.dx.dtype == SOFTHALF_NONE) t.Tensor(args.dbias, {shape[1]});
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& weight = t.Input("weight", Of(args.weight));
  Operand* const mean = kIsBatch ? &t.Input("mean", Of(args.mean)) : nullptr;
  Operand* const variance =
      kIsBatch ? &t.Input("variance", Of(args.variance), {Content::kMagnitudes}) : nullptr;
  Operand& statistics = t.Input(
      "statistics", ChannelStatistics(args, !kIsBatch                          ? kind
                                            : args.mean.dtype != SOFTHALF_NONE ? kFrozenNorm
                                                                               : kTrainingNorm));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& dx = t.OutputOver("dx", Of(args.dx), {&x, &dy});
  Operand& dweight = t.Output("dweight", Of(args.dweight));
  Operand& dbias = t.Output("dbias", Of(args.dbias));
  if constexpr (kIsBatch) {
    t.Check(op, args, x, weight, *mean, *variance, statistics, dy, dx, dweight, dbias);
  } else {
    t.Check(op, args, x, weight, statistics, dy, dx, dweight, dbias);
  }
}

template <class Op>
void FoldBatchNorm(Trial& t, Op op) {
  auto args = Blank<softhalf_fold_batch_norm_args>();
  args.epsilon = t.choices.Pick({1e-5f, 0.0f});
  args.flags = t.OneIn(2) ? softhalf_flags{SOFTHALF_TRANSPOSED} : 0;
  args.groups = t.OrOne(3);
  Extents shape = t.AnyExtents(2 * kElements, 3000);
  shape.resize(std::max<size_t>(shape.size(), 2), 2);
  std::replace(shape.begin(), shape.end(), 0, 1);
  shape[0] += args.groups - 1 - (shape[0] - 1) % args.groups;
  t.Tensor(args.folded_weights, shape);
  t.Like(args.weights, args.folded_weights);
  const Extents outputs = {args.flags != 0 ? shape[1] * args.groups : shape[0]};
  for (softhalf_tensor* vector : {&args.mean, &args.variance, &args.folded_bias})
    t.Tensor(*vector, outputs);
  for (softhalf_tensor* vector : {&args.bias, &args.norm_weight, &args.norm_bias}) {
    if (!t.OneIn(3)) t.Like(*vector, args.folded_bias);
  }
  t.Settle(args);
  Operand& weights = t.Input("weights", Of(args.weights));
  Operand& bias = t.Input("bias", Of(args.bias));
  Operand& norm_weight = t.Input("norm_weight", Of(args.norm_weight));
  Operand& norm_bias = t.Input("norm_bias", Of(args.norm_bias));
  Operand& mean = t.Input("mean", Of(args.mean));
  Operand& variance = t.Input("variance", Of(args.variance), {Content::kMagnitudes});
  Operand& folded = t.OutputOver("folded_weights", Of(args.folded_weights), {&weights});
  t.Check(op, args, weights, bias, norm_weight, norm_bias, mean, variance, folded,
          t.OutputOver("folded_bias", Of(args.folded_bias), {&bias}));
}

SOFTHALF_DESCRIBE(batch_norm, ChannelNorm<kFrozenNorm>, 100);
SOFTHALF_DESCRIBE(batch_norm_training, ChannelNorm<kTrainingNorm>, 100);
SOFTHALF_DESCRIBE(group_norm, ChannelNorm<kGroupNorm>, 150);
SOFTHALF_DESCRIBE(batch_norm_backward, ChannelNormBackward<true>, 100);
SOFTHALF_DESCRIBE(group_norm_backward, ChannelNormBackward<false>, 150);
SOFTHALF_DESCRIBE_ON_CPU(fold_batch_norm, FoldBatchNorm, 60);

}  // namespace
}  // namespace calls
