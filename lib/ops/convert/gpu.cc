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
  const bool is_wide = t.source.layout.dtype == GPU_FP64 || t.destination.layout.dtype == GPU_FP64;
  const uint32_t each = is_wide ? 1 : GPU_OCTET;
  plan.Add(is_wide ? Kernel::convert_fp64 : Kernel::convert, {t.source, t.destination}, job,
           EachItem(DivideUp(job.count, each), each * kLightCost));
}

}  // namespace

softhalf_status softhalf_gpu_convert(softhalf_gpu* gpu, const softhalf_convert_args* args,
                                     softhalf_gpu_buffer source, softhalf_gpu_buffer destination) {
  return Run<op::Convert>(gpu, args, {source, destination}, PlanConvert);
}
