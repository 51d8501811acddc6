// Conversions on a GPU.
#include "gpu/run.h"
#include "ops/convert/device.h"
#include "ops/convert/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanConvert(Plan& plan, const softhalf_convert_args& args, const Tensors<op::Convert>& t) {
  const gpu_convert_job job = {Narrow(args.count), Narrow(args.rounding), args.flags,
                               RandomOf(args)};
  plan.Add(Kernel::convert, {t.source, t.destination}, job, {Work::kItems, job.count, kLightCost});
}

}  // namespace

softhalf_status softhalf_gpu_convert(softhalf_gpu* gpu, const softhalf_convert_args* args,
                                     softhalf_gpu_buffer source, softhalf_gpu_buffer destination) {
  return Run<op::Convert>(gpu, args, {source, destination}, PlanConvert);
}
