// The part of operations.h for the layers of a transformer other than attention.
#ifndef SOFTHALF_OPS_LAYERS_H_
#define SOFTHALF_OPS_LAYERS_H_

#include "ops/operations.h"

namespace softhalf {

enum class Operator { kAdd, kMultiply };
enum class NormKind { kRms, kLayer };
enum class Direction { kForward, kBackward };

struct BinaryBuffers {
  const void *a, *b;
  void* y;
};

struct NormBuffers {
  const void *x, *residual, *weight, *bias;
  void *sum, *y;
  float* statistics;
};

struct NormBackwardBuffers {
  const void* x;
  const float* statistics;
  const void *weight, *dy, *dsum;
  void *dx, *dweight, *dbias;
};

struct ActivationBuffers {
  const void *x, *up;
  void* y;
};

struct ActivationBackwardBuffers {
  const void *x, *up, *dy;
  void *dx, *dup;
};

struct RotaryBuffers {
  const void* x;
  const float* table;
  const void* positions;
  void* y;
};

// Sums and the backward passes that sum may get an empty input, but no operation an empty output.
#define SOFTHALF_DECLARE_LAYERS(level, unused)                                                    \
  namespace level {                                                                               \
  void Binary(const softhalf_context&, const softhalf_binary_args&, Operator,                     \
              const BinaryBuffers&);                                                              \
  void RowSums(const softhalf_context&, const softhalf_sums_args&, const void* x, void* y);       \
  void ColumnSums(const softhalf_context&, const softhalf_sums_args&, const void* x, void* y);    \
  void Norm(const softhalf_context&, const softhalf_norm_args&, NormKind, const NormBuffers&);    \
  void NormBackward(const softhalf_context&, const softhalf_norm_backward_args&, NormKind,        \
                    const NormBackwardBuffers&);                                                  \
  void Activation(const softhalf_context&, const softhalf_activation_args&,                       \
                  const ActivationBuffers&);                                                      \
  void GemmActivation(const softhalf_context&, const softhalf_gemm_args&, softhalf_function,      \
                      const GemmBuffers&);                                                        \
  void ActivationBackward(const softhalf_context&, const softhalf_activation_backward_args&,      \
                          const ActivationBackwardBuffers&);                                      \
  void RotaryTable(const softhalf_context&, const softhalf_rotary_table_args&,                    \
                   const double* frequencies, float* table);                                      \
  void Rotary(const softhalf_context&, const softhalf_rotary_args&, Direction,                    \
              const RotaryBuffers&);                                                              \
  void Embedding(const softhalf_context&, const softhalf_embedding_args&, const void* table,      \
                 const void* indices, void* y);                                                   \
  void EmbeddingBackward(const softhalf_context&, const softhalf_embedding_args&, const void* dy, \
                         const void* indices, void* dtable);                                      \
  size_t EmbeddingBackwardWorkspace(const softhalf_embedding_args&, size_t threads);              \
  }

SOFTHALF_FOR_EACH_LEVEL(SOFTHALF_DECLARE_LAYERS, )

}  // namespace softhalf

#endif  // SOFTHALF_OPS_LAYERS_H_
