#include "loops/column_block.h"

namespace softhalf::SOFTHALF_LEVEL {

ColumnBlock::ColumnBlock(float* memory, size_t count) : memory_(memory), count_(count) {
  __builtin_memset(memory, 0, kFloatsPerColumn * RoundUp(count, kLanes) * sizeof(float));
}

void ColumnBlock::Add(const Source row) {
  AddEach([&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA { return row.Read(i, width); });
}

void ColumnBlock::Write(const Target y) const {
  ForEachVector(count_, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const float* const at = memory_ + kFloatsPerColumn * i;
    const Floats value = LoadFloats(at);
    // spec_sum_result.
    const Mask finite = MagnitudeBelow(value, SPEC_INFINITY);
    WriteSums(hn::IfThenElse(finite, value + LoadFloats(at + kLanes), value), y, i, lanes);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
