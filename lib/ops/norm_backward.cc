#include "ops/column_block.h"
#include "simd/norm.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

SOFTHALF_INLINE spec_norm StatisticsOf(const float* statistics, const Span& span) {
  const float* const row = statistics + span.row.flat * SOFTHALF_NORM_STATISTICS;
  return {row[0], row[1], row[2], row[3]};
}

void AddWeightTerms(ColumnBlock& block, const spec_norm& norm, const Source x, const Source dy) {
  const Normalizer normalize(norm);
  const auto add = [&](auto x_dtype, auto dy_dtype) SOFTHALF_INLINE_LAMBDA {
    block.AddEach([&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      return Load(dy_dtype, dy.data, i, lanes) * normalize(Load(x_dtype, x.data, i, lanes));
    });
  };
  WithDtypes(add, x.dtype, dy.dtype);
}

struct Row {
  // g = dy * weight.
  SOFTHALF_INLINE Floats Weighted(softhalf_dtype dy_dtype, softhalf_dtype weight_dtype,
                                  size_t index, size_t lanes) const {
    const Floats g = Load(dy_dtype, dy.data, index, lanes);
    return weight.dtype == SOFTHALF_NONE ? g : g * Load(weight_dtype, weight.data, index, lanes);
  }

  Source x, weight, dy;
  size_t count;
  spec_norm norm;
};

struct Means {
  float g, gn;
};

Means MeansOf(const Row row, NormKind kind) {
  const Normalizer normalize(row.norm);
  RowSum g_sum, gn_sum;
  const auto add = [&](auto x_dtype, auto weight_dtype, auto dy_dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(row.count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const Floats g = row.Weighted(dy_dtype, weight_dtype, i, lanes);
      if (kind == NormKind::kLayer) g_sum.Add(slot, g);
      gn_sum.Add(slot, FirstLanes(g * normalize(Load(x_dtype, row.x.data, i, lanes)), lanes));
    });
  };
  WithDtypes(add, row.x.dtype, DtypeOr(row.weight.dtype, row.x.dtype), row.dy.dtype);
  const auto count = static_cast<float>(row.count);
  return {spec_divide(g_sum.Finish(), count), spec_divide(gn_sum.Finish(), count)};
}

void WriteRow(const Row row, const Means means, const Source dsum, const Target dx) {
  const Normalizer normalize(row.norm);
  const auto write = [&](auto x_dtype, auto weight_dtype, auto dy_dtype, auto dsum_dtype,
                         auto dx_dtype) SOFTHALF_INLINE_LAMBDA {
    StoreEach(dx_dtype, dx.data, row.count, Flushes(dx.flags),
              [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats g = row.Weighted(dy_dtype, weight_dtype, i, lanes);
                const Floats n = normalize(Load(x_dtype, row.x.data, i, lanes));
                const Floats own = normalize.Gradient(g, n, Splat(means.g), Splat(means.gn));
                if (dsum.dtype == SOFTHALF_NONE) return own;
                return own + Load(dsum_dtype, dsum.data, i, lanes);
              });
  };
  WithDtypes(write, row.x.dtype, DtypeOr(row.weight.dtype, dx.dtype), row.dy.dtype,
             DtypeOr(dsum.dtype, dx.dtype), dx.dtype);
}

}  // namespace

// The sums over rows come first, because dx may overwrite what they read.
void NormBackward(const softhalf_context& context, const softhalf_norm_backward_args& args,
                  NormKind kind, const NormBackwardBuffers& buffers) {
  if (args.dweight.dtype != SOFTHALF_NONE) {
    ShareColumns(context, args.x, args.dweight, buffers.dweight, args.flags,
                 [&](ColumnBlock& block, const Span& span) {
                   AddWeightTerms(block, StatisticsOf(buffers.statistics, span),
                                  span.Of(args.x, buffers.x), span.Of(args.dy, buffers.dy));
                 });
  }
  if (args.dbias.dtype != SOFTHALF_NONE) {
    ColumnSums(context, {sizeof(softhalf_sums_args), args.flags, args.dy, args.dbias}, buffers.dy,
               buffers.dbias);
  }
  ShareRows(context, args.x, [&](const Span& span) {
    const Row row = {span.Of(args.x, buffers.x), span.Of(args.weight, buffers.weight),
                     span.Of(args.dy, buffers.dy), span.count,
                     StatisticsOf(buffers.statistics, span)};
    WriteRow(row, MeansOf(row, kind), span.Of(args.dsum, buffers.dsum),
             span.Of(args.dx, buffers.dx, args.flags));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
