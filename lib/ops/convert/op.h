// Conversions: operands and rules.
#ifndef SOFTHALF_OPS_CONVERT_OP_H_
#define SOFTHALF_OPS_CONVERT_OP_H_

#include "core/op.h"

namespace softhalf::op {

#define SOFTHALF_ANY_FLOAT kFloats | Allow(SOFTHALF_FP64), "bf16, fp16, fp32 or fp64"

#define SOFTHALF_CONVERT_OPERANDS(OPERAND)                  \
  OPERAND(const void, source, SOFTHALF_ANY_FLOAT, kInPlace) \
  OPERAND(void, destination, SOFTHALF_ANY_FLOAT, kInPlace)

struct Convert {
  using Args = softhalf_convert_args;
  SOFTHALF_OPERANDS(SOFTHALF_CONVERT_OPERANDS);
};

static inline softhalf_status Check(const Convert::Args& args, Convert::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_SATURATE);
  SOFTHALF_TRY(operands.source().Describe(args.from, args.count));
  SOFTHALF_TRY(operands.destination().Describe(args.to, args.count));
  SOFTHALF_REQUIRE(
      args.rounding >= SOFTHALF_ROUND_NEAREST && args.rounding <= SOFTHALF_ROUND_STOCHASTIC,
      SOFTHALF_BAD_VALUE, "rounding: is not a SOFTHALF_ROUND_ value");
  SOFTHALF_REQUIRE(args.rounding != SOFTHALF_ROUND_STOCHASTIC || softhalf_dtype_size(args.to) == 2,
                   SOFTHALF_BAD_VALUE, "rounding: stochastic needs a bf16 or fp16 destination");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_CONVERT_OP_H_
