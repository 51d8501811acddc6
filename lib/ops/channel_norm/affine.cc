#include "ops/channel_norm/affine.h"

#include "loops/slow_path.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Grids with contiguous rows. The channels, from `first` on, are either their columns or their
// rows.
struct AffineJob {
  const Affine& affine;
  Grid<const void> x, dy;
  Grid<void> y;
  size_t rows, cols, first;
  bool is_across, flush_tiny;
};

// As StoreEach, but for short rows, which end in vectors that overlap those before them. These are
// computed first, since the row may be in place.
template <class Value>
SOFTHALF_INLINE void StoreOverlapping(softhalf_dtype dtype, void* row, size_t count,
                                      bool flush_tiny, const Value& value) {
  constexpr size_t kPair = 2 * kLanes;
  if (kStripVectors == 1 || count % kStrip == 0 || count < kPair || flush_tiny)
    return StoreEach(dtype, row, count, flush_tiny, value);
  const Floats last[] = {value(count - kPair, kLanes), value(count - kLanes, kLanes)};
  for (size_t j = 0; j + kPair < count; j += kPair) {
    const Floats pair[] = {value(j, kLanes), value(j + kLanes, kLanes)};
    StoreVectors(dtype, pair, row, j);
  }
  StoreVectors(dtype, last, row, count - kPair);
}

template <bool kIsAcross, bool kHasDy>
SOFTHALF_INLINE void ApplyToRows(const AffineJob job) {
  const Affine& affine = job.affine;
  const auto apply = [&](auto x_dtype, auto dy_dtype, auto y_dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t row = 0; row < job.rows; ++row) {
      const char* const x = At(x_dtype, job.x.data, row * job.x.row_stride);
      const char* const dy = At(dy_dtype, job.dy.data, row * job.dy.row_stride);
      const auto own = [&](const PerLine& all) SOFTHALF_INLINE_LAMBDA {
        return kIsAcross ? Zeros() : Splat(all[job.first + row]);
      };
      const Floats centre = own(affine.centres), scale = own(affine.scales),
                   offset = own(affine.offsets);
      const Floats gain = own(affine.gains), slope = own(affine.slopes);
      const auto result = [&](size_t j, size_t lanes) SOFTHALF_INLINE_LAMBDA {
        const auto of = [&](const PerLine& all, Floats same) SOFTHALF_INLINE_LAMBDA {
          return kIsAcross ? LoadFloats(all.values + job.first + j) : same;
        };
        const Floats n =
            (Load(x_dtype, x, j, lanes) - of(affine.centres, centre)) * of(affine.scales, scale);
        if (!kHasDy) return n + of(affine.offsets, offset);
        const Floats g = Load(dy_dtype, dy, j, lanes) * of(affine.gains, gain);
        return (g + of(affine.offsets, offset)) - n * of(affine.slopes, slope);
      };
      StoreOverlapping(y_dtype, At(y_dtype, job.y.data, row * job.y.row_stride), job.cols,
                       job.flush_tiny, result);
    }
  };
  if constexpr (kStripVectors == 1) {
    apply(job.x.dtype, job.dy.dtype, job.y.dtype);
  } else {
    WithConstant(job.x.dtype,
                 [&](auto dtype) SOFTHALF_INLINE_LAMBDA { apply(dtype, dtype, dtype); });
  }
}

// On vectors, all grids have one dtype.
void ApplyToGrid(const AffineJob& job) {
  if (job.dy.dtype == SOFTHALF_NONE)
    return job.is_across ? ApplyToRows<true, false>(job) : ApplyToRows<false, false>(job);
  job.is_across ? ApplyToRows<true, true>(job) : ApplyToRows<false, true>(job);
}

}  // namespace

SOFTHALF_TWIN(ApplyToGrid);

namespace {

template <class Void>
Grid<Void> Transposed(const Grid<Void>& grid) {
  return {grid.dtype, grid.data, grid.col_stride, grid.row_stride};
}

// For any strides and types. It can also be redone, since it overwrites nothing that it reads.
SOFTHALF_NOINLINE void ApplyStaged(const AffineJob& job) {
  constexpr size_t kRows = kIsFrugal ? 1 : 16, kCols = kIsFrugal ? 16 : 32;
  alignas(kStageAlignment) float x[kRows * kCols], dy[kRows * kCols], y[kRows * kCols];
  ForEachPiece({0, job.rows}, kRows, [&](Range rows) {
    ForEachPiece({0, job.cols}, kCols, [&](Range cols) {
      const bool has_dy = job.dy.dtype != SOFTHALF_NONE;
      LoadGrid(job.x.From(rows.begin, cols.begin), Count(rows), Count(cols), x, kCols);
      if (has_dy)
        LoadGrid(job.dy.From(rows.begin, cols.begin), Count(rows), Count(cols), dy, kCols);
      Exactly<ApplyToGrid>(AffineJob{job.affine,
                                     {SOFTHALF_FP32, x, kCols, 1},
                                     {has_dy ? SOFTHALF_FP32 : SOFTHALF_NONE, dy, kCols, 1},
                                     {SOFTHALF_FP32, y, kCols, 1},
                                     Count(rows),
                                     RoundUp(Count(cols), kLanes),
                                     job.is_across ? cols.begin : rows.begin,
                                     job.is_across,
                                     job.flush_tiny});
      StoreGrid(y, kCols, Count(rows), Count(cols), job.y.From(rows.begin, cols.begin));
    });
  });
}

void ApplyToRun(const AffineJob& job) {
  const bool has_dy = job.dy.dtype != SOFTHALF_NONE;
  const auto suits = [&](const Grid<const void>& input) {
    return input.col_stride == 1 && input.dtype == job.y.dtype &&
           (!kVectorsFlush || input.data != job.y.data);
  };
  if (job.y.col_stride == 1 && suits(job.x) && (!has_dy || suits(job.dy)))
    return Exactly<ApplyToGrid>(job);
  ApplyStaged(job);
}

}  // namespace

void ApplyAffine(const softhalf_context& context, const Affine& affine, const Sheet<const void>& x,
                 const Sheet<const void>& dy, const Sheet<void>& y, size_t lines,
                 softhalf_flags flags) {
  const bool is_across = GoesAcross(lines, y.col_stride, *y.rows, 2 * kLanes);
  const size_t rows_per_task = DivideUp(kElementsPerTask, Max(lines, 1));
  ShareElements(context, y.rows->count(), rows_per_task, [&](size_t begin, size_t end) {
    for (size_t count = 0; begin < end; begin += count) {
      count = end - begin;
      const auto grid = [&](const auto& sheet) {
        count = Min(count, sheet.rows->LeftInRun(begin));
        const auto along = sheet.GridAt(sheet.rows->OffsetOf(begin));
        return is_across ? along : Transposed(along);
      };
      AffineJob job = {affine,  grid(x),   dy.present() ? grid(dy) : Grid<const void>{},
                       grid(y), lines,     lines,
                       0,       is_across, Flushes(flags)};
      (is_across ? job.rows : job.cols) = count;
      ApplyToRun(job);
    }
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
