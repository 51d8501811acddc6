// Attention's products as plain loops, which do no more than their contracts ask.
#ifndef ODD_PORT_OWN_ATTENTION_H_
#define ODD_PORT_OWN_ATTENTION_H_

#include "entries.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

struct PortKernels : DefaultKernels {
  static void Matmul(const SequentialMatmul& job) {
    Note(kMatmul);
    for (size_t i = 0; i < job.rows; ++i) {
      for (size_t j = 0; j < kPanelWidth; ++j) {
        float sum = job.resumes ? job.totals.Row(i)[j] : 0;
        for (size_t k = 0; k < job.depth; ++k) {
          sum += job.a.data[i * job.a.row_stride + k * job.a.k_stride] * job.b.Row(k)[j];
        }
        job.totals.Row(i)[j] = sum;
      }
    }
  }

  template <softhalf_dtype kDtype, bool kExact, size_t kQueries>
  static void DotKeys(const CacheRows& keys, const float* q, float* dots, size_t stride) {
    Note(kDotKeys);
    for (size_t i = 0; i < kQueries; ++i, q += RoundUp(keys.cols, kLanes), dots += stride) {
      for (size_t key = 0; key < RoundUp(keys.count, kKeysAtOnce); ++key) {
        dots[key] = 0;
        for (size_t col = 0; key < keys.count && col < keys.cols; ++col)
          dots[key] += q[col] * LoadOne(kDtype, keys.first + key * keys.pitch, col);
      }
    }
  }

  template <softhalf_dtype kDtype, size_t kQueries>
  static void AddWeightedRows(const CacheRows& values, const WeightedSums& sums) {
    Note(kAddWeightedRows);
    for (size_t i = 0; i < kQueries; ++i) {
      float* const totals = sums.totals + i * RoundUp(values.cols, kLanes);
      for (size_t key = 0; key < values.count; ++key) {
        const float weight = sums.weights[i * sums.stride + key];
        for (size_t col = 0; spec_bits(weight) != 0 && col < values.cols; ++col)
          totals[col] += weight * LoadOne(kDtype, values.first + key * values.pitch, col);
      }
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // ODD_PORT_OWN_ATTENTION_H_
