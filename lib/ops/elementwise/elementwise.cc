#include "ops/elementwise/elementwise.h"

#include "loops/slow_spans.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// If b is absent, `repeated` stands in for it. So little arithmetic keeps the memory busy by
// itself, and prefetching would only hinder it.
void CombineStrips(op::Operator op, const Source a, const Source b, float repeated, const Target y,
                   size_t count) {
  const auto combine = [&](auto a_type, auto b_type, auto y_type) SOFTHALF_INLINE_LAMBDA {
    ForEachStrip(count, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      const Strip left = LoadStrip(a_type, a.data, i, width);
      const Strip right = b.present() ? LoadStrip(b_type, b.data, i, width) : SplatStrip(repeated);
      const Strip result = op == op::Operator::kAdd ? left + right : left * right;
      StoreStrip(y_type, Flushed(y.flags, result), y.data, i, width);
    });
  };
  WithDtypes(combine, a.dtype, b.present() ? b.dtype : a.dtype, y.dtype);
}

}  // namespace

SOFTHALF_TWIN(CombineStrips);

void CombineSpan(op::Operator op, const Source a, const Source b, bool repeat, const Target y,
                 size_t count) {
  const float repeated = repeat ? LoadOne(b.dtype, b.data, 0) : 0;
  ExactlyOverSpan<CombineStrips>(count, op, a, repeat ? Source{} : b, repeated, y);
}

template <>
void Compute(const softhalf_context& context, const softhalf_binary_args& args,
             const op::Binary& call) {
  ShareSpans(context, args.y, 1, [&](const Span& span) {
    CombineSpan(call.op, span.Of(args.a, call.a), span.Of(args.b, call.b), args.b.cols == 1,
                span.Of(args.y, call.y, args.flags), span.count);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_scale_args& args,
             const op::Scale& call) {
  const softhalf_binary_args product = {sizeof product, args.flags, args.x, args.y,
                                        softhalf_matrix(SOFTHALF_FP32, 1, 1)};
  Compute(context, product, op::Binary{call.x, &args.scale, call.y, op::Operator::kMultiply});
}

}  // namespace softhalf::SOFTHALF_LEVEL
