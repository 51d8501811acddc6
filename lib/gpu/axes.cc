#include "gpu/axes.h"

namespace softhalf::gpu {

Axes::Axes(const softhalf_tensor& model, std::initializer_list<const softhalf_tensor*> tensors,
           uint32_t which) {
  for (size_t back = 1; back <= model.rank; ++back) {
    const size_t size = model.sizes[model.rank - back];
    if (size == 1 || (which >> (model.rank - back) & 1) == 0) continue;
    Axis& axis = axes_[rank_++];
    axis.size = size;
    std::transform(tensors.begin(), tensors.end(), axis.strides, [&](const softhalf_tensor* x) {
      const bool moves =
          x != nullptr && !IsAbsent(*x) && back <= x->rank && x->sizes[x->rank - back] != 1;
      return moves ? x->strides[x->rank - back] : 0;
    });
  }
}

Axes& Axes::SortBy(size_t walker) {
  for (size_t i = 1; i < rank_; ++i) {
    for (size_t j = i; j > 0 && axes_[j].strides[walker] < axes_[j - 1].strides[walker]; --j)
      std::swap(axes_[j], axes_[j - 1]);
  }
  return *this;
}

Axes& Axes::Merge() {
  size_t last = 0;
  for (size_t i = 1; i < rank_; ++i) {
    bool continues = true;
    for (size_t j = 0; j < GPU_WALKERS; ++j)
      continues &= axes_[i].strides[j] == axes_[last].strides[j] * axes_[last].size;
    if (continues) {
      axes_[last].size *= axes_[i].size;
    } else {
      axes_[++last] = axes_[i];
    }
  }
  rank_ = std::min(rank_, last + 1);
  return *this;
}

Axis Axes::TakeFirst() {
  if (rank_ == 0) return {1, {}};
  std::rotate(axes_, axes_ + 1, axes_ + rank_);
  return axes_[--rank_];
}

size_t Axes::count() const {
  size_t product = 1;
  for (size_t i = 0; i < rank_; ++i) product = Saturated(product, axes_[i].size);
  return product;
}

Axis Axes::At(size_t number) const {
  Axis offsets = {1, {}};
  for (size_t i = 0; i < rank_; number /= axes_[i++].size) {
    for (size_t j = 0; j < GPU_WALKERS; ++j)
      offsets.strides[j] += number % axes_[i].size * axes_[i].strides[j];
  }
  return offsets;
}

softhalf_tensor CountingOf(softhalf_tensor tensor, uint32_t shared_axes) {
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if ((shared_axes >> axis & 1) != 0) tensor.sizes[axis] = 1;
  }
  return softhalf_dense(SOFTHALF_INT32, tensor.rank, tensor.sizes);
}

gpu_octet_walk WalkOctets(std::initializer_list<Walker> walkers, const softhalf_tensor& counting) {
  const softhalf_tensor* of[GPU_WALKERS - 1] = {};
  std::transform(walkers.begin(), walkers.end(), of,
                 [](const Walker& walker) { return &walker.description; });
  Axes axes(*of[0], {of[0], of[1], of[2], of[3], &counting});
  const Axis line = axes.SortBy(0).Merge().TakeFirst();
  const size_t* stride = line.strides;
  for (const Walker& walker : walkers) walker.tensor.layout.col_stride = Narrow(*stride++);
  return {axes.As<gpu_walk>(), DivisorOf(DivideUp(line.size, GPU_OCTET)),
          CountOf(*of[0]) == 0 ? 0 : Narrow(axes.count()), Narrow(line.size),
          Narrow(line.strides[GPU_WALKERS - 1])};
}

}  // namespace softhalf::gpu
