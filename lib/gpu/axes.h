// The axes that several N-d tensors share, and the walks that kernels take along them.
#ifndef SOFTHALF_GPU_AXES_H_
#define SOFTHALF_GPU_AXES_H_

#include <initializer_list>

#include "core/tensors.h"
#include "gpu/device/walk.h"
#include "gpu/jobs.h"

namespace softhalf::gpu {

struct Axis {
  size_t size;
  size_t strides[GPU_WALKERS];
};

// The fastest comes first, and none has size 1.
class Axes {
 public:
  // Those axes of `model` whose bits are set, with the strides of tensors that broadcast to it.
  Axes(const softhalf_tensor& model, std::initializer_list<const softhalf_tensor*> tensors,
       uint32_t which = kAllAxes);

  // Orders them as they lie in one of the tensors.
  Axes& SortBy(size_t walker);
  // Joins neighbours that are one axis in all tensors.
  Axes& Merge();
  // Removes the first. If there is none, it has size 1.
  Axis TakeFirst();

  size_t count() const;
  // Of the first.
  size_t stride(size_t walker) const { return rank_ > 0 ? axes_[0].strides[walker] : 0; }

  template <class Walk>
  Walk As() const {
    Walk walk = {Narrow(rank_), {}, {}};
    for (size_t i = 0; i < rank_; ++i) {
      walk.sizes[i] = DivisorOf(axes_[i].size);
      for (size_t j = 0; j < std::size(walk.strides[i]); ++j)
        walk.strides[i][j] = Narrow(axes_[i].strides[j]);
    }
    return walk;
  }

  // The offsets of an element, in `strides`.
  Axis At(size_t number) const;

 private:
  Axis axes_[SOFTHALF_MAX_RANK] = {};
  size_t rank_ = 0;
};

// The strides that count the elements in row-major order, and stand still along `shared_axes`.
softhalf_tensor CountingOf(softhalf_tensor tensor, uint32_t shared_axes = 0);

// An operand of an elementwise kernel.
struct Walker {
  const softhalf_tensor& description;
  Tensor& tensor;
};

// A walk through the first, which is the output, in the order of its memory. It gives each tensor
// its stride along a line.
gpu_octet_walk WalkOctets(std::initializer_list<Walker> walkers, const softhalf_tensor& counting);

inline Work EachOctet(const gpu_octet_walk& walk, uint64_t element_cost) {
  return EachItem(uint64_t{walk.line_count} * walk.octets.value, GPU_OCTET * element_cost);
}

// A tensor of one axis, or none.
inline Tensor AsVector(const Tensor& tensor, const softhalf_tensor& description) {
  return tensor.WithStep(description.strides[0]);
}

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_AXES_H_
