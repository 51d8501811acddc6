#include "check/arguments.h"
#include "check/roles.h"

namespace softhalf::check {
namespace {

constexpr Role kForwardY = With(kY, kRead);
constexpr Role kMask = SOFTHALF_ROLE_OF("mask", kFloats | Allow(SOFTHALF_BOOL),
                                        "bf16, fp16, fp32 or bool", kRowMajor | kOptional);

constexpr Role kLogits = SOFTHALF_ROLE("logits", kRead);
constexpr Role kTargets = SOFTHALF_ROLE_OF("targets", kIntegers, "int32 or int64", kInput);
constexpr Role kRowLosses = SOFTHALF_ROLE("row_losses", kOutput);
constexpr Role kLoss = SOFTHALF_ROLE("loss", kOutput);
constexpr Role kGradient = SOFTHALF_ROLE("gradient", kWritten | kOptional);

softhalf_status ScaleAndMask(float scale, const softhalf_layout& mask, const softhalf_layout& rows,
                             Operand* operand) {
  SOFTHALF_REQUIRE(IsFinite(scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  SOFTHALF_TRY(Describe(kMask, mask, operand));
  if (mask.dtype == SOFTHALF_NONE) return kOk;
  SOFTHALF_REQUIRE(mask.cols == rows.cols, SOFTHALF_BAD_SHAPE,
                   "mask: must have as many columns as the logits");
  SOFTHALF_REQUIRE(Broadcasts(mask.batch, rows.batch) && Broadcasts(mask.rows, rows.rows),
                   SOFTHALF_BAD_SHAPE,
                   "mask: batch and rows must each be 1, or those of the logits");
  return kOk;
}

}  // namespace

softhalf_status Softmax(const softhalf_softmax_args* args, Operand (&operands)[3]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_ZERO_MASKED_ROWS | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_TRY(Describe(kY, args->y, &operands[2]));
  SOFTHALF_REQUIRE(SameShape(args->y, args->x), SOFTHALF_BAD_SHAPE, "y: must have the shape of x");
  return ScaleAndMask(args->scale, args->mask, args->x, &operands[1]);
}

softhalf_status SoftmaxBackward(const softhalf_softmax_backward_args* args,
                                Operand (&operands)[4]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kForwardY, args->y, &operands[0]));
  SOFTHALF_TRY(Describe(kDy, args->dy, &operands[1]));
  SOFTHALF_TRY(Describe(kDx, args->dx, &operands[3]));
  SOFTHALF_REQUIRE(SameShape(args->dy, args->y), SOFTHALF_BAD_SHAPE,
                   "dy: must have the shape of y");
  SOFTHALF_REQUIRE(SameShape(args->dx, args->y), SOFTHALF_BAD_SHAPE,
                   "dx: must have the shape of y");
  return ScaleAndMask(args->scale, args->mask, args->y, &operands[2]);
}

softhalf_status CrossEntropy(const softhalf_cross_entropy_args* args, Operand (&operands)[5]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(
      args->reduction == SOFTHALF_REDUCE_MEAN || args->reduction == SOFTHALF_REDUCE_SUM,
      SOFTHALF_BAD_VALUE, "reduction: is not a SOFTHALF_REDUCE_ value");
  SOFTHALF_REQUIRE(IsFinite(args->gradient_scale), SOFTHALF_BAD_VALUE,
                   "gradient_scale: must be finite");
  SOFTHALF_TRY(Describe(kLogits, args->logits, &operands[0]));
  const size_t rows = RowCount(args->logits);
  SOFTHALF_TRY(Describe(kTargets, args->target_dtype, rows, &operands[1]));
  SOFTHALF_TRY(Describe(kRowLosses, SOFTHALF_FP32, rows, &operands[2]));
  SOFTHALF_TRY(Describe(kLoss, SOFTHALF_FP32, 1, &operands[3]));
  SOFTHALF_TRY(Describe(kGradient, args->gradient, &operands[4]));
  SOFTHALF_REQUIRE(args->gradient.dtype == SOFTHALF_NONE || SameShape(args->gradient, args->logits),
                   SOFTHALF_BAD_SHAPE, "gradient: must have the shape of the logits");
  return kOk;
}

}  // namespace softhalf::check
