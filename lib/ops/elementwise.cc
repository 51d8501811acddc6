#include "ops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {

void CombineSpan(Operator op, const Source a, const Source b, bool repeat, const Target y,
                 size_t count) {
  const Floats repeated = repeat ? Splat(LoadOne(b.dtype, b.data, 0)) : Zeros();
  const auto combine = [&](auto a_dtype, auto b_dtype, auto y_dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(y_dtype, y.data, count, Flushes(y.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats left = Load(a_dtype, a.data, i, lanes);
                const Floats right = repeat ? repeated : Load(b_dtype, b.data, i, lanes);
                return op == Operator::kAdd ? left + right : left * right;
              });
  };
  WithDtypes(combine, a.dtype, repeat ? a.dtype : b.dtype, y.dtype);
}

void CopySpan(const Source x, const Target y, size_t count) {
  if (x.dtype != y.dtype || Flushes(y.flags)) {
    StoreEach(y.dtype, y.data, count, Flushes(y.flags),
              [&](size_t i, size_t lanes)
                  SOFTHALF_INLINE_LAMBDA { return Load(x.dtype, x.data, i, lanes); });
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
