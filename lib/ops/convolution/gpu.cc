// Convolution on a GPU.
#include <numeric>

#include "gpu/run.h"
#include "ops/convolution/device_job.h"
#include "ops/convolution/op.h"
#include "ops/reduction/gpu.h"
#include "ops/tensor/gpu.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// The most floats that the runs of one launch may leave.
constexpr uint64_t kMostRunSums = uint64_t{1} << 23;
// Each is a launch.
constexpr uint64_t kMostPhases = 1 << 16;

// An image or a set of filters, with its axes in the order of a gpu_space's digits.
struct Image {
  Image(const Tensor& given, const softhalf_tensor& description) : tensor(given) {
    for (size_t axis = 0; axis < description.rank && given.is_used(); ++axis) {
      const size_t digit = DigitOf(description, axis);
      strides[digit] = description.sizes[axis] == 1 ? 0 : Narrow(description.strides[axis]);
    }
    for (size_t axis = 0; axis < description.rank && !IsAbsent(description); ++axis)
      sizes[DigitOf(description, axis)] = Narrow(description.sizes[axis]);
  }

  static size_t DigitOf(const softhalf_tensor& description, size_t axis) {
    return axis == 0   ? size_t{GPU_SAMPLE}
           : axis == 1 ? size_t{GPU_CHANNEL}
                       : description.rank - axis;
  }

  // With `cols` steps of a digit in each group.
  Tensor Grouped(int digit, uint32_t cols) const {
    Tensor grouped = tensor.WithStep(strides[digit]);
    grouped.layout.batch_stride = cols * strides[digit];
    return grouped;
  }

  Tensor tensor;
  uint32_t sizes[GPU_DIGITS] = {1, 1, 1, 1, 1}, strides[GPU_DIGITS] = {};
};

// Along one axis, pixel p and tap t of the product meet at corner + p * pixel_reach + t *
// tap_reach. They are pixel first_pixel + p * pixel_step and tap first_tap + t * tap_step of their
// tensors.
struct Sweep {
  uint32_t pixels, first_pixel, pixel_step, pixel_reach;
  uint32_t taps, first_tap, tap_step, tap_reach;
  uint32_t corner;
};

struct Window {
  Window(const softhalf_window& window, size_t rank, size_t digit) {
    if (digit + 2 > rank) return;
    stride = Narrow(window.stride[rank - 2 - digit]);
    dilation = Narrow(window.dilation[rank - 2 - digit]);
    padding = Narrow(window.pad_before[rank - 2 - digit]);
  }

  Sweep Plain(uint32_t pixels, uint32_t taps) const {
    return {pixels, 0, 1, stride, taps, 0, 1, dilation, 0 - padding};
  }

  // The outputs of a transposed convolution that are `phase` beyond a multiple of the stride take
  // the same taps, and so are a plain one.
  Sweep Phase(uint32_t phase, uint32_t pixels, uint32_t taps) const {
    const uint32_t period = stride / std::gcd(stride, dilation);
    const auto gap = [&](uint32_t tap) {
      return int64_t{phase} + padding - int64_t{tap} * dilation;
    };
    uint32_t first = 0;
    while (first < taps && gap(first) % stride != 0) ++first;
    return {
        Narrow(DivideUp(pixels - phase, stride)),  phase, stride, 1,
        Narrow(DivideUp(taps - first, period)),    first, period, 0 - dilation / (stride / period),
        static_cast<uint32_t>(gap(first) / stride)};
  }

  uint32_t stride = 1, dilation = 1, padding = 0;
};

struct Product {
  gpu_convolution_job job;
  Tensor image, factors, bias, residual, result;
};

// One side of the product, and the tensors that it runs through beside the image.
struct Side {
  void Set(int digit, uint32_t size, uint32_t step, uint32_t image_step, uint32_t first) {
    if (digit != GPU_SAMPLE) space.sizes[digit] = DivisorOf(size);
    count = Saturated(count, size);
    space.count = Narrow(count);
    space.image[digit] = image_step;
    space.partner[digit] = step * partner.strides[digit];
    space.residual[digit] = step * residual.strides[digit];
    partner.tensor = partner.tensor.Skip(uint64_t{first} * partner.strides[digit]);
    residual.tensor = residual.tensor.Skip(uint64_t{first} * residual.strides[digit]);
  }

  Image partner, residual;
  gpu_space space = {};
  size_t count = 1;
};

// Fills in both sides, and the job's geometry. The taps' partner has the channels as GPU_CHANNEL.
void Relate(Plan& plan, const Image& image, const Sweep (&sweeps)[3], uint32_t channels,
            Side& pixels, Side& taps, gpu_convolution_job& job) {
  pixels.Set(GPU_CHANNEL, 1, 0, 0, 0);
  pixels.Set(GPU_SAMPLE, image.sizes[GPU_SAMPLE], 1, image.strides[GPU_SAMPLE], 0);
  taps.Set(GPU_CHANNEL, channels, 1, image.strides[GPU_CHANNEL], 0);
  job.origin = 0;
  for (int i = 0; i < 3; ++i) {
    const Sweep& sweep = sweeps[i];
    const uint32_t stride = image.strides[GPU_X + i];
    pixels.Set(GPU_X + i, sweep.pixels, sweep.pixel_step, sweep.pixel_reach * stride,
               sweep.first_pixel);
    taps.Set(GPU_X + i, sweep.taps, sweep.tap_step, sweep.tap_reach * stride, sweep.first_tap);
    pixels.space.reach[i] = sweep.pixel_reach;
    taps.space.reach[i] = sweep.tap_reach;
    job.origin += sweep.corner * stride;
    job.corner[i] = sweep.corner;
    job.extent[i] = image.sizes[GPU_X + i];
  }
  if (std::max(pixels.count, taps.count) > kMostElements - SPEC_GEMM_RUN)
    plan.Refuse(kTooManyElements);
}

// Whether neighbouring numbers of a space are neighbours in a tensor with these steps.
bool IsContiguous(const gpu_space& space, const uint32_t (&steps)[GPU_DIGITS]) {
  int digit = GPU_CHANNEL;
  while (digit < GPU_SAMPLE && space.sizes[digit].value == 1) ++digit;
  return steps[digit] == 1;
}

void AddProduct(Plan& plan, Product product) {
  gpu_convolution_job& job = product.job;
  const uint64_t rows = job.rows.count, cols = job.cols.value, groups = job.groups.value;
  const Group tile = {PATCH_ITEMS, sizeof(float) * 2 * PATCH_DEPTH * PATCH_PITCH};
  const bool is_tiled =
      cols >= 8 && plan.traits().has_local_memory && plan.Fits(Kernel::convolution_tiles, tile);
  job.row_count = DivisorOf(rows);
  job.image_along_terms = IsContiguous(job.terms, job.terms.image);
  job.factors_along_terms = product.factors.layout.col_stride != 1;
  job.rows_first = is_tiled
                       ? product.result.layout.col_stride != 1
                       : job.rows.image[GPU_X] != 0 && product.image.layout.batch_stride != 1 &&
                             product.result.layout.col_stride != 1;
  const uint64_t cells = rows * cols * groups, runs = DivideUp(job.terms.count, SPEC_GEMM_RUN);
  const uint64_t tiles = groups * DivideUp(rows, PATCH_SIDE) * DivideUp(cols, PATCH_SIDE);
  const auto add = [&](const Tensor& sums, uint64_t copies, uint64_t terms) {
    plan.Add(is_tiled ? Kernel::convolution_tiles : Kernel::convolution_direct,
             {product.image, product.factors, product.bias, product.residual, product.result, sums},
             job,
             is_tiled ? Work{tile, copies * tiles, 64 * terms + 16 * kHeavyCost}
                      : EachItem(copies * cells, kLightCost * terms + kHeavyCost));
  };
  // Few long sums, as of dweights, are split by runs. So are those that a watchdog would end.
  const uint64_t busy = is_tiled ? tiles : cells / kLargeGroup;
  const bool is_idle = runs >= 4 && busy < 4 * plan.device().compute_units;
  if (!is_idle && (runs < 512 || !plan.traits().has_watchdog))
    return add(kAbsent, 1, job.terms.count);

  const uint64_t at_once = std::clamp<uint64_t>(kMostRunSums / cells, 1, runs);
  const Tensor sums =
      plan.Scratch(SOFTHALF_FP32, at_once * cells).WithStep(job.rows_first != 0 ? rows : 1);
  const Tensor totals = at_once < runs ? plan.Scratch(SOFTHALF_FP32, cells) : kAbsent;
  for (; job.first_run < runs; job.first_run += job.runs) {
    job.runs = Narrow(std::min(at_once, runs - job.first_run));
    add(sums, job.runs, SPEC_GEMM_RUN);
    plan.Add(Kernel::convolution_add_runs,
             {product.bias, product.residual, product.result, sums, totals}, job,
             EachItem(cells, job.runs * kLightCost + kHeavyCost));
  }
}

// The weights with their channels contiguous: axis 1, or if that has one, axis 0. They are small,
// and each is read many times, so a copy soon pays.
Image ChannelsLast(Plan& plan, const Tensor& weights, const softhalf_tensor& given) {
  const bool is_depthwise = given.sizes[1] == 1;
  if (given.strides[is_depthwise ? 0 : 1] == 1) return {weights, given};
  softhalf_tensor turned = given;
  if (is_depthwise) std::swap(turned.sizes[0], turned.sizes[1]);
  turned = softhalf_channels_last(given.dtype, given.rank, turned.sizes);
  if (is_depthwise) {
    std::swap(turned.sizes[0], turned.sizes[1]);
    std::swap(turned.strides[0], turned.strides[1]);
  }
  const Tensor copy = plan.Scratch(given.dtype, CountOf(given));
  AddCopy(plan, given, weights, turned, copy);
  return {copy, turned};
}

void PlanForward(Plan& plan, const softhalf_convolution_args& args,
                 const Tensors<op::Convolution>& t) {
  if (!t.y.is_used()) return;
  const bool is_transposed = op::IsTransposed(args);
  const Image x(t.x, args.x), y(t.y, args.y), residual(t.residual, args.residual);
  Image weights = ChannelsLast(plan, t.weights, args.weights);
  const uint32_t channels = Narrow(args.x.sizes[1] / args.groups);
  const uint32_t cols = Narrow(args.y.sizes[1] / args.groups);
  const uint32_t group_stride = (is_transposed ? channels : cols) * weights.strides[GPU_SAMPLE];
  if (is_transposed) std::swap(weights.strides[GPU_SAMPLE], weights.strides[GPU_CHANNEL]);
  Product product = {};
  gpu_convolution_job& job = product.job;
  job.cols = DivisorOf(cols);
  job.groups = DivisorOf(args.groups);
  job.function = Narrow(args.function);
  job.flags = args.flags;
  job.negative_slope = args.negative_slope;
  product.image = x.Grouped(GPU_CHANNEL, channels).WithStep(1);
  product.bias = AsVector(t.bias, args.bias);
  product.bias.layout.batch_stride = cols * product.bias.layout.col_stride;

  const Window windows[] = {{args.window, args.x.rank, GPU_X},
                            {args.window, args.x.rank, GPU_Y},
                            {args.window, args.x.rank, GPU_Z}};
  uint32_t phases[3];
  for (int i = 0; i < 3; ++i)
    phases[i] = is_transposed ? std::min(windows[i].stride, y.sizes[GPU_X + i]) : 1;
  const uint32_t count = phases[0] * phases[1] * phases[2];
  if (count > kMostPhases) {
    return plan.Refuse(
        {SOFTHALF_UNSUPPORTED,
         SOFTHALF_TEXT("window: on a GPU, the product of the strides must be at most 2^16")});
  }
  for (uint32_t number = 0; number < count; ++number) {
    Sweep sweeps[3];
    for (uint32_t i = 0, rest = number; i < 3; rest /= phases[i++]) {
      const uint32_t pixels = y.sizes[GPU_X + i], taps = weights.sizes[GPU_X + i];
      sweeps[i] = is_transposed ? windows[i].Phase(rest % phases[i], pixels, taps)
                                : windows[i].Plain(pixels, taps);
    }
    Side pixels = {y, residual}, taps = {weights, weights};
    Relate(plan, x, sweeps, channels, pixels, taps, job);
    job.rows = pixels.space;
    job.terms = taps.space;
    product.factors = taps.partner.Grouped(GPU_SAMPLE, 0);
    product.factors.layout.batch_stride = group_stride;
    product.residual = pixels.residual.Grouped(GPU_CHANNEL, cols);
    product.result = pixels.partner.Grouped(GPU_CHANNEL, cols);
    AddProduct(plan, product);
  }
}

// The window slides over `image`, and `factors` has a pixel for each of its places.
void AddWeightGradient(Plan& plan, const softhalf_convolution_backward_args& args,
                       const Image& image, const Image& factors, const Image& dweights) {
  const uint32_t channels = dweights.sizes[GPU_CHANNEL];
  const uint32_t cols = Narrow(dweights.sizes[GPU_SAMPLE] / args.groups);
  Sweep sweeps[3];
  for (int i = 0; i < 3; ++i) {
    sweeps[i] = Window(args.window, args.x.rank, GPU_X + i)
                    .Plain(factors.sizes[GPU_X + i], dweights.sizes[GPU_X + i]);
  }
  Product product = {};
  gpu_convolution_job& job = product.job;
  Side pixels = {factors, factors}, taps = {dweights, dweights};
  Relate(plan, image, sweeps, channels, pixels, taps, job);
  job.rows = taps.space;
  job.terms = pixels.space;
  job.cols = DivisorOf(cols);
  job.groups = DivisorOf(args.groups);
  job.flags = args.flags;
  product.image = image.Grouped(GPU_CHANNEL, channels).WithStep(1);
  product.factors = factors.Grouped(GPU_CHANNEL, cols);
  product.result = dweights.Grouped(GPU_SAMPLE, cols);
  if ((args.flags & SOFTHALF_ACCUMULATE) != 0) product.residual = product.result;
  AddProduct(plan, product);
}

void PlanBackward(Plan& plan, const softhalf_convolution_backward_args& args,
                  const Tensors<op::ConvolutionBackward>& t) {
  const softhalf_flags flipped = (args.flags & ~SOFTHALF_ACCUMULATE) ^ SOFTHALF_TRANSPOSED;
  PlanForward(plan,
              {0, flipped, 0, 0, args.groups, args.window, args.dy, args.weights, {}, {}, args.dx},
              {t.dy, t.weights, kAbsent, kAbsent, t.dx});
  if (t.dweights.is_used()) {
    Image x(t.x, args.x), dy(t.dy, args.dy);
    if (op::IsTransposed(args)) std::swap(x, dy);
    AddWeightGradient(plan, args, x, dy, {t.dweights, args.dweights});
  }
  AddReduce(plan, {0, SOFTHALF_SUM, (1U << args.dy.rank) - 3, 0, args.flags, args.dy, args.dbias},
            t.dy, t.dbias);
}

}  // namespace

softhalf_status softhalf_gpu_convolution(softhalf_gpu* gpu, const softhalf_convolution_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer weights,
                                         softhalf_gpu_buffer bias, softhalf_gpu_buffer residual,
                                         softhalf_gpu_buffer y) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE(!IsMarkedPacked(args->weights), SOFTHALF_UNSUPPORTED,
                   "weights: a GPU takes no packed ones");
  return Run<op::Convolution>(gpu, args, {x, weights, bias, residual, y}, PlanForward);
}

softhalf_status softhalf_gpu_convolution_backward(
    softhalf_gpu* gpu, const softhalf_convolution_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weights, softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
    softhalf_gpu_buffer dweights, softhalf_gpu_buffer dbias) {
  return Run<op::ConvolutionBackward>(gpu, args, {x, weights, dy, dx, dweights, dbias},
                                      PlanBackward);
}
