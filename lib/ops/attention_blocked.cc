// The forward path for many queries.
#include "ops/attention_bands.h"
#include "ops/attention_forward.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// More queries in a block share the widening of K and V, but push their logits out of the cache.
constexpr size_t kBlockQueries = 128;
// With fewer, widening so often costs more than computing logits twice.
constexpr size_t kFewestToKeepLogits = 32;

struct Arrays {
  Arrays(const Problem& problem, const Slots& slots, Arena& arena)
      : q{arena.Take(problem.q.cols * slots.rows), problem.q.cols},
        totals{arena.Take(problem.v.cols * slots.rows), problem.v.cols},
        peaks(arena.Take(slots.rows)),
        sums(arena.Take(slots.rows)),
        chunk(arena.Take(slots.chunk * RoundUp(Max(problem.k.cols, problem.v.cols), kLanes))),
        spare(arena.Take(problem.bias.dtype != SOFTHALF_NONE ? slots.chunk * kBand : 0)),
        logits(arena.Take(slots.Floats())) {}

  Bands q, totals;
  float *peaks, *sums;
  float* chunk;  // of K or of V
  float *spare, *logits;
};

// The best plan that fits, or one with no slots.
Slots MakePlan(const Problem& problem, size_t tasks, size_t floats) {
  size_t queries = BlockQueries(problem, kBlockQueries, tasks);
  size_t chunk = Min(Max(problem.k.rows, 1), kChunkKeys);
  for (;;) {
    const size_t fixed = FloatsFor<Arrays>(problem, Slots{0, chunk, queries});
    const size_t left = RoundDown(floats - Min(fixed, floats), kLineFloats);
    if (left >= chunk * queries) {
      const Slots slots = Slots::Fitting(problem.k.rows, chunk, queries, left);
      const bool keeps_all = slots.count * chunk >= problem.k.rows;
      if (keeps_all || queries <= Max(kFewestToKeepLogits, kBand)) return slots;
    }
    if (queries > kBand) {
      queries -= kBand;
    } else if (chunk > Tile::kRows) {
      chunk = RoundDown(chunk - 1, Tile::kRows);
    } else {
      return {};
    }
  }
}

void RaisePeaks(Band logits, size_t keys, float* peaks) {
  PerQuery peak(peaks);
  const auto at = [&](size_t row, size_t lane)
                      SOFTHALF_INLINE_LAMBDA { return LoadFloats(logits.Row(row) + lane); };
  // From both ends at once, which halves the chain. A middle row counts twice.
  ForEachInBand(DivideUp(keys, 2), [&](size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
    peak[lane] = hn::Max(peak[lane], hn::Max(at(row, lane), at(keys - 1 - row, lane)));
  });
  peak.Save(peaks);
}

// Turns logits, whose rows are adjacent, into weights, and adds those to the sums.
void Weigh(Band logits, size_t keys, float room, const float* peaks, float* sums) {
  ExpInPlace(logits.data, keys * kBand, SPEC_WEIGHT_FLOOR,
             [&](Floats z, size_t i)
                 SOFTHALF_INLINE_LAMBDA { return z - LoadFloats(peaks + i % kBand); });
  PerQuery sum(sums);
  UpdateBand(logits, keys, [&](Floats exponential, size_t, size_t lane) SOFTHALF_INLINE_LAMBDA {
    const Floats weight = Shorten(exponential, room);
    sum[lane] = sum[lane] + weight;
    return weight;
  });
  sum.Save(sums);
}

// A block of queries in one head.
class QueryBlock {
 public:
  QueryBlock(const ForwardTask& task, const Slots& slots, const Arrays& arrays, HeadIndex index,
             Range queries)
      : task_(task),
        slots_(slots),
        arrays_(arrays),
        index_(index),
        head_(task.problem, index),
        queries_(queries),
        keys_(head_.KeysFor(queries.end - 1)) {}

  void Run() const {
    TransposeToBands(head_.q, queries_, arrays_.q);
    FillFloats(arrays_.peaks, slots_.rows, SPEC_LEAST_PEAK);
    FillFloats(arrays_.sums, slots_.rows, 0);
    FillFloats(arrays_.totals.data, slots_.rows * head_.v.cols, 0);
    ForEachPiece(keys_, slots_.chunk, [&](Range chunk) { Score(chunk, true); });
    ForEachPiece(keys_, slots_.chunk, [&](Range chunk) {
      if (!slots_.Keeps(chunk, keys_)) Score(chunk, false);
      AddValues(chunk);
    });
    ForEachPiece(queries_, kBand, [&](Range band) { Finish(band); });
  }

 private:
  Bands LogitsOf(Range chunk) const {
    return {arrays_.logits + slots_.OffsetOf(chunk, keys_), slots_.chunk};
  }

  void Score(Range chunk, bool finds_peaks) const {
    const Band k = {arrays_.chunk, RoundUp(head_.k.cols, kLanes)};
    const Bands logits = LogitsOf(chunk);
    WidenRows(head_.k, chunk, k);
    ForEachPatch(head_, queries_, chunk, [&](size_t offset, const Patch& patch) {
      ComputeLogits(head_, patch, k, arrays_.q.At(offset), arrays_.spare, logits.At(offset));
      if (finds_peaks) RaisePeaks(logits.At(offset), Count(patch.keys), arrays_.peaks + offset);
    });
  }

  void AddValues(Range chunk) const {
    const Band v = {arrays_.chunk, RoundUp(head_.v.cols, kLanes)};
    const Bands logits = LogitsOf(chunk);
    const Terms terms =
        WeightedTerms(head_.v.dtype, WidenRows(head_.v, chunk, v), Terms::kSkipWhereBIsZero);
    ForEachPatch(head_, queries_, chunk, [&](size_t offset, const Patch& patch) {
      const size_t keys = Count(patch.keys);
      Weigh(logits.At(offset), keys, RoomFor(head_.v.dtype), arrays_.peaks + offset,
            arrays_.sums + offset);
      Multiply({Transposed(v), logits.At(offset), arrays_.totals.At(offset), head_.v.cols, keys,
                terms, true});
    });
  }

  void Finish(Range band) const {
    const Problem& problem = task_.problem;
    const size_t offset = band.begin - queries_.begin;
    const Band totals = arrays_.totals.At(offset);
    PerQuery sum(arrays_.sums + offset);
    UpdateBand(totals, head_.v.cols, [&](Floats total, size_t, size_t lane) SOFTHALF_INLINE_LAMBDA {
      return WeightedMean(total, sum[lane]);
    });
    StoreTransposed(totals, band, problem.flush_tiny, RowsOf(problem.y, task_.y, index_));
    for (size_t i = offset; i < offset + Count(band); ++i) {
      task_.SaveStatistics(index_, queries_.begin + i, arrays_.peaks[i], arrays_.sums[i]);
    }
  }

  const ForwardTask& task_;
  const Slots& slots_;
  const Arrays& arrays_;
  const HeadIndex index_;
  const Head head_;
  const Range queries_, keys_;
};

}  // namespace

bool AttendBlocked(const ForwardTask& task) {
  const Problem& problem = task.problem;
  const Slots slots = MakePlan(problem, task.tasks, task.scratch.floats);
  if (slots.count == 0) return false;
  Arena arena(task.scratch.data);
  const Arrays arrays(problem, slots, arena);
  SharePieces(problem.QueryHeads(), problem.q.rows, slots.rows, task.tasks, task.task,
              [&](size_t head, Range queries) {
                QueryBlock(task, slots, arrays, problem.QueryHead(head), queries).Run();
              });
  return true;
}

size_t BlockedScratchFloats(const Problem& problem, size_t tasks) {
  // A line more, since MakePlan counts only whole lines as left for the logits.
  return FloatsFor<Arrays>(problem, MakePlan(problem, tasks, kMaxScratchFloats)) + kLineFloats;
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
