#include "ops/elementwise/elementwise.h"

#include <initializer_list>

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

bool IsDense(const softhalf_layout& x, const softhalf_layout& shape) {
  return x.batch == shape.batch && x.rows == shape.rows && x.cols == shape.cols &&
         (x.rows == 1 || x.row_stride == x.cols) &&
         (x.batch == 1 || x.batch_stride == x.rows * x.cols);
}

// Makes one row of operands without gaps, which saves the cost of starting each.
softhalf_binary_args Flattened(softhalf_binary_args args) {
  const softhalf_layout shape = args.y;
  const bool is_b_scalar = args.b.batch * args.b.rows * args.b.cols == 1;
  if (!IsDense(args.a, shape) || !IsDense(args.y, shape) ||
      !(is_b_scalar || IsDense(args.b, shape)))
    return args;
  for (softhalf_layout* x : {&args.a, &args.b, &args.y}) {
    x->cols *= x->batch * x->rows;
    x->batch = x->rows = 1;
  }
  return args;
}

}  // namespace

SOFTHALF_TWIN(CombineStrips);

void CombineSpan(op::Operator op, const Source a, const Source b, bool repeat, const Target y,
                 size_t count) {
  // No sum or product of fp16 values comes near the ends of fp32's range.
  const bool is_safe = a.dtype == SOFTHALF_FP16 && b.dtype == SOFTHALF_FP16;
  const float repeated = repeat ? LoadOne(b.dtype, b.data, 0) : 0;
  if (is_safe) return CombineStrips(op, a, repeat ? Source{} : b, repeated, y, count);
  ExactlyOverSpan<CombineStrips>(count, op, a, repeat ? Source{} : b, repeated, y);
}

template <>
void Compute(const softhalf_context& context, const softhalf_binary_args& args,
             const op::Binary& call) {
  const softhalf_binary_args flat = Flattened(args);
  ShareSpans(context, flat.y, 1, [&](const Span& span) {
    CombineSpan(call.op, span.Of(flat.a, call.a), span.Of(flat.b, call.b), flat.b.cols == 1,
                span.Of(flat.y, call.y, flat.flags), span.count);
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
