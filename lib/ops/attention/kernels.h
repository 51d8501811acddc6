// Attention's table of kernels. A port derives PortKernels from the default, replaces any entries,
// and names that header in SOFTHALF_PORT_ATTENTION. The defaults' comments give the contracts.
#ifndef SOFTHALF_OPS_ATTENTION_KERNELS_H_
#define SOFTHALF_OPS_ATTENTION_KERNELS_H_

#include "ops/attention/decode_kernels.h"
#include "ops/attention/matmul.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

struct DefaultKernels {
  // Every product of prefill and of the backward pass.
  static SOFTHALF_INLINE void Matmul(const SequentialMatmul& matmul) { DefaultMatmul(matmul); }

  // Decoding's two products, for kQueries heads that share their keys and values.
  template <softhalf_dtype kDtype, bool kExact, size_t kQueries>
  static void DotKeys(const CacheRows& keys, const float* q, float* dots, size_t stride) {
    attention::DotKeys<kDtype, kExact, kQueries>(keys, q, dots, stride);
  }
  template <softhalf_dtype kDtype, size_t kQueries>
  static void AddWeightedRows(const CacheRows& values, const WeightedSums& sums) {
    attention::AddWeightedRows<kDtype, kQueries>(values, sums);
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#ifdef SOFTHALF_PORT_ATTENTION
#include SOFTHALF_PORT_ATTENTION
#endif

namespace softhalf::SOFTHALF_LEVEL::attention {

#ifdef SOFTHALF_PORT_ATTENTION
using Kernels = PortKernels;
#else
using Kernels = DefaultKernels;
#endif

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_KERNELS_H_
