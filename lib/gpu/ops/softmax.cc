// Softmax and cross-entropy.
#include "gpu/ops/jobs.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

enum Variant : uint32_t { kPlain, kLog };

softhalf_status Forward(softhalf_gpu* gpu, const softhalf_softmax_args* args, Variant variant,
                        Buffer x, Buffer mask, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[3];
  SOFTHALF_TRY(check::Softmax(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands, {SOFTHALF_NAMED(x), SOFTHALF_NAMED(mask), SOFTHALF_NAMED(y)}));
  if (!y.is_used()) return kOk;
  const gpu_job job = {ShapeOf(args->y, args->flags), variant, args->scale};
  Plan plan(gpu);
  plan.Add(Kernel::softmax, {x, mask, y}, job, EachRow(job.shape, kHeavyCost));
  return plan.Run();
}

softhalf_status Backward(softhalf_gpu* gpu, const softhalf_softmax_backward_args* args,
                         Variant variant, Buffer y, Buffer dy, Buffer mask, Buffer dx) {
  const StandardFpMode mode;
  check::Operand operands[4];
  SOFTHALF_TRY(check::SoftmaxBackward(args, operands));
  SOFTHALF_TRY(
      Bind(gpu, operands,
           {SOFTHALF_NAMED(y), SOFTHALF_NAMED(dy), SOFTHALF_NAMED(mask), SOFTHALF_NAMED(dx)}));
  if (!dx.is_used()) return kOk;
  const gpu_job job = {ShapeOf(args->dx, args->flags), variant, args->scale};
  Plan plan(gpu);
  plan.Add(Kernel::softmax_backward, {y, dy, mask, dx}, job, EachRow(job.shape, kHeavyCost));
  return plan.Run();
}

softhalf_status CrossEntropy(softhalf_gpu* gpu, const softhalf_cross_entropy_args* args,
                             Buffer logits, Buffer targets, Buffer row_losses, Buffer loss,
                             Buffer gradient) {
  const StandardFpMode mode;
  check::Operand operands[5];
  SOFTHALF_TRY(check::CrossEntropy(args, operands));
  if (loss.memory == nullptr) operands[3].bytes = 0;
  SOFTHALF_TRY(Bind(gpu, operands,
                    {SOFTHALF_NAMED(logits), SOFTHALF_NAMED(targets), SOFTHALF_NAMED(row_losses),
                     SOFTHALF_NAMED(loss), SOFTHALF_NAMED(gradient)}));
  const gpu_shape shape = ShapeOf(args->logits, args->flags);
  const gpu_index_job job = {static_cast<uint64_t>(args->ignore_index),
                             shape,
                             shape.cols,
                             args->reduction == SOFTHALF_REDUCE_MEAN,
                             args->gradient_scale,
                             0};
  Plan plan(gpu);
  AddIndexCheck(plan, job, targets);
  plan.Add(Kernel::cross_entropy, {logits, targets, row_losses, gradient, plan.state()}, job,
           EachRow(shape, kHeavyCost));
  if (loss.is_used()) {
    plan.Add(Kernel::total_loss, {row_losses, loss, plan.state()}, job,
             EachRow({1, 1, shape.all_rows, 0}, kLightCost));
  }
  return plan.Run();
}

}  // namespace

softhalf_status softhalf_gpu_softmax(softhalf_gpu* gpu, const softhalf_softmax_args* args,
                                     softhalf_gpu_buffer x, softhalf_gpu_buffer mask,
                                     softhalf_gpu_buffer y) {
  return Forward(gpu, args, kPlain, x, mask, y);
}

softhalf_status softhalf_gpu_log_softmax(softhalf_gpu* gpu, const softhalf_softmax_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer mask,
                                         softhalf_gpu_buffer y) {
  return Forward(gpu, args, kLog, x, mask, y);
}

softhalf_status softhalf_gpu_softmax_backward(softhalf_gpu* gpu,
                                              const softhalf_softmax_backward_args* args,
                                              softhalf_gpu_buffer y, softhalf_gpu_buffer dy,
                                              softhalf_gpu_buffer mask, softhalf_gpu_buffer dx) {
  return Backward(gpu, args, kPlain, y, dy, mask, dx);
}

softhalf_status softhalf_gpu_log_softmax_backward(softhalf_gpu* gpu,
                                                  const softhalf_softmax_backward_args* args,
                                                  softhalf_gpu_buffer y, softhalf_gpu_buffer dy,
                                                  softhalf_gpu_buffer mask,
                                                  softhalf_gpu_buffer dx) {
  return Backward(gpu, args, kLog, y, dy, mask, dx);
}

softhalf_status softhalf_gpu_cross_entropy(softhalf_gpu* gpu,
                                           const softhalf_cross_entropy_args* args,
                                           softhalf_gpu_buffer logits, softhalf_gpu_buffer targets,
                                           softhalf_gpu_buffer row_losses, softhalf_gpu_buffer loss,
                                           softhalf_gpu_buffer gradient) {
  return CrossEntropy(gpu, args, logits, targets, row_losses, loss, gradient);
}
