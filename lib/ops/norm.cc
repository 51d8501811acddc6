#include "simd/norm.h"

#include "ops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Row {
  Source x;
  const void* upcoming;  // is fetched while the sums keep the CPU busy
  size_t count;
  NormKind kind;
};

template <class Term>
SOFTHALF_INLINE float SumTerms(const Row& row, const Term& term) {
  const auto terms_of = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    return [&row, &term, dtype](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
      LookAhead(dtype, row.upcoming, i, 0);
      return term(LoadStrip(dtype, row.x.data, i, width));
    };
  };
  return FoldedSum(row.count, terms_of(row.x.dtype), [&](const auto& use) SOFTHALF_INLINE_LAMBDA {
    WithDtypes([&](auto dtype) SOFTHALF_INLINE_LAMBDA { use(terms_of(dtype)); }, row.x.dtype);
  });
}

spec_norm Centre(const Row row, float scale) {
  if (row.kind == NormKind::kRms) return {scale, 0, 0, 0};
  const float first = LoadOne(row.x.dtype, row.x.data, 0) * scale;
  const Normalizer normalizer({scale, 0, 0, 0});
  const float distances = SumTerms(row, [&](const Strip& x) SOFTHALF_INLINE_LAMBDA {
    return normalizer.Scaled(x) - SplatStrip(first);
  });
  return spec_norm_centre(scale, first, distances, static_cast<float>(row.count));
}

float Radicand(const Row row, const spec_norm& norm, float epsilon) {
  const Normalizer normalizer(norm);
  const float squares = SumTerms(row, [&](const Strip& x) SOFTHALF_INLINE_LAMBDA {
    const Strip deviation = normalizer.Deviation(x);
    return deviation * deviation;
  });
  return spec_norm_radicand(norm.scale, squares, static_cast<float>(row.count), epsilon);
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

void WriteRow(const Row row, const spec_norm& norm, const Source weight, const Source bias,
              const Target y) {
  const Normalizer normalize(norm);
  const auto write = [&](auto x_type, auto y_type, auto weight_type, auto bias_type, size_t i,
                         size_t width) SOFTHALF_INLINE_LAMBDA {
    Strip n = normalize(LoadStrip(x_type, row.x.data, i, width));
    if (weight.present()) n = n * LoadStrip(weight_type, weight.data, i, width);
    if (bias.present()) n = n + LoadStrip(bias_type, bias.data, i, width);
    Target{y_type, y.data, y.ahead, y.flags}.Write(n, i, width);
  };
  const size_t whole = RoundDown(row.count, kStrip);
  const auto write_whole = [&](auto... types) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < whole; i += kStrip) write(types..., i, kStrip);
  };
  WithDtypes(write_whole, row.x.dtype, y.dtype, weight.present() ? weight.dtype : y.dtype,
             bias.present() ? bias.dtype : y.dtype);
  if (whole < row.count)
    write(row.x.dtype, y.dtype, weight.dtype, bias.dtype, whole, row.count % kStrip);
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
