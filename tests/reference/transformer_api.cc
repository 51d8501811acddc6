// The transformer's part of the C API on the reference loops: see core_api.cc.
#include "reference/reference.h"

softhalf_status softhalf_attention(const softhalf_context* /*context*/,
                                   const softhalf_attention_args* args, const void* q,
                                   const void* k, const void* v, const void* bias, const void* mask,
                                   void* y, float* statistics) {
  reference::Attention(*args, q, k, v, bias, mask, y, statistics);
  return {};
}

softhalf_status softhalf_attention_backward(const softhalf_context* /*context*/,
                                            const softhalf_attention_backward_args* args,
                                            const void* q, const void* k, const void* v,
                                            const void* bias, const void* mask, const void* y,
                                            const float* statistics, const void* dy, void* dq,
                                            void* dk, void* dv, void* dbias) {
  reference::AttentionBackward(*args, q, k, v, bias, mask, y, statistics, dy, dq, dk, dv, dbias);
  return {};
}

softhalf_status softhalf_attention_workspace(const softhalf_attention_args* /*args*/,
                                             size_t /*threads*/,
                                             softhalf_workspace_size* /*size*/) {
  return {};
}

softhalf_status softhalf_attention_backward_workspace(
    const softhalf_attention_backward_args* /*args*/, size_t /*threads*/,
    softhalf_workspace_size* /*size*/) {
  return {};
}

softhalf_status softhalf_rms_norm(const softhalf_context* /*context*/,
                                  const softhalf_norm_args* args, const void* x,
                                  const void* residual, const void* weight, const void* bias,
                                  void* sum, void* y, float* statistics) {
  reference::Norm(*args, false, x, residual, weight, bias, sum, y, statistics);
  return {};
}

softhalf_status softhalf_rms_norm_backward(const softhalf_context* /*context*/,
                                           const softhalf_norm_backward_args* args, const void* x,
                                           const float* statistics, const void* weight,
                                           const void* dy, const void* dsum, void* dx,
                                           void* dweight, void* dbias) {
  reference::NormBackward(*args, false, x, statistics, weight, dy, dsum, dx, dweight, dbias);
  return {};
}

softhalf_status softhalf_layer_norm(const softhalf_context* /*context*/,
                                    const softhalf_norm_args* args, const void* x,
                                    const void* residual, const void* weight, const void* bias,
                                    void* sum, void* y, float* statistics) {
  reference::Norm(*args, true, x, residual, weight, bias, sum, y, statistics);
  return {};
}

softhalf_status softhalf_layer_norm_backward(const softhalf_context* /*context*/,
                                             const softhalf_norm_backward_args* args, const void* x,
                                             const float* statistics, const void* weight,
                                             const void* dy, const void* dsum, void* dx,
                                             void* dweight, void* dbias) {
  reference::NormBackward(*args, true, x, statistics, weight, dy, dsum, dx, dweight, dbias);
  return {};
}

softhalf_status softhalf_activation(const softhalf_context* /*context*/,
                                    const softhalf_activation_args* args, const void* x,
                                    const void* up, void* y) {
  reference::Activation(*args, x, up, y);
  return {};
}

softhalf_status softhalf_activation_backward(const softhalf_context* /*context*/,
                                             const softhalf_activation_backward_args* args,
                                             const void* x, const void* up, const void* dy,
                                             void* dx, void* dup) {
  reference::ActivationBackward(*args, x, up, dy, dx, dup);
  return {};
}

softhalf_status softhalf_rotary_table(const softhalf_context* /*context*/,
                                      const softhalf_rotary_table_args* args,
                                      const double* frequencies, float* table) {
  reference::RotaryTable(*args, frequencies, table);
  return {};
}

softhalf_status softhalf_rotary(const softhalf_context* /*context*/,
                                const softhalf_rotary_args* args, const void* x, const float* table,
                                const void* positions, void* y) {
  reference::Rotary(*args, false, x, table, positions, y);
  return {};
}

softhalf_status softhalf_rotary_backward(const softhalf_context* /*context*/,
                                         const softhalf_rotary_args* args, const void* dy,
                                         const float* table, const void* positions, void* dx) {
  reference::Rotary(*args, true, dy, table, positions, dx);
  return {};
}

softhalf_status softhalf_embedding(const softhalf_context* /*context*/,
                                   const softhalf_embedding_args* args, const void* table,
                                   const void* indices, void* y) {
  reference::Embedding(*args, table, indices, y);
  return {};
}

softhalf_status softhalf_embedding_backward(const softhalf_context* /*context*/,
                                            const softhalf_embedding_args* args, const void* dy,
                                            const void* indices, void* dtable) {
  reference::EmbeddingBackward(*args, dy, indices, dtable);
  return {};
}

softhalf_status softhalf_add(const softhalf_context* /*context*/, const softhalf_binary_args* args,
                             const void* a, const void* b, void* y) {
  reference::Binary(*args, false, a, b, y);
  return {};
}

softhalf_status softhalf_multiply(const softhalf_context* /*context*/,
                                  const softhalf_binary_args* args, const void* a, const void* b,
                                  void* y) {
  reference::Binary(*args, true, a, b, y);
  return {};
}

softhalf_status softhalf_scale(const softhalf_context* /*context*/, const softhalf_scale_args* args,
                               const void* x, void* y) {
  reference::Scale(*args, x, y);
  return {};
}

softhalf_status softhalf_row_sums(const softhalf_context* /*context*/,
                                  const softhalf_sums_args* args, const void* x, void* y) {
  reference::RowSums(*args, x, y);
  return {};
}

softhalf_status softhalf_column_sums(const softhalf_context* /*context*/,
                                     const softhalf_sums_args* args, const void* x, void* y) {
  reference::ColumnSums(*args, x, y);
  return {};
}

softhalf_status softhalf_gemm_activation(const softhalf_context* /*context*/,
                                         const softhalf_gemm_args* args, softhalf_function function,
                                         const void* a, const void* b, const void* bias, void* c) {
  reference::Gemm(*args, a, b, bias, c, function);
  return {};
}
