// Softmax and cross-entropy along any axis on a GPU, by the kernels for rows.
#include "ops/softmax/gpu.h"
#include "gpu/axes.h"
#include "gpu/run.h"
#include "ops/axis_softmax/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// Calls add(shape, tensors) for batches of matrices whose rows are the lines along `axis`, in their
// logical order. Dense tensors make one batch.
template <size_t kCount, class Add>
void ForEachBatch(const Walker (&walkers)[kCount], uint32_t axis, softhalf_flags flags,
                  const Add& add) {
  const softhalf_tensor& model = walkers[0].description;
  const softhalf_tensor* last = kCount > 2 ? &walkers[kCount - 1].description : nullptr;
  Axes outer(model, {&model, &walkers[1].description, last}, ~(1U << axis));
  if (outer.count() == 0) return;
  const Axis rows = outer.Merge().TakeFirst(), batch = outer.TakeFirst();
  for (size_t number = 0; number < outer.count(); ++number) {
    Tensor tensors[kCount];
    for (size_t i = 0; i < kCount; ++i) {
      tensors[i] = walkers[i]
                       .tensor.Skip(outer.At(number).strides[i])
                       .WithStep(walkers[i].description.strides[axis]);
      tensors[i].layout.row_stride = Narrow(rows.strides[i]);
      tensors[i].layout.batch_stride = Narrow(batch.strides[i]);
    }
    add(ShapeOf(batch.size, rows.size, model.sizes[axis], flags), tensors);
  }
}

void PlanForward(Plan& plan, const softhalf_axis_args& args, Tensors<op::AxisSoftmax> t,
                 bool is_log) {
  if (!t.y.is_used()) return;
  ForEachBatch({{args.x, t.x}, {args.y, t.y}}, args.axis, args.flags,
               [&](const gpu_shape& shape, const Tensor* own) {
                 AddSoftmax(plan, {shape, {}, is_log, 1}, own[0], kAbsent, own[1]);
               });
}

void PlanBackward(Plan& plan, const softhalf_axis_softmax_backward_args& args,
                  Tensors<op::AxisSoftmaxBackward> t, bool is_log) {
  if (!t.dx.is_used()) return;
  ForEachBatch({{args.y, t.y}, {args.dy, t.dy}, {args.dx, t.dx}}, args.axis, args.flags,
               [&](const gpu_shape& shape, const Tensor* own) {
                 AddSoftmaxBackward(plan, {shape, {}, is_log, 1}, own[0], own[1], kAbsent, own[2]);
               });
}

void PlanCrossEntropy(Plan& plan, const softhalf_axis_cross_entropy_args& args,
                      Tensors<op::AxisCrossEntropy> t) {
  if (args.logits.sizes[args.axis] > kMostElements) return plan.Refuse(kTooManyElements);
  AddCrossEntropy(
      plan, args, t, op::LineCount(args), args.logits.sizes[args.axis], [&](const auto& add) {
        ForEachBatch(
            {{args.logits, t.logits}, {args.gradient, t.gradient}}, args.axis, args.flags,
            [&](const gpu_shape& shape, const Tensor* own) { add(shape, own[0], own[1]); });
      });
}

}  // namespace

softhalf_status softhalf_gpu_axis_softmax(softhalf_gpu* gpu, const softhalf_axis_args* args,
                                          softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::AxisSoftmax>(gpu, args, {x, y}, PlanForward, false);
}

softhalf_status softhalf_gpu_axis_log_softmax(softhalf_gpu* gpu, const softhalf_axis_args* args,
                                              softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::AxisSoftmax>(gpu, args, {x, y}, PlanForward, true);
}

softhalf_status softhalf_gpu_axis_softmax_backward(softhalf_gpu* gpu,
                                                   const softhalf_axis_softmax_backward_args* args,
                                                   softhalf_gpu_buffer y, softhalf_gpu_buffer dy,
                                                   softhalf_gpu_buffer dx) {
  return Run<op::AxisSoftmaxBackward>(gpu, args, {y, dy, dx}, PlanBackward, false);
}

softhalf_status softhalf_gpu_axis_log_softmax_backward(
    softhalf_gpu* gpu, const softhalf_axis_softmax_backward_args* args, softhalf_gpu_buffer y,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer dx) {
  return Run<op::AxisSoftmaxBackward>(gpu, args, {y, dy, dx}, PlanBackward, true);
}

softhalf_status softhalf_gpu_axis_cross_entropy(
    softhalf_gpu* gpu, const softhalf_axis_cross_entropy_args* args, softhalf_gpu_buffer logits,
    softhalf_gpu_buffer targets, softhalf_gpu_buffer row_losses, softhalf_gpu_buffer loss,
    softhalf_gpu_buffer gradient) {
  return Run<op::AxisCrossEntropy>(gpu, args, {logits, targets, row_losses, loss, gradient},
                                   PlanCrossEntropy);
}
