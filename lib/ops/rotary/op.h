// Rotary embeddings: operands and rules.
#ifndef SOFTHALF_OPS_ROTARY_OP_H_
#define SOFTHALF_OPS_ROTARY_OP_H_

#include "core/op.h"

namespace softhalf::op {

#define SOFTHALF_ANGLES Allow(SOFTHALF_FP32), "fp32"
#define SOFTHALF_FREQUENCIES Allow(SOFTHALF_FP64), "fp64"
#define SOFTHALF_POSITIONS kIntegers | Allow(SOFTHALF_NONE), "int32, int64 or none"

static inline softhalf_status DescribeAngles(const softhalf_layout& table, Operand& operand) {
  SOFTHALF_TRY(operand.Describe(table));
  SOFTHALF_REQUIRE(table.batch == 1 && table.cols > 0 && table.cols % 2 == 0, SOFTHALF_BAD_SHAPE,
                   "table: must be one matrix, with a positive and even number of columns");
  return kOk;
}

#define SOFTHALF_ROTARY_TABLE_OPERANDS(OPERAND)                       \
  OPERAND(const double, frequencies, SOFTHALF_FREQUENCIES, kNullable) \
  OPERAND(float, table, SOFTHALF_ANGLES, kPlain)

struct RotaryTable {
  using Args = softhalf_rotary_table_args;
  SOFTHALF_OPERANDS(SOFTHALF_ROTARY_TABLE_OPERANDS);
};

static inline softhalf_status Check(const RotaryTable::Args& args,
                                    RotaryTable::Operands& operands) {
  SOFTHALF_REQUIRE(InRange(args.base, 1, 0x1p64), SOFTHALF_BAD_VALUE,
                   "base: must be from 1 to 2^64");
  SOFTHALF_TRY(DescribeAngles(args.table, operands.table()));
  SOFTHALF_REQUIRE(args.table.rows <= UINT32_MAX - args.first_position, SOFTHALF_BAD_VALUE,
                   "first_position: plus the table's rows must be below 2^32");
  return operands.frequencies().Describe(SOFTHALF_FP64, args.table.cols / 2);
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const RotaryTable::Args& args, const RotaryTable& call) {
  for (size_t i = 0; call.frequencies != nullptr && i < args.table.cols / 2; ++i) {
    SOFTHALF_REQUIRE(InRange(call.frequencies[i], 0, 1), SOFTHALF_BAD_VALUE,
                     "frequencies: each must be from 0 to 1");
  }
  return kOk;
}

#define SOFTHALF_ROTARY_OPERANDS(OPERAND)                    \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)          \
  OPERAND(const float, table, SOFTHALF_ANGLES, kPlain)       \
  OPERAND(const void, positions, SOFTHALF_POSITIONS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct Rotary {
  using Args = softhalf_rotary_args;
  SOFTHALF_OPERANDS(SOFTHALF_ROTARY_OPERANDS);
  bool is_backward;
};

static inline softhalf_status Check(const Rotary::Args& args, Rotary::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args.pairing == SOFTHALF_PAIR_HALVES || args.pairing == SOFTHALF_PAIR_NEIGHBOURS,
                   SOFTHALF_BAD_VALUE, "pairing: is not a SOFTHALF_PAIR_ value");
  const softhalf_layout &x = args.x, &table = args.table;
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_TRY(DescribeAngles(table, operands.table()));
  SOFTHALF_TRY(operands.positions().Describe(args.position_dtype, RowCount(x)));
  SOFTHALF_DESCRIBE_LIKE(y, x);
  SOFTHALF_REQUIRE(args.head_width >= table.cols && x.cols % args.head_width == 0,
                   SOFTHALF_BAD_SHAPE,
                   "head_width: must divide the columns of x, and be at least those of the table");
  const size_t implied = args.position_dtype == SOFTHALF_NONE ? x.rows : 0;
  SOFTHALF_REQUIRE(args.first_position <= table.rows && implied <= table.rows - args.first_position,
                   SOFTHALF_BAD_SHAPE, "table: has too few rows for first_position and x");
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const Rotary::Args& args, const Rotary& call) {
  if (args.position_dtype == SOFTHALF_NONE) return kOk;
  for (size_t i = 0; i < args.x.batch * args.x.rows; ++i) {
    const int64_t position = IndexAt(args.position_dtype, call.positions, i);
    SOFTHALF_REQUIRE(IsIndexBelow(position, args.table.rows - args.first_position),
                     SOFTHALF_BAD_VALUE, "positions: one is negative, or beyond the table");
  }
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_ROTARY_OP_H_
