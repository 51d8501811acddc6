#include "ops/attention/panels.h"

#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

void Transpose(const InputRows& from, Range rows, Range cols, float* to) {
  const size_t stride = from.pitch / SizeOf(from.dtype);
  const GemmOperand operand = {from.data, from.dtype, stride, 1, kGroupLines * stride};
  FillPanels<kPanelWidth>(operand, rows.begin, Count(rows), rows.end, cols.begin, Count(cols), to);
}

// Only the keys past the first query's own are hidden from any lane.
void HideTheFuture(const Head& head, const ScoreTile& tile, Panel logits) {
  const size_t first = Max(tile.keys.begin, head.CausalEnd(tile.queries.begin));
  if (first >= tile.keys.end) return;
  const size_t hidden_lanes = head.FirstSeeing(first) - tile.queries.begin;
  UpdatePanel({logits.Row(first - tile.keys.begin), logits.stride}, tile.keys.end - first,
              [&](Floats z, size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
                const Mask hidden = hn::Iota(FloatTag(), static_cast<float>(lane)) <
                                    Splat(static_cast<float>(hidden_lanes + row));
                return hn::IfThenElse(hidden, Pattern(SPEC_HIDDEN), z);
              });
}

void HideMasked(const Head& head, const ScoreTile& tile, Panel logits) {
  if (head.mask.pitch != 0) {
    for (size_t lane = 0; lane < Count(tile.queries); ++lane) {
      head.Hide(tile.queries.begin + lane, tile.keys, logits.data + lane, logits.stride);
    }
    return;
  }
  for (size_t row = 0; row < Count(tile.keys); ++row) {
    if (head.mask.data[tile.keys.begin + row] == 0)
      FillFloats(logits.Row(row), kPanelWidth, SPEC_HIDDEN);
  }
}

}  // namespace

void TransposeToPanels(const InputRows& from, Range queries, const QueryPanels& to) {
  Transpose(from, queries, {0, from.cols}, to.data);
}

void StoreTransposed(Panel from, Range queries, bool flush_tiny, const OutputRows& to) {
  const uint32_t tiny = flush_tiny ? SPEC_TINY_RESULT : 0;
  const auto store = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachLane(from, to.cols, {0, Count(queries)},
                [&](size_t lane, size_t col, size_t count, Floats x) SOFTHALF_INLINE_LAMBDA {
                  Store(dtype, FlushBelow(x, tiny), to.Row(queries.begin + lane), col, count);
                });
  };
  WithDtypes(store, to.dtype);
}

bool WidenRows(const InputRows& source, Range rows, Panel to) {
  const InputRows from = source;
  Floats nans = Zeros();
  const auto widen = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < Count(rows); ++i) {
      const char* const row = from.Row(rows.begin + i);
      ForEachVector(from.cols, [&](size_t col, size_t lanes) SOFTHALF_INLINE_LAMBDA {
        const Floats x = Load(dtype, row, col, lanes);
        StoreFloats(x, to.Row(i) + col);
        nans = nans | (x * Zeros());
      });
    }
  };
  WithDtypes(widen, from.dtype);
  return hn::AllTrue(FloatTag(), nans == Zeros());
}

void ComputeLogits(const Head& head, const ScoreTile& tile, Panel k, Panel q, float* spare,
                   Panel logits, bool slow, bool in_range, float* slopes) {
  const size_t keys = Count(tile.keys);
  Matmul({AsStored(k), q, logits, keys, head.k.cols, TermsOf(head.q.dtype, head.k.dtype), false},
         Weights::kNeither, slow, in_range);
  if (head.Caps()) CapSoftly(head, logits, keys, kPanelWidth, slopes);
  const Floats scale = Splat(head.Caps() ? 1 : head.scale);
  if (head.bias.data == nullptr) {
    UpdatePanel(logits, keys,
                [&](Floats x, size_t, size_t) SOFTHALF_INLINE_LAMBDA { return scale * x; });
  } else {
    Transpose(head.bias, tile.queries, tile.keys, spare);
    UpdatePanel(logits, keys, [&](Floats x, size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
      return AddBias(scale * x, LoadFloats(spare + row * kPanelWidth + lane));
    });
  }
  if (head.mask.data != nullptr) HideMasked(head, tile, logits);
  if (head.causal) HideTheFuture(head, tile, logits);
}

size_t BlockQueries(const Problem& problem, size_t most, size_t tasks) {
  const size_t queries = Max(problem.q.rows, 1);
  const size_t blocks = Max(DivideUp(queries, most), DivideUp(tasks, Max(problem.QueryHeads(), 1)));
  return RoundUp(DivideUp(queries, blocks), kPanelWidth);
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
