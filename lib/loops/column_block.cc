#include "loops/column_block.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

void AddRows(ColumnBlock& block, const Grid<const void> x, size_t rows) {
  block.AddEach(rows, [](size_t, Floats value) SOFTHALF_INLINE_LAMBDA { return value; }, x);
}

void WriteSums(const Source values, const Source errors, const Target y, size_t count) {
  ForEachVector(count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    Floats sums = RowSum::ResultOf(
        {Load(SOFTHALF_FP32, values.data, i), Load(SOFTHALF_FP32, errors.data, i)});
    if ((y.flags & SOFTHALF_ACCUMULATE) != 0) sums = Load(y.dtype, y.data, i, lanes) + sums;
    Store(y.dtype, Flushed(y.flags, sums), y.data, i, lanes);
  });
}

}  // namespace

SOFTHALF_TWIN(AddRows);
SOFTHALF_TWIN(WriteSums);

void ColumnBlock::Clear() {
  __builtin_memset(values_, 0, kFloatsPerColumn * RoundUp(count_, kLanes) * sizeof(float));
}

void ColumnBlock::Add(const Grid<const void>& x, size_t rows) { AddWith<AddRows>(x, rows); }

void ColumnBlock::Write(const Target y) const {
  ExactlyOverSpan<WriteSums>(count_, Source{SOFTHALF_FP32, values_, 0},
                             Source{SOFTHALF_FP32, errors_, 0}, y);
}

}  // namespace softhalf::SOFTHALF_LEVEL
