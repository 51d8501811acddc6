#include "check/arguments.h"

namespace softhalf::check {
namespace {

constexpr unsigned kAnyFloat = kFloats | Allow(SOFTHALF_FP64);
constexpr Role kSource =
    SOFTHALF_ROLE_OF("source", kAnyFloat, "bf16, fp16, fp32 or fp64", kInPlace);
constexpr Role kDestination =
    SOFTHALF_ROLE_OF("destination", kAnyFloat, "bf16, fp16, fp32 or fp64", kOutput | kInPlace);

}  // namespace

softhalf_status Convert(const softhalf_convert_args* args, Operand (&operands)[2]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_SATURATE);
  SOFTHALF_TRY(Describe(kSource, args->from, args->count, &operands[0]));
  SOFTHALF_TRY(Describe(kDestination, args->to, args->count, &operands[1]));
  SOFTHALF_REQUIRE(
      args->rounding >= SOFTHALF_ROUND_NEAREST && args->rounding <= SOFTHALF_ROUND_STOCHASTIC,
      SOFTHALF_BAD_VALUE, "rounding: is not a SOFTHALF_ROUND_ value");
  SOFTHALF_REQUIRE(
      args->rounding != SOFTHALF_ROUND_STOCHASTIC || softhalf_dtype_size(args->to) == 2,
      SOFTHALF_BAD_VALUE, "rounding: stochastic needs a bf16 or fp16 destination");
  return kOk;
}

}  // namespace softhalf::check
