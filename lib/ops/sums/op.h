// Sums of rows and of columns: operands and rules.
#ifndef SOFTHALF_OPS_SUMS_OP_H_
#define SOFTHALF_OPS_SUMS_OP_H_

#include "core/op.h"

namespace softhalf::op {

#define SOFTHALF_SUMS_OPERANDS(OPERAND)           \
  OPERAND(const void, x, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct RowSums {
  using Args = softhalf_sums_args;
  SOFTHALF_OPERANDS(SOFTHALF_SUMS_OPERANDS);
};

struct ColumnSums {
  using Args = softhalf_sums_args;
  SOFTHALF_OPERANDS(SOFTHALF_SUMS_OPERANDS);
};

template <class Operands>
static softhalf_status CheckSums(const softhalf_sums_args& args, Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_REQUIRE(RowCount(args.x) < SIZE_MAX, SOFTHALF_TOO_LARGE, "x: has too many rows");
  return operands.y().Describe(args.y);
}

static inline softhalf_status Check(const RowSums::Args& args, RowSums::Operands& operands) {
  SOFTHALF_TRY(CheckSums(args, operands));
  const softhalf_layout &x = args.x, &y = args.y;
  SOFTHALF_REQUIRE(y.batch == x.batch && y.rows == x.rows && y.cols == 1, SOFTHALF_BAD_SHAPE,
                   "y: must have the batch and rows of x, and one column");
  return kOk;
}

static inline softhalf_status Check(const ColumnSums::Args& args, ColumnSums::Operands& operands) {
  SOFTHALF_TRY(CheckSums(args, operands));
  const softhalf_layout &x = args.x, &y = args.y;
  SOFTHALF_REQUIRE(Broadcasts(y.batch, x.batch) && y.rows == 1 && y.cols == x.cols,
                   SOFTHALF_BAD_SHAPE,
                   "y: must have one row, the columns of x, and its batch or a batch of 1");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_SUMS_OP_H_
