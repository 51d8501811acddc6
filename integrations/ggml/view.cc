#include "view.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace softhalf::ggml {
namespace {

const char* EndOf(const View& view) {
  const Extents& sizes = view.sizes;
  return view.At(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1) + view.ElementBytes();
}

}  // namespace

softhalf_dtype DtypeOf(ggml_type type) {
  switch (type) {
    case GGML_TYPE_BF16:
      return SOFTHALF_BF16;
    case GGML_TYPE_F16:
      return SOFTHALF_FP16;
    case GGML_TYPE_F32:
      return SOFTHALF_FP32;
    case GGML_TYPE_I32:
      return SOFTHALF_INT32;
    case GGML_TYPE_I64:
      return SOFTHALF_INT64;
    default:
      return SOFTHALF_NONE;
  }
}

Range Hull(Range a, Range b) {
  if (a.Count() == 0 || b.Count() == 0) return a.Count() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

View View::Of(const ggml_tensor* tensor) {
  View view = {DtypeOf(tensor->type), {}, {}, static_cast<char*>(tensor->data)};
  // A shift, since a division of 64 bits is slow on old CPUs, and this runs for every operand.
  const int log2_bytes = __builtin_ctz(static_cast<unsigned>(view.ElementBytes()));
  for (size_t axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    view.sizes[axis] = static_cast<size_t>(tensor->ne[axis]);
    view.strides[axis] = tensor->nb[axis] >> log2_bytes;
  }
  return view;
}

View View::Dense(softhalf_dtype dtype, const Extents& sizes, void* data) {
  const size_t matrix = sizes[0] * sizes[1];
  return {dtype, sizes, {1, sizes[0], matrix, matrix * sizes[2]}, static_cast<char*>(data)};
}

View View::Slice(size_t axis, Range range) const {
  View slice = *this;
  slice.sizes[axis] = range.Count();
  slice.data += range.begin * strides[axis] * ElementBytes();
  return slice;
}

View View::Swapped(size_t axis, size_t other) const {
  View swapped = *this;
  std::swap(swapped.sizes[axis], swapped.sizes[other]);
  std::swap(swapped.strides[axis], swapped.strides[other]);
  return swapped;
}

bool View::IsDense() const { return IsInPlaceOn(Dense(dtype, sizes, data)); }

bool View::HasRows() const {
  return (sizes[0] == 1 || strides[0] == 1) && (sizes[1] == 1 || strides[1] >= sizes[0]);
}

bool View::Overlaps(const View& other) const {
  return Count() > 0 && other.Count() > 0 && data < EndOf(other) && other.data < EndOf(*this);
}

bool View::IsInPlaceOn(const View& other) const {
  for (size_t axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    if (sizes[axis] != other.sizes[axis]) return false;
    if (sizes[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return data == other.data && ElementBytes() == other.ElementBytes();
}

softhalf_tensor View::Tensor() const {
  return {dtype,
          GGML_MAX_DIMS,
          {sizes[3], sizes[2], sizes[1], sizes[0]},
          {strides[3], strides[2], strides[1], strides[0]}};
}

softhalf_layout View::Matrices() const {
  return {dtype, sizes[2], sizes[1], sizes[0], strides[2], strides[1], strides[0]};
}

softhalf_heads View::Heads() const {
  return {dtype, sizes[3], sizes[2], sizes[1], sizes[0], strides[3], strides[2], strides[1]};
}

size_t IndexAt(const View& indices, size_t limit, size_t i0, size_t i1, size_t i2) {
  const int64_t index = IntegerAt(indices, i0, i1, i2);
  if (static_cast<uint64_t>(index) >= limit) throw std::out_of_range("an index is out of range");
  return static_cast<size_t>(index);
}

softhalf_tensor Tiled(const View& view, const Extents& whole, const Extents& tile) {
  static_assert(SOFTHALF_MAX_RANK >= 2 * GGML_MAX_DIMS);
  softhalf_tensor tensor = {view.dtype, 0, {}, {}};
  const auto add_axis = [&tensor](size_t size, size_t stride) {
    tensor.sizes[tensor.rank] = size;
    tensor.strides[tensor.rank++] = stride;
  };
  for (size_t axis = GGML_MAX_DIMS; axis-- > 0;) {
    const size_t stride = view.strides[axis];
    if (whole[axis] > tile[axis]) add_axis(view.sizes[axis] / tile[axis], tile[axis] * stride);
    if (tile[axis] > 1) add_axis(tile[axis], stride);
  }
  return tensor;
}

}  // namespace softhalf::ggml
