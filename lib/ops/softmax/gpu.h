// The steps that other families' plans share with this one's. Rows need not be contiguous.
#ifndef SOFTHALF_OPS_SOFTMAX_GPU_H_
#define SOFTHALF_OPS_SOFTMAX_GPU_H_

#include "gpu/jobs.h"
#include "ops/softmax/device.h"

namespace softhalf::gpu {

inline RowWork EachRowOf(Plan& plan, Kernel kernel, const gpu_shape& shape, const Tensor& tensor) {
  return EachRow(plan, kernel, shape.all_rows, shape.cols, kHeavyCost,
                 tensor.layout.col_stride > 1);
}

inline void AddSoftmax(Plan& plan, gpu_softmax_job job, const Tensor& x, const Tensor& mask,
                       const Tensor& y) {
  if (!y.is_used()) return;
  const RowWork rows = EachRowOf(plan, Kernel::softmax, job.shape, x);
  job.teams = rows.teams;
  plan.Add(Kernel::softmax, {x, mask, y}, job, rows.work);
}

inline void AddSoftmaxBackward(Plan& plan, gpu_softmax_job job, const Tensor& y, const Tensor& dy,
                               const Tensor& mask, const Tensor& dx) {
  if (!dx.is_used()) return;
  const RowWork rows = EachRowOf(plan, Kernel::softmax_backward, job.shape, y);
  job.teams = rows.teams;
  plan.Add(Kernel::softmax_backward, {y, dy, mask, dx}, job, rows.work);
}

// `add_rows(add)` must call add(shape, logits, gradient) for one batch of rows after another.
template <class Args, class Tensors, class AddRows>
void AddCrossEntropy(Plan& plan, const Args& args, const Tensors& t, size_t rows, size_t classes,
                     const AddRows& add_rows) {
  gpu_loss_job job = {IndicesBelow(classes, &args.ignore_index),
                      {},
                      {},
                      args.reduction == SOFTHALF_REDUCE_MEAN,
                      args.gradient_scale};
  AddIndexCheck(plan, job.rule, t.targets, Narrow(rows));
  size_t done = 0;
  add_rows([&](const gpu_shape& shape, const Tensor& logits, const Tensor& gradient) {
    const RowWork each = EachRowOf(plan, Kernel::cross_entropy, shape, logits);
    job.shape = shape;
    job.teams = each.teams;
    plan.Add(Kernel::cross_entropy,
             {logits, t.targets.Skip(done), t.row_losses.Skip(done), gradient, plan.state()}, job,
             each.work);
    done += shape.all_rows;
  });
  if (!t.loss.is_used()) return;
  const RowWork one = EachRow(plan, Kernel::total_loss, 1, rows, kLightCost);
  job.shape = ShapeOf(1, 1, rows, args.flags);
  job.teams = one.teams;
  plan.Add(Kernel::total_loss, {t.row_losses, t.loss, plan.state()}, job, one.work);
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_SOFTMAX_GPU_H_
