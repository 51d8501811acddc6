#include "ops/column_block.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

SOFTHALF_INLINE void WriteSums(Floats sums, const Target& y, size_t index, size_t lanes) {
  if ((y.flags & SOFTHALF_ACCUMULATE) != 0) sums = Load(y.dtype, y.data, index, lanes) + sums;
  Store(y.dtype, Flushed(y.flags, sums), y.data, index, lanes);
}

float SumSpan(const Source x, size_t count) {
  RowSum sum;
  const auto add = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      sum.Add(slot, Load(dtype, x.data, i, lanes));
    });
  };
  WithDtypes(add, x.dtype);
  return sum.Finish();
}

}  // namespace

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

void RowSums(const softhalf_context& context, const softhalf_sums_args& args, const void* x,
             void* y) {
  ShareRows(context, args.x, [&](const Span& row) {
    const float sum = row.count == 0 ? 0 : SumSpan(row.Of(args.x, x), row.count);
    WriteSums(Splat(sum), row.Of(args.y, y, args.flags), 0, 1);
  });
}

void ColumnSums(const softhalf_context& context, const softhalf_sums_args& args, const void* x,
                void* y) {
  ShareColumns(context, args.x, args.y, y, args.flags,
               [&](ColumnBlock& block, const Span& span) { block.Add(span.Of(args.x, x)); });
}

}  // namespace softhalf::SOFTHALF_LEVEL
