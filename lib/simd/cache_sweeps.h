// Attention kernels for a few queries. They read K and V where they lie, and widen in registers.
#ifndef SOFTHALF_SIMD_CACHE_SWEEPS_H_
#define SOFTHALF_SIMD_CACHE_SWEEPS_H_

#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// Some rows of K or of V.
struct CacheRows {
  const char* first;
  size_t pitch;  // in bytes
  size_t count, cols;
};

// The rows of a cache may be far apart, where no hardware prefetcher follows.
constexpr size_t kPrefetchRows = 32;

// DotKeys writes its dots in whole multiples of this.
constexpr size_t kKeysAtOnce = 2 * kLanes;

// dots[i * stride + j] = the chain of q[i] * k[j]. Each lane is a key. The rows of q are padded to
// whole vectors.
template <softhalf_dtype kDtype, bool kExact, size_t kQueries>
void DotKeys(const CacheRows& rows, const float* q, float* dots, size_t stride) {
  // A lone query takes two vectors of keys, to hide the latency of adding.
  constexpr size_t kGroups = kQueries == 1 ? 2 : 1;
  constexpr size_t kStep = TransposeStep(kDtype);
  constexpr size_t kLineStep = kCacheLine / SizeOf(kDtype);
  const CacheRows k = rows;
  const size_t q_stride = RoundUp(k.cols, kLanes);
  for (size_t key = 0; key < k.count; key += kGroups * kLanes) {
    const auto lines_from = [&](size_t first) SOFTHALF_INLINE_LAMBDA {
      return Lines(k.first + first * k.pitch, k.pitch, k.count - first);
    };
    const Lines lines[2] = {lines_from(key), lines_from(Min(key + kLanes, k.count - 1))};
    Floats sums[kGroups * kQueries];
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = Zeros();
    const auto add = [&](size_t group, size_t col, Floats column) SOFTHALF_INLINE_LAMBDA {
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kQueries; ++i) {
        Floats& sum = sums[group * kQueries + i];
        sum = AddProduct<kExact>(sum, Splat(q[i * q_stride + col]), column);
      }
    };
    size_t col = 0;
    for (; col + kStep <= k.cols; col += kStep) {
      SOFTHALF_UNROLL
      for (size_t group = 0; group < kGroups; ++group) {
        if (col % kLineStep == 0) {
          SOFTHALF_UNROLL
          for (const char* line : lines[group].start) {
            Prefetch(line, kPrefetchRows * k.pitch + col * SizeOf(kDtype));
          }
        }
        ForEachTransposed<kDtype>(lines[group], col,
                                  [&](size_t i, Floats column)
                                      SOFTHALF_INLINE_LAMBDA { add(group, col + i, column); });
      }
    }
    SOFTHALF_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      if (col < k.cols) {
        Floats tail[kMaxTransposeStep];
        const Lines copy = lines[group];  // so that the lines themselves can stay in registers
        TransposeTail<kDtype>(copy, col, k.cols - col, tail);
        for (size_t i = 0; col + i < k.cols; ++i) add(group, col + i, tail[i]);
      }
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kQueries; ++i) {
        StoreFloats(sums[group * kQueries + i], dots + i * stride + key + group * kLanes);
      }
    }
  }
}

// For kVectors vectors of columns from `col` on, each of `lanes` lanes.
template <softhalf_dtype kDtype, size_t kVectors>
SOFTHALF_INLINE void AddWeightedColumns(const CacheRows& v, const float* weights, size_t col,
                                        size_t lanes, float* totals) {
  constexpr size_t kBytes = kVectors * kLanes * SizeOf(kDtype);
  Floats sums[kVectors];
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kVectors; ++i) sums[i] = LoadFloats(totals + col + i * kLanes);
  for (size_t key = 0; key < v.count; ++key) {
    const char* const row = At(kDtype, v.first + key * v.pitch, col);
    SOFTHALF_UNROLL
    for (size_t byte = 0; byte < kBytes; byte += kCacheLine) {
      Prefetch(row, kPrefetchRows * v.pitch + byte);
    }
    if (spec_bits(weights[key]) == 0) continue;
    const Floats weight = Splat(weights[key]);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kVectors; ++i) {
      sums[i] = AddProduct < kDtype !=
                SOFTHALF_FP32 > (sums[i], weight, Load(kDtype, row, i * kLanes, lanes));
    }
  }
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kVectors; ++i) StoreFloats(sums[i], totals + col + i * kLanes);
}

// Goes on with the chains of weight * v in `totals`, from column `col` on. Each lane is a column.
// The weights are shortened for kDtype, and a row whose weight is +0 is not read.
template <softhalf_dtype kDtype, size_t kVectors = SOFTHALF_COMPACT ? 1 : 8>
void AddWeightedRows(const CacheRows& rows, const float* weights, size_t col, float* totals) {
  const CacheRows v = rows;
  for (; col + kVectors * kLanes <= v.cols; col += kVectors * kLanes) {
    AddWeightedColumns<kDtype, kVectors>(v, weights, col, kLanes, totals);
  }
  if (col == v.cols) return;
  if constexpr (kVectors > 1) {
    AddWeightedRows<kDtype, kVectors / 2>(rows, weights, col, totals);
  } else if constexpr (kLanes > 1) {
    AddWeightedColumns<kDtype, 1>(v, weights, col, v.cols - col, totals);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_SIMD_CACHE_SWEEPS_H_
