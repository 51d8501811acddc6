// The statistics of gradients: operands and rules.
#ifndef SOFTHALF_OPS_STATISTICS_OP_H_
#define SOFTHALF_OPS_STATISTICS_OP_H_

#include "core/op.h"

namespace softhalf::op {

// What the C functions take in place of a struct.
struct ArrayArgs {
  size_t struct_size;
  softhalf_dtype dtype;
  size_t count;
};

// A result is made of 8-byte words.
template <class Result>
static softhalf_status DescribeArrayAnd(const ArrayArgs& args, Operand& values, Operand& result) {
  SOFTHALF_TRY(values.Describe(args.dtype, args.count));
  return result.Describe(SOFTHALF_INT64, sizeof(Result) / 8);
}

#define SOFTHALF_COUNT_NON_FINITE_OPERANDS(OPERAND)    \
  OPERAND(const void, values, SOFTHALF_FLOATS, kPlain) \
  OPERAND(uint64_t, non_finite, SOFTHALF_INTEGERS, kPlain)

struct CountNonFinite {
  using Args = ArrayArgs;
  SOFTHALF_OPERANDS(SOFTHALF_COUNT_NON_FINITE_OPERANDS);
};

static inline softhalf_status Check(const CountNonFinite::Args& args,
                                    CountNonFinite::Operands& operands) {
  return DescribeArrayAnd<uint64_t>(args, operands.values(), operands.non_finite());
}

#define SOFTHALF_SUM_SQUARES_OPERANDS(OPERAND)         \
  OPERAND(const void, values, SOFTHALF_FLOATS, kPlain) \
  OPERAND(double, sum, SOFTHALF_INTEGERS, kPlain)

struct SumSquares {
  using Args = ArrayArgs;
  SOFTHALF_OPERANDS(SOFTHALF_SUM_SQUARES_OPERANDS);
};

static inline softhalf_status Check(const SumSquares::Args& args, SumSquares::Operands& operands) {
  return DescribeArrayAnd<double>(args, operands.values(), operands.sum());
}

#define SOFTHALF_FP16_RANGE_OPERANDS(OPERAND)          \
  OPERAND(const void, values, SOFTHALF_FLOATS, kPlain) \
  OPERAND(softhalf_fp16_range, range, SOFTHALF_INTEGERS, kPlain)

struct Fp16Range {
  using Args = ArrayArgs;
  SOFTHALF_OPERANDS(SOFTHALF_FP16_RANGE_OPERANDS);
};

static inline softhalf_status Check(const Fp16Range::Args& args, Fp16Range::Operands& operands) {
  return DescribeArrayAnd<softhalf_fp16_range>(args, operands.values(), operands.range());
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_STATISTICS_OP_H_
