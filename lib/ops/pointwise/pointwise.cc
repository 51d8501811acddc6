#include "loops/chunks.h"
#include "loops/plain_spans.h"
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

// The numbers of a call. b and c stand in for those inputs where their spans are absent.
struct Numbers {
  float alpha, b, c;
};

SOFTHALF_INLINE Strip ReadOr(const Source& x, float number, size_t index, size_t count) {
  return x.present() ? x.Read(index, count) : SplatStrip(number);
}

// These return the elements done.

size_t CombineTwoPlainly(softhalf_operator op, Numbers numbers, const Source a, const Source b,
                         const Target y, size_t count) {
  const Floats alpha = Splat(numbers.alpha), number = Splat(numbers.b);
  const auto map = [&](const auto& step) SOFTHALF_INLINE_LAMBDA {
    if (b.present()) return MapPlainly(step, y, count, a, b);
    return MapPlainly([&](Floats p) SOFTHALF_INLINE_LAMBDA { return step(p, number); }, y, count,
                      a);
  };
  switch (op) {
    case SOFTHALF_ADD:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p + q; });
    case SOFTHALF_SUBTRACT:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p - q; });
    case SOFTHALF_MULTIPLY:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p * q; });
    case SOFTHALF_DIVIDE:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return Divide(p, q); });
    case SOFTHALF_ADD_SCALED:
      return map([&](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p + alpha * q; });
    case SOFTHALF_MINIMUM:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return Lesser(p, q); });
    case SOFTHALF_MAXIMUM:
      return map([](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return Greater(p, q); });
    default:
      return 0;
  }
}

size_t CombineThreePlainly(softhalf_operator op, Numbers numbers, const Source a, const Source b,
                           const Target y, size_t count) {
  const Floats low = Splat(numbers.b), c = Splat(numbers.c);
  if (op == SOFTHALF_CLAMP) {
    const auto clamp = [&](Floats x) SOFTHALF_INLINE_LAMBDA {
      return NotAbove(kVectorsFlush ? Greater(x, low) : NotBelow(x, low), c);
    };
    return b.present() ? 0 : MapPlainly(clamp, y, count, a);
  }
  if (numbers.c < 0.5f)
    return MapPlainly([&](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return p + c * (q - p); }, y,
                      count, a, b);
  const Floats rest = c - Splat(1);
  return MapPlainly([&](Floats p, Floats q) SOFTHALF_INLINE_LAMBDA { return q + rest * (q - p); },
                    y, count, a, b);
}

void CombineTwo(softhalf_operator op, Numbers numbers, const Source a, const Source b,
                const Target y, size_t count) {
  for (size_t i = CombineTwoPlainly(op, numbers, a, b, y, count); i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    y.Write(Combine(op, numbers.alpha, a.Read(i, width), ReadOr(b, numbers.b, i, width)), i, width);
  }
}

void CombineThree(softhalf_operator op, Numbers numbers, const Source a, const Source b,
                  const Source c, const Target y, size_t count) {
  const auto lerp = [](auto... abc) SOFTHALF_INLINE_LAMBDA { return Lerp(abc...); };
  const auto clamp = [](Floats x, Floats low, Floats high)
                         SOFTHALF_INLINE_LAMBDA { return Lesser(Greater(x, low), high); };
  const size_t done = c.present() ? 0 : CombineThreePlainly(op, numbers, a, b, y, count);
  for (size_t i = done; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const Strip p = a.Read(i, width), q = ReadOr(b, numbers.b, i, width),
                r = ReadOr(c, numbers.c, i, width);
    y.Write(op == SOFTHALF_LERP ? Map(lerp, p, q, r) : Map(clamp, p, q, r), i, width);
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

// For b or c. A long run of one number, unless that is NaN, is not staged.
class NumberReader : public ChunkReader<> {
 public:
  using ChunkReader::ChunkReader;

  void Fit(Range& chunk) const {
    if (!IsNumber(chunk)) return ChunkReader::Fit(chunk);
    chunk.end = chunk.begin + Min(Count(chunk), stream_.walk.LeftInRun(chunk.begin));
  }

  // Gives an absent span if it sets `number`.
  Source ReadOr(Range chunk, float& number) {
    if (!IsNumber(chunk)) return Read(chunk);
    number = First(chunk);
    return {};
  }

 private:
  float First(Range chunk) const { return LoadOne(stream_.dtype, stream_.Element(chunk.begin), 0); }
  bool IsNumber(Range chunk) const {
    return stream_.dtype != SOFTHALF_NONE && stream_.walk.stride() == 0 &&
           stream_.walk.run() >= kLongRun && !__builtin_isnan(First(chunk));
  }
};

void Apply(const softhalf_pointwise_args& args, Source a, NumberReader& second, NumberReader& third,
           Range chunk, Target y) {
  const Function function = {args.function, args.alpha};
  const size_t count = Count(chunk);
  if (args.op == SOFTHALF_ACTIVATE) return ActivateSpan(function, a, {}, y, count);
  if (args.op == SOFTHALF_ACTIVATE_BACKWARD) {
    return ForEachChunk(
        chunk,
        [&](Range part) {
          const size_t done = part.begin - chunk.begin;
          DifferentiateSpan(function, a.From(done), {}, second.Read(part), y.From(done), {},
                            Count(part));
        },
        static_cast<ChunkReader<>&>(second));
  }
  if (IsAbsent(args.b)) return ExactlyOverSpan<EvaluateStrips>(count, args.op, a, y);
  Numbers numbers = {args.alpha, 0, 0};
  const Source b = second.ReadOr(chunk, numbers.b), c = third.ReadOr(chunk, numbers.c);
  if (IsAbsent(args.c)) return ExactlyOverSpan<CombineTwo>(count, args.op, numbers, a, b, y);
  ExactlyOverSpan<CombineThree>(count, args.op, numbers, a, b, c, y);
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_pointwise_args& args,
             const op::Pointwise& call) {
  const AxisOrder order = AxisOrder::AsStored(args.y, kAllAxes);
  const size_t grain = kElementsPerTask / (args.op >= SOFTHALF_POW ? 4 : 1);
  ShareElements(context, CountOf(args.y), grain, [&](size_t begin, size_t end) {
    ChunkReader a(args.a, call.a, order);
    NumberReader b(args.b, call.b, order), c(args.c, call.c, order);
    ChunkWriter y(args.y, call.y, order);
    const auto apply = [&](Range chunk, Target to) { Apply(args, a.Read(chunk), b, c, chunk, to); };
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
