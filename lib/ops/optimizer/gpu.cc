// Optimizer steps on a GPU.
#include "ops/statistics/gpu.h"
#include "gpu/run.h"
#include "ops/optimizer/device.h"
#include "ops/optimizer/op.h"
#include "spec/optimizer_constants.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanStep(Plan& plan, const softhalf_optimizer_args& args,
              const Tensors<op::OptimizerStep>& t) {
  const gpu_optimizer_job job = {Narrow(args.count), Narrow(args.update), args.flags,
                                 RandomOf(args), spec_step_constants(&args)};
  const bool may_skip = (args.flags & SOFTHALF_SKIP_NON_FINITE) != 0;
  if (may_skip) AddStatistics(plan, job.count, GPU_STATISTICS_VETO, t.gradients, plan.state());
  plan.Add(
      Kernel::optimizer_step,
      {t.weights, t.gradients, t.moment1, t.moment2, t.extra, may_skip ? plan.state() : kAbsent},
      job, EachItem(DivideUp(job.count, GPU_OCTET), GPU_OCTET * kHeavyCost));
}

}  // namespace

softhalf_status softhalf_gpu_optimizer_step(softhalf_gpu* gpu, const softhalf_optimizer_args* args,
                                            softhalf_gpu_buffer weights,
                                            softhalf_gpu_buffer gradients,
                                            softhalf_gpu_buffer moment1,
                                            softhalf_gpu_buffer moment2,
                                            softhalf_gpu_buffer extra) {
  return Run<op::OptimizerStep>(gpu, args, {weights, gradients, moment1, moment2, extra}, PlanStep);
}
