// Activations on a GPU.
#include "gpu/run.h"
#include "ops/activation/device.h"
#include "ops/activation/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanForward(Plan& plan, const softhalf_activation_args& args,
                 const Tensors<op::Activation>& t) {
  const gpu_activation_job job = {ShapeOf(args.x, args.flags), Narrow(args.function)};
  plan.Add(Kernel::activation, {t.x, t.up, kAbsent, t.y, kAbsent}, job,
           EachElement(job.shape, kHeavyCost));
}

void PlanBackward(Plan& plan, const softhalf_activation_backward_args& args,
                  const Tensors<op::ActivationBackward>& t) {
  const gpu_activation_job job = {ShapeOf(args.x, args.flags), Narrow(args.function)};
  plan.Add(Kernel::activation, {t.x, t.up, t.dy, t.dx, t.dup}, job,
           EachElement(job.shape, kHeavyCost));
}

}  // namespace

softhalf_status softhalf_gpu_activation(softhalf_gpu* gpu, const softhalf_activation_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer up,
                                        softhalf_gpu_buffer y) {
  return Run<op::Activation>(gpu, args, {x, up, y}, PlanForward);
}

softhalf_status softhalf_gpu_activation_backward(softhalf_gpu* gpu,
                                                 const softhalf_activation_backward_args* args,
                                                 softhalf_gpu_buffer x, softhalf_gpu_buffer up,
                                                 softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
                                                 softhalf_gpu_buffer dup) {
  return Run<op::ActivationBackward>(gpu, args, {x, up, dy, dx, dup}, PlanBackward);
}
