// Softmax and cross-entropy: operands and rules.
#ifndef SOFTHALF_OPS_SOFTMAX_OP_H_
#define SOFTHALF_OPS_SOFTMAX_OP_H_

#include "core/op.h"

namespace softhalf::op {

#define SOFTHALF_MASKS kFloats | Allow(SOFTHALF_BOOL), "bf16, fp16, fp32 or bool"

static inline softhalf_status CheckScaleAndMask(float scale, const softhalf_layout& mask,
                                                const softhalf_layout& rows, Operand& operand) {
  SOFTHALF_REQUIRE(IsFinite(scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  SOFTHALF_TRY(operand.Describe(mask));
  if (mask.dtype == SOFTHALF_NONE) return kOk;
  SOFTHALF_REQUIRE(mask.cols == rows.cols, SOFTHALF_BAD_SHAPE,
                   "mask: must have as many columns as the logits");
  SOFTHALF_REQUIRE(Broadcasts(mask.batch, rows.batch) && Broadcasts(mask.rows, rows.rows),
                   SOFTHALF_BAD_SHAPE,
                   "mask: batch and rows must each be 1, or those of the logits");
  return kOk;
}

#define SOFTHALF_SOFTMAX_OPERANDS(OPERAND)             \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)    \
  OPERAND(const void, mask, SOFTHALF_MASKS, kOptional) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct Softmax {
  using Args = softhalf_softmax_args;
  SOFTHALF_OPERANDS(SOFTHALF_SOFTMAX_OPERANDS);
};

// A type of its own, so that a program links only the one that it calls.
struct LogSoftmax : Softmax {};

static inline softhalf_status Check(const Softmax::Args& args, Softmax::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ZERO_MASKED_ROWS | SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_LIKE(y, x);
  return CheckScaleAndMask(args.scale, args.mask, args.x, operands.mask());
}

#define SOFTHALF_SOFTMAX_BACKWARD_OPERANDS(OPERAND)    \
  OPERAND(const void, y, SOFTHALF_FLOATS, kInPlace)    \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kInPlace)   \
  OPERAND(const void, mask, SOFTHALF_MASKS, kOptional) \
  OPERAND(void, dx, SOFTHALF_FLOATS, kInPlace)

struct SoftmaxBackward {
  using Args = softhalf_softmax_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_SOFTMAX_BACKWARD_OPERANDS);
  bool is_log;
};

static inline softhalf_status Check(const SoftmaxBackward::Args& args,
                                    SoftmaxBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(y);
  SOFTHALF_DESCRIBE_LIKE(dy, y);
  SOFTHALF_DESCRIBE_LIKE(dx, y);
  return CheckScaleAndMask(args.scale, args.mask, args.y, operands.mask());
}

#define SOFTHALF_CROSS_ENTROPY_OPERANDS(OPERAND)          \
  OPERAND(const void, logits, SOFTHALF_FLOATS, kInPlace)  \
  OPERAND(const void, targets, SOFTHALF_INTEGERS, kPlain) \
  OPERAND(float, row_losses, SOFTHALF_FLOATS, kPlain)     \
  OPERAND(float, loss, SOFTHALF_FLOATS, kNullable)        \
  OPERAND(void, gradient, SOFTHALF_FLOATS, kInPlace | kOptional)

struct CrossEntropy {
  using Args = softhalf_cross_entropy_args;
  SOFTHALF_OPERANDS(SOFTHALF_CROSS_ENTROPY_OPERANDS);
};

// The rules that do not depend on how the logits are described.
template <class Args, class Operands>
static softhalf_status CheckLosses(const Args& args, size_t rows, Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(args.reduction == SOFTHALF_REDUCE_MEAN || args.reduction == SOFTHALF_REDUCE_SUM,
                   SOFTHALF_BAD_VALUE, "reduction: is not a SOFTHALF_REDUCE_ value");
  SOFTHALF_REQUIRE(IsFinite(args.gradient_scale), SOFTHALF_BAD_VALUE,
                   "gradient_scale: must be finite");
  SOFTHALF_TRY(operands.targets().Describe(args.target_dtype, rows));
  SOFTHALF_TRY(operands.row_losses().Describe(SOFTHALF_FP32, rows));
  return operands.loss().Describe(SOFTHALF_FP32, 1);
}

template <class Args>
static softhalf_status CheckTargets(const Args& args, const void* targets, size_t rows,
                                    size_t classes) {
  for (size_t i = 0; i < rows; ++i) {
    const int64_t target = IndexAt(args.target_dtype, targets, i);
    SOFTHALF_REQUIRE(target == args.ignore_index || IsIndexBelow(target, classes),
                     SOFTHALF_BAD_VALUE, "targets: one is neither a class nor the ignore index");
  }
  return kOk;
}

static inline softhalf_status Check(const CrossEntropy::Args& args,
                                    CrossEntropy::Operands& operands) {
  SOFTHALF_DESCRIBE(logits);
  SOFTHALF_TRY(CheckLosses(args, RowCount(args.logits), operands));
  SOFTHALF_DESCRIBE_LIKE(gradient, logits);
  return kOk;
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const CrossEntropy::Args& args, const CrossEntropy& call) {
  return CheckTargets(args, call.targets, RowCount(args.logits), args.logits.cols);
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_SOFTMAX_OP_H_
