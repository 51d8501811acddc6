// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/softmax/reference.h"

namespace calls {
namespace {

void AnyMask(Trial& t, softhalf_layout& mask, const Shape& shape) {
  if (t.OneIn(2)) return;
  t.RowMajor(mask, {t.OrOne(shape.batch), t.OrOne(shape.rows), shape.cols},
             t.OneIn(2) ? SOFTHALF_BOOL : t.Dtype());
}

template <class Op>
void Softmax(Trial& t, Op op) {
  auto args = Blank<softhalf_softmax_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(SOFTHALF_ZERO_MASKED_ROWS | kFlush);
  t.RowMajor(args.x, shape);
  t.Like(args.y, args.x);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& mask = t.Input("mask", Of(args.mask), {Content::kMask});
  t.query = Query(t, softhalf_softmax_workspace, args);
  t.Check(op, args, x, mask, t.OutputOver("y", Of(args.y), {&x}));
}

template <class Op>
void SoftmaxBackward(Trial& t, Op op) {
  auto args = Blank<softhalf_softmax_backward_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.y, shape);
  t.Like(args.dy, args.y);
  t.Like(args.dx, args.y);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& y = t.Input("y", Of(args.y));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& mask = t.Input("mask", Of(args.mask), {Content::kMask});
  t.Check(op, args, y, dy, mask, t.OutputOver("dx", Of(args.dx), {&y, &dy}));
}

template <class Op>
void CrossEntropy(Trial& t, Op op) {
  auto args = Blank<softhalf_cross_entropy_args>();
  args.target_dtype = t.IndexDtype();
  args.reduction = t.OneIn(2) ? SOFTHALF_REDUCE_SUM : SOFTHALF_REDUCE_MEAN;
  args.gradient_scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  t.RowMajor(args.logits, AnyRows(t));
  if (!t.OneIn(4)) t.Like(args.gradient, args.logits);
  t.Settle(args);
  const softhalf_layout& shape = args.logits;
  Operand& logits = t.Input("logits", Of(shape));
  Operand& targets = t.Input("targets", Array(args.target_dtype, shape.batch, shape.rows),
                             {Content::kIndices, shape.cols, &args.ignore_index});
  Operand& row_losses = t.Output("row_losses", Array(SOFTHALF_FP32, shape.batch, shape.rows));
  Operand& loss = t.OrNull(t.Output("loss", Array(SOFTHALF_FP32, 1)));
  t.query = Query(t, softhalf_cross_entropy_workspace, args);
  t.Check(op, args, logits, targets, row_losses, loss,
          t.OutputOver("gradient", Of(args.gradient), {&logits}));
}

SOFTHALF_DESCRIBE(softmax, Softmax, 250);
SOFTHALF_DESCRIBE(log_softmax, Softmax, 250);
SOFTHALF_DESCRIBE(softmax_backward, SoftmaxBackward, 150);
SOFTHALF_DESCRIBE(log_softmax_backward, SoftmaxBackward, 150);
SOFTHALF_DESCRIBE(cross_entropy, CrossEntropy, 200);

}  // namespace
}  // namespace calls
