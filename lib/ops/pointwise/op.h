// Operators on each element: operands and rules.
#ifndef SOFTHALF_OPS_POINTWISE_OP_H_
#define SOFTHALF_OPS_POINTWISE_OP_H_

#include "core/tensors.h"
#include "ops/activation/op.h"

namespace softhalf::op {

#define SOFTHALF_POINTWISE_OPERANDS(OPERAND)                    \
  OPERAND(const void, a, SOFTHALF_FLOATS, kInPlace)             \
  OPERAND(const void, b, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(const void, c, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct PointwiseBuffers {
  using Args = softhalf_pointwise_args;
  SOFTHALF_OPERANDS(SOFTHALF_POINTWISE_OPERANDS);
};
using Pointwise = OnTensors<PointwiseBuffers>;

static inline softhalf_status Check(const Pointwise::Args& args, Pointwise::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args.op >= SOFTHALF_ADD && args.op <= SOFTHALF_ACTIVATE_BACKWARD,
                   SOFTHALF_BAD_VALUE, "op: is not one of the operators");
  if (args.op >= SOFTHALF_ACTIVATE) SOFTHALF_TRY(CheckFunction(args.function));
  SOFTHALF_REQUIRE(IsFinite(args.alpha), SOFTHALF_BAD_VALUE, "alpha: must be finite");
  SOFTHALF_DESCRIBE_TENSOR(y);
  SOFTHALF_DESCRIBE_BROADCAST(a, y);
  SOFTHALF_DESCRIBE_BROADCAST(b, y);
  SOFTHALF_DESCRIBE_BROADCAST(c, y);
  SOFTHALF_IN_PLACE(a, y);
  SOFTHALF_IN_PLACE(b, y);
  SOFTHALF_IN_PLACE(c, y);
  SOFTHALF_REQUIRE(IsAbsent(args.b) == (args.op >= SOFTHALF_SQRT && args.op <= SOFTHALF_ACTIVATE),
                   SOFTHALF_BAD_DTYPE, "b: must be present if and only if the operator names it");
  SOFTHALF_REQUIRE(IsAbsent(args.c) == (args.op != SOFTHALF_CLAMP && args.op != SOFTHALF_LERP),
                   SOFTHALF_BAD_DTYPE, "c: must be present if and only if the operator names it");
  SOFTHALF_REQUIRE(
      args.rounding == SOFTHALF_ROUND_NEAREST ||
          (args.rounding == SOFTHALF_ROUND_STOCHASTIC && args.y.dtype != SOFTHALF_FP32),
      SOFTHALF_BAD_VALUE, "rounding: must be to nearest, or for a 16-bit y stochastic");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_POINTWISE_OP_H_
