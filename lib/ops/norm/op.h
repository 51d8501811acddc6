// RMSNorm and LayerNorm: operands and rules.
#ifndef SOFTHALF_OPS_NORM_OP_H_
#define SOFTHALF_OPS_NORM_OP_H_

#include "core/op.h"

namespace softhalf::op {

enum class NormKind { kRms, kLayer };

#define SOFTHALF_DESCRIBE_ROW(name)                              \
  SOFTHALF_TRY(operands.name().DescribeLike(                     \
      args.name, softhalf_matrix(SOFTHALF_NONE, 1, args.x.cols), \
      SOFTHALF_TEXT(#name ": must be one row with the columns of x")))

static inline size_t StatisticsOf(const softhalf_layout& x) {
  return IsEmpty(x) ? 0 : Saturated(RowCount(x), SOFTHALF_NORM_STATISTICS);
}

#define SOFTHALF_NORM_OPERANDS(OPERAND)                                \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)                    \
  OPERAND(const void, residual, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(const void, weight, SOFTHALF_FLOATS, kOptional)              \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kOptional)                \
  OPERAND(void, sum, SOFTHALF_FLOATS, kInPlace | kOptional)            \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)                          \
  OPERAND(float, statistics, SOFTHALF_FLOATS, kNullable)

struct Norm {
  using Args = softhalf_norm_args;
  SOFTHALF_OPERANDS(SOFTHALF_NORM_OPERANDS);
  NormKind kind;
};

static inline softhalf_status Check(const Norm::Args& args, Norm::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(IsFinite(args.epsilon) && args.epsilon >= 0, SOFTHALF_BAD_VALUE,
                   "epsilon: must be finite, and not negative");
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_LIKE(residual, x);
  SOFTHALF_DESCRIBE_ROW(weight);
  SOFTHALF_DESCRIBE_ROW(bias);
  SOFTHALF_DESCRIBE_LIKE(sum, x);
  SOFTHALF_DESCRIBE_LIKE(y, x);
  SOFTHALF_REQUIRE(IsAbsent(args.sum) == IsAbsent(args.residual), SOFTHALF_BAD_DTYPE,
                   "sum: must be present if and only if the residual is");
  return operands.statistics().Describe(SOFTHALF_FP32, StatisticsOf(args.x));
}

#define SOFTHALF_NORM_BACKWARD_OPERANDS(OPERAND)                   \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)                \
  OPERAND(const float, statistics, SOFTHALF_FLOATS, kPlain)        \
  OPERAND(const void, weight, SOFTHALF_FLOATS, kOptional)          \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kInPlace)               \
  OPERAND(const void, dsum, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(void, dx, SOFTHALF_FLOATS, kInPlace)                     \
  OPERAND(void, dweight, SOFTHALF_FLOATS, kOptional)               \
  OPERAND(void, dbias, SOFTHALF_FLOATS, kOptional)

struct NormBackward {
  using Args = softhalf_norm_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_NORM_BACKWARD_OPERANDS);
  NormKind kind;
};

static inline softhalf_status Check(const NormBackward::Args& args,
                                    NormBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_ROW(weight);
  SOFTHALF_DESCRIBE_LIKE(dy, x);
  SOFTHALF_DESCRIBE_LIKE(dsum, x);
  SOFTHALF_DESCRIBE_LIKE(dx, x);
  SOFTHALF_DESCRIBE_ROW(dweight);
  SOFTHALF_DESCRIBE_ROW(dbias);
  return operands.statistics().Describe(SOFTHALF_FP32, StatisticsOf(args.x));
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_NORM_OP_H_
