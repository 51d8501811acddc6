// The optimizer step.
#include "gpu/ops/jobs.h"
#include "spec/optimizer_constants.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

softhalf_status Step(softhalf_gpu* gpu, const softhalf_optimizer_args* args, Buffer weights,
                     Buffer gradients, Buffer moment1, Buffer moment2, Buffer extra) {
  const StandardFpMode mode;
  check::Operand operands[5];
  SOFTHALF_TRY(check::Optimizer(args, operands));
  SOFTHALF_TRY(Bind(gpu, operands,
                    {SOFTHALF_NAMED(weights), SOFTHALF_NAMED(gradients), SOFTHALF_NAMED(moment1),
                     SOFTHALF_NAMED(moment2), SOFTHALF_NAMED(extra)}));
  const gpu_optimizer_job job = {Narrow(args->count), Narrow(args->update), args->flags,
                                 RandomOf(*args), spec_step_constants(args)};
  const bool may_skip = (args->flags & SOFTHALF_SKIP_NON_FINITE) != 0;
  Plan plan(gpu);
  if (may_skip) AddScan(plan, {job.count, GPU_SCAN_VETO}, gradients, plan.state());
  plan.Add(Kernel::optimizer_step,
           {weights, gradients, moment1, moment2, extra, may_skip ? plan.state() : kAbsent}, job,
           {Work::kItems, job.count, kHeavyCost});
  return plan.Run();
}

}  // namespace

softhalf_status softhalf_gpu_optimizer_step(softhalf_gpu* gpu, const softhalf_optimizer_args* args,
                                            softhalf_gpu_buffer weights,
                                            softhalf_gpu_buffer gradients,
                                            softhalf_gpu_buffer moment1,
                                            softhalf_gpu_buffer moment2,
                                            softhalf_gpu_buffer extra) {
  return Step(gpu, args, weights, gradients, moment1, moment2, extra);
}
