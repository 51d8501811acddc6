#include "operators/tensor.h"

#include <utility>

namespace softhalf::python::operators {

void Broadcast(Sizes& shape, const Sizes& other) {
  const Sizes shorter = shape.rank < other.rank ? std::exchange(shape, other) : other;
  for (size_t i = 0; i < shorter.rank; ++i) {
    size_t& size = shape[shape.rank - shorter.rank + i];
    if (size == 1) size = shorter[i];
  }
}

Tensor::Tensor(softhalf_dtype type, const Sizes& shape, const Order& order) : Tensor() {
  constexpr size_t kMostElements = PTRDIFF_MAX / 8;
  dtype = type;
  rank = static_cast<uint32_t>(shape.rank);
  size_t step = 1;
  for (size_t i = rank; i-- > 0;) {
    const size_t axis = order[i];
    sizes[axis] = shape[axis];
    strides[axis] = step;
    Require(!__builtin_mul_overflow(step, std::max<size_t>(shape[axis], 1), &step) &&
                step <= kMostElements,
            "the result", "is too large");
  }
}

size_t Tensor::count() const {
  size_t count = 1;
  for (size_t axis = 0; axis < rank; ++axis) count *= sizes[axis];
  return count;
}

size_t Tensor::SpannedBytes() const {
  if (count() == 0) return 0;
  size_t last = 0;
  for (size_t axis = 0; axis < rank; ++axis) last += (sizes[axis] - 1) * strides[axis];
  return (last + 1) * element_bytes();
}

uint32_t Tensor::Axis(int64_t dim) const {
  const int64_t axes = std::max<int64_t>(rank, 1);
  Require(dim >= -axes && dim < axes, "dim", "is not an axis");
  return static_cast<uint32_t>(dim < 0 ? dim + axes : dim);
}

bool Tensor::IsDense(const Order& order) const {
  size_t step = 1;
  for (size_t i = rank; i-- > 0; step *= sizes[order[i]]) {
    if (sizes[order[i]] != 1 && strides[order[i]] != step) return false;
  }
  return true;
}

Order Tensor::MemoryFormat() const {
  if ((rank != 4 && rank != 5) || strides[1] == 0) return kRowMajor;
  const Order channels_last = rank == 4 ? Order{0, 2, 3, 1} : Order{0, 2, 3, 4, 1};
  size_t covered = 0;
  for (size_t i = rank; i-- > 0;) {
    const size_t axis = channels_last[i];
    // One channel at one position fits both formats, and counts as row-major.
    if (strides[axis] < covered || (axis == 0 && covered == strides[1])) return kRowMajor;
    covered = strides[axis] * sizes[axis];
  }
  return channels_last;
}

Tensor Tensor::Unsqueezed(size_t axis) const {
  Require(rank < SOFTHALF_MAX_RANK, "a tensor", "has too many axes");
  Tensor view = *this;
  for (size_t i = view.rank++; i > axis; --i) {
    view.sizes[i] = sizes[i - 1];
    view.strides[i] = strides[i - 1];
  }
  view.sizes[axis] = 1;
  view.strides[axis] = axis < rank ? sizes[axis] * strides[axis] : 1;
  return view;
}

Tensor Tensor::WithRank(size_t least) const {
  return rank >= least || !*this ? *this : Unsqueezed(0).WithRank(least);
}

Tensor Tensor::Transposed(size_t one, size_t other) const {
  Tensor view = *this;
  std::swap(view.sizes[one], view.sizes[other]);
  std::swap(view.strides[one], view.strides[other]);
  return view;
}

Tensor Tensor::Narrowed(size_t axis, size_t first, size_t size) const {
  Require(first + size <= sizes[axis], "the shapes", "do not match");
  Tensor view = *this;
  view.sizes[axis] = size;
  view.data += first * strides[axis] * element_bytes();
  return view;
}

Tensor Tensor::Expanded(const Sizes& shape) const {
  Require(rank <= shape.rank, "the shapes", "do not match");
  Tensor view = WithRank(shape.rank);
  for (size_t axis = 0; axis < view.rank; ++axis) {
    if (view.sizes[axis] == shape[axis]) continue;
    Require(view.sizes[axis] == 1, "the shapes", "do not match");
    view.sizes[axis] = shape[axis];
    view.strides[axis] = 0;
  }
  return view;
}

Tensor Tensor::Merged(size_t first, size_t end) const {
  if (first == end) return Unsqueezed(first);
  size_t size = 1, stride = strides[end - 1];
  for (size_t axis = end; axis-- > first; size *= sizes[axis]) {
    if (sizes[axis] == 1) continue;
    if (size == 1) stride = strides[axis];
    if (strides[axis] != size * stride) return {};
  }
  Tensor view = *this;
  view.sizes[first] = size;
  view.strides[first] = stride;
  std::copy(sizes + end, sizes + rank, view.sizes + first + 1);
  std::copy(strides + end, strides + rank, view.strides + first + 1);
  view.rank -= static_cast<uint32_t>(end - first - 1);
  return view;
}

Order OrderOf(const Sizes& shape, std::initializer_list<const Tensor*> operands) {
  const auto is_dense = [](const Tensor* x) { return x->IsDense(); };
  if (std::all_of(operands.begin(), operands.end(), is_dense)) return kRowMajor;
  // Positive if `one` is the slower axis, and 0 if all operands are broadcast along either.
  const auto compare = [&](size_t one, size_t other) {
    for (const Tensor* each : operands) {
      if (!*each) continue;
      const Tensor x = each->Expanded(shape);
      if (x.strides[one] == 0 || x.strides[other] == 0) continue;
      if (x.strides[one] != x.strides[other]) return x.strides[one] > x.strides[other] ? 1 : -1;
      if (shape[one] > shape[other]) return 1;
    }
    return 0;
  };
  // An insertion sort from the fastest axis on, in which an undecided axis keeps its place.
  Order order = kRowMajor;
  for (size_t next = shape.rank; next-- > 0;) {
    for (size_t moving = next, faster = next + 1; faster < shape.rank; ++faster) {
      const int verdict = compare(order[faster], order[moving]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[faster], order[std::exchange(moving, faster)]);
    }
  }
  return order;
}

}  // namespace softhalf::python::operators
