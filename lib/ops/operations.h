// What api/ calls once the arguments are checked. Each operation exists at every level.
#ifndef SOFTHALF_OPS_OPERATIONS_H_
#define SOFTHALF_OPS_OPERATIONS_H_

#include "levels.h"
#include "softhalf/softhalf.h"

namespace softhalf {

struct AttentionInputs {
  const void *q, *k, *v, *bias, *mask;
};

struct AttentionBackwardBuffers {
  const void* y;
  const float* statistics;
  const void* dy;
  void *dq, *dk, *dv, *dbias;
};

struct GemmBuffers {
  const void *a, *b, *bias;
  void* c;
};

enum class SoftmaxKind { kPlain, kLog };

struct SoftmaxBuffers {
  const void *x, *mask;
  void* y;
};

struct SoftmaxBackwardBuffers {
  const void *y, *dy, *mask;
  void* dx;
};

struct CrossEntropyBuffers {
  const void *logits, *targets;
  float *row_losses, *loss;
  void* gradient;
};

struct OptimizerBuffers {
  void* weights;
  const void* gradients;
  void *moment1, *moment2, *extra;
};

struct Array {
  softhalf_dtype dtype;
  size_t count;
  const void* values;
};

static inline int64_t IndexAt(softhalf_dtype dtype, const void* indices, size_t i) {
  if (dtype == SOFTHALF_INT32) return static_cast<const int32_t*>(indices)[i];
  return static_cast<const int64_t*>(indices)[i];
}

static inline bool IsIndexBelow(int64_t index, size_t end) {
  return index >= 0 && static_cast<uint64_t>(index) < end;
}

// The workspace functions return the best number of bytes.
#define SOFTHALF_DECLARE_OPERATIONS(level, unused)                                                \
  namespace level {                                                                               \
  void Attention(const softhalf_context&, const softhalf_attention_args&, const AttentionInputs&, \
                 void* y, float* statistics);                                                     \
  softhalf_workspace_size AttentionWorkspace(const softhalf_attention_args&, size_t threads);     \
  void AttentionBackward(const softhalf_context&, const softhalf_attention_backward_args&,        \
                         const AttentionInputs&, const AttentionBackwardBuffers&);                \
  softhalf_workspace_size AttentionBackwardWorkspace(const softhalf_attention_backward_args&,     \
                                                     size_t threads);                             \
  void Convert(const softhalf_context&, const softhalf_convert_args&, const void* source,         \
               void* destination);                                                                \
  void Gemm(const softhalf_context&, const softhalf_gemm_args&, const GemmBuffers&);              \
  size_t GemmWorkspace(const softhalf_gemm_args&, size_t threads);                                \
  void PackWeights(const softhalf_context&, const softhalf_layout&, const void* b, void* groups); \
  void Softmax(const softhalf_context&, const softhalf_softmax_args&, SoftmaxKind,                \
               const SoftmaxBuffers&);                                                            \
  size_t SoftmaxWorkspace(const softhalf_layout& x, size_t threads);                              \
  void SoftmaxBackward(const softhalf_context&, const softhalf_softmax_backward_args&,            \
                       SoftmaxKind, const SoftmaxBackwardBuffers&);                               \
  void CrossEntropy(const softhalf_context&, const softhalf_cross_entropy_args&,                  \
                    size_t counted_rows, const CrossEntropyBuffers&);                             \
  void OptimizerStep(const softhalf_context&, const softhalf_optimizer_args&,                     \
                     const OptimizerBuffers&);                                                    \
  void CountNonFinite(const softhalf_context&, const Array&, uint64_t* non_finite);               \
  void SumSquares(const softhalf_context&, const Array&, double* sum);                            \
  void ScanFp16Range(const softhalf_context&, const Array&, softhalf_fp16_range* range);          \
  }

SOFTHALF_FOR_EACH_LEVEL(SOFTHALF_DECLARE_OPERATIONS, )

}  // namespace softhalf

#endif  // SOFTHALF_OPS_OPERATIONS_H_
