// Activations on a GPU.
#include "gpu/run.h"
#include "ops/activation/device.h"
#include "ops/activation/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

template <class Args>
void AddActivation(Plan& plan, const Args& args, const Tensor& x, const Tensor& up,
                   const Tensor& dy, const Tensor& result, const Tensor& dup) {
  const gpu_activation_job job = {ShapeOf(args.x, args.flags, {x, up, dy, result, dup}),
                                  Narrow(args.function)};
  plan.Add(Kernel::activation, {x, up, dy, result, dup}, job, EachOctet(job.shape, kHeavyCost));
}

void PlanForward(Plan& plan, const softhalf_activation_args& args,
                 const Tensors<op::Activation>& t) {
  AddActivation(plan, args, t.x, t.up, kAbsent, t.y, kAbsent);
}

void PlanBackward(Plan& plan, const softhalf_activation_backward_args& args,
                  const Tensors<op::ActivationBackward>& t) {
  AddActivation(plan, args, t.x, t.up, t.dy, t.dx, t.dup);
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
