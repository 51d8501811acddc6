// Sums down columns. Each column is one spec_sum that takes its terms in row order, so cutting the
// columns into blocks, and sharing those among threads, changes nothing.
#ifndef SOFTHALF_LOOPS_COLUMN_BLOCK_H_
#define SOFTHALF_LOOPS_COLUMN_BLOCK_H_

#include "loops/slow_spans.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

// The running sums of some adjacent columns.
class ColumnBlock {
 public:
  static constexpr size_t kFloatsPerColumn = 2;

  // `memory` holds `count` columns, rounded up to whole vectors.
  ColumnBlock(float* memory, size_t count)
      : values_(memory), errors_(memory + RoundUp(count, kLanes)), count_(count) {}

  // Starts from +0. If `slow`, the twin does the adding.
  void Start(bool slow);

  // Calls function(*this, args...), which adds one row of terms with AddEach.
  template <auto kFunction, class... Args>
  SOFTHALF_INLINE void AddWith(const Args&... args) {
    if (kVectorsFlush && HWY_UNLIKELY(slow_)) return Twin<kFunction>::Get()(*this, args...);
    kFunction(*this, args...);
  }
  void Add(Source row);

  // Adds term(index, width) to each strip of columns.
  template <class Term>
  SOFTHALF_INLINE void AddEach(const Term& term) {
    float *const values = values_, *const errors = errors_;
    ForEachStrip(count_, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      const Strip terms = term(i, width);
      ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
        if (v * kLanes >= width) return;
        const size_t at = i + v * kLanes;
        const RowSum::Partial sum =
            RowSum::Added({LoadFloats(values + at), LoadFloats(errors + at)}, terms.vectors[v]);
        StoreFloats(sum.value, values + at);
        StoreFloats(sum.error, errors + at);
      });
    });
  }

  // Obeys SOFTHALF_ACCUMULATE.
  void Write(Target y) const;

 private:
  float *values_, *errors_;
  size_t count_;
  bool slow_ = false;
};

// Writes sums to the columns `cols` of one row of y, in blocks that fit the scratch. For each,
// add_rows(block, span) adds the terms; it may move the span to any row.
template <class AddRows>
SOFTHALF_INLINE void SumColumns(Scratch scratch, Range cols, Target y, const AddRows& add_rows) {
  const size_t width = scratch.floats / ColumnBlock::kFloatsPerColumn;
  for (size_t col = cols.begin; col < cols.end; col += width) {
    const size_t count = Min(width, cols.end - col);
    ColumnBlock block(scratch.data, count);
    const Watch watch(kVectorsFlush);
    for (bool slow = false;; slow = true) {
      block.Start(slow);
      add_rows(block, Span{{}, col, count});
      if (!watch.Tripped() || slow) break;
    }
    block.Write(y.From(col));
  }
}

// Sums x down its columns into y, on all threads. y has one row, and a batch of 1 or that of x.
// add_row(block, span) adds the terms for one span of x.
template <class AddRow>
SOFTHALF_INLINE void ShareColumns(const softhalf_context& context, const softhalf_layout& x,
                                  const softhalf_layout& y, void* y_data, softhalf_flags flags,
                                  const AddRow& add_row) {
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
        span.row = {matrix, 0, matrix * x.rows};
        for (size_t left = rows; left > 0; --left, span.row = RowAfter(x, span.row))
          add_row(block, span);
      });
    }
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_COLUMN_BLOCK_H_
