// Attention kernels for a few queries. They read K and V where they lie, and widen in registers.
#ifndef SOFTHALF_OPS_ATTENTION_DECODE_KERNELS_H_
#define SOFTHALF_OPS_ATTENTION_DECODE_KERNELS_H_

#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// Some rows of K or of V.
struct CacheRows {
  const char* first;
  size_t pitch;  // in bytes
  size_t count, cols;
};

// The kernels hop between rows and columns, which no hardware prefetcher follows. So they prefetch
// this many rows ahead, at the pace at which they read.
constexpr size_t kPrefetchRows = 32;

// Prefetches whole rows in address order, from kPrefetchRows after `row` on.
class RowPrefetcher {
 public:
  SOFTHALF_INLINE RowPrefetcher(const char* row, size_t pitch, size_t row_bytes)
      : row_(row), pitch_(pitch), row_bytes_(row_bytes), start_(kPrefetchRows * pitch) {}

  template <size_t kBytes>
  SOFTHALF_INLINE void Advance() {
    constexpr size_t kPace = Min(kBytes, kCacheLine);
    SOFTHALF_UNROLL
    for (size_t done = 0; done < kBytes; done += kPace) {
      Prefetch(row_, start_ + byte_);
      byte_ += kPace;
      if (byte_ >= row_bytes_) {
        byte_ = 0;
        start_ += pitch_;
      }
    }
  }

 private:
  const char* row_;
  size_t pitch_, row_bytes_, start_;
  size_t byte_ = 0;
};

// DotKeys writes its dots in whole multiples of this.
constexpr size_t kKeysAtOnce = 2 * kLanes;

// dots[i * stride + j] = the sum of q[i] * k[j], from +0 in the order of the columns. Each lane is
// a key. The rows of q are padded to whole vectors. It may fuse if kExact.
template <softhalf_dtype kDtype, bool kExact, size_t kQueries>
SOFTHALF_INLINE void DotKeys(const CacheRows& rows, const float* q, float* dots, size_t stride) {
  // A lone query takes two vectors of keys, to hide the latency of adding.
  constexpr size_t kGroups = kQueries == 1 ? 2 : 1;
  constexpr size_t kStep = TransposeStep(kDtype);
  const CacheRows k = rows;
  const size_t q_stride = RoundUp(k.cols, kLanes);
  for (size_t key = 0; key < k.count; key += kGroups * kLanes) {
    const auto lines_from = [&](size_t first) SOFTHALF_INLINE_LAMBDA {
      return LanePointers(k.first + first * k.pitch, k.pitch, k.count - first);
    };
    const LanePointers lines[2] = {lines_from(key), lines_from(Min(key + kLanes, k.count - 1))};
    RowPrefetcher ahead(lines[0].start[0], k.pitch, k.cols * SizeOf(kDtype));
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
        ahead.template Advance<kStep * kLanes * SizeOf(kDtype)>();
        ForEachTransposed<kDtype>(lines[group], col,
                                  [&](size_t i, Floats column)
                                      SOFTHALF_INLINE_LAMBDA { add(group, col + i, column); });
      }
    }
    SOFTHALF_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      if (col < k.cols) {
        Floats tail[kMaxTransposeStep];
        const LanePointers copy =
            lines[group];  // so that the lines themselves can stay in registers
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

// Rows of weights for some queries, and their totals, whose rows are padded to whole vectors.
struct WeightedSums {
  const float* weights;
  size_t stride;
  float* totals;
};

// For kVectors vectors of columns from `col` on, each of `lanes` lanes. Unless kSkipsZeros, it
// returns false with nothing done if a sum is NaN, since a weight of 0 may have met Inf or NaN.
template <softhalf_dtype kDtype, size_t kQueries, size_t kVectors, bool kSkipsZeros>
SOFTHALF_INLINE bool AddWeightedColumns(const CacheRows& v, const WeightedSums& job, size_t col,
                                        size_t lanes, RowPrefetcher& ahead) {
  Floats sums[kQueries][kVectors];
  const auto for_each_sum = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kQueries; ++i) {
      SOFTHALF_UNROLL
      for (size_t j = 0; j < kVectors; ++j) body(sums[i][j], i, j * kLanes);
    }
  };
  const auto total = [&](size_t i, size_t j) SOFTHALF_INLINE_LAMBDA {
    return job.totals + i * RoundUp(v.cols, kLanes) + col + j;
  };
  for_each_sum([&](Floats& sum, size_t i, size_t j)
                   SOFTHALF_INLINE_LAMBDA { sum = LoadFloats(total(i, j)); });
  for (size_t key = 0; key < v.count; ++key) {
    const char* const row = At(kDtype, v.first + key * v.pitch, col);
    if (!kSkipsZeros) ahead.Advance<kVectors * kLanes * SizeOf(kDtype)>();
    for_each_sum([&](Floats& sum, size_t i, size_t j) SOFTHALF_INLINE_LAMBDA {
      const float weight = job.weights[i * job.stride + key];
      if (kSkipsZeros && spec_bits(weight) == 0) return;
      sum =
          AddProduct < kDtype != SOFTHALF_FP32 > (sum, Splat(weight), Load(kDtype, row, j, lanes));
    });
  }
  Floats all = Zeros();
  for_each_sum([&](Floats& sum, size_t, size_t) SOFTHALF_INLINE_LAMBDA { all = all + sum; });
  if (!kSkipsZeros && !hn::AllFalse(FloatTag(), hn::IsNaN(all))) return false;
  for_each_sum([&](Floats& sum, size_t i, size_t j)
                   SOFTHALF_INLINE_LAMBDA { StoreFloats(sum, total(i, j)); });
  return true;
}

// Adds weight * v to the totals, in the order of the keys. Each lane is a column. The weights are
// rounded so that a 16-bit product is exact, and those that are +0 leave their row out.
template <softhalf_dtype kDtype, size_t kQueries>
SOFTHALF_INLINE void AddWeightedRows(const CacheRows& rows, const WeightedSums& sums) {
  // Enough for eight sums to hide the latency of adding.
  constexpr size_t kVectors = 8 / kQueries;
  const CacheRows v = rows;
  const WeightedSums job = sums;
  RowPrefetcher ahead(v.first, v.pitch, v.cols * SizeOf(kDtype));
  size_t col = 0;
  const auto add_columns = [&](auto vectors) SOFTHALF_INLINE_LAMBDA {
    constexpr size_t kCount = decltype(vectors)();
    while (col + kCount * kLanes <= v.cols &&
           AddWeightedColumns<kDtype, kQueries, kCount, false>(v, job, col, kLanes, ahead)) {
      col += kCount * kLanes;
    }
  };
  if constexpr (!SOFTHALF_COMPACT) {
    add_columns(Constant<kVectors>());
    add_columns(Constant<kVectors / 2>());
  }
  for (; col < v.cols; col += kLanes) {
    AddWeightedColumns<kDtype, kQueries, 1, true>(v, job, col, Min(v.cols - col, kLanes), ahead);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_DECODE_KERNELS_H_
