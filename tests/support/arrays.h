// N-dimensional tensors for the tests of accuracy and special values, which go through the C++ API.
#ifndef SOFTHALF_TESTS_SUPPORT_ARRAYS_H_
#define SOFTHALF_TESTS_SUPPORT_ARRAYS_H_

#include <utility>

#include "softhalf/softhalf.hpp"
#include "support/layers.h"

namespace test {

using Dims = std::vector<size_t>;

inline size_t CountOf(const Dims& dims) {
  size_t count = 1;
  for (const size_t size : dims) count *= size;
  return count;
}

// The indices of the element that is `flat` in row-major order, and back.
inline Dims Unflatten(size_t flat, Dims dims) {
  for (size_t axis = dims.size(); axis-- > 0;) flat /= std::exchange(dims[axis], flat % dims[axis]);
  return dims;
}
inline size_t Flatten(const Dims& at, const Dims& dims) {
  size_t flat = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) flat = flat * dims[axis] + at[axis];
  return flat;
}

inline Vector Abs(Vector values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

// Values go in and out as doubles, in row-major order wherever the channels are stored.
class Array {
 public:
  // Of NaN.
  Array(softhalf_dtype dtype, const Dims& dims, bool channels_last = false)
      : dims_(dims),
        layout_((channels_last ? softhalf_channels_last : softhalf_dense)(
            dtype, static_cast<uint32_t>(dims.size()), dims.data())),
        memory_(Flat(dtype, CountOf(dims))) {}
  // Of random values in either layout.
  Array(Random& random, softhalf_dtype dtype, const Dims& dims, double centre = 0)
      : Array(dtype, dims, random.OneIn(2)) {
    memory_.Fill([&] { return centre + random.Uniform(-2, 2); });
  }

  // Repeats the values as often as needed.
  Array& Set(const Vector& values) {
    for (size_t i = 0; i < memory_.count(); ++i)
      memory_.Set({0, 0, OffsetOf(i)}, values[i % values.size()]);
    return *this;
  }
  Vector Get() const {
    Vector values(memory_.count());
    for (size_t i = 0; i < values.size(); ++i) values[i] = memory_[OffsetOf(i)];
    return values;
  }

  const Dims& dims() const { return dims_; }
  softhalf_dtype dtype() const { return layout_.dtype; }
  const softhalf_tensor& layout() const { return layout_; }
  void* data() const { return memory_.data(); }
  operator softhalf::InputTensor() const { return {data(), layout_}; }
  operator softhalf::OutputTensor() const { return {data(), layout_}; }

 private:
  size_t OffsetOf(size_t flat) const {
    size_t offset = 0;
    for (size_t axis = layout_.rank; axis-- > 0; flat /= layout_.sizes[axis])
      offset += flat % layout_.sizes[axis] * layout_.strides[axis];
    return offset;
  }

  Dims dims_;
  softhalf_tensor layout_;
  Tensor memory_;
};

inline testing::AssertionResult Ok(softhalf::Status status) {
  return Ok(softhalf_status{status.code(), status.message()});
}

inline testing::AssertionResult Blames(softhalf::Status status, softhalf_code code,
                                       const std::string& name) {
  return Refused({status.code(), status.message()}, code, name + ": ");
}

// Whether each element is within factor * scale[i] of the exact one, before its rounding.
inline testing::AssertionResult AllNear(const Array& actual, const Vector& exact, double factor,
                                        const Vector& scale) {
  const Vector values = actual.Get();
  if (values.size() != exact.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < values.size(); ++i) {
    testing::AssertionResult near =
        NearRounded(actual.dtype(), values[i], exact[i], factor * scale[i % scale.size()]);
    if (!near) return near << " at " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_ARRAYS_H_
