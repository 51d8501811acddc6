// Prefill: the forward path for many queries.
#include "ops/attention/forward.h"
#include "ops/attention/panels.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// More queries in a block share the widening of K and V, but push their logits out of the cache.
constexpr size_t kBlockQueries = 128;
// With fewer, widening so often costs more than computing logits twice.
constexpr size_t kFewestToKeepLogits = 32;

struct Arrays {
  Arrays(const Problem& problem, const ScoreCache& cache, Arena& arena)
      : q{arena.Take(problem.q.cols * cache.rows), problem.q.cols},
        totals{arena.Take(problem.v.cols * cache.rows), problem.v.cols},
        row_maxima(arena.Take(cache.rows)),
        sums(arena.Take(cache.rows)),
        chunk(arena.Take(cache.chunk * RoundUp(Max(problem.k.cols, problem.v.cols), kLanes))),
        spare(arena.Take(problem.bias.dtype != SOFTHALF_NONE ? cache.chunk * kPanelWidth : 0)),
        logits(arena.Take(cache.Floats())) {}

  QueryPanels q, totals;
  float *row_maxima, *sums;
  float* chunk;  // of K or of V
  float *spare, *logits;
};

// The best plan that fits, or one with no slots.
ScoreCache MakePlan(const Problem& problem, size_t tasks, size_t floats) {
  size_t queries = BlockQueries(problem, kBlockQueries, tasks);
  size_t chunk = Min(Max(problem.k.rows, 1), kChunkKeys);
  for (;;) {
    const size_t fixed = FloatsFor<Arrays>(problem, ScoreCache{0, chunk, queries});
    const size_t left = RoundDown(floats - Min(fixed, floats), kLineFloats);
    if (left >= chunk * queries) {
      const ScoreCache cache = ScoreCache::Fitting(problem.k.rows, chunk, queries, left);
      const bool keeps_all = cache.count * chunk >= problem.k.rows;
      if (keeps_all || queries <= Max(kFewestToKeepLogits, kPanelWidth)) return cache;
    }
    if (queries > kPanelWidth) {
      queries -= kPanelWidth;
    } else if (chunk > Tile::kRows) {
      chunk = RoundDown(chunk - 1, Tile::kRows);
    } else {
      return {};
    }
  }
}

void RaiseRowMaxima(Panel logits, size_t keys, float* row_maxima) {
  PerQuery row_max(row_maxima);
  const auto at = [&](size_t row, size_t lane)
                      SOFTHALF_INLINE_LAMBDA { return LoadFloats(logits.Row(row) + lane); };
  // From both ends at once, which halves the chain. A middle row counts twice.
  ForEachInPanel(DivideUp(keys, 2), [&](size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
    row_max[lane] = hn::Max(row_max[lane], hn::Max(at(row, lane), at(keys - 1 - row, lane)));
  });
  row_max.Save(row_maxima);
}

// Turns logits, whose rows are adjacent, into weights, and adds those to the sums.
void Weigh(Panel logits, size_t keys, float room, const float* row_maxima, float* sums) {
  // A row of three vectors goes alone: SSE has too few registers for a fourth.
  constexpr size_t kTogether = kLanes == 1 ? 1 : kPanelWidth == 3 * kLanes ? 3 : 4;
  ExpInPlace<kIsWatched, kTogether>(logits.data, keys * kPanelWidth, SPEC_WEIGHT_FLOOR, 0,
                                    [&](Floats z, size_t i) SOFTHALF_INLINE_LAMBDA {
                                      return z - LoadFloats(row_maxima + i % kPanelWidth);
                                    });
  PerQuery sum(sums);
  UpdatePanel(logits, keys, [&](Floats exponential, size_t, size_t lane) SOFTHALF_INLINE_LAMBDA {
    const Floats weight = RoundMantissa(exponential, room);
    sum[lane] = sum[lane] + weight;
    return weight;
  });
  sum.Save(sums);
}

// A block of queries in one head.
class QueryBlock {
 public:
  QueryBlock(const ForwardTask& task, const ScoreCache& cache, const Arrays& arrays,
             HeadIndex index, Range queries)
      : task_(task),
        cache_(cache),
        arrays_(arrays),
        index_(index),
        head_(task.problem, index),
        queries_(queries),
        keys_(head_.KeysFor(queries.end - 1)),
        in_range_(kCheck == ProductCheck::kExponents && IsInRange(head_, queries_, keys_)) {}

  // Returns false if it takes the slow path to be sure of the results.
  bool Run() const {
    TransposeToPanels(head_.q, queries_, arrays_.q);
    FillFloats(arrays_.row_maxima, cache_.rows, SPEC_LEAST_ROW_MAX);
    FillFloats(arrays_.sums, cache_.rows, 0);
    FillFloats(arrays_.totals.data, cache_.rows * head_.v.cols, 0);
    ForEachPiece(keys_, cache_.chunk, [&](Range chunk) { Score(chunk, true); });
    ForEachPiece(keys_, cache_.chunk, [&](Range chunk) {
      if (!cache_.Keeps(chunk, keys_)) Score(chunk, false);
      AddValues(chunk);
    });
    bool has_zeros = false;
    ForEachPiece(queries_, kPanelWidth, [&](Range panel) { has_zeros |= Finish(panel); });
    return !has_zeros || !MayUnderflow(head_.v, keys_);
  }

 private:
  QueryPanels LogitsOf(Range chunk) const {
    return {arrays_.logits + cache_.OffsetOf(chunk, keys_), cache_.chunk};
  }

  void Score(Range chunk, bool finds_maxima) const {
    const Panel k = {arrays_.chunk, RoundUp(head_.k.cols, kLanes)};
    const QueryPanels logits = LogitsOf(chunk);
    WidenRows(head_.k, chunk, k);
    ForEachScoreTile(head_, queries_, chunk, [&](size_t offset, const ScoreTile& tile) {
      ComputeLogits(head_, tile, k, arrays_.q.At(offset), arrays_.spare, logits.At(offset),
                    task_.slow, in_range_);
      if (finds_maxima)
        RaiseRowMaxima(logits.At(offset), Count(tile.keys), arrays_.row_maxima + offset);
    });
  }

  void AddValues(Range chunk) const {
    const Panel v = {arrays_.chunk, RoundUp(head_.v.cols, kLanes)};
    const QueryPanels logits = LogitsOf(chunk);
    const bool slow = !WidenRows(head_.v, chunk, v) || task_.slow;
    ForEachScoreTile(head_, queries_, chunk, [&](size_t offset, const ScoreTile& tile) {
      const size_t keys = Count(tile.keys);
      Weigh(logits.At(offset), keys, RoomFor(head_.v.dtype), arrays_.row_maxima + offset,
            arrays_.sums + offset);
      if (head_.Drops()) DropRows(head_, tile.queries.begin, tile.keys, logits.At(offset));
      Matmul({Transposed(v), logits.At(offset), arrays_.totals.At(offset), head_.v.cols, keys,
              WeightedTerms(head_.v.dtype), true},
             Weights::kB, slow, in_range_);
    });
  }

  // Returns whether any total is 0.
  bool Finish(Range panel) const {
    const Problem& problem = task_.problem;
    const size_t offset = panel.begin - queries_.begin;
    const Panel totals = arrays_.totals.At(offset);
    PerQuery sum(arrays_.sums + offset);
    Mask zeros = hn::FirstN(FloatTag(), 0);
    UpdatePanel(totals, head_.v.cols,
                [&](Floats total, size_t, size_t lane) SOFTHALF_INLINE_LAMBDA {
                  zeros = hn::Or(zeros, total == Zeros());
                  return WeightedMean(total, sum[lane]) * Splat(problem.options.keep_factor);
                });
    StoreTransposed(totals, panel, problem.flush_tiny, RowsOf(problem.y, task_.y, index_));
    for (size_t i = offset; i < offset + Count(panel); ++i) {
      task_.SaveStatistics(index_, queries_.begin + i, arrays_.row_maxima[i], arrays_.sums[i]);
    }
    return !hn::AllFalse(FloatTag(), zeros);
  }

  const ForwardTask& task_;
  const ScoreCache& cache_;
  const Arrays& arrays_;
  const HeadIndex index_;
  const Head head_;
  const Range queries_, keys_;
  const bool in_range_;
};

bool AttendBlock(const ForwardTask& task, const ScoreCache& cache, HeadIndex index, Range queries) {
  Arena arena(task.scratch.data);
  const Arrays arrays(task.problem, cache, arena);
  return QueryBlock(task, cache, arrays, index, queries).Run();
}

}  // namespace
}  // namespace softhalf::SOFTHALF_LEVEL::attention

namespace softhalf::SOFTHALF_LEVEL {
using attention::AttendBlock;
SOFTHALF_TWIN(AttendBlock);
}  // namespace softhalf::SOFTHALF_LEVEL

namespace softhalf::SOFTHALF_LEVEL::attention {

bool Prefill(const ForwardTask& task) {
  const Problem& problem = task.problem;
  const ScoreCache cache = MakePlan(problem, task.tasks, task.scratch.floats);
  if (cache.count == 0) return false;
  SharePieces(problem.QueryHeads(), problem.q.rows, cache.rows, task.tasks, task.task,
              [&](size_t head, Range queries) {
                RunExactly<AttendBlock>(task, cache, problem.QueryHead(head), queries);
              });
  return true;
}

size_t PrefillScratchFloats(const Problem& problem, size_t tasks) {
  // A line more, since MakePlan counts only whole lines as left for the logits.
  return FloatsFor<Arrays>(problem, MakePlan(problem, tasks, kMaxScratchFloats)) + kLineFloats;
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
