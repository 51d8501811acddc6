// The reference for bits: each operation as plain scalar loops, sharing only lib/spec/ with the
// library. Each takes the arguments of the C function, which must be valid, and needs no heap.
#ifndef SOFTHALF_TESTS_REFERENCE_REFERENCE_H_
#define SOFTHALF_TESTS_REFERENCE_REFERENCE_H_

#include "softhalf/softhalf.h"

namespace reference {

void Attention(const softhalf_attention_args& args, const void* q, const void* k, const void* v,
               const void* bias, const void* mask, void* y, float* statistics);
void AttentionBackward(const softhalf_attention_backward_args& args, const void* q, const void* k,
                       const void* v, const void* bias, const void* mask, const void* y,
                       const float* statistics, const void* dy, void* dq, void* dk, void* dv,
                       void* dbias);

void Convert(const softhalf_convert_args& args, const void* source, void* destination);

// B is never packed. A `function` of 0 is none.
void Gemm(const softhalf_gemm_args& args, const void* a, const void* b, const void* bias, void* c,
          softhalf_function function = 0);

void Softmax(const softhalf_softmax_args& args, bool is_log, const void* x, const void* mask,
             void* y);
void SoftmaxBackward(const softhalf_softmax_backward_args& args, bool is_log, const void* y,
                     const void* dy, const void* mask, void* dx);
void CrossEntropy(const softhalf_cross_entropy_args& args, const void* logits, const void* targets,
                  float* row_losses, float* loss, void* gradient);

void OptimizerStep(const softhalf_optimizer_args& args, void* weights, const void* gradients,
                   void* moment1, void* moment2, void* extra);

double SumSquares(softhalf_dtype dtype, size_t count, const void* values);
softhalf_fp16_range Fp16Range(softhalf_dtype dtype, size_t count, const void* values);

// Of these, only Binary and Scale work in place.
void Binary(const softhalf_binary_args& args, bool is_product, const void* a, const void* b,
            void* y);
void Scale(const softhalf_scale_args& args, const void* x, void* y);
void RowSums(const softhalf_sums_args& args, const void* x, void* y);
void ColumnSums(const softhalf_sums_args& args, const void* x, void* y);
void Norm(const softhalf_norm_args& args, bool is_layer, const void* x, const void* residual,
          const void* weight, const void* bias, void* sum, void* y, float* statistics);
void NormBackward(const softhalf_norm_backward_args& args, bool is_layer, const void* x,
                  const float* statistics, const void* weight, const void* dy, const void* dsum,
                  void* dx, void* dweight, void* dbias);
void Activation(const softhalf_activation_args& args, const void* x, const void* up, void* y);
void ActivationBackward(const softhalf_activation_backward_args& args, const void* x,
                        const void* up, const void* dy, void* dx, void* dup);
void RotaryTable(const softhalf_rotary_table_args& args, const double* frequencies, float* table);
void Rotary(const softhalf_rotary_args& args, bool is_backward, const void* x, const float* table,
            const void* positions, void* y);
void Embedding(const softhalf_embedding_args& args, const void* table, const void* indices,
               void* y);
void EmbeddingBackward(const softhalf_embedding_args& args, const void* dy, const void* indices,
                       void* dtable);

}  // namespace reference

#endif  // SOFTHALF_TESTS_REFERENCE_REFERENCE_H_
