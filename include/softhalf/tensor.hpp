// Typed views of N-dimensional tensors, and the operations that take them whatever their axes mean.
//
// Each function f calls softhalf_f, as softhalf.hpp describes.
#ifndef SOFTHALF_TENSOR_HPP_
#define SOFTHALF_TENSOR_HPP_

#include <initializer_list>

#include "softhalf/context.hpp"
#include "softhalf/softhalf.h"
#include "softhalf/view.hpp"

namespace softhalf {

// The dtype of a tensor's element type. Unlike in a View, std::uint8_t is a number here.
template <class T>
constexpr softhalf_dtype tensor_dtype_of() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, std::uint8_t>) {
    return SOFTHALF_UINT8;
  } else if constexpr (std::is_same_v<Element, std::int8_t>) {
    return SOFTHALF_INT8;
  } else if constexpr (std::is_same_v<Element, std::uint16_t>) {
    return SOFTHALF_UINT16;
  } else if constexpr (std::is_same_v<Element, std::int16_t>) {
    return SOFTHALF_INT16;
  } else {
    return dtype_of<T>();
  }
}

using Sizes = std::initializer_list<std::size_t>;

// A tensor of up to three axes as a batch of matrices, in which one axis is a row. With more axes,
// calls refuse the result.
inline softhalf_layout as_matrices(const softhalf_tensor& x) {
  if (x.rank > 3) return {x.dtype, 1, 2, 2, 0, 0, 0};
  std::size_t sizes[] = {1, 1, 1}, strides[] = {1, 1, 1};
  for (std::uint32_t axis = 0; axis < x.rank; ++axis) {
    sizes[3 - x.rank + axis] = x.sizes[axis];
    strides[3 - x.rank + axis] = x.strides[axis];
  }
  if (x.rank < 2) strides[1] = sizes[2];
  return {x.dtype, sizes[0], sizes[1], sizes[2], strides[0], strides[1], strides[2]};
}

// T is const for one that is only read. A view that makes no sense has no valid rank, and calls
// refuse it.
template <class T>
class TensorView {
 public:
  // An absent operand.
  TensorView() = default;
  // Dense, with the last axis contiguous.
  TensorView(T* data, Sizes sizes)
      : TensorView(data, softhalf_dense(0, RankOf(sizes), sizes.begin())) {}
  // Raw bits, as in TensorView(SOFTHALF_BF16, bits, {2, 3}).
  template <class Raw = T, detail::IfRaw<Raw> = 0>
  TensorView(softhalf_dtype dtype, T* bits, Sizes sizes)
      : TensorView(bits, softhalf_dense(dtype, RankOf(sizes), sizes.begin())) {}
  // Any strides. The dtype comes from T, unless that is std::uint16_t.
  TensorView(T* data, const softhalf_tensor& layout) : data_(data), layout_(layout) {
    layout_.dtype =
        detail::kIsRaw<T> ? detail::DtypeOf<std::uint16_t>(layout.dtype) : tensor_dtype_of<T>();
  }
  template <class Mutable, detail::IfAddsConst<Mutable, T> = 0>
  TensorView(const TensorView<Mutable>& view) : data_(view.data()), layout_(view.layout()) {}

  // Sizes of [N, C, H, W] for memory that holds NHWC, and so on.
  static TensorView channels_last(T* data, Sizes sizes) {
    return {data, softhalf_channels_last(0, RankOf(sizes), sizes.begin())};
  }

  T* data() const { return data_; }
  const softhalf_tensor& layout() const { return layout_; }
  std::size_t rank() const { return layout_.rank; }
  std::size_t size(std::size_t axis) const { return layout_.sizes[axis]; }

  template <class... Indices>
  T& operator()(Indices... indices) const {
    [[maybe_unused]] const std::size_t* stride = layout_.strides;
    std::size_t offset = 0;
    ((offset += static_cast<std::size_t>(indices) * *stride++), ...);
    return data_[offset];
  }

  // For the operations on matrices: see as_matrices.
  View<T> matrix() const { return {data_, as_matrices(layout_)}; }
  operator Input() const { return {data_, as_matrices(layout_)}; }
  template <class Element = T, std::enable_if_t<!std::is_const_v<Element>, int> = 0>
  operator Output() const {
    return {data_, as_matrices(layout_)};
  }

  // The same memory, whose axis i is axis order[i] of this view.
  TensorView permuted(std::initializer_list<std::uint32_t> order) const {
    return order.size() == rank() ? TensorView(data_, softhalf_permuted(layout_, order.begin()))
                                  : Invalid();
  }

  // Along one axis, `count` indices from `first` on.
  TensorView slice(std::size_t axis, std::size_t first, std::size_t count) const {
    if (rank() > SOFTHALF_MAX_RANK || axis >= rank() || first > size(axis) ||
        count > size(axis) - first)
      return Invalid();
    TensorView part(data_ + first * layout_.strides[axis], layout_);
    part.layout_.sizes[axis] = count;
    return part;
  }

 private:
  static std::uint32_t RankOf(Sizes sizes) { return static_cast<std::uint32_t>(sizes.size()); }
  TensorView Invalid() const { return {data_, softhalf_dense(0, UINT32_MAX, nullptr)}; }

  T* data_ = nullptr;
  softhalf_tensor layout_ = {};
};

// A number as a tensor of rank 0. Like any view, it must not outlive what it points to.
inline TensorView<const float> scalar(const float& value) { return {&value, Sizes{}}; }

// Any tensor whose elements convert to Void, or nothing for an optional operand.
template <class Void>
struct AnyTensor {
  AnyTensor() = default;
  AnyTensor(Void* start, const softhalf_tensor& tensor) : data(start), layout(tensor) {}
  template <class T, std::enable_if_t<std::is_convertible_v<T*, Void*>, int> = 0>
  AnyTensor(const TensorView<T>& view) : data(view.data()), layout(view.layout()) {}
  // A single matrix has two axes, and a batch three.
  template <class T, std::enable_if_t<std::is_convertible_v<T*, Void*>, int> = 0>
  AnyTensor(const View<T>& view) : data(view.data()) {
    const softhalf_layout& x = view.layout();
    layout = {x.dtype, 3, {x.batch, x.rows, x.cols}, {x.batch_stride, x.row_stride, x.col_stride}};
    if (x.batch == 1) layout = {x.dtype, 2, {x.rows, x.cols}, {x.row_stride, x.col_stride}};
  }

  Void* data = nullptr;
  softhalf_tensor layout = {};
};

using InputTensor = AnyTensor<const void>;
using OutputTensor = AnyTensor<void>;

// A set of axes, such as {0, 2, 3}.
struct Axes {
  Axes(std::initializer_list<std::uint32_t> axes) {
    for (const std::uint32_t axis : axes)
      bits |= 1U << (axis < SOFTHALF_MAX_RANK ? axis : SOFTHALF_MAX_RANK);
  }

  std::uint32_t bits = 0;
};

inline Status copy(const softhalf_context* context, const InputTensor& x, const OutputTensor& y) {
  const softhalf_copy_args args = softhalf_copy_defaults(x.layout, y.layout);
  return softhalf_copy(context, &args, x.data, y.data);
}

// `before` has an entry for each axis.
inline Status pad(const softhalf_context* context, const InputTensor& x, Sizes before,
                  const OutputTensor& y, softhalf_padding padding = SOFTHALF_PAD_CONSTANT,
                  float value = 0) {
  if (before.size() != x.layout.rank || before.size() > SOFTHALF_MAX_RANK)
    return softhalf_status{SOFTHALF_BAD_SHAPE, "before: must have an entry for each axis of x"};
  softhalf_pad_args args = softhalf_pad_defaults(x.layout, y.layout);
  args.padding = padding;
  args.value = value;
  for (std::size_t axis = 0; axis < before.size(); ++axis) args.before[axis] = before.begin()[axis];
  return softhalf_pad(context, &args, x.data, y.data);
}

struct PointwiseInputs {
  InputTensor a, b = {}, c = {};
};

struct PointwiseOptions {
  float alpha = 1;
  softhalf_function function = 0;
  softhalf_flags flags = 0;
  softhalf_rounding rounding = SOFTHALF_ROUND_NEAREST;
  softhalf_counter counter = {};
};

// As in pointwise(context, SOFTHALF_CLAMP, {x, scalar(-1), scalar(1)}, y).
inline Status pointwise(const softhalf_context* context, softhalf_operator op,
                        const PointwiseInputs& inputs, const OutputTensor& y,
                        const PointwiseOptions& options = {}) {
  const softhalf_pointwise_args args = {sizeof args,      op,
                                        options.function, options.alpha,
                                        options.flags,    options.rounding,
                                        options.counter,  inputs.a.layout,
                                        inputs.b.layout,  inputs.c.layout,
                                        y.layout};
  return softhalf_pointwise(context, &args, inputs.a.data, inputs.b.data, inputs.c.data, y.data);
}

struct ReduceOptions {
  softhalf_flags flags = 0;
  float correction = 1;
};

inline Status reduce(const softhalf_context* context, softhalf_reducer reducer,
                     const InputTensor& x, Axes axes, const OutputTensor& y,
                     const ReduceOptions& options = {}) {
  const softhalf_reduce_args args = {sizeof args,   reducer,  axes.bits, options.correction,
                                     options.flags, x.layout, y.layout};
  return softhalf_reduce(context, &args, x.data, y.data);
}

namespace detail {

inline Status AlongAxis(decltype(softhalf_cumulative_sum)* call, const softhalf_context* context,
                        const InputTensor& x, std::uint32_t axis, const OutputTensor& y,
                        softhalf_flags flags) {
  const softhalf_axis_args args = {sizeof args, axis, flags, x.layout, y.layout};
  return call(context, &args, x.data, y.data);
}

inline Status BackAlongAxis(decltype(softhalf_axis_softmax_backward)* call,
                            const softhalf_context* context, const InputTensor& y,
                            const InputTensor& dy, std::uint32_t axis, const OutputTensor& dx,
                            softhalf_flags flags) {
  const softhalf_axis_softmax_backward_args args = {sizeof args, axis,      flags,
                                                    y.layout,    dy.layout, dx.layout};
  return call(context, &args, y.data, dy.data, dx.data);
}

}  // namespace detail

inline Status cumulative_sum(const softhalf_context* context, const InputTensor& x,
                             std::uint32_t axis, const OutputTensor& y, softhalf_flags flags = 0) {
  return detail::AlongAxis(softhalf_cumulative_sum, context, x, axis, y, flags);
}

inline Status scatter_add(const softhalf_context* context, const InputTensor& x,
                          const InputTensor& indices, std::uint32_t axis, const OutputTensor& y,
                          softhalf_flags flags = 0) {
  const softhalf_scatter_add_args args = {sizeof args, axis,           flags,
                                          x.layout,    indices.layout, y.layout};
  return softhalf_scatter_add(context, &args, x.data, indices.data, y.data);
}

inline Status axis_softmax(const softhalf_context* context, const InputTensor& x,
                           std::uint32_t axis, const OutputTensor& y, softhalf_flags flags = 0) {
  return detail::AlongAxis(softhalf_axis_softmax, context, x, axis, y, flags);
}

inline Status axis_log_softmax(const softhalf_context* context, const InputTensor& x,
                               std::uint32_t axis, const OutputTensor& y,
                               softhalf_flags flags = 0) {
  return detail::AlongAxis(softhalf_axis_log_softmax, context, x, axis, y, flags);
}

inline Status axis_softmax_backward(const softhalf_context* context, const InputTensor& y,
                                    const InputTensor& dy, std::uint32_t axis,
                                    const OutputTensor& dx, softhalf_flags flags = 0) {
  return detail::BackAlongAxis(softhalf_axis_softmax_backward, context, y, dy, axis, dx, flags);
}

inline Status axis_log_softmax_backward(const softhalf_context* context, const InputTensor& y,
                                        const InputTensor& dy, std::uint32_t axis,
                                        const OutputTensor& dx, softhalf_flags flags = 0) {
  return detail::BackAlongAxis(softhalf_axis_log_softmax_backward, context, y, dy, axis, dx, flags);
}

struct AxisCrossEntropyOptions {
  OutputTensor gradient = {};
  float gradient_scale = 1;
  std::int64_t ignore_index = -100;
  softhalf_reduction reduction = SOFTHALF_REDUCE_MEAN;
  softhalf_flags flags = 0;
};

// Index is std::int32_t or std::int64_t, here and below.
template <class Index>
Status axis_cross_entropy(const softhalf_context* context, const InputTensor& logits,
                          std::uint32_t axis, const Index* targets, float* row_losses, float* loss,
                          const AxisCrossEntropyOptions& options = {}) {
  const softhalf_axis_cross_entropy_args args = {sizeof args,
                                                 axis,
                                                 dtype_of<Index>(),
                                                 options.reduction,
                                                 options.gradient_scale,
                                                 options.flags,
                                                 options.ignore_index,
                                                 logits.layout,
                                                 options.gradient.layout};
  return softhalf_axis_cross_entropy(context, &args, logits.data, targets, row_losses, loss,
                                     options.gradient.data);
}

// softhalf_random, for each distribution.
inline Status fill_uniform(const softhalf_context* context, const OutputTensor& y,
                           const softhalf_counter& counter, float low = 0, float high = 1) {
  const softhalf_random_args args = {sizeof args, SOFTHALF_UNIFORM, low, high, counter, y.layout};
  return softhalf_random(context, &args, y.data);
}

inline Status fill_normal(const softhalf_context* context, const OutputTensor& y,
                          const softhalf_counter& counter, float mean = 0, float deviation = 1) {
  const softhalf_random_args args = {sizeof args, SOFTHALF_NORMAL, mean,
                                     deviation,   counter,         y.layout};
  return softhalf_random(context, &args, y.data);
}

inline Status dropout(const softhalf_context* context, const InputTensor& x, float probability,
                      const softhalf_counter& counter, const OutputTensor& y, Axes shared_axes = {},
                      softhalf_flags flags = 0) {
  const softhalf_dropout_args args = {sizeof args, probability, flags,   shared_axes.bits,
                                      counter,     x.layout,    y.layout};
  return softhalf_dropout(context, &args, x.data, y.data);
}

struct SampleOptions {
  float temperature = 1;
  std::size_t top_k = 0;
  float top_p = 1;
};

template <class Index>
Status sample(const softhalf_context* context, const InputTensor& logits,
              const softhalf_counter& counter, Index* tokens, const SampleOptions& options = {}) {
  const softhalf_sample_args args = {sizeof args,       options.temperature, options.top_p,
                                     dtype_of<Index>(), options.top_k,       counter,
                                     logits.layout};
  return softhalf_sample(context, &args, logits.data, tokens);
}

}  // namespace softhalf

#endif  // SOFTHALF_TENSOR_HPP_
