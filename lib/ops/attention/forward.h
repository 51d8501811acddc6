// The paths of the forward pass. Each finds a query's row maximum in one pass over the keys, and
// weighs the values in a second. The logits that fit the scratch are kept, and the rest computed
// again.
#ifndef SOFTHALF_OPS_ATTENTION_FORWARD_H_
#define SOFTHALF_OPS_ATTENTION_FORWARD_H_

#include "ops/attention/problem.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// One task's part of a call.
struct ForwardTask {
  void SaveStatistics(HeadIndex index, size_t query, float row_max, float sum) const {
    if (statistics == nullptr) return;
    float* const pair = statistics + problem.StatisticsAt(index, query);
    pair[0] = spec_saved_row_max(row_max, sum);
    pair[1] = sum;
  }

  const Problem& problem;
  void* y;
  float* statistics;
  size_t tasks, task;
  Scratch scratch;
  bool slow = false;  // see slow_path.h
};

// A cache of scores between the two passes, with a slot for each chunk of keys. If the slots run
// out, the last serves all the rest, whose scores are then computed again.
struct ScoreCache {
  // As many as `keys` need and `floats` hold, and at least one.
  static ScoreCache Fitting(size_t keys, size_t chunk, size_t rows, size_t floats) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): plans have at least one key and one row
    return {Max(1, Min(DivideUp(keys, chunk), floats / (chunk * rows))), chunk, rows};
  }

  size_t Floats() const { return count * chunk * rows; }
  size_t OffsetOf(Range piece, Range keys) const {
    return Min((piece.begin - keys.begin) / chunk, count - 1) * chunk * rows;
  }
  // Whether the first pass leaves this piece's logits in their slot.
  bool Keeps(Range piece, Range keys) const {
    return Count(keys) <= count * chunk || piece.begin - keys.begin < (count - 1) * chunk;
  }

  size_t count;
  size_t chunk, rows;  // the keys and the queries of each
};

// Many queries: K and V are widened in chunks, each of which serves a block of queries. Returns
// false, with nothing done, if the scratch is too small.
bool Prefill(const ForwardTask& task);
size_t PrefillScratchFloats(const Problem& problem, size_t tasks);

// Few queries, or little scratch: K and V are read where they lie, and widened in registers.
void Decode(const ForwardTask& task);
size_t DecodeScratchFloats(const Problem& problem, size_t tasks);
size_t LeastDecodeFloats(const Problem& problem);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_FORWARD_H_
