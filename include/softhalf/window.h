/* How the kernel of a convolution or a pooling moves over an image.
 *
 * An image is [samples, channels, and 1 to 3 spatial axes]. Only `samples` may be 0. */
#ifndef SOFTHALF_WINDOW_H_
#define SOFTHALF_WINDOW_H_

#include "softhalf/tensor.h"

SOFTHALF_BEGIN_C

/* The most that a stride, a padding, or the span of a dilated kernel may be. */
#define SOFTHALF_MAX_WINDOW ((size_t)1 << 24)

/* The most positions that the spatial axes of an image may have together. */
#define SOFTHALF_MAX_POSITIONS ((size_t)1 << 30)

/* Entry i is for spatial axis i, and those beyond the last are ignored. Position t of the kernel,
 * for output o, lies on input o * stride + t * dilation - pad_before. */
typedef struct softhalf_window {
  size_t stride[3], dilation[3]; /* at least 1 */
  size_t pad_before[3], pad_after[3];
} softhalf_window;

/* One stride and one padding for all axes and sides, and no dilation. */
static inline softhalf_window softhalf_even_window(size_t stride, size_t padding) {
  softhalf_window window = {{stride, stride, stride},
                            {1, 1, 1},
                            {padding, padding, padding},
                            {padding, padding, padding}};
  return window;
}

/* How often a kernel fits along spatial axis `axis`, which has `size` elements. With `ceil_mode`, a
 * last place that hangs over the padding counts too, unless it starts beyond the input. */
static inline size_t softhalf_window_count(const softhalf_window* window, size_t axis, size_t size,
                                           size_t kernel, int ceil_mode) {
  const uint64_t stride = window->stride[axis], end = size + window->pad_before[axis];
  const uint64_t room = end + window->pad_after[axis] + (ceil_mode ? stride - 1 : 0);
  uint64_t span = kernel - 1, count;
  span = span * window->dilation[axis] + 1;
  if (stride == 0 || kernel == 0 || span > room) return 0;
  count = (room - span) / stride + 1;
  return (ceil_mode && (count - 1) * stride >= end ? count - 1 : count) & SIZE_MAX;
}

SOFTHALF_END_C

#endif /* SOFTHALF_WINDOW_H_ */
