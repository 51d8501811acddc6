#include "loops/chunks.h"
#include "loops/random_words.h"
#include "loops/slow_spans.h"
#include "ops/activation/activation.h"
#include "ops/pointwise/op.h"
#include "ops/pointwise/power.h"
#include "simd/elementary.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

SOFTHALF_INLINE Floats Lesser(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a);
}
SOFTHALF_INLINE Floats Greater(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(b > a, hn::IsNaN(b)), b, a);
}

SOFTHALF_INLINE Floats Lerp(Floats a, Floats b, Floats c) {
  const Mask is_near = c < Splat(0.5f);
  return hn::IfThenElse(is_near, a, b) + hn::IfThenElse(is_near, c, c - Splat(1)) * (b - a);
}

SOFTHALF_INLINE Strip Raise(const Strip& a, const Strip& b) {
  const auto is_all = [&](float exponent) SOFTHALF_INLINE_LAMBDA {
    Mask same = b.vectors[0] == Splat(exponent);
    ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      same = hn::And(same, b.vectors[v] == Splat(exponent));
    });
    return hn::AllTrue(FloatTag(), same);
  };
  if (is_all(2)) return a * a;
  if (is_all(3)) return a * a * a;
  float bases[kStrip], exponents[kStrip];
  StoreStrip(SOFTHALF_FP32, a, bases, 0, kStrip);
  StoreStrip(SOFTHALF_FP32, b, exponents, 0, kStrip);
  Power(bases, exponents);
  return LoadStrip(SOFTHALF_FP32, bases, 0, kStrip);
}

SOFTHALF_INLINE Strip Combine(softhalf_operator op, float alpha, const Strip& a, const Strip& b) {
  switch (op) {
    case SOFTHALF_ADD:
      return a + b;
    case SOFTHALF_SUBTRACT:
      return a - b;
    case SOFTHALF_MULTIPLY:
      return a * b;
    case SOFTHALF_DIVIDE:
      return Map([](Floats x, Floats y) SOFTHALF_INLINE_LAMBDA { return Divide(x, y); }, a, b);
    case SOFTHALF_MINIMUM:
      return Map([](Floats x, Floats y) SOFTHALF_INLINE_LAMBDA { return Lesser(x, y); }, a, b);
    case SOFTHALF_ADD_SCALED:
      return a + SplatStrip(alpha) * b;
    case SOFTHALF_POW:
      return Raise(a, b);
    default:
      return Map([](Floats x, Floats y) SOFTHALF_INLINE_LAMBDA { return Greater(x, y); }, a, b);
  }
}

SOFTHALF_INLINE Strip Evaluate(softhalf_operator op, const Strip& a) {
  switch (op) {
    case SOFTHALF_SQRT:
      return Map([](Floats x) SOFTHALF_INLINE_LAMBDA { return SquareRoot(x); }, a);
    case SOFTHALF_RSQRT:
      return Map([](Floats x) SOFTHALF_INLINE_LAMBDA { return Divide(Splat(1), SquareRoot(x)); },
                 a);
    case SOFTHALF_EXP:
      return Map([](Floats x) SOFTHALF_INLINE_LAMBDA { return ExpAny(x); }, a);
    case SOFTHALF_LOG:
      return Map([](Floats x) SOFTHALF_INLINE_LAMBDA { return Log(x); }, a);
    default:
      return Map(
          [&](Floats x) SOFTHALF_INLINE_LAMBDA { return Sine(x, op == SOFTHALF_COS ? 1 : 0); }, a);
  }
}

// One loop for each number of inputs serves every operator, and whole and partial strips.

void EvaluateStrips(softhalf_operator op, const Source a, const Target y, size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    y.Write(Evaluate(op, a.Read(i, width)), i, width);
  }
}

void CombineTwo(softhalf_operator op, float alpha, const Source a, const Source b, const Target y,
                size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    y.Write(Combine(op, alpha, a.Read(i, width), b.Read(i, width)), i, width);
  }
}

void CombineThree(softhalf_operator op, const Source a, const Source b, const Source c,
                  const Target y, size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Strip x = a.Read(i, width), low = b.Read(i, width), high = c.Read(i, width);
    y.Write(op == SOFTHALF_LERP
                ? Map([](auto... abc) SOFTHALF_INLINE_LAMBDA { return Lerp(abc...); }, x, low, high)
                : Map([](Floats p, Floats q, Floats r)
                          SOFTHALF_INLINE_LAMBDA { return Lesser(Greater(p, q), r); },
                      x, low, high),
            i, width);
  }
}

void RoundByWords(const Source x, const Source words, const Target y, size_t count) {
  ForEachVector(count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Bits random = RandomForValue(AsBits(Load(SOFTHALF_FP32, words.data, i)));
    StoreStochastically(y.dtype, Load(SOFTHALF_FP32, x.data, i, lanes), random, y.data, i, lanes);
  });
}

}  // namespace

SOFTHALF_TWIN(EvaluateStrips);
SOFTHALF_TWIN(CombineTwo);
SOFTHALF_TWIN(CombineThree);
SOFTHALF_TWIN(RoundByWords);

namespace {

void Apply(const softhalf_pointwise_args& args, Source a, Source b, Source c, Target y,
           size_t count) {
  const Function function = {args.function, args.alpha};
  if (args.op == SOFTHALF_ACTIVATE) return ActivateSpan(function, a, {}, y, count);
  if (args.op == SOFTHALF_ACTIVATE_BACKWARD)
    return DifferentiateSpan(function, a, {}, b, y, {}, count);
  if (c.present()) return ExactlyOverSpan<CombineThree>(count, args.op, a, b, c, y);
  if (b.present()) return ExactlyOverSpan<CombineTwo>(count, args.op, args.alpha, a, b, y);
  ExactlyOverSpan<EvaluateStrips>(count, args.op, a, y);
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_pointwise_args& args,
             const op::Pointwise& call) {
  const AxisOrder order = AxisOrder::AsStored(args.y, kAllAxes);
  const size_t grain = kElementsPerTask / (args.op >= SOFTHALF_POW ? 4 : 1);
  ShareElements(context, CountOf(args.y), grain, [&](size_t begin, size_t end) {
    ChunkReader a(args.a, call.a, order), b(args.b, call.b, order), c(args.c, call.c, order);
    ChunkWriter y(args.y, call.y, order);
    const auto apply = [&](Range chunk, Target to) {
      Apply(args, a.Read(chunk), b.Read(chunk), c.Read(chunk), to, Count(chunk));
    };
    if (args.rounding == SOFTHALF_ROUND_NEAREST) {
      const auto write = [&](Range chunk) {
        y.Write(chunk, args.flags, [&](Target to) { apply(chunk, to); });
      };
      return ForEachChunk({begin, end}, write, a, b, c, y);
    }
    const Walk indices = IndicesOf(order);
    Generator generator(args.counter);
    const auto round = [&](Range chunk) {
      alignas(kStageAlignment) float results[kChunk], words[kChunk + kLanes];
      apply(chunk, {SOFTHALF_FP32, results, 0, args.flags});
      generator.Fill(indices, chunk, words);
      y.Write(chunk, 0, [&](Target to) {
        ExactlyOverSpan<RoundByWords>(Count(chunk), Source{SOFTHALF_FP32, results, 0},
                                      Source{SOFTHALF_FP32, words, 0}, to);
      });
    };
    ForEachChunk({begin, end}, round, StagedChunks(), a, b, c, y);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
