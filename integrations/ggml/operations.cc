#include "operations.h"

#include <algorithm>
#include <iterator>

#include "host.h"

namespace softhalf::ggml {
namespace {

template <softhalf_operator kOperator>
void BinaryWith(Pass& pass, const ggml_tensor& node) {
  Binary(pass, node, kOperator);
}

template <softhalf_operator kOperator, softhalf_function kFunction = 0>
void UnaryWith(Pass& pass, const ggml_tensor& node) {
  Unary(pass, node, kOperator, kFunction);
}

template <softhalf_function kFunction>
void GluWith(Pass& pass, const ggml_tensor& node) {
  Glu(pass, node, kFunction);
}

Reason WhyOperandDeclined(const ggml_tensor* operand, char kind) {
  if (operand == nullptr) return nullptr;
  if (kind == '-') return "it has an operand that softhalf lacks, such as attention sinks";
  const softhalf_dtype dtype = DtypeOf(operand->type);
  if (dtype == SOFTHALF_NONE || (kind != '*' && IsFloat(dtype) != (kind == 'f')))
    return "softhalf computes with bf16, f16 and f32 only";
  for (const size_t bytes : operand->nb) {
    if ((bytes & (softhalf_dtype_size(dtype) - 1)) != 0) return "a stride splits an element";
  }
  return nullptr;
}

}  // namespace

#define OP(name) GGML_OP_##name, #name
#define UNARY(name, ...) \
  {OP(UNARY), "ff", 1, UnaryWith<__VA_ARGS__>, nullptr, GGML_UNARY_OP_##name, #name}
#define GLU(name, function) \
  {OP(GLU), "fff", 2, GluWith<function>, nullptr, GGML_GLU_OP_##name, #name}

const std::vector<Operation>& Operations() {
  // The most frequent come first.
  static const std::vector<Operation> operations = {
      {OP(VIEW), "", 0, nullptr},
      {OP(RESHAPE), "", 0, nullptr},
      {OP(PERMUTE), "", 0, nullptr},
      {OP(MUL_MAT), "fff", 4, MulMat},
      {OP(ADD), "fff", 0, BinaryWith<SOFTHALF_ADD>},
      {OP(MUL), "fff", 0, BinaryWith<SOFTHALF_MULTIPLY>},
      {OP(RMS_NORM), "ff", 1, RmsNorm, WhyNormDeclined},
      {OP(ROPE), "ffif", 16, Rope, WhyRopeDeclined},
      {OP(SET_ROWS), "ffif", 0, SetRows, WhyRowsDeclined},
      {OP(FLASH_ATTN_EXT), "fffff-i", 5, FlashAttention, WhyFlashAttentionDeclined},
      GLU(SWIGLU, SOFTHALF_SILU),
      GLU(GEGLU, SOFTHALF_GELU_TANH),
      GLU(GEGLU_ERF, SOFTHALF_GELU),
      GLU(REGLU, SOFTHALF_RELU),
      {OP(NONE), "", 0, nullptr},
      {OP(TRANSPOSE), "", 0, nullptr},
      {OP(SOFT_MAX), "fff-", 2, SoftMax, WhySoftMaxDeclined},
      {OP(NORM), "ff", 1, Norm, WhyNormDeclined},
      {OP(SCALE), "ff", 2, Scale},
      {OP(CONT), "**", 0, Copy, WhyCopyDeclined},
      {OP(CPY), "***", 0, Copy, WhyCopyDeclined},
      {OP(DUP), "**", 0, Copy, WhyCopyDeclined},
      {OP(GET_ROWS), "ffi", 0, GetRows},
      {OP(MUL_MAT_ID), "fffi", 4, MulMatId},
      {OP(ARGSORT), "if", 1, Argsort},
      {OP(SUM_ROWS), "ff", 0, SumRows},
      {OP(CLAMP), "ff", 2, Clamp},
      {OP(SUB), "fff", 0, BinaryWith<SOFTHALF_SUBTRACT>},
      {OP(DIV), "fff", 0, BinaryWith<SOFTHALF_DIVIDE>},
      {OP(SQR), "ff", 0, Square},
      {OP(SQRT), "ff", 0, UnaryWith<SOFTHALF_SQRT>},
      {OP(REPEAT), "**", 0, Repeat},
      {OP(CONCAT), "***", 1, Concat},
      {OP(PAD), "ff", 8, Pad, WhyPadDeclined},
      {OP(IM2COL), "f*f", 7, Im2col, WhyIm2colDeclined},
      UNARY(GELU, SOFTHALF_ACTIVATE, SOFTHALF_GELU_TANH),
      UNARY(GELU_ERF, SOFTHALF_ACTIVATE, SOFTHALF_GELU),
      UNARY(RELU, SOFTHALF_ACTIVATE, SOFTHALF_RELU),
      UNARY(SIGMOID, SOFTHALF_ACTIVATE, SOFTHALF_SIGMOID),
      UNARY(SILU, SOFTHALF_ACTIVATE, SOFTHALF_SILU),
      UNARY(TANH, SOFTHALF_ACTIVATE, SOFTHALF_TANH),
  };
  return operations;
}

#undef GLU
#undef UNARY
#undef OP

const Operation* OperationOf(const ggml_tensor& node) {
  for (const Operation& operation : Operations()) {
    if (operation.op != node.op) continue;
    if (operation.variant_name == nullptr || operation.variant == node.op_params[0])
      return &operation;
  }
  return nullptr;
}

Reason WhyDeclined(const ggml_tensor& node) {
  const Operation* const operation = OperationOf(node);
  if (operation == nullptr) return "softhalf lacks this operation";
  if (operation->compute == nullptr) return nullptr;
  const char* kinds = operation->operands;
  if (const Reason reason = WhyOperandDeclined(&node, *kinds++)) return reason;
  for (const ggml_tensor* source : node.src) {
    if (const Reason reason = WhyOperandDeclined(source, *kinds != 0 ? *kinds++ : '-'))
      return reason;
  }
  const auto is_set = [](int32_t word) { return word != 0; };
  if (std::any_of(node.op_params + operation->parameters, std::end(node.op_params), is_set))
    return "it has a parameter that softhalf does not know";
  return operation->decline != nullptr ? operation->decline(node) : nullptr;
}

bool HasWork(const ggml_tensor& node) {
  const Operation* const operation = OperationOf(node);
  const bool is_view = operation != nullptr && operation->compute == nullptr;
  const bool is_empty = std::find(node.ne, std::end(node.ne), 0) != std::end(node.ne);
  return !is_view && !is_empty && IsSelected(node);
}

}  // namespace softhalf::ggml
