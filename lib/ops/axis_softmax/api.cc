#include "core/run.h"
#include "ops/axis_softmax/op.h"

using namespace softhalf;

softhalf_status softhalf_axis_softmax(const softhalf_context* context,
                                      const softhalf_axis_args* args, const void* x, void* y) {
  return Run(context, args, op::AxisSoftmax{{{x, y}}, false});
}

softhalf_status softhalf_axis_log_softmax(const softhalf_context* context,
                                          const softhalf_axis_args* args, const void* x, void* y) {
  return Run(context, args, op::AxisSoftmax{{{x, y}}, true});
}

softhalf_status softhalf_axis_softmax_backward(const softhalf_context* context,
                                               const softhalf_axis_softmax_backward_args* args,
                                               const void* y, const void* dy, void* dx) {
  return Run(context, args, op::AxisSoftmaxBackward{{y, dy, dx, false}});
}

softhalf_status softhalf_axis_log_softmax_backward(const softhalf_context* context,
                                                   const softhalf_axis_softmax_backward_args* args,
                                                   const void* y, const void* dy, void* dx) {
  return Run(context, args, op::AxisSoftmaxBackward{{y, dy, dx, true}});
}

softhalf_status softhalf_axis_cross_entropy(const softhalf_context* context,
                                            const softhalf_axis_cross_entropy_args* args,
                                            const void* logits, const void* targets,
                                            float* row_losses, float* loss, void* gradient) {
  return Run(context, args, op::AxisCrossEntropy{{logits, targets, row_losses, loss, gradient}});
}
