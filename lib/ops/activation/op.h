// Activations: operands and rules.
#ifndef SOFTHALF_OPS_ACTIVATION_OP_H_
#define SOFTHALF_OPS_ACTIVATION_OP_H_

#include "core/op.h"

namespace softhalf::op {

static inline softhalf_status CheckFunction(softhalf_function function) {
  SOFTHALF_REQUIRE(function >= SOFTHALF_RELU && function <= SOFTHALF_HARDSWISH, SOFTHALF_BAD_VALUE,
                   "function: is not one of the activation functions");
  return kOk;
}

#define SOFTHALF_ACTIVATION_OPERANDS(OPERAND)                    \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)              \
  OPERAND(const void, up, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(void, y, SOFTHALF_FLOATS, kInPlace)

struct Activation {
  using Args = softhalf_activation_args;
  SOFTHALF_OPERANDS(SOFTHALF_ACTIVATION_OPERANDS);
};

static inline softhalf_status Check(const Activation::Args& args, Activation::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_LIKE(up, x);
  SOFTHALF_DESCRIBE_LIKE(y, x);
  return CheckFunction(args.function);
}

#define SOFTHALF_ACTIVATION_BACKWARD_OPERANDS(OPERAND)           \
  OPERAND(const void, x, SOFTHALF_FLOATS, kInPlace)              \
  OPERAND(const void, up, SOFTHALF_FLOATS, kInPlace | kOptional) \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kInPlace)             \
  OPERAND(void, dx, SOFTHALF_FLOATS, kInPlace)                   \
  OPERAND(void, dup, SOFTHALF_FLOATS, kInPlace | kOptional)

struct ActivationBackward {
  using Args = softhalf_activation_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_ACTIVATION_BACKWARD_OPERANDS);
};

static inline softhalf_status Check(const ActivationBackward::Args& args,
                                    ActivationBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(x);
  SOFTHALF_DESCRIBE_LIKE(up, x);
  SOFTHALF_DESCRIBE_LIKE(dy, x);
  SOFTHALF_DESCRIBE_LIKE(dx, x);
  SOFTHALF_DESCRIBE_LIKE(dup, x);
  SOFTHALF_REQUIRE(IsAbsent(args.dup) == IsAbsent(args.up), SOFTHALF_BAD_DTYPE,
                   "dup: must be present if and only if up is");
  return CheckFunction(args.function);
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_ACTIVATION_OP_H_
