#include "check/arguments.h"

namespace softhalf::check {
namespace {

constexpr unsigned kMoments = Allow(SOFTHALF_BF16) | Allow(SOFTHALF_FP32);
constexpr Role kWeights = SOFTHALF_ROLE("weights", kOutput);
constexpr Role kGradients = SOFTHALF_ROLE("gradients", kInput);
constexpr Role kMoment1 = SOFTHALF_ROLE_OF("moment1", kMoments, "bf16 or fp32", kOutput);
constexpr Role kMoment2 = SOFTHALF_ROLE_OF("moment2", kMoments, "bf16 or fp32", kOutput);
constexpr Role kExtra = SOFTHALF_ROLE("extra", kOutput);

softhalf_status Hyperparameters(const softhalf_optimizer_args& args) {
  constexpr softhalf_code kBad = SOFTHALF_BAD_VALUE;
  SOFTHALF_REQUIRE(args.step >= 1, kBad, "step: must be at least 1");
  SOFTHALF_REQUIRE(Within(args.learning_rate, 0, kFloatMax), kBad,
                   "learning_rate: must be finite in fp32, and not negative");
  SOFTHALF_REQUIRE(Within(args.weight_decay, 0, kFloatMax), kBad,
                   "weight_decay: must be finite in fp32, and not negative");
  SOFTHALF_REQUIRE(Within(__builtin_fabs(args.gradient_scale), 0, kFloatMax), kBad,
                   "gradient_scale: must be finite in fp32");
  const bool nesterov = (args.flags & SOFTHALF_NESTEROV) != 0;
  if (args.algorithm == SOFTHALF_SGD) {
    SOFTHALF_REQUIRE(Within(args.momentum, 0, 1), kBad, "momentum: must be from 0 to 1");
    SOFTHALF_REQUIRE(Within(args.dampening, 0, 1), kBad, "dampening: must be from 0 to 1");
    SOFTHALF_REQUIRE(!nesterov || (!Within(args.momentum, 0, 0) && Within(args.dampening, 0, 0)),
                     kBad, "flags: Nesterov needs a momentum, and no dampening");
    return kOk;
  }
  SOFTHALF_REQUIRE(!nesterov, kBad, "flags: Nesterov is for SGD only");
  SOFTHALF_REQUIRE(Within(args.beta1, 0, kBelowOne), kBad, "beta1: must be at least 0 and below 1");
  SOFTHALF_REQUIRE(Within(args.beta2, 0, kBelowOne), kBad, "beta2: must be at least 0 and below 1");
  SOFTHALF_REQUIRE(Within(args.epsilon, 0, kFloatMax), kBad,
                   "epsilon: must be finite in fp32, and not negative");
  return kOk;
}

}  // namespace

softhalf_status Optimizer(const softhalf_optimizer_args* args, Operand (&operands)[5]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_SKIP_NON_FINITE | SOFTHALF_NESTEROV | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args->algorithm >= SOFTHALF_ADAMW && args->algorithm <= SOFTHALF_SGD,
                   SOFTHALF_BAD_VALUE, "algorithm: must be SOFTHALF_ADAMW, _ADAM or _SGD");
  SOFTHALF_REQUIRE(
      args->update >= SOFTHALF_UPDATE_STOCHASTIC && args->update <= SOFTHALF_UPDATE_MASTER,
      SOFTHALF_BAD_VALUE, "update: is not a SOFTHALF_UPDATE_ value");
  SOFTHALF_TRY(Hyperparameters(*args));

  const bool is_master = args->update == SOFTHALF_UPDATE_MASTER;
  const bool has_extra = is_master || args->update == SOFTHALF_UPDATE_KAHAN;
  const bool has_moment2 = args->algorithm != SOFTHALF_SGD;
  const bool has_moment1 = has_moment2 || !Within(args->momentum, 0, 0);
  SOFTHALF_REQUIRE(!has_extra || args->weight_dtype != SOFTHALF_FP32, SOFTHALF_BAD_VALUE,
                   "update: fp32 weights take no Kahan buffer or master copy");
  const size_t count = args->count;
  SOFTHALF_TRY(Describe(kWeights, args->weight_dtype, count, &operands[0]));
  SOFTHALF_TRY(Describe(kGradients, args->gradient_dtype, count, &operands[1]));
  SOFTHALF_TRY(Describe(kMoment1, args->moment_dtype, has_moment1 ? count : 0, &operands[2]));
  SOFTHALF_TRY(Describe(kMoment2, args->moment_dtype, has_moment2 ? count : 0, &operands[3]));
  return Describe(kExtra, is_master ? SOFTHALF_FP32 : SOFTHALF_BF16, has_extra ? count : 0,
                  &operands[4]);
}

}  // namespace softhalf::check
