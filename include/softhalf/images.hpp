// Convolution, pooling, resizing and the norms of channels, on typed views.
//
// Each function f calls softhalf_f, as softhalf.hpp describes. A backward pass takes the options of
// the forward one.
#ifndef SOFTHALF_IMAGES_HPP_
#define SOFTHALF_IMAGES_HPP_

#include "softhalf/detail/buffer.hpp"
#include "softhalf/tensor.hpp"

namespace softhalf {

// One stride, padding and dilation for all axes and sides. Its fields can then be set one by one.
inline softhalf_window window(std::size_t stride = 1, std::size_t padding = 0,
                              std::size_t dilation = 1) {
  softhalf_window even = softhalf_even_window(stride, padding);
  for (std::size_t& each : even.dilation) each = dilation;
  return even;
}

struct ConvolutionOptions {
  softhalf_window window = softhalf::window();
  std::size_t groups = 1;
  InputTensor bias = {};
  softhalf_function function = 0;
  InputTensor residual = {};
  float negative_slope = 0.01f;
  softhalf_flags flags = 0;
};

// A gradient that is left out is not computed.
struct Gradients {
  OutputTensor dx = {}, dweight = {}, dbias = {};
};

inline Status convolution(const softhalf_context* context, const InputTensor& x,
                          const InputTensor& weights, const OutputTensor& y,
                          const ConvolutionOptions& options = {}) {
  const softhalf_convolution_args args = {
      sizeof args,         options.flags,           options.function, options.negative_slope,
      options.groups,      options.window,          x.layout,         weights.layout,
      options.bias.layout, options.residual.layout, y.layout};
  return softhalf_convolution(context, &args, x.data, weights.data, options.bias.data,
                              options.residual.data, y.data);
}

// The layout of that call's y, for an OwnedTensor.
inline softhalf_tensor convolution_output(const InputTensor& x, const InputTensor& weights,
                                          const ConvolutionOptions& options = {}) {
  softhalf_convolution_args args =
      softhalf_convolution_defaults(x.layout, weights.layout, options.window);
  args.groups = options.groups;
  args.flags = options.flags;
  return softhalf_convolution_output(&args);
}

// dy is the gradient before the activation.
inline Status convolution_backward(const softhalf_context* context, const InputTensor& x,
                                   const InputTensor& weights, const InputTensor& dy,
                                   const Gradients& gradients,
                                   const ConvolutionOptions& options = {}) {
  const softhalf_convolution_backward_args args = {sizeof args,
                                                   options.flags,
                                                   options.groups,
                                                   options.window,
                                                   x.layout,
                                                   weights.layout,
                                                   dy.layout,
                                                   gradients.dx.layout,
                                                   gradients.dweight.layout,
                                                   gradients.dbias.layout};
  return softhalf_convolution_backward(context, &args, x.data, weights.data, dy.data,
                                       gradients.dx.data, gradients.dweight.data,
                                       gradients.dbias.data);
}

// Owns weights from softhalf_convolution_pack, in memory from malloc. Pass it as the weights.
class PackedFilters {
 public:
  // Replaces the contents, unless it fails.
  Status pack(const softhalf_context* context, const InputTensor& weights,
              const ConvolutionOptions& options = {}) {
    softhalf_convolution_args args =
        softhalf_convolution_defaults({}, weights.layout, options.window);
    args.groups = options.groups;
    args.flags = options.flags;
    std::size_t bytes = 0;
    if (const Status status = softhalf_convolution_packed_size(&args, &bytes); !status.ok())
      return status;
    detail::Buffer memory(bytes);
    if (memory.data() == nullptr)
      return softhalf_status{SOFTHALF_NO_RESOURCES,
                             "weights: there is no memory for a packed copy"};
    const Status status =
        softhalf_convolution_pack(context, &args, weights.data, memory.data(), bytes);
    if (!status.ok()) return status;
    memory_ = std::move(memory);
    layout_ = softhalf_packed_weights(weights.layout);
    return status;
  }

  operator InputTensor() const { return {memory_.data(), layout_}; }

 private:
  detail::Buffer memory_;
  softhalf_tensor layout_ = {};
};

struct PoolingOptions {
  PoolingOptions() = default;
  // One size for all axes, and windows that lie side by side unless `moves` says otherwise.
  PoolingOptions(std::size_t size) : PoolingOptions(size, softhalf::window(size)) {}
  PoolingOptions(std::size_t size, const softhalf_window& moves)
      : kernel{size, size, size}, window(moves) {}

  std::size_t kernel[3] = {1, 1, 1};
  softhalf_window window = softhalf::window();
  OutputTensor indices = {};  // the backward pass of a maximum needs them
  softhalf_flags flags = 0;
};

namespace detail {

inline softhalf_pooling_args PoolingArgs(softhalf_pooling_kind kind, const softhalf_tensor& x,
                                         const softhalf_tensor& y, const PoolingOptions& options) {
  return {sizeof(softhalf_pooling_args),
          kind,
          options.flags,
          {options.kernel[0], options.kernel[1], options.kernel[2]},
          options.window,
          x,
          y,
          options.indices.layout};
}

}  // namespace detail

// The layout of the y of a pooling that is not adaptive, for an OwnedTensor.
inline softhalf_tensor pooling_output(const InputTensor& x, const PoolingOptions& options) {
  const softhalf_pooling_args args =
      detail::PoolingArgs(SOFTHALF_MAX_POOL, x.layout, x.layout, options);
  return softhalf_pooling_output(&args);
}

inline Status pooling(const softhalf_context* context, softhalf_pooling_kind kind,
                      const InputTensor& x, const OutputTensor& y,
                      const PoolingOptions& options = {}) {
  const softhalf_pooling_args args = detail::PoolingArgs(kind, x.layout, y.layout, options);
  return softhalf_pooling(context, &args, x.data, y.data, options.indices.data);
}

inline Status pooling_backward(const softhalf_context* context, softhalf_pooling_kind kind,
                               const InputTensor& dy, const OutputTensor& dx,
                               const PoolingOptions& options = {}) {
  const softhalf_pooling_args args = detail::PoolingArgs(kind, dx.layout, dy.layout, options);
  return softhalf_pooling_backward(context, &args, dy.data, options.indices.data, dx.data);
}

struct ResizeOptions {
  softhalf_flags flags = 0;
  float spacing[3] = {};
};

namespace detail {

inline softhalf_resize_args ResizeArgs(softhalf_interpolation interpolation,
                                       const softhalf_tensor& x, const softhalf_tensor& y,
                                       const ResizeOptions& options) {
  return {sizeof(softhalf_resize_args),
          interpolation,
          options.flags,
          {options.spacing[0], options.spacing[1], options.spacing[2]},
          x,
          y};
}

}  // namespace detail

inline Status resize(const softhalf_context* context, softhalf_interpolation interpolation,
                     const InputTensor& x, const OutputTensor& y,
                     const ResizeOptions& options = {}) {
  const softhalf_resize_args args = detail::ResizeArgs(interpolation, x.layout, y.layout, options);
  return softhalf_resize(context, &args, x.data, y.data);
}

inline Status resize_backward(const softhalf_context* context, softhalf_interpolation interpolation,
                              const InputTensor& dy, const OutputTensor& dx,
                              const ResizeOptions& options = {}) {
  const softhalf_resize_args args =
      detail::ResizeArgs(interpolation, dx.layout, dy.layout, options);
  return softhalf_resize_backward(context, &args, dy.data, dx.data);
}

struct ChannelNormOptions {
  InputTensor weight = {}, bias = {};
  float* statistics = nullptr;  // two for each set; a backward pass needs them, unless it is frozen
  float epsilon = 1e-5f;
  softhalf_flags flags = 0;
};

// A batch norm's running statistics, which training updates.
struct RunningStatistics {
  OutputTensor mean = {}, variance = {};
  float momentum = 0.1f;
};

// The same where they are only read.
struct FrozenStatistics {
  InputTensor mean = {}, variance = {};
};

namespace detail {

template <class Statistics>
softhalf_channel_norm_args ChannelNormArgs(const InputTensor& x, const softhalf_tensor& y,
                                           const Statistics& running,
                                           const ChannelNormOptions& options) {
  return {sizeof(softhalf_channel_norm_args),
          options.epsilon,
          0,
          options.flags,
          0,
          x.layout,
          y,
          options.weight.layout,
          options.bias.layout,
          running.mean.layout,
          running.variance.layout};
}

inline softhalf_channel_norm_backward_args ChannelNormBackwardArgs(
    const InputTensor& x, const InputTensor& dy, const Gradients& gradients,
    const FrozenStatistics& frozen, const ChannelNormOptions& options) {
  return {sizeof(softhalf_channel_norm_backward_args),
          options.epsilon,
          options.flags,
          0,
          x.layout,
          dy.layout,
          gradients.dx.layout,
          options.weight.layout,
          gradients.dweight.layout,
          gradients.dbias.layout,
          frozen.mean.layout,
          frozen.variance.layout};
}

}  // namespace detail

inline Status batch_norm(const softhalf_context* context, const InputTensor& x,
                         const FrozenStatistics& frozen, const OutputTensor& y,
                         const ChannelNormOptions& options = {}) {
  const softhalf_channel_norm_args args = detail::ChannelNormArgs(x, y.layout, frozen, options);
  return softhalf_batch_norm(context, &args, x.data, options.weight.data, options.bias.data,
                             frozen.mean.data, frozen.variance.data, y.data);
}

inline Status batch_norm_training(const softhalf_context* context, const InputTensor& x,
                                  const RunningStatistics& running, const OutputTensor& y,
                                  const ChannelNormOptions& options = {}) {
  softhalf_channel_norm_args args = detail::ChannelNormArgs(x, y.layout, running, options);
  args.momentum = running.momentum;
  return softhalf_batch_norm_training(context, &args, x.data, options.weight.data,
                                      options.bias.data, running.mean.data, running.variance.data,
                                      y.data, options.statistics);
}

// Give `frozen` if the forward pass was batch_norm.
inline Status batch_norm_backward(const softhalf_context* context, const InputTensor& x,
                                  const InputTensor& dy, const Gradients& gradients,
                                  const ChannelNormOptions& options,
                                  const FrozenStatistics& frozen = {}) {
  const auto args = detail::ChannelNormBackwardArgs(x, dy, gradients, frozen, options);
  return softhalf_batch_norm_backward(
      context, &args, x.data, options.weight.data, frozen.mean.data, frozen.variance.data,
      frozen.mean.data == nullptr ? options.statistics : nullptr, dy.data, gradients.dx.data,
      gradients.dweight.data, gradients.dbias.data);
}

inline Status group_norm(const softhalf_context* context, const InputTensor& x, std::size_t groups,
                         const OutputTensor& y, const ChannelNormOptions& options = {}) {
  softhalf_channel_norm_args args =
      detail::ChannelNormArgs(x, y.layout, FrozenStatistics(), options);
  args.groups = groups;
  return softhalf_group_norm(context, &args, x.data, options.weight.data, options.bias.data, y.data,
                             options.statistics);
}

inline Status group_norm_backward(const softhalf_context* context, const InputTensor& x,
                                  std::size_t groups, const InputTensor& dy,
                                  const Gradients& gradients, const ChannelNormOptions& options) {
  auto args = detail::ChannelNormBackwardArgs(x, dy, gradients, {}, options);
  args.groups = groups;
  return softhalf_group_norm_backward(context, &args, x.data, options.weight.data,
                                      options.statistics, dy.data, gradients.dx.data,
                                      gradients.dweight.data, gradients.dbias.data);
}

inline Status instance_norm(const softhalf_context* context, const InputTensor& x,
                            const OutputTensor& y, const ChannelNormOptions& options = {}) {
  return group_norm(context, x, 0, y, options);
}

inline Status instance_norm_backward(const softhalf_context* context, const InputTensor& x,
                                     const InputTensor& dy, const Gradients& gradients,
                                     const ChannelNormOptions& options) {
  return group_norm_backward(context, x, 0, dy, gradients, options);
}

// Of `layer`, it takes the bias, the groups and whether it is transposed.
inline Status fold_batch_norm(const softhalf_context* context, const InputTensor& weights,
                              const ConvolutionOptions& layer, const FrozenStatistics& frozen,
                              const ChannelNormOptions& norm, const OutputTensor& folded_weights,
                              const OutputTensor& folded_bias) {
  const softhalf_fold_batch_norm_args args = {sizeof args,
                                              norm.epsilon,
                                              layer.flags & SOFTHALF_TRANSPOSED,
                                              layer.groups,
                                              weights.layout,
                                              layer.bias.layout,
                                              norm.weight.layout,
                                              norm.bias.layout,
                                              frozen.mean.layout,
                                              frozen.variance.layout,
                                              folded_weights.layout,
                                              folded_bias.layout};
  return softhalf_fold_batch_norm(context, &args, weights.data, layer.bias.data, norm.weight.data,
                                  norm.bias.data, frozen.mean.data, frozen.variance.data,
                                  folded_weights.data, folded_bias.data);
}

}  // namespace softhalf

#endif  // SOFTHALF_IMAGES_HPP_
