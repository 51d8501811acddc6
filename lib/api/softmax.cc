#include "api/call.h"

using namespace softhalf;

namespace {

softhalf_status Forward(const softhalf_context* context, const softhalf_softmax_args* args,
                        SoftmaxKind kind, const SoftmaxBuffers& buffers) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Softmax(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {buffers.x, buffers.mask, buffers.y}));
  if (!check::IsEmpty(args->y))
    SOFTHALF_AT_LEVEL(call, Softmax)(call.context(), *args, kind, buffers);
  return kOk;
}

softhalf_status Backward(const softhalf_context* context,
                         const softhalf_softmax_backward_args* args, SoftmaxKind kind,
                         const SoftmaxBackwardBuffers& buffers) {
  Call call;
  check::Operand operands[4];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::SoftmaxBackward(args, operands));
  SOFTHALF_TRY(
      check::Buffers(call.context(), operands, {buffers.y, buffers.dy, buffers.mask, buffers.dx}));
  if (!check::IsEmpty(args->dx)) {
    SOFTHALF_AT_LEVEL(call, SoftmaxBackward)(call.context(), *args, kind, buffers);
  }
  return kOk;
}

softhalf_workspace_size WorkspaceFor(const Call& call, const softhalf_layout& logits) {
  if (check::IsEmpty(logits)) return {0, 0};
  return {0, SOFTHALF_AT_LEVEL(call, SoftmaxWorkspace)(logits, call.context().threads)};
}

softhalf_status CountTargets(const softhalf_cross_entropy_args& args, const void* targets,
                             size_t* counted) {
  for (size_t i = 0; i < args.logits.batch * args.logits.rows; ++i) {
    const int64_t target = IndexAt(args.target_dtype, targets, i);
    if (target == args.ignore_index) continue;
    SOFTHALF_REQUIRE(IsIndexBelow(target, args.logits.cols), SOFTHALF_BAD_VALUE,
                     "targets: one is neither a class nor the ignore index");
    ++*counted;
  }
  return kOk;
}

}  // namespace

softhalf_status softhalf_softmax(const softhalf_context* context, const softhalf_softmax_args* args,
                                 const void* x, const void* mask, void* y) {
  return Forward(context, args, SoftmaxKind::kPlain, {x, mask, y});
}

softhalf_status softhalf_log_softmax(const softhalf_context* context,
                                     const softhalf_softmax_args* args, const void* x,
                                     const void* mask, void* y) {
  return Forward(context, args, SoftmaxKind::kLog, {x, mask, y});
}

softhalf_status softhalf_softmax_workspace(const softhalf_softmax_args* args, size_t threads,
                                           softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::Softmax(args, operands));
  *size = WorkspaceFor(call, args->x);
  return kOk;
}

softhalf_status softhalf_softmax_backward(const softhalf_context* context,
                                          const softhalf_softmax_backward_args* args, const void* y,
                                          const void* dy, const void* mask, void* dx) {
  return Backward(context, args, SoftmaxKind::kPlain, {y, dy, mask, dx});
}

softhalf_status softhalf_log_softmax_backward(const softhalf_context* context,
                                              const softhalf_softmax_backward_args* args,
                                              const void* y, const void* dy, const void* mask,
                                              void* dx) {
  return Backward(context, args, SoftmaxKind::kLog, {y, dy, mask, dx});
}

softhalf_status softhalf_cross_entropy(const softhalf_context* context,
                                       const softhalf_cross_entropy_args* args, const void* logits,
                                       const void* targets, float* row_losses, float* loss,
                                       void* gradient) {
  Call call;
  check::Operand operands[5];
  size_t counted = 0;
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::CrossEntropy(args, operands));
  if (loss == nullptr) operands[3].bytes = 0;
  SOFTHALF_TRY(
      check::Buffers(call.context(), operands, {logits, targets, row_losses, loss, gradient}));
  SOFTHALF_TRY(CountTargets(*args, targets, &counted));
  SOFTHALF_AT_LEVEL(call, CrossEntropy)
  (call.context(), *args, counted, {logits, targets, row_losses, loss, gradient});
  return kOk;
}

softhalf_status softhalf_cross_entropy_workspace(const softhalf_cross_entropy_args* args,
                                                 size_t threads, softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[5];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::CrossEntropy(args, operands));
  *size = WorkspaceFor(call, args->logits);
  return kOk;
}
