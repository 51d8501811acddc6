#include "loops/spans.h"
#include "ops/softmax/op.h"
#include "simd/functions.h"
#include "simd/memory.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

SOFTHALF_INLINE Floats ZeroWhereHidden(Floats x, softhalf_dtype dtype, const void* mask,
                                       size_t index, size_t lanes) {
  if (dtype == SOFTHALF_NONE) return x;
  if (dtype == SOFTHALF_BOOL) return hn::IfThenElseZero(LoadBooleans(mask, index, lanes), x);
  return hn::IfThenZeroElse(Load(dtype, mask, index, lanes) == Pattern(SPEC_MINUS_INFINITY), x);
}

void BackwardRow(const softhalf_softmax_backward_args& args, const op::SoftmaxBackward row) {
  const bool is_log = row.is_log;
  const size_t count = args.y.cols;
  const softhalf_dtype mask_dtype = args.mask.dtype;
  const Floats scale = Splat(args.scale);
  const auto backward = [&](auto y_dtype, auto dy_dtype, auto dx_dtype) SOFTHALF_INLINE_LAMBDA {
    RowSum row_sum;
    ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const Floats dy = Load(dy_dtype, row.dy, i, lanes);
      row_sum.Add(slot, is_log ? dy : Load(y_dtype, row.y, i, lanes) * dy);
    });
    const Floats sum = Splat(row_sum.Finish());
    StoreEach(dx_dtype, row.dx, count, Flushes(args.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats y = Load(y_dtype, row.y, i, lanes);
                const Floats dy = Load(dy_dtype, row.dy, i, lanes);
                const Floats dx =
                    is_log ? dy - Exp(hn::IfThenZeroElse(y > Zeros(), y)) * sum : y * (dy - sum);
                return ZeroWhereHidden(scale * dx, mask_dtype, row.mask, i, lanes);
              });
  };
  WithDtypes(backward, args.y.dtype, args.dy.dtype, args.dx.dtype);
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_softmax_backward_args& args,
             const op::SoftmaxBackward& call) {
  ShareRows(context, args.y, [&](const Span& span) {
    BackwardRow(args, {RowOf(args.y, call.y, span.row), RowOf(args.dy, call.dy, span.row),
                       RowOf(args.mask, call.mask, span.row), RowOf(args.dx, call.dx, span.row),
                       call.is_log});
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
