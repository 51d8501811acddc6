// Operations on each row of a tensor.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "nodes/nodes.h"
#include "softhalf/norm.h"
#include "softhalf/reduction.h"
#include "softhalf/softmax.h"

namespace softhalf::ggml {
namespace {

// The first source, as the calls on matrices need it.
View InputOf(Stream& stream, const ggml_tensor& node) {
  return stream.WithRows(stream.InPlaceOrApartFrom(View::Of(&node), View::Of(node.src[0])));
}

void Normalize(Stream& stream, const ggml_tensor& node, decltype(softhalf_rms_norm) norm) {
  const View x = InputOf(stream, node), y = View::Of(&node);
  softhalf_norm_args args = softhalf_norm_defaults(x.Matrices());
  args.epsilon = FloatParameter(node, 0);
  args.y = y.Matrices();
  for (size_t i = 0; i < y.sizes[3]; ++i) {
    Check(norm(stream.Context(), &args, x.At(0, 0, 0, i), nullptr, nullptr, nullptr, nullptr,
               y.At(0, 0, 0, i), nullptr));
  }
}

}  // namespace

void Norm(Pass& pass, const ggml_tensor& node) {
  Normalize(pass.stream, node, softhalf_layer_norm);
}

void RmsNorm(Pass& pass, const ggml_tensor& node) {
  Normalize(pass.stream, node, softhalf_rms_norm);
}

// The gate and the other factor are two sources, or the halves of one.
void Glu(Pass& pass, const ggml_tensor& node, softhalf_function function) {
  Stream& stream = pass.stream;
  const View first = InputOf(stream, node), y = View::Of(&node);
  const size_t width = y.sizes[0];
  View gate = first.Slice(0, {0, width}), up;
  if (node.src[1] != nullptr) {
    up = stream.WithRows(View::Of(node.src[1]));
  } else {
    up = first.Slice(0, {width, 2 * width});
    if (node.op_params[1] != 0) std::swap(gate, up);
  }
  softhalf_activation_args args = softhalf_activation_defaults(function, gate.Matrices());
  args.up = up.Matrices();
  args.y = y.Matrices();
  for (size_t i = 0; i < y.sizes[3]; ++i) {
    Check(softhalf_activation(stream.Context(), &args, gate.At(0, 0, 0, i), up.At(0, 0, 0, i),
                              y.At(0, 0, 0, i)));
  }
}

// The mask may have spare rows, and repeats along the other axes.
void SoftMax(Pass& pass, const ggml_tensor& node) {
  Stream& stream = pass.stream;
  const View x = InputOf(stream, node), y = View::Of(&node);
  const bool is_masked = node.src[1] != nullptr;
  const View mask = is_masked ? stream.WithRows(View::Of(node.src[1]).Slice(1, {0, y.sizes[1]}))
                              : View::Dense(SOFTHALF_NONE, {0, 0, 1, 1}, nullptr);
  const size_t heads = mask.sizes[2] > 1 ? mask.sizes[2] : y.sizes[2];
  softhalf_softmax_args args = softhalf_softmax_defaults(x.Slice(2, {0, heads}).Matrices());
  args.scale = FloatParameter(node, 0);
  args.y = y.Slice(2, {0, heads}).Matrices();
  if (is_masked) args.mask = mask.Matrices();
  const softhalf_context* const context = stream.ContextFor(softhalf_softmax_workspace, args);
  for (size_t i = 0; i < y.sizes[3]; ++i) {
    for (size_t head = 0; head < y.sizes[2]; head += heads) {
      Check(softhalf_softmax(context, &args, x.At(0, 0, head, i),
                             mask.At(0, 0, 0, i % mask.sizes[3]), y.At(0, 0, head, i)));
    }
  }
}

void SumRows(Pass& pass, const ggml_tensor& node) {
  const View x = View::Of(node.src[0]), y = View::Of(&node);
  constexpr uint32_t kAlongRows = 1 << (GGML_MAX_DIMS - 1);
  softhalf_reduce_args args = softhalf_reduce_defaults(SOFTHALF_SUM, x.Tensor(), kAlongRows);
  args.y = y.Tensor();
  Check(softhalf_reduce(pass.stream.Context(), &args, x.data, y.data));
}

// Ties keep their order and NaN comes last, so that every C++ library chooses the same experts.
void Argsort(Pass& pass, const ggml_tensor& node) {
  const View x = pass.stream.Staged(View::Of(node.src[0]), SOFTHALF_FP32);
  const bool ascends = node.op_params[0] == GGML_SORT_ORDER_ASC;
  const size_t width = x.sizes[0];
  for (size_t start = 0; start < x.Count(); start += width) {
    const float* const row = reinterpret_cast<const float*>(x.At(start));
    int32_t* const order = static_cast<int32_t*>(node.data) + start;
    std::iota(order, order + width, 0);
    std::sort(order, order + width, [&](int32_t i, int32_t j) {
      if (std::isnan(row[i]) != std::isnan(row[j])) return std::isnan(row[j]);
      if (std::islessgreater(row[i], row[j])) return (row[i] < row[j]) == ascends;
      return i < j;
    });
  }
}

Reason WhyRowsDeclined(const ggml_tensor& node) {
  return View::Of(&node).HasRows() ? nullptr : kNeedsRows;
}

Reason WhyNormDeclined(const ggml_tensor& node) {
  const float epsilon = FloatParameter(node, 0);
  if (!std::isfinite(epsilon) || epsilon < 0) return "its epsilon is negative or not finite";
  return WhyRowsDeclined(node);
}

Reason WhySoftMaxDeclined(const ggml_tensor& node) {
  if (FloatParameter(node, 1) != 0) return kLacksAlibi;
  if (!std::isfinite(FloatParameter(node, 0))) return "its scale is not finite";
  return WhyRowsDeclined(node);
}

}  // namespace softhalf::ggml
