#include "loops/column_block.h"
#include "ops/sums/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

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

#if !SOFTHALF_ONE_LANE
constexpr size_t kMostStaged = 256;

[[maybe_unused]] SOFTHALF_NOINLINE void SumShortRows(const softhalf_sums_args& args,
                                                     const op::RowSums& call, Range rows) {
  alignas(kCacheLine) float stage[kLanes * kMostStaged];
  const StagedRows shape(args.x.cols, kLanes * kMostStaged);
  ForEachGroup(args.x, rows, shape.most, [&](const RowGroup& group) {
    LoadGrid(group.Of(args.x, call.x), group.rows, shape.cols, stage, shape.pitch);
    const Grid<void> y = group.Of(args.y, call.y);
    ForEachPiece({0, group.rows}, kLanes, [&](Range some) {
      Floats sums = SumRows(shape, some, [&](size_t, size_t at) SOFTHALF_INLINE_LAMBDA {
        return LoadFloats(stage + at);
      });
      if ((args.flags & SOFTHALF_ACCUMULATE) != 0)
        sums = Load(y.dtype, y.data, some.begin, Count(some), y.row_stride) + sums;
      Store(y.dtype, Flushed(args.flags, sums), y.data, some.begin, Count(some), y.row_stride);
    });
  });
}
#endif

}  // namespace

SOFTHALF_TWIN(SumSpan);

template <>
void Compute(const softhalf_context& context, const softhalf_sums_args& args,
             const op::RowSums& call) {
#if !SOFTHALF_ONE_LANE
  if (kGroupsRows && args.x.rows > 1 && args.x.cols - 1 < kMostStaged)
    return ShareRowRanges(context, args.x, [&](Range rows) { SumShortRows(args, call, rows); });
#endif
  ShareRows(context, args.x, [&](const Span& row) {
    float sum = row.count == 0 ? 0 : Exactly<SumSpan>(row.Of(args.x, call.x), row.count);
    const Target y = row.Of(args.y, call.y, args.flags);
    if ((y.flags & SOFTHALF_ACCUMULATE) != 0) sum = LoadOne(y.dtype, y.data, 0) + sum;
    Store(y.dtype, Flushed(y.flags, Splat(sum)), y.data, 0, 1);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_sums_args& args,
             const op::ColumnSums& call) {
  ShareColumns(context, args.x, args.y, call.y, args.flags,
               [&](ColumnBlock& block, const RowGroup& group, size_t col) {
                 block.Add(group.Of(args.x, call.x, col), group.rows);
               });
}

}  // namespace softhalf::SOFTHALF_LEVEL
