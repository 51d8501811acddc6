// Batch and group norms on a GPU.
#include "ops/reduction/gpu.h"
#include "gpu/run.h"
#include "ops/channel_norm/device.h"
#include "ops/channel_norm/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

uint32_t LineAxes(bool is_batch) { return is_batch ? 2 : 3; }

template <class Args>
Folder FolderOf(Plan& plan, const Args& args, bool is_batch, const softhalf_tensor& first,
                const Tensor& tensor, const softhalf_tensor* dy = nullptr) {
  return {plan, tensor, Axes(args.x, {&first, dy}, LineAxes(is_batch)),
          Axes(args.x, {&first, dy}, ~LineAxes(is_batch)), op::SetSize(args, is_batch)};
}

Tensor NewCoefficients(Plan& plan, const gpu_fold_shape& shape) {
  const uint64_t pitch = DivideUp(shape.lines, GPU_OCTET) * GPU_OCTET;
  Tensor coefficients = plan.Scratch(SOFTHALF_FP32, GPU_COEFFICIENTS * pitch);
  coefficients.layout.row_stride = Narrow(pitch);
  return coefficients;
}

Work EachSet(const gpu_fold_shape& shape, uint64_t items) {
  return EachItem(items, kHeavyCost * shape.set_size * (shape.blocks + 1));
}

void AddWalk(Plan& plan, bool is_batch, gpu_channel_walk_job job, const Walker& result,
             const Walker& x, const Walker& dy, Tensor coefficients) {
  const softhalf_tensor lines = CountingOf(x.description, ~LineAxes(is_batch));
  job.walk = WalkOctets({result, x, dy, {lines, coefficients}}, {});
  plan.Add(Kernel::channel_norm, {result.tensor, x.tensor, dy.tensor, coefficients}, job,
           EachOctet(job.walk, kLightCost));
}

enum Kind { kFrozen, kTraining, kGroup };

template <class Tensors>
void PlanForward(Plan& plan, const softhalf_channel_norm_args& args, Tensors t, Kind kind) {
  if (!t.y.is_used()) return;
  Folder folder = FolderOf(plan, args, kind != kGroup, args.x, t.x);
  const gpu_fold_shape shape = folder.job().shape;
  const Tensor blocks = kind == kFrozen ? kAbsent : folder.NewBlocks();
  const Tensor measures = kind == kFrozen ? kAbsent : folder.NewMeasures();
  if (kind != kFrozen) folder.FoldSquares(true, &args.epsilon, blocks, measures);
  const Tensor coefficients = NewCoefficients(plan, shape);
  plan.Add(Kernel::channel_sets,
           {blocks, measures, AsVector(t.weight, args.weight), AsVector(t.bias, args.bias),
            AsVector(t.mean, args.mean), AsVector(t.variance, args.variance), t.statistics,
            coefficients},
           gpu_channel_job{shape, Narrow(args.x.sizes[1]), 0, args.epsilon, args.momentum},
           EachSet(shape, folder.sets()));
  Tensor no_dy = kAbsent;
  AddWalk(plan, kind != kGroup, {{}, 0, args.flags}, {args.y, t.y}, {args.x, t.x}, {args.x, no_dy},
          coefficients);
}

void PlanBackward(Plan& plan, const softhalf_channel_norm_backward_args& args,
                  Tensors<op::GroupNormBackward> t, bool is_batch) {
  Folder folder = FolderOf(plan, args, is_batch, args.x, t.x, &args.dy);
  const gpu_channel_job job = {folder.job().shape, Narrow(args.x.sizes[1]), args.flags,
                               args.epsilon, 0};
  const bool is_frozen = t.mean.is_used();
  if (is_frozen) {
    t.statistics = folder.NewMeasures();
    plan.Add(Kernel::channel_sets,
             {kAbsent, kAbsent, kAbsent, kAbsent, AsVector(t.mean, args.mean),
              AsVector(t.variance, args.variance), t.statistics, kAbsent},
             job, EachSet(job.shape, folder.sets()));
  }
  const Tensor sums = folder.NewBlocks(), products = folder.NewBlocks();
  FolderOf(plan, args, is_batch, args.dy, t.dy).Fold(GPU_FOLD_VALUES, sums);
  folder.Fold(GPU_FOLD_PRODUCTS, products, t.statistics, t.dy);
  const Tensor coefficients = t.dx.is_used() ? NewCoefficients(plan, job.shape) : kAbsent;
  plan.Add(Kernel::channel_gradients,
           {sums, products, t.statistics, AsVector(t.weight, args.weight),
            AsVector(t.dweight, args.dweight), AsVector(t.dbias, args.dbias), coefficients},
           job, EachSet(job.shape, std::max<size_t>(folder.sets(), job.channels)));
  if (!t.dx.is_used()) return;
  AddWalk(plan, is_batch, {{}, is_frozen, args.flags}, {args.dx, t.dx}, {args.x, t.x},
          {args.dy, t.dy}, coefficients);
}

}  // namespace

softhalf_status softhalf_gpu_batch_norm(softhalf_gpu* gpu, const softhalf_channel_norm_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer weight,
                                        softhalf_gpu_buffer bias, softhalf_gpu_buffer mean,
                                        softhalf_gpu_buffer variance, softhalf_gpu_buffer y) {
  return Run<op::BatchNorm>(gpu, args, {x, weight, bias, mean, variance, y, {}},
                            PlanForward<Tensors<op::BatchNorm>>, kFrozen);
}

softhalf_status softhalf_gpu_batch_norm_training(
    softhalf_gpu* gpu, const softhalf_channel_norm_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer bias, softhalf_gpu_buffer mean,
    softhalf_gpu_buffer variance, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics) {
  return Run<op::BatchNormTraining>(gpu, args, {x, weight, bias, mean, variance, y, statistics},
                                    PlanForward<Tensors<op::GroupNorm>>, kTraining);
}

softhalf_status softhalf_gpu_group_norm(softhalf_gpu* gpu, const softhalf_channel_norm_args* args,
                                        softhalf_gpu_buffer x, softhalf_gpu_buffer weight,
                                        softhalf_gpu_buffer bias, softhalf_gpu_buffer y,
                                        softhalf_gpu_buffer statistics) {
  return Run<op::GroupNorm>(gpu, args, {x, weight, bias, {}, {}, y, statistics},
                            PlanForward<Tensors<op::GroupNorm>>, kGroup);
}

softhalf_status softhalf_gpu_batch_norm_backward(
    softhalf_gpu* gpu, const softhalf_channel_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer mean, softhalf_gpu_buffer variance,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
    softhalf_gpu_buffer dweight, softhalf_gpu_buffer dbias) {
  return Run<op::BatchNormBackward>(gpu, args,
                                    {x, weight, mean, variance, statistics, dy, dx, dweight, dbias},
                                    PlanBackward, true);
}

softhalf_status softhalf_gpu_group_norm_backward(
    softhalf_gpu* gpu, const softhalf_channel_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer statistics, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight, softhalf_gpu_buffer dbias) {
  return Run<op::GroupNormBackward>(
      gpu, args, {x, weight, {}, {}, statistics, dy, dx, dweight, dbias}, PlanBackward, false);
}
