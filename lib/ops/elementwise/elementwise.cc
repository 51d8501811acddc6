#include "ops/elementwise/elementwise.h"

#include "loops/plain_spans.h"
#include "loops/slow_spans.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// If b is absent, `repeated` stands in for it. So little arithmetic keeps the memory busy by
// itself, and prefetching would only hinder it.
void CombineStrips(op::Operator op, const Source a, const Source b, float repeated, const Target y,
                   size_t count) {
  const auto add = [](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p + q; };
  const auto multiply = [](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p * q; };
  const size_t done = op == op::Operator::kAdd ? MapPlainly(add, y, count, a, b)
                                               : MapPlainly(multiply, y, count, a, b);
  const auto combine = [&](auto a_type, auto b_type, auto y_type) SOFTHALF_INLINE_LAMBDA {
    ForEachStrip(count - done, [&](size_t rest, size_t width) SOFTHALF_INLINE_LAMBDA {
      const size_t i = done + rest;
      const Strip left = LoadStrip(a_type, a.data, i, width);
      const Strip right = b.present() ? LoadStrip(b_type, b.data, i, width) : SplatStrip(repeated);
      const Strip result = op == op::Operator::kAdd ? left + right : left * right;
      StoreStrip(y_type, Flushed(y.flags, result), y.data, i, width);
    });
  };
  WithDtypes(combine, a.dtype, b.present() ? b.dtype : a.dtype, y.dtype);
}

// A short row of b that serves all rows is written out many times, so that spans can be long.
constexpr size_t kRepeatedSpan = 1024, kMostRepeated = 512;

bool RepeatsShortRow(const softhalf_binary_args& args) {
  return kLanes > 1 && !SOFTHALF_COMPACT && args.b.batch * args.b.rows == 1 &&
         args.b.cols - 2 < kMostRepeated &&
         args.y.batch * args.y.rows * args.y.cols >= 4 * kRepeatedSpan && IsDense(args.a, args.y) &&
         IsDense(args.y, args.y);
}

SOFTHALF_NOINLINE void CombineWithRepeated(const softhalf_binary_args& args, const op::Binary& call,
                                           Range range) {
  float repeated[kRepeatedSpan + 2 * kMostRepeated + 1];
  const size_t cols = args.b.cols;
  for (size_t i = 0; i < kRepeatedSpan + cols; i += cols)
    __builtin_memcpy(At(args.b.dtype, repeated, i), call.b, cols * SizeOf(args.b.dtype));
  ForEachPiece(range, kRepeatedSpan, [&](Range span) {
    CombineSpan(call.op, Source{args.a.dtype, call.a, 0}.From(span.begin),
                Source{args.b.dtype, repeated, 0}.From(span.begin % cols), false,
                Target{args.y.dtype, call.y, 0, args.flags}.From(span.begin), Count(span));
  });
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
  if (RepeatsShortRow(args)) {
    return ShareElements(
        context, args.y.batch * args.y.rows * args.y.cols, kElementsPerTask,
        [&](size_t begin, size_t end) { CombineWithRepeated(args, call, {begin, end}); });
  }
  softhalf_binary_args flat = args;
  args.b.batch* args.b.rows* args.b.cols == 1 ? FlattenIfDense(flat.y, flat.a)
                                              : FlattenIfDense(flat.y, flat.a, flat.b);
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
