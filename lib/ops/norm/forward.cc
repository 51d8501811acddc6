#include "loops/slow_spans.h"
#include "ops/elementwise/elementwise.h"
#include "ops/norm/normalizer.h"
#include "ops/norm/short_rows.h"
#include "simd/pairs.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Row {
  Source x;
  const void* upcoming;  // is fetched while the sums keep the CPU busy
  size_t count;
  NormKind kind;
};

// term(normalizer, strip) for each strip of a row, as FoldedSum asks for them.
template <class Term, class Dtype>
struct RowTerms {
  SOFTHALF_INLINE Strip operator()(size_t index, size_t width) const {
    PrefetchStrip(dtype, row.upcoming, index, 0);
    return term(normalizer, LoadStrip(dtype, row.x.data, index, width));
  }

  const Row& row;
  const Term& term;
  Normalizer normalizer;
  Dtype dtype;
};

template <class Term>
SOFTHALF_INLINE float SumTerms(const Row& row, const spec_norm& norm, const Term& term) {
  FoldedSum sum(row.count);
  const auto add_blocks = [&](const Normalizer& normalizer, auto dtype) SOFTHALF_INLINE_LAMBDA {
    sum.AddWholeBlocks(RowTerms<Term, decltype(dtype)>{row, term, normalizer, dtype});
  };
  WithConstantSteps(norm, add_blocks, row.x.dtype);
  return sum.Finish(RowTerms<Term, softhalf_dtype>{row, term, Normalizer(norm), row.x.dtype});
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

float VariancePlusEpsilon(const Row row, const spec_norm& norm, float epsilon) {
  const auto square = [](const Normalizer& normalizer, const Strip& x) SOFTHALF_INLINE_LAMBDA {
    const Strip deviation = normalizer.Deviation(x);
    return deviation * deviation;
  };
  return spec_norm_variance_plus_epsilon(norm.scale, SumTerms(row, norm, square),
                                         static_cast<float>(row.count), epsilon);
}

uint32_t MaxAbsDeviation(const Row row) {
  const Floats first = Splat(row.kind == NormKind::kRms ? 0 : LoadOne(row.x.dtype, row.x.data, 0));
  Ints max_deviation = hn::Zero(IntTag());
  ForEachVector(row.count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Floats distance = Load(row.x.dtype, row.x.data, i, lanes) - first;
    max_deviation = hn::Max(max_deviation,
                            Magnitude(hn::IfThenElseZero(hn::FirstN(FloatTag(), lanes), distance)));
  });
  return static_cast<uint32_t>(LargestLane(max_deviation));
}

spec_norm MeasureRow(const Row& row, float epsilon) {
  spec_norm norm = Centre(row, 1);
  float variance = VariancePlusEpsilon(row, norm, epsilon);
  if (!spec_norm_in_range(variance)) {
    norm = Centre(row, spec_norm_rescale(MaxAbsDeviation(row), epsilon));
    variance = VariancePlusEpsilon(row, norm, epsilon);
  }
  norm.inverse = spec_norm_inverse(variance);
  return norm;
}

// Writes whole strips of an all-bf16 row, which as pairs need no shuffles. Returns how far it came.
//
// Its rounding may skip the test for NaN. One here comes from a bf16 operand or is the default NaN,
// so its lower half is 0, and no carry can turn it into a number.
#if !SOFTHALF_ONE_LANE
SOFTHALF_INLINE size_t WritePairs(const spec_norm& norm, const Source& x, const Source& weight,
                                  const Source& bias, const Target& y, size_t count) {
  size_t done = 0;
  const auto suits = [](softhalf_dtype dtype) {
    return dtype == SOFTHALF_BF16 || dtype == SOFTHALF_NONE;
  };
  const auto write = [&](const Normalizer& normalize) SOFTHALF_INLINE_LAMBDA {
    for (; count - done >= kStrip; done += kStrip) {
      Strip n = normalize(LoadPairedStrip(x.data, done));
      if (weight.present()) n = n * LoadPairedStrip(weight.data, done);
      if (bias.present()) n = n + LoadPairedStrip(bias.data, done);
      PrefetchStrip(SOFTHALF_BF16, y.data, done, y.ahead);
      StorePairedStrip(n, y.data, done);
    }
  };
  if (kStripVectors % 2 == 0 && suits(x.dtype) && suits(y.dtype) && suits(weight.dtype) &&
      suits(bias.dtype) && !Flushes(y.flags)) {
    const NormSteps steps = Normalizer::StepsOf(norm);
    if (steps == kNoSteps) write(Normalizer(norm, kNoSteps));
    if (steps == kCentring) write(Normalizer(norm, kCentring));
  }
  return done;
}
#endif

void WriteNormalized(const spec_norm& norm, const Source x, const Source weight, const Source bias,
                     const Target y, size_t count) {
  const auto write = [&](const Normalizer& normalize, auto x_type, auto y_type, auto weight_type,
                         auto bias_type, size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
    Strip n = normalize(LoadStrip(x_type, x.data, i, width));
    if (weight.present()) n = n * LoadStrip(weight_type, weight.data, i, width);
    if (bias.present()) n = n + LoadStrip(bias_type, bias.data, i, width);
    Target{y_type, y.data, y.ahead, y.flags}.Write(n, i, width);
  };
#if SOFTHALF_ONE_LANE
  const size_t done = 0;
#else
  const size_t done = WritePairs(norm, x, weight, bias, y, count);
#endif
  const size_t whole = RoundDown(count, kStrip);
  const auto write_whole = [&](const auto&... choices) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = done; i < whole; i += kStrip) write(choices..., i, kStrip);
  };
  const Normalizer normalize(norm);
  if (!WithConstantSteps(norm, write_whole, x.dtype, y.dtype,
                         weight.present() ? weight.dtype : y.dtype,
                         bias.present() ? bias.dtype : y.dtype)) {
    write_whole(normalize, x.dtype, y.dtype, weight.dtype, bias.dtype);
  }
  if (whole < count)
    write(normalize, x.dtype, y.dtype, weight.dtype, bias.dtype, whole, count % kStrip);
}

}  // namespace

SOFTHALF_TWIN(MeasureRow);
SOFTHALF_TWIN(WriteNormalized);

void AddResidual(const softhalf_norm_args& args, const op::Norm& call, const Span& span) {
  CombineSpan(op::Operator::kAdd, span.Of(args.x, call.x), span.Of(args.residual, call.residual),
              false, span.Of(args.sum, call.sum, args.flags), span.count);
}

void NormalizeRow(const softhalf_norm_args& args, const op::Norm& call, const Span& span) {
  const Source x = span.Of(args.x, call.x);
  const Row row = {args.sum.dtype == SOFTHALF_NONE ? x : span.Of(args.sum, call.sum),
                   static_cast<const char*>(x.data) + x.ahead, span.count, call.kind};
  const spec_norm norm = Exactly<MeasureRow>(row, args.epsilon);
  if (call.statistics != nullptr)
    __builtin_memcpy(call.statistics + span.row.flat * SOFTHALF_NORM_STATISTICS, &norm,
                     sizeof norm);
  ExactlyOverSpan<WriteNormalized>(row.count, norm, row.x, span.Of(args.weight, call.weight),
                                   span.Of(args.bias, call.bias),
                                   span.Of(args.y, call.y, args.flags));
}

template <>
void Compute(const softhalf_context& context, const softhalf_norm_args& args,
             const op::Norm& call) {
  if (HasShortRows(args.x))
    return ShareRowRanges(context, args.x,
                          [&](Range rows) { NormalizeShortRows(args, call, rows); });
  ShareRows(context, args.x, [&](const Span& span) {
    if (args.sum.dtype != SOFTHALF_NONE) AddResidual(args, call, span);
    NormalizeRow(args, call, span);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
