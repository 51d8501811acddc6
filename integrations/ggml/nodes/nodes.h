// ggml's operations, each under its name there. One computes a node that WhyDeclined has accepted
// and that is not empty, and throws if it cannot.
#ifndef SOFTHALF_GGML_NODES_NODES_H_
#define SOFTHALF_GGML_NODES_NODES_H_

#include "nodes/mask.h"
#include "nodes/rope.h"
#include "softhalf/pointwise.h"
#include "stream.h"

namespace softhalf::ggml {

// Why a node is declined, in words for the user, or null if it is not.
using Reason = const char*;

constexpr Reason kLacksAlibi = "softhalf lacks ALiBi";
constexpr Reason kNeedsRows = "the rows of its result are not contiguous";

// One run through a graph, with what its layers share.
struct Pass {
  Stream& stream;
  RopeTables rope_tables = {};
  MaskBlocks mask_blocks = {};
};

inline float FloatParameter(const ggml_tensor& node, size_t index) {
  float value;
  memcpy(&value, &node.op_params[index], sizeof value);
  return value;
}

// mul_mat.cc
void MulMat(Pass& pass, const ggml_tensor& node);
void MulMatId(Pass& pass, const ggml_tensor& node);
// The type to which a product rounds its activations.
softhalf_dtype ActivationDtype(const ggml_tensor& product);

// attention.cc
struct Attention {
  View q, k, v, y;             // [width, tokens, heads, sequences]
  softhalf_dtype query_dtype;  // to which q is rounded first
  float scale, soft_cap;
  const ggml_tensor* mask;     // [keys, queries, heads, sequences], or null
  const ggml_tensor* kv_rows;  // for each sequence, the row of k and v for each key; or null
};
Reason WhyAttentionDeclined(const Attention& attention);
void Attend(Pass& pass, const Attention& attention);
void FlashAttention(Pass& pass, const ggml_tensor& node);
Reason WhyFlashAttentionDeclined(const ggml_tensor& node);

// rope.cc
void Rope(Pass& pass, const ggml_tensor& node);
Reason WhyRopeDeclined(const ggml_tensor& node);

// rows.cc
void Argsort(Pass& pass, const ggml_tensor& node);
void Glu(Pass& pass, const ggml_tensor& node, softhalf_function function);
void Norm(Pass& pass, const ggml_tensor& node);
void RmsNorm(Pass& pass, const ggml_tensor& node);
void SoftMax(Pass& pass, const ggml_tensor& node);
void SumRows(Pass& pass, const ggml_tensor& node);
Reason WhyNormDeclined(const ggml_tensor& node);
Reason WhyRowsDeclined(const ggml_tensor& node);
Reason WhySoftMaxDeclined(const ggml_tensor& node);

// pointwise.cc
void Binary(Pass& pass, const ggml_tensor& node, softhalf_operator op);
void Clamp(Pass& pass, const ggml_tensor& node);
void Scale(Pass& pass, const ggml_tensor& node);
void Square(Pass& pass, const ggml_tensor& node);
void Unary(Pass& pass, const ggml_tensor& node, softhalf_operator op, softhalf_function function);

// indexing.cc
void GetRows(Pass& pass, const ggml_tensor& node);
void SetRows(Pass& pass, const ggml_tensor& node);

// copy.cc
void Concat(Pass& pass, const ggml_tensor& node);
void Copy(Pass& pass, const ggml_tensor& node);
void Im2col(Pass& pass, const ggml_tensor& node);
void Pad(Pass& pass, const ggml_tensor& node);
void Repeat(Pass& pass, const ggml_tensor& node);
Reason WhyCopyDeclined(const ggml_tensor& node);
Reason WhyIm2colDeclined(const ggml_tensor& node);
Reason WhyPadDeclined(const ggml_tensor& node);

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_NODES_NODES_H_
