// How a Trial draws N-dimensional operands.
#include <algorithm>
#include <numeric>

#include "harness/trial.h"

namespace calls {

Extents Trial::AnyExtents(size_t task, size_t small) {
  const size_t rank = OneIn(12) ? choices.Between(settings.large ? 1 : 0, SOFTHALF_MAX_RANK)
                                : choices.Between(1, 4);
  Extents shape(rank);
  std::vector<size_t*> sizes;
  for (size_t& size : shape) sizes.push_back(&size);
  if (rank > 0) Sizes(sizes, small, task);
  return shape;
}

// Most operands of a call are stored alike: with their channels first or last, and without gaps.
void Trial::Tensor(softhalf_tensor& tensor, const Extents& shape, softhalf_dtype dtype) {
  const size_t rank = shape.size();
  tensor = softhalf_dense(dtype == SOFTHALF_NONE ? Dtype() : dtype, static_cast<uint32_t>(rank),
                          shape.data());
  Extents order(rank);  // from the slowest axis to the fastest
  std::iota(order.begin(), order.end(), 0);
  const bool is_odd = OneIn(4);
  if (has_channels_last_ && rank > 2)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  for (size_t i = 1; is_odd && i < rank; ++i) {
    if (OneIn(2)) std::swap(order[i], order[choices.Below(i)]);
  }
  size_t stride = 1, gaps = 0;
  for (size_t i = rank; i-- > 0;) {
    if (is_odd && gaps < 2 && OneIn(3)) {
      stride += choices.Between(1, std::min<size_t>(stride, 9));
      ++gaps;
    }
    tensor.strides[order[i]] = stride;
    stride *= std::max<size_t>(shape[order[i]], 1);
  }
  for (size_t axis = 0; axis < rank; ++axis) Offer(shape[axis], tensor.strides[axis], tensor.dtype);
}

void Trial::Like(softhalf_tensor& tensor, const softhalf_tensor& model) {
  if (settings.far || OneIn(2))
    return Tensor(tensor, Extents(model.sizes, model.sizes + model.rank));
  tensor = model;
  tensor.dtype = Dtype();
}

void Trial::BroadcastTo(softhalf_tensor& tensor, const softhalf_tensor& model,
                        softhalf_dtype dtype) {
  if (dtype == SOFTHALF_NONE && OneIn(2)) return Like(tensor, model);
  const bool repeats = OneIn(2);
  Extents shape(model.sizes + (repeats && OneIn(2) ? choices.Below(model.rank + 1) : 0),
                model.sizes + model.rank);
  for (size_t& size : shape) size = repeats ? OrOne(size) : size;
  Tensor(tensor, shape, dtype);
  if (!shape.empty() && !settings.far && OneIn(8)) tensor.strides[choices.Below(shape.size())] = 0;
}

Elements AnyDtypeOf(const softhalf_tensor& tensor) {
  Elements elements = Array(tensor.dtype, 1);
  const size_t rank = std::min<size_t>(tensor.rank, SOFTHALF_MAX_RANK);
  for (size_t axis = 0; axis < rank; ++axis)
    elements.axes[SOFTHALF_MAX_RANK - rank + axis] = {tensor.sizes[axis], tensor.strides[axis]};
  return elements;
}

Elements Of(const softhalf_tensor& tensor) {
  Elements elements = AnyDtypeOf(tensor);
  elements.dtype_field = &tensor.dtype;
  return elements;
}

Elements EachLine(softhalf_dtype dtype, softhalf_tensor tensor, size_t axis) {
  tensor.sizes[axis % SOFTHALF_MAX_RANK] = 1;
  return Array(dtype, Of(tensor).Count());
}

}  // namespace calls
