// Pooling and resizing: operands and rules. A backward pass has dx in the place of x, and dy in
// that of y.
#ifndef SOFTHALF_OPS_POOLING_OP_H_
#define SOFTHALF_OPS_POOLING_OP_H_

#include "core/windows.h"

namespace softhalf::op {

static inline bool TakesMaximum(softhalf_pooling_kind kind) {
  return kind == SOFTHALF_MAX_POOL || kind == SOFTHALF_ADAPTIVE_MAX_POOL;
}

// For a valid x.
static inline bool HasChannelsOf(const softhalf_tensor& y, const softhalf_tensor& x) {
  return y.rank == x.rank && y.sizes[0] == x.sizes[0] && y.sizes[1] == x.sizes[1];
}

// Describes x and y, as the operands `from` and `to`.
#define SOFTHALF_DESCRIBE_IMAGES(from, to)                                        \
  do {                                                                            \
    const struct {                                                                \
      const softhalf_tensor &from, &to;                                           \
    } args = {images.x, images.y};                                                \
    SOFTHALF_DESCRIBE_IMAGE(from);                                                \
    SOFTHALF_DESCRIBE_IMAGE(to);                                                  \
    SOFTHALF_REQUIRE(HasChannelsOf(args.to, args.from), SOFTHALF_BAD_SHAPE,       \
                     #to ": must have the rank, samples and channels of " #from); \
  } while (false)

template <class Args, class Operands>
static softhalf_status DescribeForward(const Args& images, Operands& operands) {
  SOFTHALF_DESCRIBE_IMAGES(x, y);
  return kOk;
}

template <class Args, class Operands>
static softhalf_status DescribeBackward(const Args& images, Operands& operands) {
  SOFTHALF_DESCRIBE_IMAGES(dx, dy);
  return kOk;
}

template <class Operands>
static softhalf_status CheckPooling(const softhalf_pooling_args& args, Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_CEIL_MODE | SOFTHALF_COUNT_PADDING | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args.kind >= SOFTHALF_MAX_POOL && args.kind <= SOFTHALF_ADAPTIVE_AVERAGE_POOL,
                   SOFTHALF_BAD_VALUE, "kind: is not one of the kinds of pooling");
  SOFTHALF_DESCRIBE_SAME(indices, y);
  SOFTHALF_REQUIRE(TakesMaximum(args.kind) || IsAbsent(args.indices), SOFTHALF_BAD_DTYPE,
                   "indices: must be absent for an average");
  const softhalf_window& window = args.window;
  for (size_t i = 0; args.kind < SOFTHALF_ADAPTIVE_MAX_POOL && i + 2 < args.x.rank; ++i) {
    SOFTHALF_REQUIRE(args.kernel[i] >= 1, SOFTHALF_BAD_VALUE,
                     "kernel: each size must be at least 1");
    SOFTHALF_TRY(CheckWindow(window, i, args.kernel[i]));
    const size_t reach = (args.kernel[i] - 1) * window.dilation[i];
    SOFTHALF_REQUIRE(window.pad_before[i] <= reach && window.pad_after[i] <= reach,
                     SOFTHALF_BAD_VALUE,
                     "window: each padding must be shorter than what the kernel spans");
    SOFTHALF_REQUIRE(window.dilation[i] == 1 || args.kind == SOFTHALF_MAX_POOL, SOFTHALF_BAD_VALUE,
                     "window: an average has no dilation");
    const size_t count = softhalf_window_count(&window, i, args.x.sizes[2 + i], args.kernel[i],
                                               (args.flags & SOFTHALF_CEIL_MODE) != 0);
    SOFTHALF_REQUIRE(args.y.sizes[2 + i] == count, SOFTHALF_BAD_SHAPE,
                     "y: must have the shape that softhalf_pooling_output gives");
  }
  return kOk;
}

#define SOFTHALF_POOLING_OPERANDS(OPERAND)        \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)       \
  OPERAND(void, indices, SOFTHALF_INTEGERS, kOptional)

struct PoolingBuffers {
  using Args = softhalf_pooling_args;
  SOFTHALF_OPERANDS(SOFTHALF_POOLING_OPERANDS);
};
using Pooling = OnTensors<PoolingBuffers>;

static inline softhalf_status Check(const Pooling::Args& args, Pooling::Operands& operands) {
  SOFTHALF_TRY(DescribeForward(args, operands));
  return CheckPooling(args, operands);
}

#define SOFTHALF_POOLING_BACKWARD_OPERANDS(OPERAND)          \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kPlain)           \
  OPERAND(const void, indices, SOFTHALF_INTEGERS, kOptional) \
  OPERAND(void, dx, SOFTHALF_FLOATS, kPlain)

struct PoolingBackwardBuffers {
  using Args = softhalf_pooling_args;
  SOFTHALF_OPERANDS(SOFTHALF_POOLING_BACKWARD_OPERANDS);
};
using PoolingBackward = OnTensors<PoolingBackwardBuffers>;

static inline softhalf_status Check(const PoolingBackward::Args& args,
                                    PoolingBackward::Operands& operands) {
  SOFTHALF_TRY(DescribeBackward(args, operands));
  SOFTHALF_REQUIRE(!TakesMaximum(args.kind) || !IsAbsent(args.indices), SOFTHALF_BAD_DTYPE,
                   "indices: are needed for the gradient of a maximum");
  return CheckPooling(args, operands);
}

static inline softhalf_status CheckResize(const softhalf_resize_args& args) {
  SOFTHALF_REQUIRE(args.interpolation >= SOFTHALF_NEAREST && args.interpolation <= SOFTHALF_CUBIC,
                   SOFTHALF_BAD_VALUE, "interpolation: is not one of the interpolations");
  SOFTHALF_REQUIRE_FLAGS(args.interpolation < SOFTHALF_LINEAR
                             ? softhalf_flags{SOFTHALF_FLUSH_TINY}
                             : SOFTHALF_FLUSH_TINY | SOFTHALF_ALIGN_CORNERS | SOFTHALF_ANTIALIAS);
  for (size_t i = 0; i + 2 < args.x.rank; ++i) {
    const size_t inputs = args.x.sizes[2 + i], outputs = args.y.sizes[2 + i];
    SOFTHALF_REQUIRE(inputs <= SOFTHALF_MAX_RESIZE, SOFTHALF_TOO_LARGE,
                     "x: has an axis longer than SOFTHALF_MAX_RESIZE");
    SOFTHALF_REQUIRE(outputs <= SOFTHALF_MAX_RESIZE, SOFTHALF_TOO_LARGE,
                     "y: has an axis longer than SOFTHALF_MAX_RESIZE");
    SOFTHALF_REQUIRE(
        InRange(args.spacing[i], 0, SOFTHALF_MAX_RESIZE) &&
            args.spacing[i] * static_cast<float>(outputs - 1) < static_cast<float>(inputs),
        SOFTHALF_BAD_VALUE, "spacing: must not be negative, nor put an output beyond x");
  }
  return kOk;
}

#define SOFTHALF_RESIZE_OPERANDS(OPERAND)         \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct ResizeBuffers {
  using Args = softhalf_resize_args;
  SOFTHALF_OPERANDS(SOFTHALF_RESIZE_OPERANDS);
};
using Resize = OnTensors<ResizeBuffers>;

static inline softhalf_status Check(const Resize::Args& args, Resize::Operands& operands) {
  SOFTHALF_TRY(DescribeForward(args, operands));
  return CheckResize(args);
}

#define SOFTHALF_RESIZE_BACKWARD_OPERANDS(OPERAND) \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, dx, SOFTHALF_FLOATS, kPlain)

struct ResizeBackwardBuffers {
  using Args = softhalf_resize_args;
  SOFTHALF_OPERANDS(SOFTHALF_RESIZE_BACKWARD_OPERANDS);
};
using ResizeBackward = OnTensors<ResizeBackwardBuffers>;

static inline softhalf_status Check(const ResizeBackward::Args& args,
                                    ResizeBackward::Operands& operands) {
  SOFTHALF_TRY(DescribeBackward(args, operands));
  return CheckResize(args);
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_POOLING_OP_H_
