#include "simd/norm.h"

#include "ops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Row {
  Source x;
  size_t count;
  NormKind kind;
};

template <class Term>
SOFTHALF_INLINE float SumTerms(const Row& row, const Term& term) {
  RowSum sum;
  const auto add = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(row.count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      sum.Add(slot, FirstLanes(term(Load(dtype, row.x.data, i, lanes)), lanes));
    });
  };
  WithDtypes(add, row.x.dtype);
  return sum.Finish();
}

spec_norm Centre(const Row row, float scale) {
  if (row.kind == NormKind::kRms) return {scale, 0, 0, 0};
  const float first = LoadOne(row.x.dtype, row.x.data, 0) * scale;
  const float distances = SumTerms(
      row, [&](Floats x) SOFTHALF_INLINE_LAMBDA { return x * Splat(scale) - Splat(first); });
  return spec_norm_centre(scale, first, distances, static_cast<float>(row.count));
}

float Radicand(const Row row, const spec_norm& norm, float epsilon) {
  const Normalizer normalizer(norm);
  const float squares = SumTerms(row, [&](Floats x) SOFTHALF_INLINE_LAMBDA {
    const Floats deviation = normalizer.Deviation(x);
    return deviation * deviation;
  });
  return spec_norm_radicand(norm.scale, squares, static_cast<float>(row.count), epsilon);
}

uint32_t Reach(const Row row) {
  const Floats first = Splat(row.kind == NormKind::kRms ? 0 : LoadOne(row.x.dtype, row.x.data, 0));
  Ints reach = hn::Zero(IntTag());
  ForEachVector(row.count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Floats distance = Load(row.x.dtype, row.x.data, i, lanes) - first;
    reach = hn::Max(reach, Magnitude(FirstLanes(distance, lanes)));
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
  const auto write = [&](auto x_dtype, auto weight_dtype, auto bias_dtype,
                         auto y_dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(y_dtype, y.data, row.count, Flushes(y.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                Floats n = normalize(Load(x_dtype, row.x.data, i, lanes));
                if (weight.dtype != SOFTHALF_NONE)
                  n = n * Load(weight_dtype, weight.data, i, lanes);
                return bias.dtype != SOFTHALF_NONE ? n + Load(bias_dtype, bias.data, i, lanes) : n;
              });
  };
  WithDtypes(write, row.x.dtype, DtypeOr(weight.dtype, y.dtype), DtypeOr(bias.dtype, y.dtype),
             y.dtype);
}

}  // namespace

void Norm(const softhalf_context& context, const softhalf_norm_args& args, NormKind kind,
          const NormBuffers& buffers) {
  ShareRows(context, args.x, [&](const Span& span) {
    Row row = {span.Of(args.x, buffers.x), span.count, kind};
    if (args.sum.dtype != SOFTHALF_NONE) {
      const Target sum = span.Of(args.sum, buffers.sum, args.flags);
      CombineSpan(Operator::kAdd, row.x, span.Of(args.residual, buffers.residual), false, sum,
                  row.count);
      row.x = {sum.dtype, sum.data};
    }
    const spec_norm norm = Measure(row, args.epsilon);
    if (buffers.statistics != nullptr) {
      __builtin_memcpy(buffers.statistics + span.row.flat * SOFTHALF_NORM_STATISTICS, &norm,
                       sizeof norm);
    }
    WriteRow(row, norm, {args.weight.dtype, buffers.weight}, {args.bias.dtype, buffers.bias},
             span.Of(args.y, buffers.y, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
