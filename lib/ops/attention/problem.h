// An attention call as its paths see it, and what they share: heads, masks and memory.
#ifndef SOFTHALF_OPS_ATTENTION_PROBLEM_H_
#define SOFTHALF_OPS_ATTENTION_PROBLEM_H_

#include "loops/tasks.h"
#include "ops/attention/op.h"
#include "ops/attention/steps.h"
#include "simd/memory.h"
#include "spec/random.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// The matrix of one head.
template <class Byte>
struct Rows {
  SOFTHALF_INLINE Byte* Row(size_t row) const { return data + row * pitch; }

  Byte* data;  // null if the operand is absent or empty
  softhalf_dtype dtype;
  size_t cols;
  size_t pitch;  // in bytes, and 0 if one row serves all
};

using InputRows = Rows<const char>;
using OutputRows = Rows<char>;

struct HeadIndex {
  size_t sequence, head;
};

// A dimension of size 1 serves every index.
InputRows RowsOf(const softhalf_heads& layout, const void* data, HeadIndex index);
OutputRows RowsOf(const softhalf_heads& layout, void* data, HeadIndex index);

// The soft cap and dropout: see scores.h.
struct ScoreOptions {
  float soft_cap;
  uint32_t drop_threshold;  // 0 for no dropout
  float keep_factor;
  const softhalf_counter& counter;
};

// What the forward and the backward pass have in common.
struct Problem {
  template <class Args, class Op>
  Problem(const Args& args, const Op& call)
      : q(args.q),
        k(args.k),
        v(args.v),
        y(args.y),
        bias(args.bias),
        mask(args.mask),
        inputs{call.q, call.k, call.v, call.bias, call.mask},
        group(q.heads / k.heads),
        scale(spec_attention_scale(args.scale, static_cast<uint32_t>(q.cols))),
        options{args.soft_cap, spec_drop_threshold(args.dropout), spec_keep_factor(args.dropout),
                args.counter},
        causal((args.flags & (SOFTHALF_CAUSAL | SOFTHALF_CAUSAL_TOP_LEFT)) != 0),
        top_left((args.flags & SOFTHALF_CAUSAL_TOP_LEFT) != 0),
        flush_tiny(Flushes(args.flags)) {}

  // Heads are counted through all sequences.
  size_t QueryHeads() const { return q.sequences * q.heads; }
  size_t KeyHeads() const { return k.sequences * k.heads; }
  HeadIndex QueryHead(size_t flat) const { return {flat / q.heads, flat % q.heads}; }
  HeadIndex KeyHead(size_t flat) const { return {flat / k.heads, flat % k.heads}; }
  // Where a query's two statistics start.
  size_t StatisticsAt(HeadIndex index, size_t query) const {
    return 2 * ((index.sequence * q.heads + index.head) * q.rows + query);
  }

  // How many tasks the work deserves.
  size_t Tasks(size_t threads) const;

  const softhalf_heads &q, &k, &v, &y, &bias, &mask;
  struct {
    const void *q, *k, *v, *bias, *mask;
  } inputs;
  size_t group;  // query heads for each head of keys
  float scale;
  ScoreOptions options;
  bool causal, top_left, flush_tiny;
};

// The inputs of one query head.
struct Head {
  Head() = default;
  Head(const Problem& problem, HeadIndex index);

  // How many keys a causal mask leaves to a query.
  size_t CausalEnd(size_t query) const {
    return top_left ? Min(keys, query + 1) : keys - Min(keys, queries - 1 - query);
  }
  // The first query that a causal mask lets see a key, which some query does not.
  size_t FirstSeeing(size_t key) const { return top_left ? key : key + queries - keys; }
  bool Caps() const { return options->soft_cap != 0; }
  bool Drops() const { return options->drop_threshold != 0; }
  uint64_t ScoreIndex(size_t query, size_t key) const {
    return (uint64_t{number} * queries + query) * keys + key;
  }
  // The keys outside this range are hidden from every query up to `last_query`.
  Range KeysFor(size_t last_query) const {
    return {unpadded.begin, causal ? Min(unpadded.end, CausalEnd(last_query)) : unpadded.end};
  }
  // Applies the boolean mask to one query's logits for the keys `range`, which are `stride` apart.
  void Hide(size_t query, Range range, float* logits, size_t stride) const;

  InputRows q, k, v, bias, mask;
  size_t number;  // through all sequences
  size_t queries, keys;
  Range unpadded;
  const ScoreOptions* options;
  float scale;
  bool causal, top_left;
};

constexpr Range Intersection(Range a, Range b) {
  return {Max(a.begin, b.begin), Min(a.end, b.end)};
}

// Calls body(head, piece) for one task's share of the pieces of `rows` rows in each of `heads`.
// Pieces are dealt from both ends in turn, which evens out the work under a causal mask.
template <class Body>
SOFTHALF_INLINE void SharePieces(size_t heads, size_t rows, size_t size, size_t tasks, size_t task,
                                 const Body& body) {
  const size_t pieces = DivideUp(rows, size);
  const Range share = Partition(heads * pieces, tasks, task);
  for (size_t i = share.begin; i < share.end; ++i) {
    const size_t turn = i % pieces;
    const size_t begin = (turn % 2 == 0 ? turn / 2 : pieces - 1 - turn / 2) * size;
    body(i / pieces, Range{begin, Min(begin + size, rows)});
  }
}

// What spec_round_mantissa needs for a weight that will multiply this type.
constexpr float RoomFor(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_FP32) return SPEC_NO_ROOM;
  return dtype == SOFTHALF_BF16 ? SPEC_ROOM_FOR_BF16 : SPEC_ROOM_FOR_FP16;
}

// Cuts a task's scratch into aligned arrays. Without memory it only measures them.
class Arena {
 public:
  explicit Arena(float* memory = nullptr) : memory_(memory) {}

  float* Take(size_t floats) {
    float* const array = memory_ != nullptr ? memory_ + used_ : nullptr;
    used_ += RoundUp(floats, kLanes == 1 ? 1 : kLineFloats);
    return array;
  }
  size_t used() const { return used_; }

 private:
  float* memory_;
  size_t used_ = 0;
};

// The scratch that a struct of arrays takes.
template <class Arrays, class Plan>
size_t FloatsFor(const Problem& problem, const Plan& plan) {
  Arena arena;
  static_cast<void>(Arrays(problem, plan, arena));
  return arena.used();
}

// `count` is a whole number of vectors.
void FillFloats(float* array, size_t count, uint32_t pattern);

// Runs body(tasks, task, scratch) on as many tasks as can each have `least_floats`.
template <class Body>
SOFTHALF_INLINE void RunWithScratch(const softhalf_context& context, const Problem& problem,
                                    size_t least_floats, const Body& body) {
  size_t tasks = problem.Tasks(context.threads);
  while (tasks > 1 && WorkspaceBytes(tasks, least_floats) > context.workspace_bytes) --tasks;
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    body(tasks, task, memory.Get(context, tasks, task));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_PROBLEM_H_
