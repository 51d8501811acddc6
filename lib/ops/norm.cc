#include "simd/norm.h"

#include "ops/spans.h"
#include "simd/pairs.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Row {
  Source x;
  const void* upcoming;  // is fetched while the sums keep the CPU busy
  size_t count;
  NormKind kind;
};

// The folded sum of term(normalizer, strip).
template <class Term>
SOFTHALF_INLINE float SumTerms(const Row& row, const spec_norm& norm, const Term& term) {
  const auto terms_of = [&](const Normalizer& normalizer, auto dtype) SOFTHALF_INLINE_LAMBDA {
    return [&row, &term, normalizer, dtype](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      PrefetchStrip(dtype, row.upcoming, i, 0);
      return term(normalizer, LoadStrip(dtype, row.x.data, i, width));
    };
  };
  const auto with_fast_term = [&](const auto& use) SOFTHALF_INLINE_LAMBDA {
    WithNormalizer(
        norm, [&](const auto&... choices) SOFTHALF_INLINE_LAMBDA { use(terms_of(choices...)); },
        row.x.dtype);
  };
  return FoldedSum(row.count, terms_of(Normalizer(norm), row.x.dtype), with_fast_term);
}

spec_norm Centre(const Row row, float scale) {
  const spec_norm uncentred = {scale, 0, 0, 0};
  if (row.kind == NormKind::kRms) return uncentred;
  const float first = LoadOne(row.x.dtype, row.x.data, 0) * scale;
  const auto distance = [&](const Normalizer& normalizer, const Strip& x) SOFTHALF_INLINE_LAMBDA {
    return normalizer.Scaled(x) - SplatStrip(first);
  };
  return spec_norm_centre(scale, first, SumTerms(row, uncentred, distance),
                          static_cast<float>(row.count));
}

float Radicand(const Row row, const spec_norm& norm, float epsilon) {
  const auto square = [](const Normalizer& normalizer, const Strip& x) SOFTHALF_INLINE_LAMBDA {
    const Strip deviation = normalizer.Deviation(x);
    return deviation * deviation;
  };
  return spec_norm_radicand(norm.scale, SumTerms(row, norm, square), static_cast<float>(row.count),
                            epsilon);
}

uint32_t Reach(const Row row) {
  const Floats first = Splat(row.kind == NormKind::kRms ? 0 : LoadOne(row.x.dtype, row.x.data, 0));
  Ints reach = hn::Zero(IntTag());
  ForEachVector(row.count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Floats distance = Load(row.x.dtype, row.x.data, i, lanes) - first;
    reach = hn::Max(reach, Magnitude(hn::IfThenElseZero(hn::FirstN(FloatTag(), lanes), distance)));
  });
  return static_cast<uint32_t>(LargestLane(reach));
}

spec_norm Measure(const Row& row, float epsilon) {
  spec_norm norm = Centre(row, 1);
  float radicand = Radicand(row, norm, epsilon);
  if (!spec_norm_in_range(radicand)) {
    norm = Centre(row, spec_norm_rescale(Reach(row), epsilon));
    radicand = Radicand(row, norm, epsilon);
  }
  norm.inverse = spec_norm_inverse(radicand);
  return norm;
}

// Writes whole strips of an all-bf16 row, which as pairs need no shuffles. Returns how far it came.
//
// A NaN here comes from a bf16 operand or is the default one, so it is 0 in its lower half.
#if !SOFTHALF_ONE_LANE
SOFTHALF_INLINE size_t WritePairs(const Row& row, const spec_norm& norm, const Source& weight,
                                  const Source& bias, const Target& y) {
  size_t done = 0;
  const auto suits = [](softhalf_dtype dtype) {
    return dtype == SOFTHALF_BF16 || dtype == SOFTHALF_NONE;
  };
  const auto write = [&](const Normalizer& normalize) SOFTHALF_INLINE_LAMBDA {
    for (; row.count - done >= kStrip; done += kStrip) {
      Strip n = normalize(LoadPairedStrip(row.x.data, done));
      if (weight.present()) n = n * LoadPairedStrip(weight.data, done);
      if (bias.present()) n = n + LoadPairedStrip(bias.data, done);
      PrefetchStrip(SOFTHALF_BF16, y.data, done, y.ahead);
      StorePairedStrip(n, y.data, done);
    }
  };
  if (kStripVectors % 2 == 0 && suits(row.x.dtype) && suits(y.dtype) && suits(weight.dtype) &&
      suits(bias.dtype) && !Flushes(y.flags)) {
    const NormSteps steps = Normalizer::StepsOf(norm);
    if (steps == kNoSteps) write(Normalizer(norm, kNoSteps));
    if (steps == kCentring) write(Normalizer(norm, kCentring));
  }
  return done;
}
#endif

void WriteRow(const Row row, const spec_norm& norm, const Source weight, const Source bias,
              const Target y) {
  const auto write = [&](const Normalizer& normalize, auto x_type, auto y_type, auto weight_type,
                         auto bias_type, size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
    Strip n = normalize(LoadStrip(x_type, row.x.data, i, width));
    if (weight.present()) n = n * LoadStrip(weight_type, weight.data, i, width);
    if (bias.present()) n = n + LoadStrip(bias_type, bias.data, i, width);
    Target{y_type, y.data, y.ahead, y.flags}.Write(n, i, width);
  };
#if SOFTHALF_ONE_LANE
  const size_t done = 0;
#else
  const size_t done = WritePairs(row, norm, weight, bias, y);
#endif
  const size_t whole = RoundDown(row.count, kStrip);
  const auto write_whole = [&](const auto&... choices) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = done; i < whole; i += kStrip) write(choices..., i, kStrip);
  };
  WithNormalizer(norm, write_whole, row.x.dtype, y.dtype, weight.present() ? weight.dtype : y.dtype,
                 bias.present() ? bias.dtype : y.dtype);
  if (whole < row.count)
    write(Normalizer(norm), row.x.dtype, y.dtype, weight.dtype, bias.dtype, whole,
          row.count % kStrip);
}

}  // namespace

void Norm(const softhalf_context& context, const softhalf_norm_args& args, NormKind kind,
          const NormBuffers& buffers) {
  ShareRows(context, args.x, [&](const Span& span) {
    const Source x = span.Of(args.x, buffers.x);
    Row row = {x, static_cast<const char*>(x.data) + x.ahead, span.count, kind};
    if (args.sum.dtype != SOFTHALF_NONE) {
      const Target sum = span.Of(args.sum, buffers.sum, args.flags);
      CombineSpan(Operator::kAdd, row.x, span.Of(args.residual, buffers.residual), false, sum,
                  row.count);
      row.x = {sum.dtype, sum.data, 0};
    }
    const spec_norm norm = Measure(row, args.epsilon);
    if (buffers.statistics != nullptr) {
      __builtin_memcpy(buffers.statistics + span.row.flat * SOFTHALF_NORM_STATISTICS, &norm,
                       sizeof norm);
    }
    WriteRow(row, norm, span.Of(args.weight, buffers.weight), span.Of(args.bias, buffers.bias),
             span.Of(args.y, buffers.y, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
