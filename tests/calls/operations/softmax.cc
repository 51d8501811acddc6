// Calls of softmax and cross-entropy.
#include "calls/operations/operations.h"

namespace calls {
namespace {

void AnyMask(Trial& t, softhalf_layout& mask, const Shape& shape) {
  if (t.OneIn(2)) return;
  t.RowMajor(mask, {t.OrOne(shape.batch), t.OrOne(shape.rows), shape.cols},
             t.OneIn(2) ? SOFTHALF_BOOL : t.Dtype());
}

}  // namespace

void Softmax(Trial& t, bool is_log) {
  auto args = Blank<softhalf_softmax_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(SOFTHALF_ZERO_MASKED_ROWS | kFlush);
  t.RowMajor(args.x, shape);
  t.Like(args.y, args.x);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& mask = t.Input(Of(args.mask), {Content::kMask});
  const auto query = Query(t, softhalf_softmax_workspace, args);
  t.query = query;
  t.Check(is_log ? softhalf_log_softmax : softhalf_softmax, Variant(reference::Softmax, is_log),
          args, x, mask, t.OutputOver(Of(args.y), {&x}));
}

void SoftmaxBackward(Trial& t, bool is_log) {
  auto args = Blank<softhalf_softmax_backward_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.y, shape);
  t.Like(args.dy, args.y);
  t.Like(args.dx, args.y);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& y = t.Input(Of(args.y));
  Operand& dy = t.Input(Of(args.dy));
  Operand& mask = t.Input(Of(args.mask), {Content::kMask});
  t.Check(is_log ? softhalf_log_softmax_backward : softhalf_softmax_backward,
          Variant(reference::SoftmaxBackward, is_log), args, y, dy, mask,
          t.OutputOver(Of(args.dx), {&y, &dy}));
}

void CrossEntropy(Trial& t) {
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
  Operand& logits = t.Input(Of(shape));
  Operand& targets = t.Input(Array(args.target_dtype, shape.batch, shape.rows),
                             {Content::kIndices, shape.cols, &args.ignore_index});
  Operand& row_losses = t.Output(Array(SOFTHALF_FP32, shape.batch, shape.rows));
  Operand& loss = t.OrNull(t.Output(Array(SOFTHALF_FP32, 1)));
  const auto query = Query(t, softhalf_cross_entropy_workspace, args);
  t.query = query;
  t.Check(softhalf_cross_entropy, reference::CrossEntropy, args, logits, targets, row_losses, loss,
          t.OutputOver(Of(args.gradient), {&logits}));
}

}  // namespace calls
