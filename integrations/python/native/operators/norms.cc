// The norms. They are replaced above autograd: below it, PyTorch has no RMSNorm on the CPU, and
// hands the backward passes of the others a mean and a deviation that are rounded to 16 bits.
#include <cfloat>

#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// Parameters and running statistics have one type: that of x, or fp32.
void RequireParameters(const Tensor& x, const Sizes& shape,
                       std::initializer_list<const Tensor*> parameters) {
  softhalf_dtype dtype = SOFTHALF_NONE;
  for (const Tensor* each : parameters) {
    if (!*each) continue;
    if (dtype == SOFTHALF_NONE) dtype = each->dtype == SOFTHALF_FP32 ? SOFTHALF_FP32 : x.dtype;
    Require(each->dtype == dtype, "a parameter", "has another type");
    Require(each->shape() == shape, "a parameter", "has another shape");
  }
}

// With its last `axes` axes as the columns, and the others as the rows.
Tensor Matrix(Call& call, const Tensor& x, size_t axes) {
  return x ? call.Merged(call.Merged(x, x.rank - axes, x.rank), 0, x.rank - axes) : x;
}

template <auto kForward>
void RowNorm(Call& call, const Tensor& input, const Integers& normalized, const Tensor& scale,
             const Tensor& shift, double epsilon) {
  const size_t axes = normalized.count;
  Require(
      axes > 0 && axes <= input.rank &&
          std::equal(normalized.of, normalized.of + axes, input.sizes + input.rank - axes,
                     [](int64_t one, size_t other) { return static_cast<size_t>(one) == other; }),
      "normalized_shape", "does not end the input's");
  RequireParameters(input, {input.sizes + input.rank - axes, axes}, {&scale, &shift});
  Tensor x = Matrix(call, input, axes), y = Matrix(call, call.ResultLike(input), axes);
  Tensor weight = Matrix(call, scale, axes), bias = Matrix(call, shift, axes), statistics;
  if (call.IsRecorded()) {
    statistics = call.Result(SOFTHALF_FP32, {x.sizes[0], SOFTHALF_NORM_STATISTICS});
  }
  softhalf_norm_args args = softhalf_norm_defaults(AsRows(call, x));
  args.epsilon = ToFloat(epsilon);
  args.y = AsRows(call, y);
  args.weight = AsRows(call, weight);
  args.bias = AsRows(call, bias);
  call.Run(kForward, args, x.data, nullptr, weight.data, bias.data, nullptr, y.data,
           statistics.As<float>());
}

template <auto kBackward>
void RowNormBackward(Call& call, const Tensor& gradient, const Tensor& statistics,
                     const Tensor& input, size_t axes, const Tensor& scale, const Tensor& shift) {
  Tensor x = Matrix(call, input, axes), dy = Matrix(call, gradient, axes);
  Tensor weight = Matrix(call, scale, axes), dx = Matrix(call, call.Gradient(0, input), axes);
  Tensor dweight = Matrix(call, call.Gradient(2, scale), axes);
  Tensor dbias = Matrix(call, call.Gradient(3, shift), axes);
  if (!dx) dx = call.Scratch(x.dtype, x.shape());
  softhalf_norm_backward_args args = softhalf_norm_backward_defaults(AsRows(call, x));
  args.dy = AsRows(call, dy);
  args.dx = AsRows(call, dx);
  args.weight = AsRows(call, weight);
  args.dweight = AsRows(call, dweight);
  args.dbias = AsRows(call, dbias);
  call.Run(kBackward, args, x.data, call.Dense(statistics).As<float>(), weight.data, dy.data,
           nullptr, dx.data, dweight.data, dbias.data);
}

void LayerNorm(Call& call, const Tensor& x, Integers normalized, const OptionalTensor& weight,
               const OptionalTensor& bias, double epsilon, Ignored /*cudnn_enable*/) {
  RowNorm<softhalf_layer_norm>(call, x, normalized, weight, bias, epsilon);
}

void LayerNormBackward(Call& call, const Tensor& dy, const Tensor& statistics, const Tensor& x,
                       Integers normalized, const OptionalTensor& weight,
                       const OptionalTensor& bias) {
  RowNormBackward<softhalf_layer_norm_backward>(call, dy, statistics, x, normalized.count, weight,
                                                bias);
}

void RmsNorm(Call& call, const Tensor& x, Integers normalized, const OptionalTensor& weight,
             std::optional<double> epsilon) {
  RowNorm<softhalf_rms_norm>(call, x, normalized, weight, {}, epsilon.value_or(FLT_EPSILON));
}

void RmsNormBackward(Call& call, const Tensor& dy, const Tensor& statistics, const Tensor& x,
                     Integers normalized, const OptionalTensor& weight) {
  RowNormBackward<softhalf_rms_norm_backward>(call, dy, statistics, x, normalized.count, weight,
                                              {});
}

softhalf_channel_norm_args Describe(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                    double epsilon) {
  softhalf_channel_norm_args args = softhalf_channel_norm_defaults(x);
  args.epsilon = ToFloat(epsilon);
  args.weight = weight;
  args.bias = bias;
  return args;
}

struct ChannelGradients {
  // The weight was argument `weight_index`, and the bias the next one.
  ChannelGradients(Call& call, const Tensor& dy, const Tensor& x, size_t weight_index,
                   const Tensor& weight, const Tensor& bias, double epsilon)
      : dx(call.Gradient(0, x, x.MemoryFormat())),
        dweight(call.Gradient(weight_index, weight)),
        dbias(call.Gradient(weight_index + 1, bias)) {
    const softhalf_channel_norm_args forward = Describe(x, weight, bias, epsilon);
    args = softhalf_channel_norm_backward_defaults(&forward);
    args.dy = dy;
    args.dx = dx;
    args.dweight = dweight;
    args.dbias = dbias;
  }

  Tensor dx, dweight, dbias;
  softhalf_channel_norm_backward_args args;
};

void BatchNorm(Call& call, const Tensor& x, const OptionalTensor& weight,
               const OptionalTensor& bias, OptionalTensor mean, OptionalTensor variance,
               bool is_training, double momentum, double epsilon, Ignored /*cudnn_enabled*/) {
  Require(x.rank >= 2, "the input", "has no channels");
  RequireParameters(x, {x.sizes[1]}, {&weight, &bias, &mean, &variance});
  const Tensor y = call.ResultLike(x, x.MemoryFormat());
  const Tensor statistics =
      call.IsRecorded() ? call.Result(SOFTHALF_FP32, {x.sizes[1], 2}) : Tensor();
  if (is_training && mean && variance) {
    mean = {call.Update(3)};
    variance = {call.Update(4)};
  }
  softhalf_channel_norm_args args = Describe(x, weight, bias, epsilon);
  args.y = y;
  args.mean = mean;
  args.variance = variance;
  if (!is_training) {
    return call.Run(softhalf_batch_norm, args, x.data, weight.data, bias.data, mean.data,
                    variance.data, y.data);
  }
  args.momentum = ToFloat(momentum);
  call.Run(softhalf_batch_norm_training, args, x.data, weight.data, bias.data, mean.data,
           variance.data, y.data, statistics.As<float>());
}

void BatchNormBackward(Call& call, const Tensor& dy, const Tensor& statistics, const Tensor& x,
                       const OptionalTensor& weight, const OptionalTensor& bias,
                       OptionalTensor mean, OptionalTensor variance, bool is_training,
                       Ignored /*momentum*/, double epsilon) {
  ChannelGradients to(call, dy, x, 1, weight, bias, epsilon);
  if (is_training) mean = variance = {};
  to.args.mean = mean;
  to.args.variance = variance;
  call.Run(softhalf_batch_norm_backward, to.args, x.data, weight.data, mean.data, variance.data,
           is_training ? call.Dense(statistics).As<float>() : nullptr, dy.data, to.dx.data,
           to.dweight.data, to.dbias.data);
}

void GroupNorm(Call& call, const Tensor& x, int64_t groups, const OptionalTensor& weight,
               const OptionalTensor& bias, double epsilon, Ignored /*cudnn_enabled*/) {
  Require(x.rank >= 2 && groups > 0 && x.sizes[1] % groups == 0, "num_groups",
          "does not divide the channels");
  RequireParameters(x, {x.sizes[1]}, {&weight, &bias});
  softhalf_channel_norm_args args = Describe(x, weight, bias, epsilon);
  const Tensor y = call.ResultLike(x, x.MemoryFormat());
  args.y = y;
  args.groups = static_cast<size_t>(groups);
  Tensor statistics;
  if (call.IsRecorded()) statistics = call.Result(SOFTHALF_FP32, {x.sizes[0], args.groups, 2});
  call.Run(softhalf_group_norm, args, x.data, weight.data, bias.data, y.data,
           statistics.As<float>());
}

void GroupNormBackward(Call& call, const Tensor& dy, const Tensor& statistics, const Tensor& x,
                       int64_t groups, const OptionalTensor& weight, const OptionalTensor& bias,
                       double epsilon) {
  ChannelGradients to(call, dy, x, 2, weight, bias, epsilon);
  to.args.groups = static_cast<size_t>(groups);
  call.Run(softhalf_group_norm_backward, to.args, x.data, weight.data,
           call.Dense(statistics).As<float>(), dy.data, to.dx.data, to.dweight.data, to.dbias.data);
}

}  // namespace

Kernels NormKernels() {
  // PyTorch's RMSNorm keeps an fp32 copy of x, so `x += norm(x)` must work.
  return {{"layer_norm", kDifferentiable<LayerNorm, LayerNormBackward>},
          {"rms_norm", kDifferentiable<RmsNorm, RmsNormBackward, host::kCopies>},
          {"batch_norm", kDifferentiable<BatchNorm, BatchNormBackward>},
          {"group_norm", kDifferentiable<GroupNorm, GroupNormBackward>}};
}

}  // namespace softhalf::python::operators
