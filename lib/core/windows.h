// The rules for images and windows, which convolution and pooling share.
#ifndef SOFTHALF_CORE_WINDOWS_H_
#define SOFTHALF_CORE_WINDOWS_H_

#include "core/tensors.h"

namespace softhalf {

static inline bool IsImage(const softhalf_tensor& x) {
  return x.rank >= 3 && x.rank <= 5 && CountOf(x, kAllAxes - 1) > 0;
}

#define SOFTHALF_DESCRIBE_IMAGE(name)                                                              \
  SOFTHALF_DESCRIBE_SHAPE(                                                                         \
      name, IsImage(args.name),                                                                    \
      "be samples, channels and 1 to 3 spatial axes, with no 0 but the first");                    \
  SOFTHALF_REQUIRE(CountOf(args.name, kSpatialAxes) <= SOFTHALF_MAX_POSITIONS, SOFTHALF_TOO_LARGE, \
                   #name ": has more positions than SOFTHALF_MAX_POSITIONS")

// Within these limits, every place in a padded image fits 31 bits.
static inline softhalf_status CheckWindow(const softhalf_window& window, size_t axis,
                                          size_t kernel) {
  SOFTHALF_REQUIRE(window.stride[axis] >= 1 && window.dilation[axis] >= 1, SOFTHALF_BAD_VALUE,
                   "window: each stride and dilation must be at least 1");
  const size_t values[] = {window.stride[axis], window.dilation[axis], window.pad_before[axis],
                           window.pad_after[axis], Saturated(kernel - 1, window.dilation[axis], 1)};
  for (const size_t value : values) {
    SOFTHALF_REQUIRE(
        value <= SOFTHALF_MAX_WINDOW, SOFTHALF_TOO_LARGE,
        "window: a stride, a padding or the kernel's span exceeds SOFTHALF_MAX_WINDOW");
  }
  return kOk;
}

}  // namespace softhalf

#endif  // SOFTHALF_CORE_WINDOWS_H_
