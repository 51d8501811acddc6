// The layers of a transformer other than attention, on views.
//
// Each function f calls softhalf_f, as softhalf.hpp describes. An Index is std::int32_t or
// std::int64_t.
#ifndef SOFTHALF_LAYERS_HPP_
#define SOFTHALF_LAYERS_HPP_

#include "softhalf/context.hpp"
#include "softhalf/softhalf.h"
#include "softhalf/view.hpp"

namespace softhalf {

struct NormOptions {
  Input weight = {};
  Input bias = {};
  Input residual = {};
  Output sum = {};
  float* statistics = nullptr;
  float epsilon = 1e-5f;
  softhalf_flags flags = 0;
};

struct NormBackwardOptions {
  Input weight = {};
  Input dsum = {};
  Output dweight = {};
  Output dbias = {};
  softhalf_flags flags = 0;
};

// The positions of a rotary embedding: an array of either index type, or nothing.
struct Positions {
  Positions() = default;
  template <class Index>
  Positions(const Index* positions) : data(positions), dtype(dtype_of<Index>()) {}

  const void* data = nullptr;
  softhalf_dtype dtype = SOFTHALF_NONE;
};

struct RotaryOptions {
  Positions positions = {};
  std::size_t first_position = 0;
  std::size_t head_width = 0;  // 0 for that of the table
  softhalf_pairing pairing = SOFTHALF_PAIR_HALVES;
  softhalf_flags flags = 0;
};

struct RotaryTableOptions {
  double base = 10000;
  const double* frequencies = nullptr;
  std::uint32_t first_position = 0;
};

struct EmbeddingOptions {
  std::int64_t ignore_index = -100;
  softhalf_flags flags = 0;
};

namespace detail {

inline Status Binary(decltype(softhalf_add)* call, const softhalf_context* context, const Input& a,
                     const Input& b, const Output& y, softhalf_flags flags) {
  softhalf_binary_args args = softhalf_binary_defaults(a.layout, b.layout);
  args.y = y.layout;
  args.flags = flags;
  return call(context, &args, a.data, b.data, y.data);
}

inline Status Sums(decltype(softhalf_row_sums)* call, const softhalf_context* context,
                   const Input& x, const Output& y, softhalf_flags flags) {
  softhalf_sums_args args = softhalf_sums_defaults(x.layout, y.layout);
  args.flags = flags;
  return call(context, &args, x.data, y.data);
}

inline Status Norm(decltype(softhalf_rms_norm)* call, const softhalf_context* context,
                   const Input& x, const Output& y, const NormOptions& options) {
  softhalf_norm_args args = softhalf_norm_defaults(x.layout);
  args.y = y.layout;
  args.weight = options.weight.layout;
  args.bias = options.bias.layout;
  args.residual = options.residual.layout;
  args.sum = options.sum.layout;
  args.epsilon = options.epsilon;
  args.flags = options.flags;
  return call(context, &args, x.data, options.residual.data, options.weight.data, options.bias.data,
              options.sum.data, y.data, options.statistics);
}

inline Status NormBackward(decltype(softhalf_rms_norm_backward)* call,
                           const softhalf_context* context, const Input& x, const float* statistics,
                           const Input& dy, const Output& dx, const NormBackwardOptions& options) {
  softhalf_norm_backward_args args = softhalf_norm_backward_defaults(x.layout);
  args.dy = dy.layout;
  args.dx = dx.layout;
  args.dsum = options.dsum.layout;
  args.weight = options.weight.layout;
  args.dweight = options.dweight.layout;
  args.dbias = options.dbias.layout;
  args.flags = options.flags;
  return call(context, &args, x.data, statistics, options.weight.data, dy.data, options.dsum.data,
              dx.data, options.dweight.data, options.dbias.data);
}

inline Status Rotary(decltype(softhalf_rotary)* call, const softhalf_context* context,
                     const Input& x, const Input& table, const Output& y,
                     const RotaryOptions& options) {
  softhalf_rotary_args args = softhalf_rotary_defaults(x.layout, table.layout);
  args.y = y.layout;
  args.position_dtype = options.positions.dtype;
  args.first_position = options.first_position;
  if (options.head_width != 0) args.head_width = options.head_width;
  args.pairing = options.pairing;
  args.flags = options.flags;
  return call(context, &args, x.data, static_cast<const float*>(table.data), options.positions.data,
              y.data);
}

template <class Index>
softhalf_embedding_args EmbeddingArgs(const softhalf_layout& table, const softhalf_layout& y,
                                      const EmbeddingOptions& options) {
  softhalf_embedding_args args = softhalf_embedding_defaults(table, y);
  args.index_dtype = dtype_of<Index>();
  args.ignore_index = options.ignore_index;
  args.flags = options.flags;
  return args;
}

}  // namespace detail

inline Status add(const softhalf_context* context, const Input& a, const Input& b, const Output& y,
                  softhalf_flags flags = 0) {
  return detail::Binary(softhalf_add, context, a, b, y, flags);
}

inline Status multiply(const softhalf_context* context, const Input& a, const Input& b,
                       const Output& y, softhalf_flags flags = 0) {
  return detail::Binary(softhalf_multiply, context, a, b, y, flags);
}

inline Status scale(const softhalf_context* context, const Input& x, float factor, const Output& y,
                    softhalf_flags flags = 0) {
  softhalf_scale_args args = softhalf_scale_defaults(x.layout, factor);
  args.y = y.layout;
  args.flags = flags;
  return softhalf_scale(context, &args, x.data, y.data);
}

inline Status row_sums(const softhalf_context* context, const Input& x, const Output& y,
                       softhalf_flags flags = 0) {
  return detail::Sums(softhalf_row_sums, context, x, y, flags);
}

inline Status column_sums(const softhalf_context* context, const Input& x, const Output& y,
                          softhalf_flags flags = 0) {
  return detail::Sums(softhalf_column_sums, context, x, y, flags);
}

inline Status rms_norm(const softhalf_context* context, const Input& x, const Output& y,
                       const NormOptions& options = {}) {
  return detail::Norm(softhalf_rms_norm, context, x, y, options);
}

inline Status layer_norm(const softhalf_context* context, const Input& x, const Output& y,
                         const NormOptions& options = {}) {
  return detail::Norm(softhalf_layer_norm, context, x, y, options);
}

inline Status rms_norm_backward(const softhalf_context* context, const Input& x,
                                const float* statistics, const Input& dy, const Output& dx,
                                const NormBackwardOptions& options = {}) {
  return detail::NormBackward(softhalf_rms_norm_backward, context, x, statistics, dy, dx, options);
}

inline Status layer_norm_backward(const softhalf_context* context, const Input& x,
                                  const float* statistics, const Input& dy, const Output& dx,
                                  const NormBackwardOptions& options = {}) {
  return detail::NormBackward(softhalf_layer_norm_backward, context, x, statistics, dy, dx,
                              options);
}

// softhalf_activation with an `up`.
inline Status gated_activation(const softhalf_context* context, softhalf_function function,
                               const Input& x, const Input& up, const Output& y,
                               softhalf_flags flags = 0) {
  softhalf_activation_args args = softhalf_activation_defaults(function, x.layout);
  args.up = up.layout;
  args.y = y.layout;
  args.flags = flags;
  return softhalf_activation(context, &args, x.data, up.data, y.data);
}

inline Status activation(const softhalf_context* context, softhalf_function function,
                         const Input& x, const Output& y, softhalf_flags flags = 0) {
  return gated_activation(context, function, x, {}, y, flags);
}

// softhalf_activation_backward with an `up` and a `dup`.
inline Status gated_activation_backward(const softhalf_context* context, softhalf_function function,
                                        const Input& x, const Input& up, const Input& dy,
                                        const Output& dx, const Output& dup,
                                        softhalf_flags flags = 0) {
  softhalf_activation_backward_args args =
      softhalf_activation_backward_defaults(function, x.layout);
  args.up = up.layout;
  args.dy = dy.layout;
  args.dx = dx.layout;
  args.dup = dup.layout;
  args.flags = flags;
  return softhalf_activation_backward(context, &args, x.data, up.data, dy.data, dx.data, dup.data);
}

inline Status activation_backward(const softhalf_context* context, softhalf_function function,
                                  const Input& x, const Input& dy, const Output& dx,
                                  softhalf_flags flags = 0) {
  return gated_activation_backward(context, function, x, {}, dy, dx, {}, flags);
}

inline Status rotary_table(const softhalf_context* context, const View<float>& table,
                           const RotaryTableOptions& options = {}) {
  softhalf_rotary_table_args args = softhalf_rotary_table_defaults(table.rows(), table.cols());
  args.table = table.layout();
  args.base = options.base;
  args.first_position = options.first_position;
  return softhalf_rotary_table(context, &args, options.frequencies, table.data());
}

inline Status rotary(const softhalf_context* context, const Input& x, const Input& table,
                     const Output& y, const RotaryOptions& options = {}) {
  return detail::Rotary(softhalf_rotary, context, x, table, y, options);
}

inline Status rotary_backward(const softhalf_context* context, const Input& dy, const Input& table,
                              const Output& dx, const RotaryOptions& options = {}) {
  return detail::Rotary(softhalf_rotary_backward, context, dy, table, dx, options);
}

template <class Index>
Status embedding(const softhalf_context* context, const Input& table, const Index* indices,
                 const Output& y, const EmbeddingOptions& options = {}) {
  const auto args = detail::EmbeddingArgs<Index>(table.layout, y.layout, options);
  return softhalf_embedding(context, &args, table.data, indices, y.data);
}

template <class Index>
Status embedding_backward(const softhalf_context* context, const Input& dy, const Index* indices,
                          const Output& dtable, const EmbeddingOptions& options = {}) {
  const auto args = detail::EmbeddingArgs<Index>(dtable.layout, dy.layout, options);
  return softhalf_embedding_backward(context, &args, dy.data, indices, dtable.data);
}

}  // namespace softhalf

#endif  // SOFTHALF_LAYERS_HPP_
