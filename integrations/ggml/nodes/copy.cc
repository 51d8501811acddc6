// Operations that move elements, and at most round them.
#include <algorithm>
#include <iterator>

#include "nodes/nodes.h"

namespace softhalf::ggml {

constexpr Reason kNegativePadding = "its padding is negative";

// The two may differ in shape: elements are paired in row-major order.
void Copy(Pass& pass, const ggml_tensor& node) {
  Stream& stream = pass.stream;
  View x = View::Of(node.src[0]), y = View::Of(&node);
  if (x.sizes != y.sizes && y.IsDense()) {
    y = View::Dense(y.dtype, x.sizes, y.data);
  } else if (x.sizes != y.sizes) {
    x = View::Dense(x.dtype, y.sizes, x.IsDense() ? x.data : stream.Staged(x, x.dtype).data);
  }
  stream.Copy(stream.InPlaceOrApartFrom(y, x), y);
}

void Repeat(Pass& pass, const ggml_tensor& node) {
  const View x = View::Of(node.src[0]), y = View::Of(&node);
  const softhalf_copy_args args =
      softhalf_copy_defaults(Tiled(x, y.sizes, x.sizes), Tiled(y, y.sizes, x.sizes));
  Check(softhalf_copy(pass.stream.Context(), &args, x.data, y.data));
}

void Concat(Pass& pass, const ggml_tensor& node) {
  const View first = View::Of(node.src[0]), second = View::Of(node.src[1]), y = View::Of(&node);
  const auto axis = static_cast<size_t>(node.op_params[0]);
  pass.stream.Copy(first, y.Slice(axis, {0, first.sizes[axis]}));
  pass.stream.Copy(second, y.Slice(axis, {first.sizes[axis], y.sizes[axis]}));
}

// The parameters are the zeros before and after x, for each axis in turn.
void Pad(Pass& pass, const ggml_tensor& node) {
  const View x = View::Of(node.src[0]), y = View::Of(&node);
  softhalf_pad_args args = softhalf_pad_defaults(x.Tensor(), y.Tensor());
  for (size_t axis = 0; axis < GGML_MAX_DIMS; ++axis)
    args.before[GGML_MAX_DIMS - 1 - axis] = static_cast<size_t>(node.op_params[2 * axis]);
  Check(softhalf_pad(pass.stream.Context(), &args, x.data, y.data));
}

// Once the image is padded, its patches are a view of it, with six axes that overlap.
void Im2col(Pass& pass, const ggml_tensor& node) {
  struct Axis {
    size_t taps, stride, padding, dilation, outputs;
  };
  Stream& stream = pass.stream;
  const auto axis = [&node](size_t i) -> Axis {
    const auto parameter = [&](size_t first) { return size_t(node.op_params[first + i]); };
    return {size_t(node.src[0]->ne[i]), parameter(0), parameter(2), parameter(4),
            size_t(node.ne[1 + i])};
  };
  const bool is_2d = node.op_params[6] == 1;
  const Axis across = axis(0), down = is_2d ? axis(1) : Axis{1, 0, 0, 0, 1};
  const View source = View::Of(node.src[1]), y = View::Of(&node);
  // [width, height, channels, samples]
  const View image = is_2d ? source : source.Swapped(2, 3).Swapped(1, 2);
  const size_t channels = image.sizes[2], samples = image.sizes[3];

  const View padded = stream.Temporary(
      y.dtype,
      {image.sizes[0] + 2 * across.padding, image.sizes[1] + 2 * down.padding, channels, samples});
  softhalf_pad_args pad = softhalf_pad_defaults(image.Tensor(), padded.Tensor());
  pad.before[2] = down.padding;
  pad.before[3] = across.padding;
  Check(softhalf_pad(stream.Context(), &pad, image.data, padded.data));

  const size_t row = padded.strides[1];
  const softhalf_tensor patches = {
      y.dtype,
      6,
      {samples, down.outputs, across.outputs, channels, down.taps, across.taps},
      {padded.strides[3], down.stride * row, across.stride, padded.strides[2], down.dilation * row,
       across.dilation}};
  const softhalf_copy_args copy =
      softhalf_copy_defaults(patches, softhalf_dense(y.dtype, patches.rank, patches.sizes));
  Check(softhalf_copy(stream.Context(), &copy, padded.data, y.data));
}

Reason WhyCopyDeclined(const ggml_tensor& node) {
  const softhalf_dtype from = DtypeOf(node.src[0]->type), to = DtypeOf(node.type);
  return from == to || (IsFloat(from) && IsFloat(to)) ? nullptr : "it converts integers";
}

Reason WhyPadDeclined(const ggml_tensor& node) {
  const int32_t least = *std::min_element(std::begin(node.op_params), std::end(node.op_params));
  return least < 0 ? kNegativePadding : nullptr;
}

Reason WhyIm2colDeclined(const ggml_tensor& node) {
  const int32_t* const parameters = node.op_params;
  for (int i = 0; i <= (parameters[6] == 1 ? 1 : 0); ++i) {
    const int64_t padding = parameters[2 + i], dilation = parameters[4 + i];
    if (padding < 0) return kNegativePadding;
    if (dilation * (node.src[0]->ne[i] - 1) >= node.src[1]->ne[i] + 2 * padding)
      return "its kernel is larger than the padded image";
  }
  return nullptr;
}

}  // namespace softhalf::ggml
