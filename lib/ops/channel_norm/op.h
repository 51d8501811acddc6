// Batch and group norms: operands and rules.
#ifndef SOFTHALF_OPS_CHANNEL_NORM_OP_H_
#define SOFTHALF_OPS_CHANNEL_NORM_OP_H_

#include "core/tensors.h"

namespace softhalf::op {

#define SOFTHALF_DESCRIBE_CHANNELS(name) SOFTHALF_DESCRIBE_VECTOR(name, args.x.sizes[1], "channel")

// The channels in a set.
template <class Args>
static size_t SetSize(const Args& args, bool is_batch) {
  return is_batch || args.groups == 0 ? 1 : args.x.sizes[1] / args.groups;
}

// The rules that both passes have.
template <class Args, class Operands>
static softhalf_status CheckChannelNorm(const Args& args, bool is_batch, Operands& operands) {
  SOFTHALF_REQUIRE(InRange(args.epsilon, 0, kFloatMax), SOFTHALF_BAD_VALUE,
                   "epsilon: must be finite, and not negative");
  SOFTHALF_DESCRIBE_SHAPE(x, args.x.rank >= 2 && CountOf(args.x, kAllAxes - 1) > 0,
                          "be samples, channels and any further axes, with no 0 but the first");
  SOFTHALF_REQUIRE(args.groups == 0 || (!is_batch && args.x.sizes[1] % args.groups == 0),
                   SOFTHALF_BAD_VALUE,
                   "groups: must divide the channels of a group norm, and be 0 for a batch norm");
  SOFTHALF_DESCRIBE_CHANNELS(weight);
  SOFTHALF_DESCRIBE_CHANNELS(mean);
  SOFTHALF_DESCRIBE_CHANNELS(variance);
  SOFTHALF_REQUIRE(is_batch || IsAbsent(args.mean), SOFTHALF_BAD_DTYPE,
                   "mean: must be absent in a group norm");
  SOFTHALF_REQUIRE(IsAbsent(args.mean) == IsAbsent(args.variance), SOFTHALF_BAD_DTYPE,
                   "variance: must be present if and only if the mean is");
  const size_t sets = args.x.sizes[1] / SetSize(args, is_batch);
  return operands.statistics().Describe(
      SOFTHALF_FP32, Saturated(Saturated(is_batch ? 1 : args.x.sizes[0], sets), 2));
}

#define SOFTHALF_CHANNEL_NORM_OPERANDS(OPERAND, Running)  \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)       \
  OPERAND(const void, weight, SOFTHALF_FLOATS, kOptional) \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kOptional)   \
  OPERAND(Running, mean, SOFTHALF_FLOATS, kOptional)      \
  OPERAND(Running, variance, SOFTHALF_FLOATS, kOptional)  \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)             \
  OPERAND(float, statistics, SOFTHALF_FLOATS, kNullable)
#define SOFTHALF_FROZEN_NORM_OPERANDS(OPERAND) SOFTHALF_CHANNEL_NORM_OPERANDS(OPERAND, const void)
#define SOFTHALF_MEASURED_NORM_OPERANDS(OPERAND) SOFTHALF_CHANNEL_NORM_OPERANDS(OPERAND, void)

struct FrozenNormBuffers {
  using Args = softhalf_channel_norm_args;
  SOFTHALF_OPERANDS(SOFTHALF_FROZEN_NORM_OPERANDS);
};
struct MeasuredNormBuffers {
  using Args = softhalf_channel_norm_args;
  SOFTHALF_OPERANDS(SOFTHALF_MEASURED_NORM_OPERANDS);
};

using BatchNorm = OnTensors<FrozenNormBuffers>;
using GroupNorm = OnTensors<MeasuredNormBuffers>;
struct BatchNormTraining : MeasuredNormBuffers {
  struct Operands : GroupNorm::Operands {};
};

template <class Operands>
static softhalf_status CheckForward(const softhalf_channel_norm_args& args, bool is_batch,
                                    Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(InRange(args.momentum, 0, 1), SOFTHALF_BAD_VALUE,
                   "momentum: must be from 0 to 1");
  SOFTHALF_TRY(CheckChannelNorm(args, is_batch, operands));
  SOFTHALF_DESCRIBE_CHANNELS(bias);
  SOFTHALF_DESCRIBE_SAME(y, x);
  SOFTHALF_IN_PLACE(x, y);
  return kOk;
}

static inline softhalf_status Check(const BatchNorm::Args& args, BatchNorm::Operands& operands) {
  SOFTHALF_REQUIRE(!IsAbsent(args.mean), SOFTHALF_BAD_DTYPE, "mean: is needed for inference");
  return CheckForward(args, true, operands);
}

static inline softhalf_status Check(const GroupNorm::Args& args, GroupNorm::Operands& operands) {
  return CheckForward(args, false, operands);
}

static inline softhalf_status Check(const BatchNormTraining::Args& args,
                                    BatchNormTraining::Operands& operands) {
  SOFTHALF_TRY(CheckForward(args, true, operands));
  SOFTHALF_REQUIRE(CountOf(args.x, ~2U) >= 2, SOFTHALF_BAD_SHAPE,
                   "x: must have at least two elements in a channel, to measure their variance");
  return kOk;
}

#define SOFTHALF_CHANNEL_NORM_BACKWARD_OPERANDS(OPERAND)    \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)         \
  OPERAND(const void, weight, SOFTHALF_FLOATS, kOptional)   \
  OPERAND(const void, mean, SOFTHALF_FLOATS, kOptional)     \
  OPERAND(const void, variance, SOFTHALF_FLOATS, kOptional) \
  OPERAND(const float, statistics, SOFTHALF_FLOATS, kPlain) \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kInPlace)        \
  OPERAND(void, dx, SOFTHALF_FLOATS, kInPlace | kOptional)  \
  OPERAND(void, dweight, SOFTHALF_FLOATS, kOptional)        \
  OPERAND(void, dbias, SOFTHALF_FLOATS, kOptional)

struct ChannelNormBackwardBuffers {
  using Args = softhalf_channel_norm_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_CHANNEL_NORM_BACKWARD_OPERANDS);
};

using GroupNormBackward = OnTensors<ChannelNormBackwardBuffers>;
struct BatchNormBackward : ChannelNormBackwardBuffers {
  struct Operands : GroupNormBackward::Operands {};
};

static inline softhalf_status CheckBackward(const GroupNormBackward::Args& args, bool is_batch,
                                            GroupNormBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(CheckChannelNorm(args, is_batch, operands));
  SOFTHALF_DESCRIBE_SAME(dy, x);
  SOFTHALF_DESCRIBE_SAME(dx, x);
  SOFTHALF_DESCRIBE_CHANNELS(dweight);
  SOFTHALF_DESCRIBE_CHANNELS(dbias);
  SOFTHALF_IN_PLACE(x, dx);
  SOFTHALF_IN_PLACE(dy, dx);
  if (!IsAbsent(args.mean))
    operands.statistics() = {operands.statistics().role, nullptr, SOFTHALF_NONE, 0};
  return kOk;
}

static inline softhalf_status Check(const GroupNormBackward::Args& args,
                                    GroupNormBackward::Operands& operands) {
  return CheckBackward(args, false, operands);
}

static inline softhalf_status Check(const BatchNormBackward::Args& args,
                                    BatchNormBackward::Operands& operands) {
  return CheckBackward(args, true, operands);
}

#define SOFTHALF_FOLD_BATCH_NORM_OPERANDS(OPERAND)                 \
  OPERAND(const void, weights, SOFTHALF_FLOATS, kInPlace)          \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kOptional | kInPlace) \
  OPERAND(const void, norm_weight, SOFTHALF_FLOATS, kOptional)     \
  OPERAND(const void, norm_bias, SOFTHALF_FLOATS, kOptional)       \
  OPERAND(const void, mean, SOFTHALF_FLOATS, kPlain)               \
  OPERAND(const void, variance, SOFTHALF_FLOATS, kPlain)           \
  OPERAND(void, folded_weights, SOFTHALF_FLOATS, kInPlace)         \
  OPERAND(void, folded_bias, SOFTHALF_FLOATS, kInPlace)

struct FoldBatchNormBuffers {
  using Args = softhalf_fold_batch_norm_args;
  SOFTHALF_OPERANDS(SOFTHALF_FOLD_BATCH_NORM_OPERANDS);
};
using FoldBatchNorm = OnTensors<FoldBatchNormBuffers>;

#define SOFTHALF_DESCRIBE_OUTPUTS(name) SOFTHALF_DESCRIBE_VECTOR(name, outputs, "output channel")

static inline softhalf_status Check(const FoldBatchNorm::Args& args,
                                    FoldBatchNorm::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_TRANSPOSED);
  SOFTHALF_REQUIRE(InRange(args.epsilon, 0, kFloatMax), SOFTHALF_BAD_VALUE,
                   "epsilon: must be finite, and not negative");
  SOFTHALF_DESCRIBE_SHAPE(weights, args.weights.rank >= 2 && CountOf(args.weights) > 0,
                          "have at least two axes, and none that is empty");
  SOFTHALF_REQUIRE(args.groups > 0 && args.weights.sizes[0] % args.groups == 0, SOFTHALF_BAD_VALUE,
                   "groups: must be at least 1, and divide the first axis of the weights");
  const size_t outputs =
      args.flags != 0 ? args.weights.sizes[1] * args.groups : args.weights.sizes[0];
  SOFTHALF_DESCRIBE_OUTPUTS(bias);
  SOFTHALF_DESCRIBE_OUTPUTS(norm_weight);
  SOFTHALF_DESCRIBE_OUTPUTS(norm_bias);
  SOFTHALF_DESCRIBE_OUTPUTS(mean);
  SOFTHALF_DESCRIBE_OUTPUTS(variance);
  SOFTHALF_DESCRIBE_SAME(folded_weights, weights);
  SOFTHALF_DESCRIBE_OUTPUTS(folded_bias);
  SOFTHALF_IN_PLACE(weights, folded_weights);
  SOFTHALF_IN_PLACE(bias, folded_bias);
  return kOk;
}

// The shared rules would let either result lie on either original, if those have the same size.
static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const FoldBatchNorm::Args& /*args*/,
                                        const FoldBatchNorm& call) {
  SOFTHALF_REQUIRE(call.folded_weights != call.bias, SOFTHALF_OVERLAP,
                   "folded_weights: overlaps another buffer of the call");
  SOFTHALF_REQUIRE(call.folded_bias != call.weights, SOFTHALF_OVERLAP,
                   "folded_bias: overlaps another buffer of the call");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_CHANNEL_NORM_OP_H_
