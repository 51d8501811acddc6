// A tensor's description and address. It owns nothing, so a view costs no call into PyTorch.
#ifndef SOFTHALF_PYTHON_OPERATORS_TENSOR_H_
#define SOFTHALF_PYTHON_OPERATORS_TENSOR_H_

#include <algorithm>
#include <array>
#include <initializer_list>

#include "error.h"
#include "softhalf/tensor.h"

namespace softhalf::python::operators {

struct Sizes {
  Sizes() = default;
  Sizes(const size_t* first, size_t count) : rank(count) { std::copy_n(first, count, of.begin()); }
  Sizes(std::initializer_list<size_t> sizes) : Sizes(sizes.begin(), sizes.size()) {}

  size_t& operator[](size_t axis) { return of[axis]; }
  size_t operator[](size_t axis) const { return of[axis]; }
  bool operator==(const Sizes& other) const {
    return rank == other.rank && std::equal(of.begin(), of.begin() + rank, other.of.begin());
  }
  bool operator!=(const Sizes& other) const { return !(*this == other); }
  void Append(size_t size) {
    Require(rank < SOFTHALF_MAX_RANK, "a tensor", "has too many axes");
    of[rank++] = size;
  }

  size_t rank = 0;
  std::array<size_t, SOFTHALF_MAX_RANK> of = {};
};

// Widens `shape` as NumPy's broadcasting does. Tensor::Expanded refuses what does not fit.
void Broadcast(Sizes& shape, const Sizes& other);

// Axes, from the slowest in memory to the fastest.
using Order = std::array<uint8_t, SOFTHALF_MAX_RANK>;
inline constexpr Order kRowMajor = {0, 1, 2, 3, 4, 5, 6, 7};

// Without a dtype, it is absent.
struct Tensor : softhalf_tensor {
  Tensor() : softhalf_tensor{} {}
  // Dense, and as yet without an address.
  Tensor(softhalf_dtype type, const Sizes& shape, const Order& order = kRowMajor);

  explicit operator bool() const { return dtype != SOFTHALF_NONE; }
  Sizes shape() const { return {sizes, rank}; }
  size_t count() const;
  size_t element_bytes() const { return softhalf_dtype_size(dtype); }
  // From its first element to the end of its last.
  size_t SpannedBytes() const;
  template <class T>
  T* As() const {
    return reinterpret_cast<T*>(data);
  }

  // The axis that PyTorch's `dim` names.
  uint32_t Axis(int64_t dim) const;
  bool IsDense(const Order& order = kRowMajor) const;
  // PyTorch's suggest_memory_format: channels last, or else row-major.
  Order MemoryFormat() const;

  Tensor Unsqueezed(size_t axis) const;
  // With leading axes of size 1, up to at least this rank.
  Tensor WithRank(size_t least) const;
  Tensor Transposed(size_t one, size_t other) const;
  Tensor Narrowed(size_t axis, size_t first, size_t size) const;
  Tensor Expanded(const Sizes& shape) const;
  // With the axes from `first` to below `end` as one. Absent if their strides forbid it.
  Tensor Merged(size_t first, size_t end) const;

  char* data = nullptr;
};

// The order that PyTorch gives an elementwise result of that shape: that of its first operand, as
// far as that one has any. Absent operands do not count.
Order OrderOf(const Sizes& shape, std::initializer_list<const Tensor*> operands);
inline Order OrderOf(const Tensor& x) { return OrderOf(x.shape(), {&x}); }

// PyTorch's kernels refuse most mixed types, and so must ours. Absent tensors pass.
template <class... Others>
void RequireOneDtype(const Tensor& first, const Others&... others) {
  Require(((!others || others.dtype == first.dtype) && ...), "the operands",
          "have different types");
}

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_TENSOR_H_
