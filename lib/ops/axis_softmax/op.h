// Softmax and cross-entropy along any axis: operands and rules.
#ifndef SOFTHALF_OPS_AXIS_SOFTMAX_OP_H_
#define SOFTHALF_OPS_AXIS_SOFTMAX_OP_H_

#include "ops/reduction/op.h"
#include "ops/softmax/op.h"

namespace softhalf::op {

struct AxisSoftmax : AlongAxis<SOFTHALF_ZERO_MASKED_ROWS> {
  bool is_log;
};

#define SOFTHALF_AXIS_SOFTMAX_BACKWARD_OPERANDS(OPERAND) \
  OPERAND(const void, y, SOFTHALF_FLOATS, kInPlace)      \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kInPlace)     \
  OPERAND(void, dx, SOFTHALF_FLOATS, kInPlace)

struct AxisSoftmaxBackwardBuffers {
  using Args = softhalf_axis_softmax_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_AXIS_SOFTMAX_BACKWARD_OPERANDS);
  bool is_log;
};
using AxisSoftmaxBackward = OnTensors<AxisSoftmaxBackwardBuffers>;

static inline softhalf_status Check(const AxisSoftmaxBackward::Args& args,
                                    AxisSoftmaxBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE_TENSOR(y);
  SOFTHALF_DESCRIBE_SAME(dy, y);
  SOFTHALF_DESCRIBE_SAME(dx, y);
  SOFTHALF_IN_PLACE(y, dx);
  SOFTHALF_IN_PLACE(dy, dx);
  SOFTHALF_REQUIRE_AXIS(y);
  return kOk;
}

struct AxisCrossEntropyBuffers {
  using Args = softhalf_axis_cross_entropy_args;
  SOFTHALF_OPERANDS(SOFTHALF_CROSS_ENTROPY_OPERANDS);
};
using AxisCrossEntropy = OnTensors<AxisCrossEntropyBuffers>;

static inline size_t LineCount(const AxisCrossEntropy::Args& args) {
  return CountOf(args.logits, ~(1U << args.axis));
}

static inline softhalf_status Check(const AxisCrossEntropy::Args& args,
                                    AxisCrossEntropy::Operands& operands) {
  SOFTHALF_DESCRIBE_TENSOR(logits);
  SOFTHALF_REQUIRE_AXIS(logits);
  SOFTHALF_TRY(CheckLosses(args, LineCount(args), operands));
  SOFTHALF_DESCRIBE_SAME(gradient, logits);
  SOFTHALF_IN_PLACE(logits, gradient);
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const AxisCrossEntropy::Args& args,
                                        const AxisCrossEntropy& call) {
  return CheckTargets(args, call.targets, LineCount(args), args.logits.sizes[args.axis]);
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_AXIS_SOFTMAX_OP_H_
