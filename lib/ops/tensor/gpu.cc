// Copying and padding on a GPU.
#include "ops/tensor/gpu.h"
#include "gpu/run.h"
#include "ops/tensor/device.h"
#include "ops/tensor/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

static_assert(Agree(GPU_PAD_CONSTANT, SOFTHALF_PAD_CONSTANT) &&
              Agree(GPU_PAD_REFLECT, SOFTHALF_PAD_REFLECT) &&
              Agree(GPU_PAD_REPLICATE, SOFTHALF_PAD_REPLICATE) &&
              Agree(GPU_PAD_CIRCULAR, SOFTHALF_PAD_CIRCULAR));

void PlanCopy(Plan& plan, const softhalf_copy_args& args, const Tensors<op::Copy>& t) {
  AddCopy(plan, args.x, t.x, args.y, t.y);
}

void PlanPad(Plan& plan, const softhalf_pad_args& args, const Tensors<op::Pad>& t) {
  if (!t.y.is_used()) return;
  // Two more tensors carry each axis's numbers through the sort, as their strides.
  softhalf_tensor before = args.y, sizes = args.y;
  std::copy_n(args.before, args.y.rank, before.strides);
  std::copy_n(args.x.sizes, args.y.rank, sizes.strides);
  Axes axes(args.y, {&args.y, &args.x, &before, &sizes});
  gpu_pad_job job = {axes.SortBy(0).As<gpu_pair_walk>(),
                     {},
                     {},
                     Narrow(axes.count()),
                     Narrow(args.padding),
                     args.value};
  for (uint32_t i = 0; i < job.walk.rank; ++i) {
    const Axis axis = axes.TakeFirst();
    job.before[i] = Narrow(axis.strides[2]);
    job.x_sizes[i] = Narrow(axis.strides[3]);
  }
  plan.Add(Kernel::pad, {t.y.WithStep(1), t.x.WithStep(1)}, job, EachItem(job.count, kLightCost));
}

}  // namespace

softhalf_status softhalf_gpu_copy(softhalf_gpu* gpu, const softhalf_copy_args* args,
                                  softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Copy>(gpu, args, {x, y}, PlanCopy);
}

softhalf_status softhalf_gpu_pad(softhalf_gpu* gpu, const softhalf_pad_args* args,
                                 softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Pad>(gpu, args, {x, y}, PlanPad);
}
