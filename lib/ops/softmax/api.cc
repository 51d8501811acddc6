#include "core/run.h"
#include "ops/softmax/op.h"

using namespace softhalf;

softhalf_status softhalf_softmax(const softhalf_context* context, const softhalf_softmax_args* args,
                                 const void* x, const void* mask, void* y) {
  return Run(context, args, op::Softmax{x, mask, y});
}

softhalf_status softhalf_log_softmax(const softhalf_context* context,
                                     const softhalf_softmax_args* args, const void* x,
                                     const void* mask, void* y) {
  return Run(context, args, op::LogSoftmax{{x, mask, y}});
}

softhalf_status softhalf_softmax_workspace(const softhalf_softmax_args* args, size_t threads,
                                           softhalf_workspace_size* size) {
  return Query<op::Softmax>(args, threads, size);
}

softhalf_status softhalf_softmax_backward(const softhalf_context* context,
                                          const softhalf_softmax_backward_args* args, const void* y,
                                          const void* dy, const void* mask, void* dx) {
  return Run(context, args, op::SoftmaxBackward{y, dy, mask, dx, false});
}

softhalf_status softhalf_log_softmax_backward(const softhalf_context* context,
                                              const softhalf_softmax_backward_args* args,
                                              const void* y, const void* dy, const void* mask,
                                              void* dx) {
  return Run(context, args, op::SoftmaxBackward{y, dy, mask, dx, true});
}

softhalf_status softhalf_cross_entropy(const softhalf_context* context,
                                       const softhalf_cross_entropy_args* args, const void* logits,
                                       const void* targets, float* row_losses, float* loss,
                                       void* gradient) {
  return Run(context, args, op::CrossEntropy{logits, targets, row_losses, loss, gradient});
}

softhalf_status softhalf_cross_entropy_workspace(const softhalf_cross_entropy_args* args,
                                                 size_t threads, softhalf_workspace_size* size) {
  return Query<op::CrossEntropy>(args, threads, size);
}
