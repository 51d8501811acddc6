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

}  // namespace

SOFTHALF_TWIN(SumSpan);

template <>
void Compute(const softhalf_context& context, const softhalf_sums_args& args,
             const op::RowSums& call) {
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
               [&](ColumnBlock& block, const Span& span) { block.Add(span.Of(args.x, call.x)); });
}

}  // namespace softhalf::SOFTHALF_LEVEL
