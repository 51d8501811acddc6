// Images as kernels see them: each has three spatial axes. Those that it lacks come first.
#ifndef SOFTHALF_LOOPS_IMAGES_H_
#define SOFTHALF_LOOPS_IMAGES_H_

#include "loops/walk.h"

namespace softhalf::SOFTHALF_LEVEL {

enum : size_t { kDepth, kHeight, kWidth, kAxes };

inline bool HasAxis(const softhalf_tensor& image, size_t axis) { return axis + image.rank >= 5; }

inline size_t SizeAlong(const softhalf_tensor& image, size_t axis) {
  return HasAxis(image, axis) ? image.sizes[axis + image.rank - kAxes] : 1;
}

inline size_t StrideAlong(const softhalf_tensor& image, size_t axis) {
  const bool exists = image.dtype != SOFTHALF_NONE && HasAxis(image, axis);
  return exists ? StrideOf(image, axis + image.rank - kAxes) : 0;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_IMAGES_H_
