// N-dimensional operands for the cases of softhalf-check.
#ifndef SOFTHALF_TOOLS_CHECK_ARRAYS_H_
#define SOFTHALF_TOOLS_CHECK_ARRAYS_H_

#include "trial.h"

namespace check {

// Its sizes end at the first 0.
struct Shape {
  uint32_t rank() const {
    uint32_t count = 0;
    while (count < 5 && sizes[count] != 0) ++count;
    return count;
  }
  size_t Count() const {
    size_t count = 1;
    for (size_t axis = 0; axis < rank(); ++axis) count *= sizes[axis];
    return count;
  }

  size_t sizes[5];
};

enum Storage { kFirst, kLast, kReversed };  // where the channels are, or all axes in reverse

// Dense, and absent if its dtype is SOFTHALF_NONE.
inline softhalf_tensor Stored(softhalf_dtype dtype, const Shape& shape, Storage storage = kFirst) {
  softhalf_tensor tensor = (storage == kLast ? softhalf_channels_last : softhalf_dense)(
      dtype, shape.rank(), shape.sizes);
  for (size_t axis = 0, stride = 1; storage == kReversed && axis < tensor.rank;
       stride *= tensor.sizes[axis++])
    tensor.strides[axis] = stride;
  return tensor;
}

inline Shape ShapeOf(const softhalf_tensor& tensor) {
  Shape shape = {};
  for (size_t axis = 0; axis < tensor.rank; ++axis) shape.sizes[axis] = tensor.sizes[axis];
  return shape;
}

// The memory of a dense tensor, for Trial's functions.
inline softhalf_layout Flat(const softhalf_tensor& tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor.rank; ++axis) count *= tensor.sizes[axis];
  return Flat(tensor.dtype, count);
}

// The types of one call: mostly all the same, which has loops of its own.
class Types {
 public:
  explicit Types(Trial& trial) : trial_(trial), usual_(trial.AnyFloat()), mixes_(trial.OneIn(4)) {}
  Types(Trial& trial, softhalf_dtype only) : trial_(trial), usual_(only), mixes_(false) {}

  softhalf_dtype operator()() const { return mixes_ ? trial_.AnyFloat() : usual_; }
  softhalf_dtype OrNone(size_t odds) const {
    return trial_.OneIn(odds) ? softhalf_dtype{SOFTHALF_NONE} : (*this)();
  }

 private:
  Trial& trial_;
  softhalf_dtype usual_;
  bool mixes_;
};

// Often just below a multiple of 2^32.
inline softhalf_counter AnyCounter(Trial& trial) {
  return {trial.Next(), trial.Next(), trial.Next(),
          trial.OneIn(2) ? trial.Next() : UINT32_MAX - trial.From1To(40)};
}

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_ARRAYS_H_
