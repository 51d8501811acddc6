// The rules for each operation's arguments, apart from its buffers, so that they serve any device.
// Each function also describes the operands, in the order of the call's parameters.
#ifndef SOFTHALF_CHECK_ARGUMENTS_H_
#define SOFTHALF_CHECK_ARGUMENTS_H_

#include "check/operands.h"
#include "softhalf/softhalf.h"

namespace softhalf::check {

softhalf_status Convert(const softhalf_convert_args* args, Operand (&operands)[2]);
softhalf_status Gemm(const softhalf_gemm_args* args, Operand (&operands)[4]);
// The same, then the buffers A, B, bias and C, and the header of a packed B.
softhalf_status GemmCall(const softhalf_context& context, const softhalf_gemm_args* args,
                         const void* const (&buffers)[4]);
softhalf_status Softmax(const softhalf_softmax_args* args, Operand (&operands)[3]);
softhalf_status SoftmaxBackward(const softhalf_softmax_backward_args* args, Operand (&operands)[4]);
softhalf_status CrossEntropy(const softhalf_cross_entropy_args* args, Operand (&operands)[5]);
softhalf_status Optimizer(const softhalf_optimizer_args* args, Operand (&operands)[5]);

using ScanRules = softhalf_status(softhalf_dtype dtype, size_t count, Operand (&operands)[2]);
ScanRules CountNonFinite, SumSquares, ScanFp16Range;

softhalf_status Binary(const softhalf_binary_args* args, Operand (&operands)[3]);
softhalf_status Scale(const softhalf_scale_args* args, Operand (&operands)[2]);
softhalf_status RowSums(const softhalf_sums_args* args, Operand (&operands)[2]);
softhalf_status ColumnSums(const softhalf_sums_args* args, Operand (&operands)[2]);
softhalf_status Norm(const softhalf_norm_args* args, Operand (&operands)[7]);
softhalf_status NormBackward(const softhalf_norm_backward_args* args, Operand (&operands)[8]);
softhalf_status Function(softhalf_function function);
softhalf_status Activation(const softhalf_activation_args* args, Operand (&operands)[3]);
softhalf_status ActivationBackward(const softhalf_activation_backward_args* args,
                                   Operand (&operands)[5]);
softhalf_status RotaryTable(const softhalf_rotary_table_args* args, Operand (&operands)[2]);
softhalf_status Rotary(const softhalf_rotary_args* args, Operand (&operands)[4]);
softhalf_status Embedding(const softhalf_embedding_args* args, Operand (&operands)[3]);
softhalf_status EmbeddingBackward(const softhalf_embedding_args* args, Operand (&operands)[3]);
// The operands point into `covers`: for each softhalf_heads, matrices that cover its elements.
softhalf_status Attention(const softhalf_attention_args* args, Operand (&operands)[7],
                          softhalf_layout (&covers)[6]);
softhalf_status AttentionBackward(const softhalf_attention_backward_args* args,
                                  Operand (&operands)[12], softhalf_layout (&covers)[11]);

// The B of softhalf_pack, and the bytes of its packed form.
softhalf_status Weights(const softhalf_layout* layout, Operand* operand, size_t* packed_bytes);

// Whether x is within [low, high], for limits that are not negative. NaN is not.
//
// It compares bit patterns: that raises no exception, and needs no soft-float routine.
inline bool Within(double x, double low, double high) {
  const auto pattern = [](double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  };
  const auto rank = [](uint64_t bits) { return bits << 1 == 0 ? 0 : bits; };
  uint64_t bits = pattern(x);
  asm("" : "+r"(bits));  // or Clang tests for zero with a floating-point comparison after all
  return rank(bits) >= rank(pattern(low)) && rank(bits) <= rank(pattern(high));
}

constexpr double kFloatMax = 0x1.fffffep127;
constexpr double kDoubleMax = 0x1.fffffffffffffp1023;
constexpr double kBelowOne = 0x1.fffffffffffffp-1;

inline bool IsFinite(float x) {
  uint32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits << 1 < 0xFF000000U;
}

}  // namespace softhalf::check

#define SOFTHALF_REQUIRE_FLAGS(args, allowed)                                           \
  SOFTHALF_REQUIRE(((args)->flags & ~softhalf_flags{allowed}) == 0, SOFTHALF_BAD_VALUE, \
                   "flags: has an option that this operation does not take")

#endif  // SOFTHALF_CHECK_ARGUMENTS_H_
