// Sums down columns. Each column is one spec_sum that takes its terms in row order, so cutting the
// columns into blocks, and sharing those among threads, changes nothing.
#ifndef SOFTHALF_LOOPS_COLUMN_BLOCK_H_
#define SOFTHALF_LOOPS_COLUMN_BLOCK_H_

#include "loops/spans.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

// Stores finished sums, and obeys SOFTHALF_ACCUMULATE.
SOFTHALF_INLINE void WriteSums(Floats sums, const Target& y, size_t index, size_t lanes) {
  if ((y.flags & SOFTHALF_ACCUMULATE) != 0) sums = Load(y.dtype, y.data, index, lanes) + sums;
  Store(y.dtype, Flushed(y.flags, sums), y.data, index, lanes);
}

// The running sums of some adjacent columns.
class ColumnBlock {
 public:
  static constexpr size_t kFloatsPerColumn = 2;

  // Starts from +0. `memory` holds `count` columns, rounded up to whole vectors.
  ColumnBlock(float* memory, size_t count);

  // Adds term(index, width) to each strip of columns.
  template <class Term>
  SOFTHALF_INLINE void AddEach(const Term& term) {
    float* const memory = memory_;
    ForEachStrip(count_, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      const Strip terms = term(i, width);
      ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
        if (v * kLanes >= width) return;
        float* const at = memory + kFloatsPerColumn * (i + v * kLanes);
        const RowSum::Partial sum =
            RowSum::Added({LoadFloats(at), LoadFloats(at + kLanes)}, terms.vectors[v]);
        StoreFloats(sum.value, at);
        StoreFloats(sum.error, at + kLanes);
      });
    });
  }
  void Add(Source row);

  // Obeys SOFTHALF_ACCUMULATE.
  void Write(Target y) const;

 private:
  float* memory_;  // a vector of values and a vector of errors, in turns
  size_t count_;
};

// Writes sums to the columns `cols` of one row of y, in blocks that fit the scratch. For each,
// add_rows(block, span) adds the terms; it may move the span to any row.
template <class AddRows>
SOFTHALF_INLINE void SumColumns(Scratch scratch, Range cols, Target y, const AddRows& add_rows) {
  const size_t width = scratch.floats / ColumnBlock::kFloatsPerColumn;
  for (size_t col = cols.begin; col < cols.end; col += width) {
    const size_t count = Min(width, cols.end - col);
    ColumnBlock block(scratch.data, count);
    add_rows(block, Span{{}, col, count});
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
