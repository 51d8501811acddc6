// Convolution and its gradients, which all of PyTorch's conv functions end in.
#include "operators/kernel.h"

namespace softhalf::python::operators {
namespace {

softhalf_convolution_args Describe(const Tensor& x, const Tensor& weights, const Integers& stride,
                                   const Integers& padding, const Integers& dilation,
                                   bool is_transposed, const Integers& output_padding,
                                   int64_t groups) {
  RequireOneDtype(x, weights);
  Require(x.rank >= 3 && x.rank <= 5 && weights.rank == x.rank, "an operand", "has the wrong rank");
  Require(groups > 0 && groups <= INT32_MAX, "groups", "is out of range");
  const size_t axes = x.rank - 2;
  softhalf_window window = softhalf_even_window(1, 0);
  for (size_t i = 0; i < axes; ++i) {
    window.stride[i] = stride.ForAxis(i, axes, 1);
    window.dilation[i] = dilation.ForAxis(i, axes, 1);
    window.pad_before[i] = window.pad_after[i] = padding.ForAxis(i, axes, 0);
  }
  softhalf_convolution_args args = softhalf_convolution_defaults(x, weights, window);
  args.groups = static_cast<size_t>(groups);
  args.flags = is_transposed ? SOFTHALF_TRANSPOSED : 0;
  args.y = softhalf_convolution_output(&args);
  for (size_t i = 0; i < axes && is_transposed; ++i) {
    Require(args.y.sizes[2 + i] > 0, "padding", "leaves no output");
    args.y.sizes[2 + i] += output_padding.ForAxis(i, axes, 0);
  }
  return args;
}

// Channels last, if either operand has them so. Along one axis, PyTorch asks only the weights.
Order FormatOf(const Tensor& x, const Tensor& weights) {
  if (x.rank == 3)
    return weights.Unsqueezed(2).MemoryFormat() != kRowMajor ? Order{0, 2, 1} : kRowMajor;
  return x.MemoryFormat() != kRowMajor ? x.MemoryFormat() : weights.MemoryFormat();
}

void Convolution(Call& call, const Tensor& x, const Tensor& weights, const OptionalTensor& bias,
                 Integers stride, Integers padding, Integers dilation, bool is_transposed,
                 Integers output_padding, int64_t groups) {
  RequireOneDtype(x, bias);
  auto args =
      Describe(x, weights, stride, padding, dilation, is_transposed, output_padding, groups);
  const Tensor y = call.Result(x.dtype, {args.y.sizes, x.rank}, FormatOf(x, weights));
  args.bias = bias;
  args.y = y;
  call.Run(softhalf_convolution, args, x.data, weights.data, bias.data, nullptr, y.data);
}

// TorchScript calls this one, with four flags for cuDNN.
void TracedConvolution(Call& call, const Tensor& x, const Tensor& weights,
                       const OptionalTensor& bias, Integers stride, Integers padding,
                       Integers dilation, bool is_transposed, Integers output_padding,
                       int64_t groups, Ignored, Ignored, Ignored, Ignored) {
  Convolution(call, x, weights, bias, stride, padding, dilation, is_transposed, output_padding,
              groups);
}

void ConvolutionBackward(Call& call, const Tensor& dy, const Tensor& x, const Tensor& weights,
                         Ignored /*bias_sizes*/, Integers stride, Integers padding,
                         Integers dilation, bool is_transposed, Integers output_padding,
                         int64_t groups, Integers is_wanted) {
  RequireOneDtype(x, dy);
  const auto forward =
      Describe(x, weights, stride, padding, dilation, is_transposed, output_padding, groups);
  Require(dy.shape() == Sizes(forward.y.sizes, x.rank), "grad_output", "has another shape");
  const auto result = [&](size_t i, const Sizes& shape, const Order& order) {
    if (is_wanted.ForAxis(i, 3, 0) != 0) return call.Result(x.dtype, shape, order);
    call.SkipResult();
    return Tensor();
  };
  const Tensor dx = result(0, x.shape(), FormatOf(x, weights));
  const Tensor dweights = result(1, weights.shape(), weights.MemoryFormat());
  const Tensor dbias = result(2, {dy.sizes[1]}, kRowMajor);
  auto args = softhalf_convolution_backward_defaults(&forward);
  args.dy = dy;
  args.dx = dx;
  args.dweights = dweights;
  args.dbias = dbias;
  call.Run(softhalf_convolution_backward, args, x.data, weights.data, dy.data, dx.data,
           dweights.data, dbias.data);
}

}  // namespace

Kernels ConvolutionKernels() {
  return {{"convolution", kKernel<Convolution>},
          {"_convolution", kKernel<TracedConvolution>},
          {"convolution_backward", kKernel<ConvolutionBackward>}};
}

}  // namespace softhalf::python::operators
