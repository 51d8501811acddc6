// GEMV kernels, for one row of A or a few. They read B where it lies, and widen it in registers.
#ifndef SOFTHALF_OPS_GEMM_GEMV_KERNELS_H_
#define SOFTHALF_OPS_GEMM_GEMV_KERNELS_H_

#include "simd/by_lane.h"
#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {

// A few rows of A times `cols` columns of B, over `depth` values of k.
struct GemvArgs {
  const float* a;  // widened rows
  size_t a_stride;
  GemmOperand b;
  size_t cols, depth;
  float* totals;  // each finished run is added here
  size_t stride;  // between rows of the totals, and of the open sums
  // A call along B's rows may cover just part of a run, whose sums then wait in `open_sums`.
  float* open_sums;
  bool resumes, suspends;
  // A call along B's columns may cover just some vectors of the totals.
  size_t first_vector, end_vector;
  size_t prefetch;  // how many bytes ahead in B
  // If several passes read the same B, each prefetches only its share: this many bytes for each k,
  // after the shares of the passes before it. Otherwise 0.
  size_t prefetch_share;
};

// The vectors across one tile of GemvRowMajor: enough for eight sums to hide the latency of adding.
constexpr size_t TileVectors(size_t rows) { return rows == 1 ? 8 : rows == 2 ? 4 : 2; }

// For a B whose rows are contiguous, or packed. `cols` is a multiple of the tile.
template <softhalf_dtype kDtype, bool kExact, size_t kRows>
void GemvRowMajor(const GemvArgs& job) {
  constexpr size_t kVectors = TileVectors(kRows);
  constexpr size_t kGroupVectors = kGroupLines / kLanes;
  const GemvArgs gemv = job;
  const auto for_each_sum = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) body(i, v);
    }
  };
  const bool shares = gemv.prefetch_share != 0;
  const size_t ahead_step = shares ? gemv.prefetch_share : gemv.b.k_stride * SizeOf(kDtype);
  uintptr_t ahead = reinterpret_cast<uintptr_t>(gemv.b.data) + gemv.prefetch;
  for (size_t col = 0; col < gemv.cols; col += kVectors * kLanes) {
    const auto at = [&](float* sums, size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      return sums + i * gemv.stride + col + v * kLanes;
    };
    const char* b = gemv.b.Element(col, 0);
    if (!shares) ahead = reinterpret_cast<uintptr_t>(b) + gemv.prefetch;
    for (size_t k = 0; k < gemv.depth;) {
      Floats sums[kRows][kVectors];
      for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
        sums[i][v] = gemv.resumes ? LoadFloats(at(gemv.open_sums, i, v)) : Zeros();
      });
      const auto step = [&](const auto& add_product) SOFTHALF_INLINE_LAMBDA {
        Floats columns[kVectors];
        for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
          if (i == 0 && v % 2 == 0) {
            const size_t index =
                v / kGroupVectors * gemv.b.group_stride + v % kGroupVectors * kLanes;
            if (kLanes > 1 && v * kLanes * SizeOf(kDtype) % kCacheLine == 0)
              Prefetch(nullptr, ahead + index * SizeOf(kDtype));
            LoadTwo(kDtype, b, index, columns[v], columns[v + 1]);
          }
          sums[i][v] = add_product(sums[i][v], columns[v], i);
        });
        b = At(kDtype, b, gemv.b.k_stride);
        ahead += ahead_step;
      };
      const size_t end = Min(k + kRun, gemv.depth);
      if constexpr (kRows == 1 && SOFTHALF_MULTIPLIES_BY_LANE) {
        for (; k + LaneFactors::kCount <= end; k += LaneFactors::kCount) {
          const LaneFactors row(gemv.a + k);
          SOFTHALF_UNROLL
          for (size_t lane = 0; lane < LaneFactors::kCount; ++lane)
            step([&](Floats sum, Floats column, size_t)
                     SOFTHALF_INLINE_LAMBDA { return row.AddProduct<kExact>(sum, column, lane); });
        }
      }
      for (; k < end; ++k) {
        step([&](Floats sum, Floats column, size_t i) SOFTHALF_INLINE_LAMBDA {
          return AddProduct<kExact>(sum, Splat(gemv.a[i * gemv.a_stride + k]), column);
        });
      }
      if (gemv.suspends) {
        for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
          StoreFloats(sums[i][v], at(gemv.open_sums, i, v));
        });
      } else {
        for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
          StoreFloats(LoadFloats(at(gemv.totals, i, v)) + sums[i][v], at(gemv.totals, i, v));
        });
      }
    }
  }
}

// Wide vectors are short of loads, not of shuffles. So GemvColumnMajor takes rows in pairs, which
// are interleaved in memory: one broadcast brings both, and serves a vector of columns twice, as it
// is and with its neighbouring lanes exchanged.
constexpr size_t PairedRows(size_t rows) {
  return kLanes == 8 && rows > 2 ? RoundDown(rows, 2) : 0;
}

template <class Vector>
SOFTHALF_INLINE Vector SplatPair(const float* from) {
  uint64_t pair;
  __builtin_memcpy(&pair, from, sizeof pair);
  const hn::DFromV<Vector> tag;
  return hn::BitCast(tag, hn::Set(hn::Repartition<uint64_t, decltype(tag)>(), pair));
}

// kRuns runs of `depth` terms each, from k on, for one vector of columns. Runs are independent, so
// several at once hide the latency of adding when there are few rows.
template <softhalf_dtype kDtype, bool kExact, size_t kRows, size_t kRuns>
SOFTHALF_INLINE void AddRuns(const GemvArgs& gemv, const LanePointers& lines, size_t k,
                             size_t depth, float* totals) {
  constexpr size_t kStep = TransposeStep(kDtype);
  constexpr size_t kBytesPerRound = kRuns * kStep * SizeOf(kDtype);
  Floats sums[kRuns][kRows];
  SOFTHALF_UNROLL
  for (size_t run = 0; run < kRuns; ++run) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i) sums[run][i] = Zeros();
  }
  static constexpr size_t kPaired = PairedRows(kRows);  // static, or GCC 8 would capture it
  const auto add = [&](size_t run, size_t index, auto column) SOFTHALF_INLINE_LAMBDA {
    if constexpr (kPaired > 0) {
      const Floats exchanged = Shuffle2301(column);
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kPaired; i += 2) {
        const auto pair = SplatPair<decltype(column)>(gemv.a + i * gemv.a_stride + 2 * index);
        sums[run][i] = AddProduct<kExact>(sums[run][i], pair, column);
        sums[run][i + 1] = AddProduct<kExact>(sums[run][i + 1], pair, exchanged);
      }
    }
    SOFTHALF_UNROLL
    for (size_t i = kPaired; i < kRows; ++i) {
      const Floats row = Splat(gemv.a[i * gemv.a_stride + index]);
      sums[run][i] = AddProduct<kExact>(sums[run][i], row, column);
    }
  };
  const size_t end = k + depth;
  for (size_t done = k * SizeOf(kDtype); k + kStep <= end; k += kStep, done += kBytesPerRound) {
    if (kLanes > 1 && done % kCacheLine == 0) lines.PrefetchAt(done + gemv.prefetch);
    TransposedStep<kDtype> steps[kRuns];
    SOFTHALF_UNROLL
    for (size_t run = 0; run < kRuns; ++run) steps[run].Load(lines, k + run * kRun);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kStep; ++i) {
      SOFTHALF_UNROLL
      for (size_t run = 0; run < kRuns; ++run) add(run, k + run * kRun + i, steps[run][i]);
    }
  }
  if (kRuns == 1 && k < end) {
    Floats tail[kMaxTransposeStep];
    const LanePointers copy = lines;  // so that the lines themselves can stay in registers
    TransposeTail<kDtype>(copy, k, end - k, tail);
    for (size_t i = 0; k + i < end; ++i) add(0, k + i, tail[i]);
  }
  if constexpr (kPaired > 0) {
    static_assert(kRuns == 1);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kPaired; i += 2) {
      const auto straight = sums[0][i], crossed = Shuffle2301(sums[0][i + 1]);
      sums[0][i] = OddEven(crossed, straight);
      sums[0][i + 1] = OddEven(straight, crossed);
    }
  }
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kRows; ++i) {
    Floats total = LoadFloats(totals + i * gemv.stride);
    SOFTHALF_UNROLL
    for (size_t run = 0; run < kRuns; ++run) total = total + sums[run][i];
    StoreFloats(total, totals + i * gemv.stride);
  }
}

// One row takes this many values of k at a time.
constexpr size_t kRowStep = kLanes == 1 ? LaneFactors::kCount : 16;

// The vectors of columns that one row keeps going, to hide the latency of adding. Transposing
// 256 bits of fp16 takes more registers.
constexpr size_t RowVectors(softhalf_dtype dtype) {
  return kLanes == 8 && dtype == SOFTHALF_FP16 ? 3 : 4;
}

// One row times that many vectors of columns, each `apart` vectors after the last, over `depth`
// values of k. That is a multiple of kRowStep. Unlike several runs, they share the row's values,
// and read each line in order.
template <softhalf_dtype kDtype, bool kExact>
SOFTHALF_INLINE void AddVectors(const GemvArgs& gemv, const LanePointers& lines, size_t apart,
                                size_t depth, float* totals) {
  constexpr size_t kStep = kLanes == 1 ? 2 : TransposeStep(kDtype), kSize = SizeOf(kDtype);
  constexpr size_t kRowVectors = RowVectors(kDtype);
  // Those whose steps fit the registers together, and are interleaved.
  constexpr size_t kFp16Together = kLanes == 8 ? kRowVectors : 1;
  constexpr size_t kTogether = kLanes == 1 ? 1 : kDtype == SOFTHALF_FP16 ? kFp16Together : 2;
  const size_t distance = apart * gemv.b.line_stride;
  for (size_t k = 0; k < depth;) {
    Floats sums[kRowVectors];
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = Zeros();
    for (const size_t end = Min(k + kRun, depth); k < end; k += kRowStep) {
      // Over each cache line, the vectors take turns to prefetch.
      constexpr size_t kTurns = kCacheLine / (kRowStep * kSize);
      SOFTHALF_UNROLL
      for (size_t v = 0; kLanes > 1 && v < kRowVectors; v += kTurns)
        lines.PrefetchAt((k + Min(v + k / kRowStep % kTurns, kRowVectors - 1) * distance) * kSize +
                         4 * kCacheLine);
      SOFTHALF_UNROLL
      for (size_t first = 0; first < kRowStep; first += kStep) {
        const auto add = [&](size_t v, size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
          const size_t lane = (first + i) % LaneFactors::kCount;
          sums[v] = LaneFactors(gemv.a + k + first + i - lane).AddProduct<kExact>(sums[v], x, lane);
        };
        SOFTHALF_UNROLL
        for (size_t v = 0; v < kRowVectors; v += kTogether) {
          if constexpr (kLanes == 1) {
            Floats even, odd;
            LoadTwo(kDtype, lines.start[0], k + first + v * distance, even, odd);
            add(v, 0, even);
            add(v, 1, odd);
          } else {
            TransposedStep<kDtype> steps[kTogether];
            SOFTHALF_UNROLL
            for (size_t j = 0; j < kTogether; ++j)
              steps[j].Load(lines, k + first + (v + j) * distance);
            SOFTHALF_UNROLL_ALWAYS
            for (size_t s = 0; s < kStep * kTogether; ++s)
              add(v + s % kTogether, s / kTogether, steps[s % kTogether][s / kTogether]);
          }
        }
      }
    }
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kRowVectors; ++v) {
      float* const total = totals + v * apart * kLanes;
      StoreFloats(LoadFloats(total) + sums[v], total);
    }
  }
}

// The columns that each lane of GemvColumnMajor takes. An odd number keeps the lanes' streams from
// being a multiple of 4 KiB apart, where they would compete for the same cache sets.
constexpr size_t LaneSpacing(size_t cols) {
  const size_t least = DivideUp(cols, kLanes);
  return kLanes > 1 && least >= 32 ? least | 1 : least;
}

// The first column of a lane. The last ones may overlap their neighbours.
constexpr size_t LaneStart(size_t cols, size_t lane) {
  return Min(lane * LaneSpacing(cols), cols - LaneSpacing(cols));
}

// For a B whose columns are contiguous. Each lane takes consecutive columns, so that it reads one
// long stream, which memory serves fastest. The totals are interleaved accordingly: that of column
// LaneStart(cols, j) + i is at i * kLanes + j.
template <softhalf_dtype kDtype, bool kExact, size_t kRows>
void GemvColumnMajor(const GemvArgs& job) {
  constexpr size_t kRuns = kRows <= 2 ? 2 : 1;
  const GemvArgs gemv = job;
  const size_t spacing = LaneSpacing(gemv.cols);
  const size_t line_bytes = gemv.b.line_stride * SizeOf(kDtype);
  const auto lines_of = [&](size_t vector) SOFTHALF_INLINE_LAMBDA {
    return LanePointers(gemv.b.Element(vector, 0), line_bytes, gemv.cols - spacing + 1, spacing);
  };
  const size_t end = Min(gemv.end_vector, spacing);
  size_t i = gemv.first_vector;
  // SSE has too few registers for several vectors, unless widening fp16 takes most of the time.
  constexpr bool kSpills = kLanes == 4 && !SOFTHALF_MULTIPLIES_BY_LANE && kDtype != SOFTHALF_FP16;
  // More streams are too many where all of them fall into the same cache sets.
  if (kRows == 1 && !kSpills && (kLanes == 1 || line_bytes % 2048 != 0)) {
    const size_t share = (end - i) / RowVectors(kDtype), taken = share * RowVectors(kDtype);
    const size_t depth = RoundDown(gemv.depth, gemv.depth % kRowStep == 0 ? kRowStep : kRun);
    for (size_t j = i; depth > 0 && j < i + share; ++j) {
      AddVectors<kDtype, kExact>(gemv, lines_of(j), share, depth, gemv.totals + j * kLanes);
    }
    for (size_t j = i; depth < gemv.depth && j < i + taken; ++j) {
      AddRuns<kDtype, kExact, 1, 1>(gemv, lines_of(j), depth, gemv.depth - depth,
                                    gemv.totals + j * kLanes);
    }
    i += taken;
  }
  for (; i < end; ++i) {
    const LanePointers lines = lines_of(i);
    float* const totals = gemv.totals + i * kLanes;
    size_t k = 0;
    for (; kRuns > 1 && k + kRuns * kRun <= gemv.depth; k += kRuns * kRun) {
      AddRuns<kDtype, kExact, kRows, kRuns>(gemv, lines, k, kRun, totals);
    }
    for (; k < gemv.depth; k += kRun) {
      AddRuns<kDtype, kExact, kRows, 1>(gemv, lines, k, Min(gemv.depth - k, kRun), totals);
    }
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_GEMV_KERNELS_H_
