#include "ops/attention/gradients.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

Panel TakeRows(Arena& arena, size_t rows, size_t stride) {
  return {arena.Take(rows * stride), stride};
}

// A stride that is off the powers of two, so that a panel's rows do not compete for cache sets.
// A twin does without, since its arrays must fit where the level's do.
constexpr size_t Skewed(size_t stride) {
  return !SOFTHALF_IS_TWIN && stride % (4 * kLineFloats) == 0 ? stride + kLineFloats : stride;
}

Panel Columns(Panel matrix, size_t first) { return {matrix.data + first, matrix.stride}; }

// Widens rows that a product will read in whole panels.
bool WidenPadded(const InputRows& from, Range rows, Panel to) {
  const size_t widened = RoundUp(from.cols, kLanes);
  const size_t padding = RoundUp(from.cols, kPanelWidth) - widened;
  for (size_t i = 0; padding > 0 && i < Count(rows); ++i)
    FillFloats(to.Row(i) + widened, padding, 0);
  return WidenRows(from, rows, to);
}

}  // namespace

BlockArrays::BlockArrays(const Problem& problem, const BlockSize& size, Arena& arena)
    : q{arena.Take(problem.q.cols * size.queries), problem.q.cols},
      dy{arena.Take(problem.v.cols * size.queries), problem.v.cols},
      // y passes through here first.
      dq{arena.Take(Max(problem.q.cols, problem.v.cols) * size.queries), problem.q.cols},
      q_rows(TakeRows(arena, size.queries, Skewed(RoundUp(problem.q.cols, kPanelWidth)))),
      dy_rows(TakeRows(arena, size.queries, Skewed(RoundUp(problem.v.cols, kPanelWidth)))),
      row_maxima(arena.Take(size.queries)),
      inverse_sums(arena.Take(size.queries)),
      dy_dot_y(arena.Take(size.queries)),
      k(TakeRows(arena, size.chunk, RoundUp(problem.k.cols, kLanes))),
      v(TakeRows(arena, size.chunk, RoundUp(problem.v.cols, kLanes))),
      p(TakeRows(arena, size.chunk, Skewed(size.queries))),
      dz(TakeRows(arena, size.chunk, Skewed(size.queries))),
      spare(arena.Take(problem.bias.dtype != SOFTHALF_NONE ? size.chunk * kPanelWidth : 0)),
      slopes(arena.Take(problem.options.soft_cap != 0 ? size.chunk * kPanelWidth : 0)) {}

GradientBlock::GradientBlock(const BackwardCall& call, const BlockArrays& arrays, const Head& head,
                             HeadIndex index, Range queries, bool for_keys)
    : call_(call), arrays_(arrays), head_(head), index_(index), queries_(queries) {
  const InputRows dy = RowsOf(call.args.dy, call.buffers.dy, index);
  TransposeToPanels(head.q, queries, arrays.q);
  TransposeToPanels(dy, queries, arrays.dy);
  LoadStatistics();
  FillFloats(arrays.dq.data, RoundUp(Count(queries), kPanelWidth) * head.q.cols, 0);
  if (!for_keys) return;
  q_is_finite_ = WidenPadded(head.q, queries, arrays.q_rows);
  dy_is_finite_ = WidenPadded(dy, queries, arrays.dy_rows);
}

void GradientBlock::LoadStatistics() const {
  const size_t count = Count(queries_);
  const float* const saved =
      call_.buffers.statistics + call_.problem.StatisticsAt(index_, queries_.begin);
  for (size_t i = 0; i < RoundUp(count, kPanelWidth); ++i) {
    arrays_.row_maxima[i] = saved[2 * Min(i, count - 1)];
    arrays_.inverse_sums[i] = spec_divide(1, saved[2 * Min(i, count - 1) + 1]);
    arrays_.dy_dot_y[i] = 0;
  }
  // In the order of sum(dy * v), so that the two cancel exactly where one key has all the weight.
  const QueryPanels y = {arrays_.dq.data, arrays_.dy.rows};
  TransposeToPanels(RowsOf(call_.args.y, call_.buffers.y, index_), queries_, y);
  for (size_t offset = 0; offset < count; offset += kPanelWidth) {
    PerQuery dot(arrays_.dy_dot_y + offset);
    ForEachInPanel(y.rows, [&](size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
      dot[lane] = dot[lane] + LoadFloats(arrays_.dy.At(offset).Row(row) + lane) *
                                  LoadFloats(y.At(offset).Row(row) + lane);
    });
    dot.Save(arrays_.dy_dot_y + offset);
  }
}

void GradientBlock::Differentiate(Range chunk, bool for_bias) {
  chunk_ = chunk;
  first_seeing_ = SIZE_MAX;
  k_is_finite_ = WidenRows(head_.k, chunk, arrays_.k);
  WidenRows(head_.v, chunk, arrays_.v);
  ForEachScoreTile(head_, queries_, chunk, [&](size_t offset, const ScoreTile& tile) {
    first_seeing_ = Min(first_seeing_, offset);
    DifferentiateTile(offset, tile, for_bias);
    for (size_t row = Count(tile.keys); row < Count(chunk); ++row) {
      FillFloats(arrays_.p.Row(row) + offset, kPanelWidth, 0);
      FillFloats(arrays_.dz.Row(row) + offset, kPanelWidth, 0);
    }
  });
}

void GradientBlock::DifferentiateTile(size_t offset, const ScoreTile& tile, bool for_bias) const {
  const size_t keys = Count(tile.keys);
  const Panel p = Columns(arrays_.p, offset), dz = Columns(arrays_.dz, offset);
  const softhalf_dtype dy_dtype = call_.args.dy.dtype;
  const bool slow = call_.slow;
  float* const slopes = head_.Caps() && !for_bias ? arrays_.slopes : nullptr;
  ComputeLogits(head_, tile, arrays_.k, arrays_.q.At(offset), arrays_.spare, p, slow, false,
                slopes);
  PerQuery row_max(arrays_.row_maxima + offset), inverse_sum(arrays_.inverse_sums + offset);
  UpdatePanel(p, keys, [&](Floats z, size_t, size_t lane) SOFTHALF_INLINE_LAMBDA {
    return Probability(z - row_max[lane], inverse_sum[lane]);
  });
  Matmul({AsStored(arrays_.v), arrays_.dy.At(offset), dz, keys, head_.v.cols,
          TermsOf(dy_dtype, head_.v.dtype), false},
         Weights::kNeither, slow);
  if (head_.Drops()) {
    const Floats factor = Splat(head_.options->keep_factor);
    UpdatePanel(dz, keys, [&](Floats dy_dot_v, size_t, size_t) SOFTHALF_INLINE_LAMBDA {
      return dy_dot_v * factor;
    });
    DropRows(head_, tile.queries.begin, tile.keys, dz);
  }
  const uint32_t tiny = call_.problem.flush_tiny ? SPEC_TINY_RESULT : 0;
  const float p_room = RoomFor(dy_dtype);
  const float q_room = RoomFor(head_.q.dtype), k_room = RoomFor(head_.k.dtype);
  const float dz_room = q_room > k_room ? q_room : k_room;
  PerQuery dy_dot_y(arrays_.dy_dot_y + offset);
  UpdatePanel(dz, keys, [&](Floats dy_dot_v, size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
    const Floats probability = LoadFloats(p.Row(row) + lane);
    StoreFloats(RoundAnyMantissa(probability, p_room, slow), p.Row(row) + lane);
    Floats excess = dy_dot_v - dy_dot_y[lane];
    if (slopes != nullptr) excess = excess * LoadFloats(slopes + row * kPanelWidth + lane);
    return LogitGradient(probability, excess, tiny, dz_room, slow);
  });
  if (head_.Drops()) DropRows(head_, tile.queries.begin, tile.keys, p);
}

void GradientBlock::AddToQueries() const {
  ForEachScoreTile(head_, queries_, chunk_, [&](size_t offset, const ScoreTile& tile) {
    Matmul({Transposed(arrays_.k), Columns(arrays_.dz, offset), arrays_.dq.At(offset), head_.k.cols,
            Count(tile.keys), WeightedTerms(head_.k.dtype), true},
           Weights::kB, call_.slow || !k_is_finite_);
  });
}

void GradientBlock::AddToKeys(const KeyTotals& totals) const {
  const auto add = [&](Panel weights, Panel factors, Panel sums, size_t cols, softhalf_dtype dtype,
                       bool is_finite) {
    for (size_t col = 0; col < cols; col += kPanelWidth) {
      Matmul({AsStored(Columns(weights, first_seeing_)),
              {factors.Row(first_seeing_) + col, factors.stride},
              {sums.Row(chunk_.begin - totals.keys.begin) + col, sums.stride},
              Count(chunk_),
              Count(queries_) - first_seeing_,
              WeightedTerms(dtype),
              true},
             Weights::kA, call_.slow || !is_finite);
    }
  };
  add(arrays_.dz, arrays_.q_rows, totals.dk, head_.k.cols, head_.q.dtype, q_is_finite_);
  add(arrays_.p, arrays_.dy_rows, totals.dv, head_.v.cols, call_.args.dy.dtype, dy_is_finite_);
}

void GradientBlock::AddToBias(Panel totals) const {
  ForEachLane(arrays_.dz, Count(chunk_), {first_seeing_, Count(queries_)},
              [&](size_t query, size_t key, size_t lanes, Floats dz) SOFTHALF_INLINE_LAMBDA {
                float* const row = totals.Row(query);
                Store(SOFTHALF_FP32, Load(SOFTHALF_FP32, row, key, lanes) + dz, row, key, lanes);
              });
}

void GradientBlock::StoreQueries() const {
  const OutputRows dq = RowsOf(call_.args.dq, call_.buffers.dq, index_);
  const float scale = head_.scale;
  ForEachPiece(queries_, kPanelWidth, [&](Range panel) {
    const Panel totals = arrays_.dq.At(panel.begin - queries_.begin);
    UpdatePanel(totals, dq.cols, [&](Floats x, size_t, size_t) SOFTHALF_INLINE_LAMBDA {
      return ScaleGradient(x, scale);
    });
    StoreTransposed(totals, panel, call_.problem.flush_tiny, dq);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
