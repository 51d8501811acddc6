// Sums down columns. Each column is one spec_sum that takes its terms in row order, so cutting the
// columns into blocks, and sharing those among threads, changes nothing.
#ifndef SOFTHALF_LOOPS_COLUMN_BLOCK_H_
#define SOFTHALF_LOOPS_COLUMN_BLOCK_H_

#include "loops/row_groups.h"
#include "loops/slow_spans.h"

namespace softhalf::SOFTHALF_LEVEL {

// The running sums of some adjacent columns.
class ColumnBlock {
 public:
  static constexpr size_t kFloatsPerColumn = 2;

  // `memory` holds `count` columns, rounded up to whole vectors. If `slow`, the twin does the
  // adding.
  ColumnBlock(float* memory, size_t count, bool slow)
      : values_(memory), errors_(memory + RoundUp(count, kLanes)), count_(count), slow_(slow) {}

  // Starts from +0.
  void Clear();

  // Calls function(*this, args...), which adds rows of terms with AddEach.
  template <auto kFunction, class... Args>
  SOFTHALF_INLINE void AddWith(const Args&... args) {
    if (kVectorsFlush && HWY_UNLIKELY(slow_)) return Twin<kFunction>::Get()(*this, args...);
    kFunction(*this, args...);
  }
  // Contiguous rows.
  void Add(const Grid<const void>& x, size_t rows);

  // The most rows that AddEach takes.
  static constexpr size_t kMostRows = 32;

  // Adds term(row, x...) for each row, where x is a vector of each grid. The sums of a few vectors
  // stay in registers meanwhile.
  template <class Term, class... Grids>
  SOFTHALF_INLINE void AddEach(size_t rows, const Term& term, const Grids... grids) {
    const auto add_whole = [&](auto... dtypes) SOFTHALF_INLINE_LAMBDA {
      this->AddWhole(rows, term, Typed<decltype(dtypes)>{dtypes, grids}...);
    };
    WithDtypes(add_whole, grids.dtype...);
    if (count_ % kLanes != 0) AddLast(rows, term, LastColumns(grids, rows)...);
  }

  // Obeys SOFTHALF_ACCUMULATE.
  void Write(Target y) const;

 private:
  struct Column {
    float values[kMostRows * kLanes];
  };

  // A grid whose dtype may be a constant.
  template <class Dtype>
  struct Typed {
    SOFTHALF_INLINE Floats LoadAhead(size_t rows, size_t row, size_t col, size_t at) const {
      const char* const first = At(dtype, grid.data, row * grid.row_stride + col);
      if (kLanes > 1 && at == 0) Prefetch(first, rows * grid.row_stride * SizeOf(dtype));
      return Load(dtype, first, at);
    }

    Dtype dtype;
    Grid<const void> grid;
  };

  // The columns that fill vectors.
  template <class Term, class... Dtypes>
  SOFTHALF_INLINE void AddWhole(size_t rows, const Term& term, const Typed<Dtypes>&... x) {
    const size_t whole = RoundDown(count_, kLanes);
    size_t col = 0;
    const auto term_at = [&](size_t row, size_t at) SOFTHALF_INLINE_LAMBDA {
      return term(row, x.LoadAhead(rows, row, col, at)...);
    };
    for (; kStripVectors > 1 && col + kStrip <= whole; col += kStrip)
      AddVectors<kStripVectors>(col, rows, term_at);
    for (; col < whole; col += kLanes) AddVectors<1>(col, rows, term_at);
  }

  template <size_t kVectors, class Term>
  SOFTHALF_INLINE void AddVectors(size_t col, size_t rows, const Term& term) {
    float *const values = values_ + col, *const errors = errors_ + col;
    RowSum::Partial sums[kVectors];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v)
      sums[v] = {LoadFloats(values + v * kLanes), LoadFloats(errors + v * kLanes)};
    for (size_t row = 0; row < rows; ++row) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[v] = RowSum::Added(sums[v], term(row, v * kLanes));
    }
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      StoreFloats(sums[v].value, values + v * kLanes);
      StoreFloats(sums[v].error, errors + v * kLanes);
    }
  }

  // Those that do not fill a vector.
  SOFTHALF_INLINE Column LastColumns(const Grid<const void>& x, size_t rows) const {
    Column column;
    LoadGrid(x.From(0, RoundDown(count_, kLanes)), rows, count_ % kLanes, column.values, kLanes);
    return column;
  }

  template <class Term, class... Columns>
  SOFTHALF_INLINE void AddLast(size_t rows, const Term& term, const Columns&... columns) {
    AddVectors<1>(RoundDown(count_, kLanes), rows, [&](size_t row, size_t) SOFTHALF_INLINE_LAMBDA {
      return term(row, LoadFloats(columns.values + row * kLanes)...);
    });
  }

  float *values_, *errors_;
  size_t count_;
  bool slow_;
};

// Writes sums to the columns `cols` of one row of y, in blocks that fit the scratch. For each,
// add_rows(block, span) adds the terms; it may move the span to any row.
template <class AddRows>
SOFTHALF_INLINE void SumColumns(Scratch scratch, Range cols, Target y, const AddRows& add_rows) {
  const size_t width = scratch.floats / ColumnBlock::kFloatsPerColumn;
  for (size_t col = cols.begin; col < cols.end; col += width) {
    const size_t count = Min(width, cols.end - col);
    const Watch watch(kVectorsFlush);
    for (bool slow = false;; slow = true) {
      ColumnBlock block(scratch.data, count, slow);
      block.Clear();
      add_rows(block, Span{{}, col, count});
      if (!watch.Tripped() || slow) break;
    }
    ColumnBlock(scratch.data, count, false).Write(y.From(col));
  }
}

// Sums x down its columns into y, on all threads. y has one row, and a batch of 1 or that of x.
// add_rows(block, group, col) adds the terms for some rows of x, from that column on.
template <class AddRows>
SOFTHALF_INLINE void ShareColumns(const softhalf_context& context, const softhalf_layout& x,
                                  const softhalf_layout& y, void* y_data, softhalf_flags flags,
                                  const AddRows& add_rows) {
  const size_t rows = y.batch == 1 ? x.batch * x.rows : x.rows;
  const size_t grain = Max(kCacheLine, kElementsPerTask / Max(1, rows));
  const size_t tasks = TaskCount(context.threads, y.batch * y.cols, grain);
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch stack = memory.Get(softhalf_context_defaults(), 1, 0);
    const Range share = Partition(y.batch * y.cols, tasks, task, kCacheLine);
    for (size_t matrix = share.begin / y.cols; matrix * y.cols < share.end; ++matrix) {
      const size_t first = matrix * y.cols;
      const Range cols = {Max(share.begin, first) - first, Min(share.end - first, y.cols)};
      const Target target = {y.dtype, RowOf(y, y_data, {matrix, 0, matrix}), 0, flags};
      SumColumns(stack, cols, target, [&](ColumnBlock& block, Span span) {
        // Each row of a group is a stream of its own, unless they are short.
        const size_t most = x.cols <= 8 * kStrip ? ColumnBlock::kMostRows : 8;
        ForEachGroup(x, {matrix * x.rows, matrix * x.rows + rows}, most,
                     [&](const RowGroup& group) { add_rows(block, group, span.col); });
      });
    }
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_COLUMN_BLOCK_H_
