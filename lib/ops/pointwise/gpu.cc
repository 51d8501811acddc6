// Operators on each element, on a GPU.
#include "gpu/axes.h"
#include "gpu/run.h"
#include "ops/pointwise/device_job.h"
#include "ops/pointwise/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

static_assert(Agree(GPU_OP_ADD, SOFTHALF_ADD) && Agree(GPU_OP_POW, SOFTHALF_POW) &&
              Agree(GPU_OP_ACTIVATE_BACKWARD, SOFTHALF_ACTIVATE_BACKWARD));

void PlanPointwise(Plan& plan, const softhalf_pointwise_args& args, Tensors<op::Pointwise> t) {
  // The logical index keeps axes from merging, so it is counted only where it is needed.
  const bool is_random = args.rounding == SOFTHALF_ROUND_STOCHASTIC;
  const gpu_pointwise_job job = {
      WalkOctets({{args.y, t.y}, {args.a, t.a}, {args.b, t.b}, {args.c, t.c}},
                 is_random ? CountingOf(args.y) : softhalf_tensor{}),
      RandomOf(args.counter),
      Narrow(args.op),
      Narrow(args.function),
      Narrow(args.rounding),
      args.flags,
      args.alpha};
  if (args.op == SOFTHALF_POW) {
    plan.Add(Kernel::power, {t.y, t.a, t.b}, job, EachOctet(job.walk, 16 * kHeavyCost));
  } else {
    plan.Add(Kernel::pointwise, {t.y, t.a, t.b, t.c}, job, EachOctet(job.walk, kHeavyCost));
  }
}

}  // namespace

softhalf_status softhalf_gpu_pointwise(softhalf_gpu* gpu, const softhalf_pointwise_args* args,
                                       softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                       softhalf_gpu_buffer c, softhalf_gpu_buffer y) {
  return Run<op::Pointwise>(gpu, args, {a, b, c, y}, PlanPointwise);
}
