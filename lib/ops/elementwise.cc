#include "ops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {

// So little arithmetic keeps the memory busy by itself, and prefetching would only hinder it.
void CombineSpan(Operator op, const Source a, const Source b, bool repeat, const Target y,
                 size_t count) {
  const float repeated = repeat ? LoadOne(b.dtype, b.data, 0) : 0;
  const auto combine = [&](auto a_type, auto b_type, auto y_type) SOFTHALF_INLINE_LAMBDA {
    ForEachStrip(count, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      const Strip left = LoadStrip(a_type, a.data, i, width);
      const Strip right = repeat ? SplatStrip(repeated) : LoadStrip(b_type, b.data, i, width);
      const Strip result = op == Operator::kAdd ? left + right : left * right;
      StoreStrip(y_type, Flushed(y.flags, result), y.data, i, width);
    });
  };
  WithDtypes(combine, a.dtype, b.dtype, y.dtype);
}

void CopySpan(const Source x, const Target y, size_t count) {
  if (x.dtype != y.dtype || Flushes(y.flags)) {
    ForEachStrip(count, [&](size_t i, size_t width)
                            SOFTHALF_INLINE_LAMBDA { y.Write(x.Read(i, width), i, width); });
  } else if (x.data != y.data) {
    __builtin_memcpy(y.data, x.data, count * SizeOf(y.dtype));
  }
}

void Binary(const softhalf_context& context, const softhalf_binary_args& args, Operator op,
            const BinaryBuffers& buffers) {
  ShareSpans(context, args.y, 1, [&](const Span& span) {
    CombineSpan(op, span.Of(args.a, buffers.a), span.Of(args.b, buffers.b), args.b.cols == 1,
                span.Of(args.y, buffers.y, args.flags), span.count);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
