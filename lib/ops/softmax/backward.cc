#include "loops/slow_spans.h"
#include "ops/softmax/short_rows.h"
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

float SumGradients(bool is_log, const Source y, const Source dy, size_t count) {
  RowSum sum;
  const auto add = [&](auto y_dtype, auto dy_dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const Floats g = Load(dy_dtype, dy.data, i, lanes);
      sum.Add(slot, is_log ? g : Load(y_dtype, y.data, i, lanes) * g);
    });
  };
  WithDtypes(add, y.dtype, dy.dtype);
  return sum.Finish();
}

void WriteSoftmaxGradient(bool is_log, float row_sum, float factor, const Source y, const Source dy,
                          const Source mask, const Target dx, size_t count) {
  const Floats sum = Splat(row_sum), scale = Splat(factor);
  const auto write = [&](auto y_dtype, auto dy_dtype, auto dx_dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(dx_dtype, dx.data, count, Flushes(dx.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats p = Load(y_dtype, y.data, i, lanes);
                const Floats g = Load(dy_dtype, dy.data, i, lanes);
                const Floats dz = is_log
                                      ? g - Exp<kWatched>(hn::IfThenZeroElse(p > Zeros(), p)) * sum
                                      : p * (g - sum);
                return ZeroWhereHidden(scale * dz, mask.dtype, mask.data, i, lanes);
              });
  };
  WithDtypes(write, y.dtype, dy.dtype, dx.dtype);
}

}  // namespace

SOFTHALF_TWIN(SumGradients);
SOFTHALF_TWIN(WriteSoftmaxGradient);

template <>
void Compute(const softhalf_context& context, const softhalf_softmax_backward_args& args,
             const op::SoftmaxBackward& call) {
  if (HasShortRows(args.y, args.mask))
    return ShareRowRanges(context, args.y,
                          [&](Range rows) { DifferentiateShortRows(args, call, rows); });
  ShareRows(context, args.y, [&](const Span& row) {
    const Source y = row.Of(args.y, call.y), dy = row.Of(args.dy, call.dy);
    const float sum = Exactly<SumGradients>(call.is_log, y, dy, row.count);
    ExactlyOverSpan<WriteSoftmaxGradient>(row.count, call.is_log, sum, args.scale, y, dy,
                                          row.Of(args.mask, call.mask),
                                          row.Of(args.dx, call.dx, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
