// Softmax and cross-entropy on a GPU.
#include "ops/softmax/gpu.h"
#include "gpu/run.h"
#include "ops/softmax/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanForward(Plan& plan, const softhalf_softmax_args& args, const Tensors<op::Softmax>& t,
                 bool is_log) {
  AddSoftmax(plan, {ShapeOf(args.y, args.flags), {}, is_log, args.scale}, t.x, t.mask, t.y);
}

void PlanBackward(Plan& plan, const softhalf_softmax_backward_args& args,
                  const Tensors<op::SoftmaxBackward>& t, bool is_log) {
  AddSoftmaxBackward(plan, {ShapeOf(args.dx, args.flags), {}, is_log, args.scale}, t.y, t.dy,
                     t.mask, t.dx);
}

void PlanCrossEntropy(Plan& plan, const softhalf_cross_entropy_args& args,
                      const Tensors<op::CrossEntropy>& t) {
  const gpu_shape shape = ShapeOf(args.logits, args.flags);
  AddCrossEntropy(plan, args, t, shape.all_rows, shape.cols,
                  [&](const auto& add) { add(shape, t.logits, t.gradient); });
}

}  // namespace

softhalf_status softhalf_gpu_softmax(softhalf_gpu* gpu, const softhalf_softmax_args* args,
                                     softhalf_gpu_buffer x, softhalf_gpu_buffer mask,
                                     softhalf_gpu_buffer y) {
  return Run<op::Softmax>(gpu, args, {x, mask, y}, PlanForward, false);
}

softhalf_status softhalf_gpu_log_softmax(softhalf_gpu* gpu, const softhalf_softmax_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer mask,
                                         softhalf_gpu_buffer y) {
  return Run<op::Softmax>(gpu, args, {x, mask, y}, PlanForward, true);
}

softhalf_status softhalf_gpu_softmax_backward(softhalf_gpu* gpu,
                                              const softhalf_softmax_backward_args* args,
                                              softhalf_gpu_buffer y, softhalf_gpu_buffer dy,
                                              softhalf_gpu_buffer mask, softhalf_gpu_buffer dx) {
  return Run<op::SoftmaxBackward>(gpu, args, {y, dy, mask, dx}, PlanBackward, false);
}

softhalf_status softhalf_gpu_log_softmax_backward(softhalf_gpu* gpu,
                                                  const softhalf_softmax_backward_args* args,
                                                  softhalf_gpu_buffer y, softhalf_gpu_buffer dy,
                                                  softhalf_gpu_buffer mask,
                                                  softhalf_gpu_buffer dx) {
  return Run<op::SoftmaxBackward>(gpu, args, {y, dy, mask, dx}, PlanBackward, true);
}

softhalf_status softhalf_gpu_cross_entropy(softhalf_gpu* gpu,
                                           const softhalf_cross_entropy_args* args,
                                           softhalf_gpu_buffer logits, softhalf_gpu_buffer targets,
                                           softhalf_gpu_buffer row_losses, softhalf_gpu_buffer loss,
                                           softhalf_gpu_buffer gradient) {
  return Run<op::CrossEntropy>(gpu, args, {logits, targets, row_losses, loss, gradient},
                               PlanCrossEntropy);
}
