// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/axis_softmax/reference.h"

namespace calls {
namespace {

template <class Op>
void AxisSoftmaxBackward(Trial& t, Op op) {
  auto args = Blank<softhalf_axis_softmax_backward_args>();
  args.flags = t.Flags(kFlush);
  t.Tensor(args.dx, AnyLines(t, args.axis, kElements));
  t.Like(args.y, args.dx);
  t.Like(args.dy, args.dx);
  t.Settle(args);
  Operand& y = t.Input("y", Of(args.y));
  Operand& dy = t.Input("dy", Of(args.dy));
  t.Check(op, args, y, dy, t.OutputOver("dx", Of(args.dx), {&y, &dy}));
}

template <class Op>
void AxisCrossEntropy(Trial& t, Op op) {
  auto args = Blank<softhalf_axis_cross_entropy_args>();
  args.target_dtype = t.IndexDtype();
  args.reduction = t.OneIn(2) ? SOFTHALF_REDUCE_MEAN : SOFTHALF_REDUCE_SUM;
  args.gradient_scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  const Extents shape = AnyLines(t, args.axis, kElements);
  if (t.OneIn(4)) {
    t.Tensor(args.logits, shape);
  } else {
    t.Tensor(args.gradient, shape);
    t.Like(args.logits, args.gradient);
  }
  t.Settle(args);
  Operand& logits = t.Input("logits", Of(args.logits), {Content::kMask});
  Operand& targets = t.Input(
      "targets", EachLine(args.target_dtype, args.logits, args.axis),
      {Content::kIndices, args.logits.sizes[args.axis % SOFTHALF_MAX_RANK], &args.ignore_index});
  Operand& row_losses = t.Output("row_losses", EachLine(SOFTHALF_FP32, args.logits, args.axis));
  Operand& loss = t.OrNull(t.Output("loss", Array(SOFTHALF_FP32, 1)));
  t.Check(op, args, logits, targets, row_losses, loss,
          t.OutputOver("gradient", Of(args.gradient), {&logits}));
}

SOFTHALF_DESCRIBE(axis_softmax, AlongAxis, 150, kFlush | SOFTHALF_ZERO_MASKED_ROWS);
SOFTHALF_DESCRIBE(axis_log_softmax, AlongAxis, 100, kFlush | SOFTHALF_ZERO_MASKED_ROWS);
SOFTHALF_DESCRIBE(axis_softmax_backward, AxisSoftmaxBackward, 60);
SOFTHALF_DESCRIBE(axis_log_softmax_backward, AxisSoftmaxBackward, 60);
SOFTHALF_DESCRIBE(axis_cross_entropy, AxisCrossEntropy, 150);

}  // namespace
}  // namespace calls
