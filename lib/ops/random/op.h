// Random fills, dropout and sampling: operands and rules.
#ifndef SOFTHALF_OPS_RANDOM_OP_H_
#define SOFTHALF_OPS_RANDOM_OP_H_

#include "core/tensors.h"

namespace softhalf::op {

#define SOFTHALF_RANDOM_OPERANDS(OPERAND) OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct RandomBuffers {
  using Args = softhalf_random_args;
  SOFTHALF_OPERANDS(SOFTHALF_RANDOM_OPERANDS);
};
using Random = OnTensors<RandomBuffers>;

static inline softhalf_status Check(const Random::Args& args, Random::Operands& operands) {
  SOFTHALF_REQUIRE(args.distribution == SOFTHALF_UNIFORM || args.distribution == SOFTHALF_NORMAL,
                   SOFTHALF_BAD_VALUE, "distribution: must be SOFTHALF_UNIFORM or SOFTHALF_NORMAL");
  SOFTHALF_REQUIRE(IsFinite(args.a), SOFTHALF_BAD_VALUE, "a: must be finite");
  const float spread = args.distribution == SOFTHALF_UNIFORM ? args.b - args.a : args.b;
  SOFTHALF_REQUIRE(IsFinite(spread) && spread >= 0, SOFTHALF_BAD_VALUE,
                   "b: must give a width or a deviation that is finite, and not negative");
  SOFTHALF_DESCRIBE_TENSOR(y);
  return kOk;
}

#define SOFTHALF_DROPOUT_OPERANDS(OPERAND)          \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct DropoutBuffers {
  using Args = softhalf_dropout_args;
  SOFTHALF_OPERANDS(SOFTHALF_DROPOUT_OPERANDS);
};
using Dropout = OnTensors<DropoutBuffers>;

static inline softhalf_status Check(const Dropout::Args& args, Dropout::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(InRange(args.probability, 0, 1), SOFTHALF_BAD_VALUE,
                   "probability: must be from 0 to 1");
  SOFTHALF_DESCRIBE_TENSOR(x);
  SOFTHALF_DESCRIBE_SAME(y, x);
  SOFTHALF_IN_PLACE(x, y);
  SOFTHALF_REQUIRE(args.shared_axes >> args.x.rank == 0, SOFTHALF_BAD_VALUE,
                   "shared_axes: names an axis that x does not have");
  return kOk;
}

#define SOFTHALF_SAMPLE_OPERANDS(OPERAND)              \
  OPERAND(const void, logits, SOFTHALF_FLOATS, kPlain) \
  OPERAND(void, tokens, SOFTHALF_INTEGERS, kPlain)

struct SampleBuffers {
  using Args = softhalf_sample_args;
  SOFTHALF_OPERANDS(SOFTHALF_SAMPLE_OPERANDS);
};
using Sample = OnTensors<SampleBuffers>;

static inline softhalf_status Check(const Sample::Args& args, Sample::Operands& operands) {
  SOFTHALF_REQUIRE(InRange(args.temperature, 0, kFloatMax), SOFTHALF_BAD_VALUE,
                   "temperature: must be finite, and not negative");
  SOFTHALF_REQUIRE(InRange(args.top_p, 0x1p-149, 1), SOFTHALF_BAD_VALUE,
                   "top_p: must be above 0, and at most 1");
  const softhalf_tensor& logits = args.logits;
  SOFTHALF_DESCRIBE_SHAPE(logits, logits.rank > 0 && logits.sizes[logits.rank - 1] - 1 < INT32_MAX,
                          "have a last axis of 1 to 2^31 - 1 tokens");
  return operands.tokens().Describe(args.token_dtype, CountOf(logits, ~(1U << (logits.rank - 1))));
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_RANDOM_OP_H_
