#include "ops/elementwise/elementwise.h"

namespace softhalf::SOFTHALF_LEVEL {

// So little arithmetic keeps the memory busy by itself, and prefetching would only hinder it.
void CombineSpan(op::Operator op, const Source a, const Source b, bool repeat, const Target y,
                 size_t count) {
  const float repeated = repeat ? LoadOne(b.dtype, b.data, 0) : 0;
  const auto combine = [&](auto a_type, auto b_type, auto y_type) SOFTHALF_INLINE_LAMBDA {
    ForEachStrip(count, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      const Strip left = LoadStrip(a_type, a.data, i, width);
      const Strip right = repeat ? SplatStrip(repeated) : LoadStrip(b_type, b.data, i, width);
      const Strip result = op == op::Operator::kAdd ? left + right : left * right;
      StoreStrip(y_type, Flushed(y.flags, result), y.data, i, width);
    });
  };
  WithDtypes(combine, a.dtype, b.dtype, y.dtype);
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
