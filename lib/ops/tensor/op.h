// Copying and padding: operands and rules.
#ifndef SOFTHALF_OPS_TENSOR_OP_H_
#define SOFTHALF_OPS_TENSOR_OP_H_

#include "core/tensors.h"

namespace softhalf::op {

constexpr unsigned kShortIntegers =
    Allow(SOFTHALF_UINT8) | Allow(SOFTHALF_INT8) | Allow(SOFTHALF_UINT16) | Allow(SOFTHALF_INT16);

#define SOFTHALF_ANY_DTYPE 2 * Allow(SOFTHALF_INT16) - 2, "one of softhalf_dtype"
#define SOFTHALF_SAMPLES kFloats | kShortIntegers, "bf16, fp16, fp32, or an integer of 8 or 16 bits"

#define SOFTHALF_COPY_OPERANDS(OPERAND)                \
  OPERAND(const void, x, SOFTHALF_ANY_DTYPE, kInPlace) \
  OPERAND(void, y, SOFTHALF_ANY_DTYPE, kInPlace)

struct CopyBuffers {
  using Args = softhalf_copy_args;
  SOFTHALF_OPERANDS(SOFTHALF_COPY_OPERANDS);
};
using Copy = OnTensors<CopyBuffers>;

static inline softhalf_status Check(const Copy::Args& args, Copy::Operands& operands) {
  SOFTHALF_DESCRIBE_TENSOR(y);
  SOFTHALF_DESCRIBE_BROADCAST(x, y);
  SOFTHALF_IN_PLACE(x, y);
  const bool converts = (Allow(args.y.dtype) & kFloats) != 0 &&
                        (Allow(args.x.dtype) & (kFloats | kShortIntegers)) != 0;
  SOFTHALF_REQUIRE(converts || args.x.dtype == args.y.dtype, SOFTHALF_BAD_DTYPE,
                   "y: must have the dtype of x, or be bf16, fp16 or fp32 for an x that is one of "
                   "those or an integer of 8 or 16 bits");
  return kOk;
}

#define SOFTHALF_PAD_OPERANDS(OPERAND)             \
  OPERAND(const void, x, SOFTHALF_SAMPLES, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct PadBuffers {
  using Args = softhalf_pad_args;
  SOFTHALF_OPERANDS(SOFTHALF_PAD_OPERANDS);
};
using Pad = OnTensors<PadBuffers>;

static inline softhalf_status Check(const Pad::Args& args, Pad::Operands& operands) {
  SOFTHALF_REQUIRE(args.padding >= SOFTHALF_PAD_CONSTANT && args.padding <= SOFTHALF_PAD_CIRCULAR,
                   SOFTHALF_BAD_VALUE, "padding: is not a SOFTHALF_PAD_ value");
  SOFTHALF_DESCRIBE_TENSOR(x);
  SOFTHALF_DESCRIBE_SHAPE(y, args.y.rank == args.x.rank, "have the rank of x");
  for (size_t axis = 0; axis < args.x.rank; ++axis) {
    const size_t size = args.x.sizes[axis], before = args.before[axis];
    SOFTHALF_REQUIRE(size <= args.y.sizes[axis] && before <= args.y.sizes[axis] - size,
                     SOFTHALF_BAD_SHAPE, "y: must have room for x, and for what comes before it");
    const size_t after = args.y.sizes[axis] - size - before, side = before > after ? before : after;
    const size_t needed = args.padding == SOFTHALF_PAD_REFLECT    ? Saturated(side, 1, 1)
                          : args.padding == SOFTHALF_PAD_CIRCULAR ? side
                                                                  : 1;
    SOFTHALF_REQUIRE(args.padding == SOFTHALF_PAD_CONSTANT || side == 0 || size >= needed,
                     SOFTHALF_BAD_SHAPE, "x: is too short to give that much padding");
  }
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_TENSOR_OP_H_
