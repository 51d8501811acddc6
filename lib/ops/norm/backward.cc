#include "loops/column_block.h"
#include "ops/norm/normalizer.h"
#include "ops/norm/short_rows.h"
#include "ops/sums/op.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// `statistics` are those of the first row.
void AddWeightTerms(ColumnBlock& block, const float* statistics, const Grid<const void> x,
                    const Grid<const void> dy, size_t rows) {
  const auto term = [&](size_t row, Floats value, Floats gradient) SOFTHALF_INLINE_LAMBDA {
    return gradient * Normalized(StatisticsOf(statistics, row), value);
  };
  const auto unscaled = [&](size_t row, Floats value, Floats gradient) SOFTHALF_INLINE_LAMBDA {
    return gradient * NormalizedUnscaled(StatisticsOf(statistics, row), value);
  };
  if (kGroupsRows && AreUnscaled(statistics, rows)) return block.AddEach(rows, unscaled, x, dy);
  block.AddEach(rows, term, x, dy);
}

struct Row {
  // g = dy * weight.
  SOFTHALF_INLINE Strip Weighted(size_t index, size_t width) const {
    const Strip g = dy.Read(index, width);
    return weight.present() ? g * LoadStrip(weight.dtype, weight.data, index, width) : g;
  }

  Source x, weight, dy;
  size_t count;
  spec_norm norm;
};

struct Means {
  float g, gn;
};

template <class Term>
SOFTHALF_INLINE float Sum(size_t count, const Term& term) {
  FoldedSum sum(count);
  sum.AddWholeBlocks(term);
  return sum.Finish(term);
}

float SumG(const Row row) {
  return Sum(row.count,
             [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA { return row.Weighted(i, width); });
}

float SumGn(const Row row) {
  const Normalizer normalize(row.norm);
  return Sum(row.count, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
    return row.Weighted(i, width) * normalize(row.x.Read(i, width));
  });
}

Means MeansOf(const Row& row, NormKind kind) {
  const auto count = static_cast<float>(row.count);
  return {kind == NormKind::kLayer ? spec_divide(SumG(row), count) : 0,
          spec_divide(SumGn(row), count)};
}

void WriteNormGradient(const spec_norm& norm, const Means means, const Source x,
                       const Source weight, const Source dy, const Source dsum, const Target dx,
                       size_t count) {
  const Row row = {x, weight, dy, count, norm};
  const Normalizer normalize(row.norm);
  ForEachStrip(row.count, [&](size_t i, size_t width) SOFTHALF_INLINE_LAMBDA {
    const Strip n = normalize(row.x.Read(i, width));
    // spec_norm_gradient.
    const Strip projected =
        (row.Weighted(i, width) - SplatStrip(means.g)) - n * SplatStrip(means.gn);
    const Strip own = (projected * SplatStrip(row.norm.inverse)) * SplatStrip(row.norm.scale);
    dx.Write(dsum.present() ? own + dsum.Read(i, width) : own, i, width);
  });
}

}  // namespace

SOFTHALF_TWIN(AddWeightTerms);
SOFTHALF_TWIN(MeansOf);
SOFTHALF_TWIN(WriteNormGradient);

// The sums over rows come first, because dx may overwrite what they read.
template <>
void Compute(const softhalf_context& context, const softhalf_norm_backward_args& args,
             const op::NormBackward& call) {
  if (args.dweight.dtype != SOFTHALF_NONE) {
    ShareColumns(context, args.x, args.dweight, call.dweight, args.flags,
                 [&](ColumnBlock& block, const RowGroup& group, size_t col) {
                   block.AddWith<AddWeightTerms>(
                       call.statistics + group.first.flat * SOFTHALF_NORM_STATISTICS,
                       group.Of(args.x, call.x, col), group.Of(args.dy, call.dy, col), group.rows);
                 });
  }
  if (args.dbias.dtype != SOFTHALF_NONE) {
    const softhalf_sums_args sums = {sizeof sums, args.flags, args.dy, args.dbias};
    Compute(context, sums, op::ColumnSums{call.dy, call.dbias});
  }
  if (HasShortRows(args.x))
    return ShareRowRanges(context, args.x,
                          [&](Range rows) { DifferentiateShortRows(args, call, rows); });
  ShareRows(context, args.x, [&](const Span& span) {
    const Row row = {span.Of(args.x, call.x), span.Of(args.weight, call.weight),
                     span.Of(args.dy, call.dy), span.count,
                     StatisticsOf(call.statistics, span.row.flat)};
    ExactlyOverSpan<WriteNormGradient>(row.count, row.norm, Exactly<MeansOf>(row, call.kind), row.x,
                                       row.weight, row.dy, span.Of(args.dsum, call.dsum),
                                       span.Of(args.dx, call.dx, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
