// Convolution: operands and rules.
#ifndef SOFTHALF_OPS_CONVOLUTION_OP_H_
#define SOFTHALF_OPS_CONVOLUTION_OP_H_

#include "core/windows.h"
#include "ops/activation/op.h"
#include "ops/convolution/packed.h"

namespace softhalf::op {

template <class Args>
static bool IsTransposed(const Args& args) {
  return (args.flags & SOFTHALF_TRANSPOSED) != 0;
}

template <class Args>
static softhalf_status CheckFilters(const Args& args) {
  const softhalf_tensor& weights = args.weights;
  SOFTHALF_REQUIRE(IsImage(weights) && weights.sizes[0] > 0, SOFTHALF_BAD_SHAPE,
                   "weights: must have two axes of channels and 1 to 3 of the kernel, none empty");
  SOFTHALF_REQUIRE(args.groups > 0 && weights.sizes[0] % args.groups == 0, SOFTHALF_BAD_VALUE,
                   "groups: must be at least 1, and divide the first axis of the weights");
  return kOk;
}

// For checked filters.
static inline softhalf_status DescribePacked(const softhalf_convolution_args& args,
                                             Operand& operand) {
  SOFTHALF_TRY(operand.CheckDtype(args.weights.dtype));
  const size_t count = PackedCount(FiltersOf(args.weights, args.groups, IsTransposed(args)));
  const size_t header = sizeof(FiltersHeader) / (args.weights.dtype == SOFTHALF_FP32 ? 4 : 2);
  return operand.Describe(args.weights.dtype, Saturated(count, 1, header));
}

// The rules that both passes have, for valid images and filters. Sets whether y has the right
// shape.
template <class Args>
static softhalf_status CheckGeometry(const Args& args, const softhalf_tensor& y, bool& y_fits) {
  const softhalf_tensor &x = args.x, &weights = args.weights;
  const Filters filters = FiltersOf(weights, args.groups, IsTransposed(args));
  SOFTHALF_REQUIRE(weights.rank == x.rank, SOFTHALF_BAD_SHAPE, "weights: must have the rank of x");
  SOFTHALF_REQUIRE(x.sizes[1] == Saturated(filters.channels, args.groups), SOFTHALF_BAD_SHAPE,
                   "x: must have as many channels as the weights take in all groups");
  y_fits = y.rank == x.rank && y.sizes[0] == x.sizes[0] &&
           y.sizes[1] == Saturated(filters.cols, args.groups);
  const softhalf_window& window = args.window;
  for (size_t i = 0; i + 2 < x.rank; ++i) {
    const size_t size = x.sizes[2 + i], kernel = weights.sizes[2 + i];
    SOFTHALF_TRY(CheckWindow(window, i, kernel));
    if (!IsTransposed(args)) {
      const size_t count = softhalf_window_count(&window, i, size, kernel, 0);
      SOFTHALF_REQUIRE(count > 0, SOFTHALF_BAD_SHAPE, "x: is smaller than the kernel, even padded");
      y_fits &= y.sizes[2 + i] == count;
      continue;
    }
    const size_t least =
        Saturated(size - 1, window.stride[i], (kernel - 1) * window.dilation[i] + 1);
    const size_t padded = y.sizes[2 + i] + window.pad_before[i] + window.pad_after[i];
    y_fits &= padded >= least &&
              (padded - least < window.stride[i] || padded - least < window.dilation[i]);
  }
  return kOk;
}

#define SOFTHALF_CONVOLUTION_OPERANDS(OPERAND)                         \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain)                      \
  OPERAND(const void, weights, SOFTHALF_FLOATS, kPlain)                \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kOptional)                \
  OPERAND(const void, residual, SOFTHALF_FLOATS, kOptional | kInPlace) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct ConvolutionBuffers {
  using Args = softhalf_convolution_args;
  SOFTHALF_OPERANDS(SOFTHALF_CONVOLUTION_OPERANDS);
};
using Convolution = OnTensors<ConvolutionBuffers>;

static inline softhalf_status Check(const Convolution::Args& args,
                                    Convolution::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_TRANSPOSED | SOFTHALF_FLUSH_TINY);
  if (args.function != 0) SOFTHALF_TRY(CheckFunction(args.function));
  SOFTHALF_REQUIRE(IsFinite(args.negative_slope), SOFTHALF_BAD_VALUE,
                   "negative_slope: must be finite");
  SOFTHALF_DESCRIBE_IMAGE(x);
  SOFTHALF_TRY(CheckFilters(args));
  if (IsMarkedPacked(args.weights)) {
    SOFTHALF_TRY(DescribePacked(args, operands.weights()));
  } else {
    SOFTHALF_DESCRIBE_TENSOR(weights);
  }
  bool y_fits = false;
  SOFTHALF_TRY(CheckGeometry(args, args.y, y_fits));
  SOFTHALF_DESCRIBE_IMAGE(y);
  SOFTHALF_REQUIRE(y_fits, SOFTHALF_BAD_SHAPE,
                   "y: must have the shape that softhalf_convolution_output gives");
  SOFTHALF_DESCRIBE_VECTOR(bias, args.y.sizes[1], "channel of y");
  SOFTHALF_DESCRIBE_SAME(residual, y);
  SOFTHALF_IN_PLACE(residual, y);
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const Convolution::Args& args, const Convolution& call) {
  return IsMarkedPacked(args.weights) ? CheckHeader(args, call.weights) : kOk;
}

#define SOFTHALF_CONVOLUTION_PACK_OPERANDS(OPERAND)     \
  OPERAND(const void, weights, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, packed, SOFTHALF_FLOATS, kPlain)

struct ConvolutionPackBuffers {
  using Args = softhalf_convolution_args;
  SOFTHALF_OPERANDS(SOFTHALF_CONVOLUTION_PACK_OPERANDS);
  size_t packed_bytes;
};
using ConvolutionPack = OnTensors<ConvolutionPackBuffers>;

static inline softhalf_status Check(const ConvolutionPack::Args& args,
                                    ConvolutionPack::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_TRANSPOSED | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(CheckFilters(args));
  SOFTHALF_DESCRIBE_TENSOR(weights);
  return DescribePacked(args, operands.packed());
}

// What softhalf_convolution_packed_size gives. The weights may be marked as packed already.
static inline softhalf_status PackedBytes(const ConvolutionPack::Args& args, size_t& bytes) {
  Operand weights = {ConvolutionPack::kRoles, nullptr, SOFTHALF_NONE, 0};
  SOFTHALF_TRY(CheckFilters(args));
  SOFTHALF_TRY(DescribePacked(args, weights));
  bytes = weights.bytes;
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const ConvolutionPack::Args& args,
                                        const ConvolutionPack& call) {
  size_t bytes = 0;
  SOFTHALF_TRY(PackedBytes(args, bytes));
  SOFTHALF_REQUIRE(call.packed_bytes >= bytes, SOFTHALF_BAD_VALUE,
                   "packed_bytes: is less than softhalf_convolution_packed_size gives");
  return kOk;
}

#define SOFTHALF_CONVOLUTION_BACKWARD_OPERANDS(OPERAND) \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain)       \
  OPERAND(const void, weights, SOFTHALF_FLOATS, kPlain) \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kPlain)      \
  OPERAND(void, dx, SOFTHALF_FLOATS, kOptional)         \
  OPERAND(void, dweights, SOFTHALF_FLOATS, kOptional)   \
  OPERAND(void, dbias, SOFTHALF_FLOATS, kOptional)

struct ConvolutionBackwardBuffers {
  using Args = softhalf_convolution_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_CONVOLUTION_BACKWARD_OPERANDS);
};
using ConvolutionBackward = OnTensors<ConvolutionBackwardBuffers>;

static inline softhalf_status Check(const ConvolutionBackward::Args& args,
                                    ConvolutionBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_TRANSPOSED | SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE_IMAGE(x);
  SOFTHALF_TRY(CheckFilters(args));
  SOFTHALF_DESCRIBE_TENSOR(weights);
  bool dy_fits = false;
  SOFTHALF_TRY(CheckGeometry(args, args.dy, dy_fits));
  SOFTHALF_DESCRIBE_IMAGE(dy);
  SOFTHALF_REQUIRE(dy_fits, SOFTHALF_BAD_SHAPE, "dy: must have the shape of the forward pass's y");
  SOFTHALF_DESCRIBE_SAME(dx, x);
  SOFTHALF_DESCRIBE_SAME(dweights, weights);
  SOFTHALF_DESCRIBE_VECTOR(dbias, args.dy.sizes[1], "channel of dy");
  if (IsAbsent(args.dweights)) operands.x().bytes = 0;
  if (IsAbsent(args.dx)) operands.weights().bytes = 0;
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_CONVOLUTION_OP_H_
