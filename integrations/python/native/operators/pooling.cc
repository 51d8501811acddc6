// Pooling over kAxes spatial axes. PyTorch's pooling over one ends in that over two.
#include "operators/kernel.h"

namespace softhalf::python::operators {
namespace {

// An image may come without the axis of samples.
class Pooling {
 public:
  Pooling(softhalf_pooling_kind kind, size_t axes, const Tensor& x)
      : axes_(axes), x_(x), format_(FormatOf(kind, axes, x)) {
    Require(x.rank == axes + 1 || x.rank == axes + 2, "the input", "has the wrong rank");
    args_ = softhalf_pooling_defaults(kind, Batched(x), 1, softhalf_even_window(1, 0));
  }

  Pooling& Window(const Integers& kernel, const Integers& stride, const Integers& padding,
                  const Integers& dilation, softhalf_flags flags) {
    args_.flags = flags;
    softhalf_window& window = args_.window;
    for (size_t i = 0; i < axes_; ++i) {
      args_.kernel[i] = kernel.ForAxis(i, axes_, 1);
      window.stride[i] = stride.count == 0 ? args_.kernel[i] : stride.ForAxis(i, axes_, 1);
      window.dilation[i] = dilation.count == 0 ? 1 : dilation.ForAxis(i, axes_, 1);
      window.pad_before[i] = window.pad_after[i] = padding.ForAxis(i, axes_, 0);
      Require(window.pad_before[i] <= args_.kernel[i] / 2, "padding", "is over half the kernel");
      Require(
          axes_ == 2 || args_.kind == SOFTHALF_MAX_POOL || args_.kernel[i] <= args_.x.sizes[2 + i],
          "kernel_size", "is larger than the volume");
    }
    args_.y = softhalf_pooling_output(&args_);
    return *this;
  }

  Pooling& OutputSize(const Integers& size) {
    Require(size.count == axes_, "output_size", "has the wrong length");
    for (size_t i = 0; i < axes_; ++i) args_.y.sizes[2 + i] = size.ForAxis(i, axes_, 1);
    return *this;
  }

  void Forward(Call& call) {
    const size_t skipped = axes_ + 2 - x_.rank;
    const Sizes shape(args_.y.sizes + skipped, x_.rank);
    const Tensor y = call.Result(x_.dtype, shape, format_);
    const bool is_maximum =
        args_.kind == SOFTHALF_MAX_POOL || args_.kind == SOFTHALF_ADAPTIVE_MAX_POOL;
    const Tensor indices = is_maximum ? call.Result(SOFTHALF_INT64, shape, format_) : Tensor();
    args_.y = Batched(y);
    args_.indices = Batched(indices);
    call.Run(softhalf_pooling, args_, x_.data, y.data, indices.data);
  }

  void Backward(Call& call, const Tensor& dy, const Tensor& indices = {}) {
    RequireOneDtype(x_, dy);
    Require(dy.rank == x_.rank, "grad_output", "has the wrong rank");
    const Tensor dx = call.ResultLike(x_, format_);
    args_.x = Batched(dx);
    args_.y = Batched(dy);
    args_.indices = Batched(indices);
    call.Run(softhalf_pooling_backward, args_, dy.data, indices.data, dx.data);
  }

 private:
  // As PyTorch's, of whose poolings of a volume only the plain maximum keeps the channels last.
  static Order FormatOf(softhalf_pooling_kind kind, size_t axes, const Tensor& x) {
    const bool follows = x.rank == axes + 2 && (axes == 2 || kind == SOFTHALF_MAX_POOL);
    return follows ? x.MemoryFormat() : kRowMajor;
  }

  Tensor Batched(const Tensor& x) const { return x.WithRank(axes_ + 2); }

  const size_t axes_;
  const Tensor& x_;
  const Order format_;
  softhalf_pooling_args args_;
};

softhalf_flags Flags(bool ceil_mode, bool counts_padding = false,
                     std::optional<int64_t> divisor = std::nullopt) {
  Require(!divisor, "divisor_override", "is set");
  return (ceil_mode ? SOFTHALF_CEIL_MODE : 0) | (counts_padding ? SOFTHALF_COUNT_PADDING : 0);
}

template <size_t kAxes>
void Max(Call& call, const Images& x, Integers kernel, Integers stride, Integers padding,
         Integers dilation, bool ceil_mode) {
  Pooling(SOFTHALF_MAX_POOL, kAxes, x)
      .Window(kernel, stride, padding, dilation, Flags(ceil_mode))
      .Forward(call);
}

template <size_t kAxes>
void MaxBackward(Call& call, const Images& dy, const Images& x, Integers kernel, Integers stride,
                 Integers padding, Integers dilation, bool ceil_mode, const Images& indices) {
  Pooling(SOFTHALF_MAX_POOL, kAxes, x)
      .Window(kernel, stride, padding, dilation, Flags(ceil_mode))
      .Backward(call, dy, indices);
}

template <size_t kAxes>
void Average(Call& call, const Images& x, Integers kernel, Integers stride, Integers padding,
             bool ceil_mode, bool counts_padding, std::optional<int64_t> divisor) {
  Pooling(SOFTHALF_AVERAGE_POOL, kAxes, x)
      .Window(kernel, stride, padding, {}, Flags(ceil_mode, counts_padding, divisor))
      .Forward(call);
}

template <size_t kAxes>
void AverageBackward(Call& call, const Images& dy, const Images& x, Integers kernel,
                     Integers stride, Integers padding, bool ceil_mode, bool counts_padding,
                     std::optional<int64_t> divisor) {
  Pooling(SOFTHALF_AVERAGE_POOL, kAxes, x)
      .Window(kernel, stride, padding, {}, Flags(ceil_mode, counts_padding, divisor))
      .Backward(call, dy);
}

template <softhalf_pooling_kind kKind, size_t kAxes>
void Adaptive(Call& call, const Images& x, Integers size) {
  Pooling(kKind, kAxes, x).OutputSize(size).Forward(call);
}

template <size_t kAxes>
void AdaptiveAverageBackward(Call& call, const Images& dy, const Images& x) {
  Pooling(SOFTHALF_ADAPTIVE_AVERAGE_POOL, kAxes, x).Backward(call, dy);
}

template <size_t kAxes>
void AdaptiveMaxBackward(Call& call, const Images& dy, const Images& x, const Images& indices) {
  Pooling(SOFTHALF_ADAPTIVE_MAX_POOL, kAxes, x).Backward(call, dy, indices);
}

template <size_t kAxes>
Kernels KernelsFor(const std::string& pool) {
  return {{"max_" + pool + "_with_indices", kKernel<Max<kAxes>>},
          {"max_" + pool + "_with_indices_backward", kKernel<MaxBackward<kAxes>>},
          {"avg_" + pool, kKernel<Average<kAxes>>},
          {"avg_" + pool + "_backward", kKernel<AverageBackward<kAxes>>},
          {"adaptive_max_" + pool, kKernel<Adaptive<SOFTHALF_ADAPTIVE_MAX_POOL, kAxes>>},
          {"adaptive_max_" + pool + "_backward", kKernel<AdaptiveMaxBackward<kAxes>>},
          {"_adaptive_avg_" + pool, kKernel<Adaptive<SOFTHALF_ADAPTIVE_AVERAGE_POOL, kAxes>>},
          {"_adaptive_avg_" + pool + "_backward", kKernel<AdaptiveAverageBackward<kAxes>>}};
}

}  // namespace

Kernels PoolingKernels() {
  Kernels kernels = KernelsFor<2>("pool2d");
  kernels.merge(KernelsFor<3>("pool3d"));
  return kernels;
}

}  // namespace softhalf::python::operators
