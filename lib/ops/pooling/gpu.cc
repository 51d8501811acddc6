// Pooling and resizing on a GPU.
#include "ops/reduction/gpu.h"
#include "gpu/run.h"
#include "ops/pooling/device.h"
#include "ops/pooling/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// With size 1 along the spatial axes.
softhalf_tensor Planes(softhalf_tensor image) {
  for (size_t axis = 2; axis < std::min<size_t>(image.rank, SOFTHALF_MAX_RANK); ++axis)
    image.sizes[axis] = 1;
  return image;
}

// refine(axis, i) completes spatial axis i.
template <class Args, class Refine>
gpu_image_job JobOf(const Args& args, const softhalf_tensor& indices, bool is_backward,
                    const Refine& refine) {
  const softhalf_tensor &source = is_backward ? args.y : args.x,
                        &result = is_backward ? args.x : args.y;
  const softhalf_tensor planes = Planes(source), positions = CountingOf(result, 3);
  const softhalf_tensor walked = is_backward ? Planes(indices) : indices;
  gpu_image_job job = {};
  job.walk = Axes(result, {&result, &planes, &walked, &positions}).SortBy(0).Merge().As<gpu_walk>();
  size_t axis = result.rank;
  for (gpu_image_axis* own : {&job.x, &job.y, &job.z}) {
    *own = {1, 1, 0, 0, DivisorOf(1), 1, 1, 0, 0, {SPEC_NEAREST, 0, 0, 1, 1}};
    if (axis == 2) continue;
    --axis;
    own->inputs = Narrow(args.x.sizes[axis]);
    own->outputs = Narrow(args.y.sizes[axis]);
    own->source_stride = Narrow(source.strides[axis]);
    own->index_stride = Narrow(indices.strides[axis]);
    refine(*own, axis - 2);
  }
  job.width = DivisorOf(is_backward ? job.x.inputs : job.x.outputs);
  job.height = DivisorOf(is_backward ? job.y.inputs : job.y.outputs);
  job.count = Narrow(CountOf(result));
  job.flags = args.flags;
  job.is_backward = is_backward;
  return job;
}

// `reach` is about how many taps each axis has beyond its ratio of sizes.
Work EachPixel(const gpu_image_job& job, uint64_t reach) {
  uint64_t taps = 1;
  for (const gpu_image_axis& axis : {job.x, job.y, job.z}) {
    const uint32_t from = job.is_backward != 0 ? axis.outputs : axis.inputs;
    taps *= std::min<uint64_t>(
        from, axis.span + reach * DivideUp(from, axis.inputs + axis.outputs - from));
  }
  return EachItem(job.count, taps * kHeavyCost);
}

void AddPooling(Plan& plan, const softhalf_pooling_args& args, bool is_backward,
                const Tensor& source, const Tensor& indices, const Tensor& result) {
  const bool adapts = args.kind >= SOFTHALF_ADAPTIVE_MAX_POOL;
  gpu_image_job job = JobOf(args, args.indices, is_backward, [&](gpu_image_axis& axis, size_t i) {
    if (adapts) return;
    axis.stride = DivisorOf(args.window.stride[i]);
    axis.dilation = Narrow(args.window.dilation[i]);
    axis.span = Narrow(args.kernel[i] - 1) * axis.dilation + 1;
    axis.pad_before = Narrow(args.window.pad_before[i]);
    axis.pad_after = Narrow(args.window.pad_after[i]);
  });
  job.adapts = adapts;
  job.is_maximum = op::TakesMaximum(args.kind);
  job.counts_padding = !adapts && (args.flags & SOFTHALF_COUNT_PADDING) != 0;
  plan.Add(job.is_maximum != 0 && !is_backward ? Kernel::pooling_maximum : Kernel::pooling_sum,
           {source.WithStep(1), indices, result.WithStep(1)}, job, EachPixel(job, 1));
}

void PlanPooling(Plan& plan, const softhalf_pooling_args& args, const Tensors<op::Pooling>& t) {
  if (args.kind == SOFTHALF_ADAPTIVE_AVERAGE_POOL && CountOf(args.y, kSpatialAxes) == 1) {
    AddReduce(plan, {0, SOFTHALF_MEAN, (1U << args.x.rank) - 4, 0, args.flags, args.x, args.y}, t.x,
              t.y);
  } else {
    AddPooling(plan, args, false, t.x, t.indices, t.y);
  }
}

void PlanPoolingBackward(Plan& plan, const softhalf_pooling_args& args,
                         const Tensors<op::PoolingBackward>& t) {
  AddPooling(plan, args, true, t.dy, t.indices, t.dx);
}

void AddResize(Plan& plan, const softhalf_resize_args& args, bool is_backward, const Tensor& source,
               const Tensor& result) {
  const int aligns = (args.flags & SOFTHALF_ALIGN_CORNERS) != 0;
  const gpu_image_job job = JobOf(args, {}, is_backward, [&](gpu_image_axis& axis, size_t i) {
    const auto inputs = static_cast<int>(axis.inputs), outputs = static_cast<int>(axis.outputs);
    axis.ruler = {args.interpolation, aligns, (args.flags & SOFTHALF_ANTIALIAS) != 0, inputs,
                  spec_resize_spacing(inputs, outputs, aligns, args.spacing[i])};
  });
  plan.Add(Kernel::resize, {source.WithStep(1), result.WithStep(1)}, job, EachPixel(job, 4));
}

void PlanResize(Plan& plan, const softhalf_resize_args& args, const Tensors<op::Resize>& t) {
  AddResize(plan, args, false, t.x, t.y);
}

void PlanResizeBackward(Plan& plan, const softhalf_resize_args& args,
                        const Tensors<op::ResizeBackward>& t) {
  AddResize(plan, args, true, t.dy, t.dx);
}

}  // namespace

softhalf_status softhalf_gpu_pooling(softhalf_gpu* gpu, const softhalf_pooling_args* args,
                                     softhalf_gpu_buffer x, softhalf_gpu_buffer y,
                                     softhalf_gpu_buffer indices) {
  return Run<op::Pooling>(gpu, args, {x, y, indices}, PlanPooling);
}

softhalf_status softhalf_gpu_pooling_backward(softhalf_gpu* gpu, const softhalf_pooling_args* args,
                                              softhalf_gpu_buffer dy, softhalf_gpu_buffer indices,
                                              softhalf_gpu_buffer dx) {
  return Run<op::PoolingBackward>(gpu, args, {dy, indices, dx}, PlanPoolingBackward);
}

softhalf_status softhalf_gpu_resize(softhalf_gpu* gpu, const softhalf_resize_args* args,
                                    softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Resize>(gpu, args, {x, y}, PlanResize);
}

softhalf_status softhalf_gpu_resize_backward(softhalf_gpu* gpu, const softhalf_resize_args* args,
                                             softhalf_gpu_buffer dy, softhalf_gpu_buffer dx) {
  return Run<op::ResizeBackward>(gpu, args, {dy, dx}, PlanResizeBackward);
}
