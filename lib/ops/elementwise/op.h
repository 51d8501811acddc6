// Elementwise arithmetic: operands and rules.
#ifndef SOFTHALF_OPS_ELEMENTWISE_OP_H_
#define SOFTHALF_OPS_ELEMENTWISE_OP_H_

#include "core/op.h"

namespace softhalf::op {

enum class Operator { kAdd, kMultiply };

#define SOFTHALF_BINARY_OPERANDS(OPERAND)           \
  OPERAND(const void, a, SOFTHALF_FLOATS, kInPlace) \
  OPERAND(const void, b, SOFTHALF_FLOATS, kInPlace) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct Binary {
  using Args = softhalf_binary_args;
  SOFTHALF_OPERANDS(SOFTHALF_BINARY_OPERANDS);
  Operator op;
};

static inline softhalf_status Check(const Binary::Args& args, Binary::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  const softhalf_layout &a = args.a, &b = args.b;
  SOFTHALF_DESCRIBE(a);
  SOFTHALF_DESCRIBE(b);
  SOFTHALF_REQUIRE(
      Broadcasts(b.batch, a.batch) && Broadcasts(b.rows, a.rows) && Broadcasts(b.cols, a.cols),
      SOFTHALF_BAD_SHAPE, "b: batch, rows and columns must each be 1, or those of a");
  SOFTHALF_DESCRIBE_LIKE(y, a);
  return kOk;
}

#define SOFTHALF_SCALE_OPERANDS(OPERAND)            \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct Scale {
  using Args = softhalf_scale_args;
  SOFTHALF_OPERANDS(SOFTHALF_SCALE_OPERANDS);
};

static inline softhalf_status Check(const Scale::Args& args, Scale::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(IsFinite(args.scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_LIKE(y, x);
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_ELEMENTWISE_OP_H_
