// The memory of a ggml tensor, and its descriptions for softhalf.
#ifndef SOFTHALF_GGML_VIEW_H_
#define SOFTHALF_GGML_VIEW_H_

#include <array>

#include "ggml.h"
#include "softhalf/attention.h"
#include "softhalf/tensor.h"

namespace softhalf::ggml {

// SOFTHALF_NONE for a type that softhalf lacks, as every quantised one is.
softhalf_dtype DtypeOf(ggml_type type);

constexpr bool IsFloat(softhalf_dtype dtype) {
  return dtype == SOFTHALF_BF16 || dtype == SOFTHALF_FP16 || dtype == SOFTHALF_FP32;
}

using Extents = std::array<size_t, GGML_MAX_DIMS>;

// The indices from `begin` up to, but without, `end`.
struct Range {
  size_t Count() const { return end - begin; }

  size_t begin, end;
};

// The smallest range that holds the indices of both.
Range Hull(Range a, Range b);

// Axes are in ggml's order, so axis 0 runs along a row. Strides count elements, not bytes.
struct View {
  static View Of(const ggml_tensor* tensor);
  static View Dense(softhalf_dtype dtype, const Extents& sizes, void* data);

  size_t Count() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }
  size_t ElementBytes() const { return softhalf_dtype_size(dtype); }
  char* At(size_t i0, size_t i1 = 0, size_t i2 = 0, size_t i3 = 0) const {
    return data +
           (i0 * strides[0] + i1 * strides[1] + i2 * strides[2] + i3 * strides[3]) * ElementBytes();
  }

  View Slice(size_t axis, Range range) const;
  // Keeps the axis, with a size of 1.
  View Select(size_t axis, size_t index) const { return Slice(axis, {index, index + 1}); }
  View Swapped(size_t axis, size_t other) const;

  bool IsDense() const;
  // Whether its matrices are row-major, as softhalf_layout defines that.
  bool HasRows() const;
  // Whether the two spans of memory meet, even if no element is in both.
  bool Overlaps(const View& other) const;
  bool IsInPlaceOn(const View& other) const;

  softhalf_tensor Tensor() const;
  // Axis 2 is the batch, and axis 3 is left out.
  softhalf_layout Matrices() const;
  // Axis 2 is the heads, and axis 3 the sequences.
  softhalf_heads Heads() const;

  softhalf_dtype dtype;
  Extents sizes, strides;
  char* data;
};

// An element of int32 or int64 integers.
inline int64_t IntegerAt(const View& integers, size_t i0, size_t i1 = 0, size_t i2 = 0) {
  const void* const at = integers.At(i0, i1, i2);
  return integers.dtype == SOFTHALF_INT32 ? *static_cast<const int32_t*>(at)
                                          : *static_cast<const int64_t*>(at);
}

// The same for an index. Throws if it is negative, or not below `limit`.
size_t IndexAt(const View& indices, size_t limit, size_t i0, size_t i1 = 0, size_t i2 = 0);

// Describes `view`, which has the sizes of `whole` or of `tile`, as whole repetitions of `tile`.
// Each axis becomes two, so that ggml's repeating turns into NumPy's broadcasting.
softhalf_tensor Tiled(const View& view, const Extents& whole, const Extents& tile);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_VIEW_H_
