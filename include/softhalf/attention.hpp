// Attention on typed views. Each function f calls softhalf_f, as softhalf.hpp describes.
#ifndef SOFTHALF_ATTENTION_HPP_
#define SOFTHALF_ATTENTION_HPP_

#include "softhalf/attention.h"
#include "softhalf/context.hpp"
#include "softhalf/view.hpp"

namespace softhalf {

// A matrix for each head of each sequence. T is const for one that is only read.
template <class T>
class Heads {
 public:
  // An absent operand.
  Heads() = default;
  // Dense [sequences, heads, rows, cols].
  Heads(T* data, std::size_t sequences, std::size_t heads, std::size_t rows, std::size_t cols)
      : Heads(data, softhalf_heads_stacked(dtype_of<T>(), sequences, heads, rows, cols)) {}
  // Any strides. The dtype comes from T, unless that is std::uint16_t.
  Heads(T* data, const softhalf_heads& layout) : data_(data), layout_(layout) {
    layout_.dtype = detail::DtypeOf<T>(layout.dtype);
  }
  template <class Mutable, detail::IfAddsConst<Mutable, T> = 0>
  Heads(const Heads<Mutable>& heads) : data_(heads.data()), layout_(heads.layout()) {}
  // Cuts the columns of each matrix, a sequence with a row for each token, into heads. If they are
  // not contiguous or do not divide evenly, the result has no heads, and calls refuse it.
  Heads(const View<T>& tokens, std::size_t heads) : Heads(tokens.data(), softhalf_heads{}) {
    const softhalf_layout& x = tokens.layout();
    if (heads == 0 || x.cols % heads != 0 || (x.cols > 1 && x.col_stride != 1)) return;
    const std::size_t cols = x.cols / heads;
    layout_ = {x.dtype, x.batch, heads, x.rows, cols, x.batch_stride, cols, x.row_stride};
  }

  T* data() const { return data_; }
  const softhalf_heads& layout() const { return layout_; }

  T& operator()(std::size_t sequence, std::size_t head, std::size_t row, std::size_t col) const {
    return data_[sequence * layout_.sequence_stride + head * layout_.head_stride +
                 row * layout_.row_stride + col];
  }

  // In each head, `count` rows from `first` on: the filled part of a cache, say.
  Heads rows(std::size_t first, std::size_t count) const {
    Heads part(data_ + first * layout_.row_stride, layout_);
    part.layout_.rows = count;
    return part;
  }

 private:
  T* data_ = nullptr;
  softhalf_heads layout_ = {};
};

// Any Heads whose elements convert to Void, or nothing for an optional operand.
template <class Void>
struct AnyHeads {
  AnyHeads() = default;
  template <class T, std::enable_if_t<std::is_convertible_v<T*, Void*>, int> = 0>
  AnyHeads(const Heads<T>& heads) : data(heads.data()), layout(heads.layout()) {}

  Void* data = nullptr;
  softhalf_heads layout = {};
};

using InputHeads = AnyHeads<const void>;
using OutputHeads = AnyHeads<void>;

// The backward pass takes the options of the forward one.
struct AttentionOptions {
  softhalf_flags flags = 0;
  float* statistics = nullptr;  // two for each query; the backward pass needs them
  InputHeads mask = {};
  InputHeads bias = {};
  float scale = 0;  // 0 stands for 1 / sqrt(D)
  float soft_cap = 0;
  float dropout = 0;
  softhalf_counter counter = {};
};

struct AttentionGradients {
  OutputHeads dq, dk, dv;
  OutputHeads dbias = {};
};

namespace detail {

inline softhalf_attention_args AttentionArgs(const InputHeads& q, const InputHeads& k,
                                             const InputHeads& v, const softhalf_heads& y,
                                             const AttentionOptions& options) {
  softhalf_attention_args args = softhalf_attention_defaults(q.layout, k.layout, v.layout, y);
  args.bias = options.bias.layout;
  args.mask = options.mask.layout;
  args.scale = options.scale;
  args.flags = options.flags;
  args.soft_cap = options.soft_cap;
  args.dropout = options.dropout;
  args.counter = options.counter;
  return args;
}

}  // namespace detail

inline Status attention(const softhalf_context* context, const InputHeads& q, const InputHeads& k,
                        const InputHeads& v, const OutputHeads& y,
                        const AttentionOptions& options = {}) {
  const softhalf_attention_args args = detail::AttentionArgs(q, k, v, y.layout, options);
  return softhalf_attention(context, &args, q.data, k.data, v.data, options.bias.data,
                            options.mask.data, y.data, options.statistics);
}

inline Status attention_backward(const softhalf_context* context, const InputHeads& q,
                                 const InputHeads& k, const InputHeads& v, const InputHeads& y,
                                 const InputHeads& dy, const AttentionGradients& gradients,
                                 const AttentionOptions& options) {
  const softhalf_attention_args forward = detail::AttentionArgs(q, k, v, y.layout, options);
  softhalf_attention_backward_args args = softhalf_attention_backward_defaults(&forward);
  args.dy = dy.layout;
  args.dq = gradients.dq.layout;
  args.dk = gradients.dk.layout;
  args.dv = gradients.dv.layout;
  args.dbias = gradients.dbias.layout;
  return softhalf_attention_backward(context, &args, q.data, k.data, v.data, options.bias.data,
                                     options.mask.data, y.data, options.statistics, dy.data,
                                     gradients.dq.data, gradients.dk.data, gradients.dv.data,
                                     gradients.dbias.data);
}

}  // namespace softhalf

#endif  // SOFTHALF_ATTENTION_HPP_
