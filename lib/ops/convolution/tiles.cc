#include "ops/convolution/tiles.h"

#include "simd/by_lane.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

template <size_t kRows, size_t kVectors>
SOFTHALF_INLINE void FinishTile(const Run& run, size_t row, size_t col,
                                Floats (&sums)[kRows][kVectors]) {
  const Fused fused = *run.fused;
  const auto add = [&](const auto& addend) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kVectors; ++s)
      sums[s / kVectors][s % kVectors] += addend(row + s / kVectors, col + s % kVectors * kLanes);
  };
  if (!run.first)
    add([&](size_t i, size_t j)
            SOFTHALF_INLINE_LAMBDA { return LoadFloats(run.totals + i * run.cols + j); });
  add([&](size_t, size_t j) SOFTHALF_INLINE_LAMBDA { return LoadFloats(fused.bias + j); });
  const auto finish = [&](softhalf_dtype dtype) SOFTHALF_INLINE_LAMBDA {
    if (fused.residual.dtype != SOFTHALF_NONE)
      add([&](size_t i, size_t j) SOFTHALF_INLINE_LAMBDA {
        return Load(dtype, fused.residual.data, i * fused.residual.row_stride + j);
      });
    Clamp(fused.function, sums);
    char* y = At(dtype, fused.y.data, row * fused.y.row_stride + col);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i, y = At(dtype, y, fused.y.row_stride))
      StoreUntested<kVectors>(dtype, sums[i], y);
  };
  fused.y.dtype == SOFTHALF_BF16 ? finish(SOFTHALF_BF16) : finish(SOFTHALF_FP16);
}

// Where a load has no free index, or serves four lanes, steps come in fours.
constexpr bool kTakesFours = !SOFTHALF_COMPACT && !HWY_ARCH_X86 && hwy::IsSame<Vector, Floats>();

// The micro-kernel: kRows x kVectors sums stay in registers for the run. One vector beyond
// kTileVectors comes from the next panel.
template <bool kExact, size_t kRows, size_t kVectors>
SOFTHALF_INLINE void MultiplyTile(const Run& run, size_t row, size_t col) {
  constexpr size_t kPanelCols = Min(kVectors, kTileVectors) * kVectorFloats;
  const float* const panel = run.b + col * run.slab_depth;
  const float* b = panel + run.skipped * kPanelCols;
  const float* beyond = panel + run.slab_depth * kPanelCols + run.skipped * kVectorFloats;
  Vector sums[kRows][kVectors];
  const float* rows[kRows];
  const auto each = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kVectors; ++s) body(s / kVectors, s % kVectors);
  };
  each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    sums[i][v] = Vectors::Splat(0);
    rows[i] = run.a.data + run.a.rows[row + i];
  });
  const size_t k_stride = run.a.k_stride;
  const auto step = [&](const auto& add_product) SOFTHALF_INLINE_LAMBDA {
    Vector columns[kVectors];
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      if (i == 0) columns[v] = Vectors::Load(v < kTileVectors ? b + v * kVectorFloats : beyond);
#if HWY_ARCH_X86 && !SOFTHALF_ONE_LANE && HWY_TARGET != HWY_EMU128
      // With few rows, GCC would load it again for each.
      if constexpr (kVectors > kTileVectors) asm("" : "+x"(columns[v].raw));
#endif
      sums[i][v] = add_product(sums[i][v], columns[v], i);
    });
    b += kPanelCols;
    beyond += kVectorFloats;
  };
  const StagedStrip::Segment *segment = run.a.segments, *const end = segment + run.a.segment_count;
  do {
    size_t at = segment->offset;
    const size_t stop = at + segment->count * k_stride;
    if constexpr (kTakesFours && kRows + 1 >= kTileRows && kVectors == kTileVectors) {
      for (size_t fours = k_stride == 1 ? segment->count / LaneFactors::kCount : 0; fours > 0;
           --fours, at += LaneFactors::kCount) {
        LaneFactors factors[kRows];
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kRows; ++i) factors[i] = LaneFactors(rows[i] + at);
        SOFTHALF_UNROLL
        for (size_t k = 0; k < LaneFactors::kCount; ++k)
          step([&](Vector sum, auto column, size_t i) SOFTHALF_INLINE_LAMBDA {
            return factors[i].template AddProduct<kExact>(sum, column, k);
          });
      }
      if (at == stop) continue;
    }
    do {
      step([&](Vector sum, Vector column, size_t i) SOFTHALF_INLINE_LAMBDA {
        return AddProduct<kExact>(sum, Vectors::Splat(rows[i][at]), column);
      });
      at += k_stride;
    } while (at != stop);
  } while (kMostSegments > 1 && ++segment != end);
  if constexpr (kExact && kFusesTiles) {
    if (run.fused != nullptr) return FinishTile(run, row, col, sums);
  }
  // The totals need not start from +0: see StageBias.
  const size_t pitch = run.cols;
  float* const totals = run.totals + row * pitch + col;
  if (!run.first) {
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      sums[i][v] += Vectors::Load(totals + i * pitch + v * kVectorFloats);
    });
  }
  each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    Vectors::Store(sums[i][v], totals + i * pitch + v * kVectorFloats);
  });
}

template <bool kExact, size_t kRows>
SOFTHALF_NOINLINE void MultiplyRows(const Run& run, Range rows) {
  // A last single vector would have too few chains to hide the latency of FMA. So it joins the
  // panel before it, in tiles of half the height.
  constexpr bool kJoins = kExact && kRows == 6 && kTileVectors == 2;
  for (size_t row = rows.begin; row < rows.end; row += kRows) {
    const Upcoming& upcoming = run.upcoming;
    size_t ahead = row / kTileRows * upcoming.lines * kCacheLine, col = 0;
    for (; col + kTileCols <= run.cols; col += kTileCols, ahead += upcoming.panel_stride) {
      for (size_t line = 0; line < upcoming.lines; ++line)
        Prefetch(upcoming.first, ahead + line * kCacheLine);
      if constexpr (kJoins) {
        if (run.cols - col == kTileCols + kVectorFloats) {
          for (size_t half = row; half < row + kRows; half += kRows / 2)
            MultiplyTile<kExact, kRows / 2, kTileVectors + 1>(run, half, col);
          col = run.cols;
          break;
        }
      }
      MultiplyTile<kExact, kRows, kTileVectors>(run, row, col);
    }
    for (; col < run.cols; col += kVectorFloats) MultiplyTile<kExact, kRows, 1>(run, row, col);
  }
}

template <bool kExact, size_t kRows = kTileRows>
SOFTHALF_INLINE void MultiplyAnyRows(const Run& run, Range rows, size_t height) {
  if constexpr (kRows > 1) {
    if (height < kRows)
      return MultiplyAnyRows<kExact, SOFTHALF_COMPACT ? 1 : kRows - 1>(run, rows, height);
  }
  MultiplyRows<kExact, kRows>(run, rows);
}

}  // namespace

void MultiplyTiles(const Run& run, Range rows, size_t height, Terms terms) {
  if (kHasFma && terms.exact) return MultiplyAnyRows<kHasFma>(run, rows, height);
  MultiplyAnyRows<false>(run, rows, height);
}

void MultiplySlowly(const Run& run, Range rows, Terms terms) {
  const StagedStrip& a = run.a;
  for (size_t col = 0, width = 0; col < run.cols; col += width) {
    width = PanelWidth(run.cols - col);
    for (size_t i = rows.begin; i < rows.end; ++i) {
      float sums[kTileCols] = {};
      const float* b = run.b + col * run.slab_depth + run.skipped * width;
      for (size_t s = 0; s < a.segment_count; ++s) {
        const float* const values = a.data + a.rows[i] + a.segments[s].offset;
        for (size_t k = 0; k < a.segments[s].count; ++k, b += width) {
          for (size_t j = 0; j < width; ++j)
            sums[j] = terms.AddSlowly(sums[j], values[k * a.k_stride], b[j]);
        }
      }
      float* const totals = run.totals + i * run.cols + col;
      for (size_t j = 0; j < width; ++j) totals[j] = (run.first ? 0 : totals[j]) + sums[j];
    }
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
