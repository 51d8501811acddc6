// Decode: the forward path for few queries, or little scratch.
//
// It takes one query at a time, in a bundle of heads that go through the keys together. That reads
// a cache once for all heads of a group, and in address order if its heads lie side by side.
#include "ops/attention/forward.h"
#include "ops/attention/scores.h"
#include "ops/attention/slow_path.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// Each head of a bundle is described on the stack.
constexpr size_t kBundleHeads = SOFTHALF_COMPACT || port::kTuning.stack_floats < 1024 ? 1 : 16;
// The heads of a group that share the widening of K and V.
constexpr size_t kKernelHeads = Min(kBundleHeads, 4);
// Each chunk is prefetched while the last is in use.
constexpr size_t kChunkKeys = kPrefetchRows;
constexpr size_t kLeastChunkKeys = 16;

static_assert(kLeastChunkKeys % kKeysAtOnce == 0);

struct HeadKernels {
  size_t heads;
  void (*dot_keys)(const CacheRows&, const float*, float*, size_t);
  void (*add_weighted_rows)(const CacheRows&, const WeightedSums&);
};

// The kernels for the most heads, up to `heads`.
template <size_t kHeads = kKernelHeads>
HeadKernels ChooseKernels(const Problem& problem, size_t heads) {
  if constexpr (kHeads > 1) {
    if (heads < kHeads) return ChooseKernels<kHeads / 2>(problem, heads);
  }
  const auto dot_keys = [&](auto dtype) {
    constexpr softhalf_dtype kDtype = decltype(dtype)();
    return problem.q.dtype == SOFTHALF_FP32
               ? &Kernels::DotKeys<kDtype, false, kHeads>
               : &Kernels::DotKeys<kDtype, (kHasFma && kDtype != SOFTHALF_FP32), kHeads>;
  };
  const auto add_weighted_rows = [](auto dtype) {
    constexpr softhalf_dtype kDtype = decltype(dtype)();
    return &Kernels::AddWeightedRows<kDtype, kHeads>;
  };
  return {kHeads, WithConstant(problem.k.dtype, dot_keys),
          WithConstant(problem.v.dtype, add_weighted_rows)};
}

CacheRows ChunkOf(const InputRows& rows, Range chunk) {
  return {rows.Row(chunk.begin), rows.pitch, Count(chunk), rows.cols};
}

// Each has a row for each head of a bundle.
struct Arrays {
  Arrays(const Problem& problem, const ScoreCache& cache, Arena& arena)
      : q_stride(RoundUp(problem.q.cols, kLanes)),
        totals_stride(RoundUp(problem.v.cols, kLanes)),
        q(arena.Take(cache.rows * q_stride)),
        totals(arena.Take(cache.rows * totals_stride)),
        logits(arena.Take(cache.Floats())) {}

  size_t q_stride, totals_stride;
  float *q, *totals, *logits;
};

// How many consecutive query heads read the same part of memory.
size_t Neighbours(const Problem& problem) {
  return problem.k.head_stride < problem.k.row_stride ? problem.q.heads : problem.group;
}

ScoreCache MakePlan(const Problem& problem, size_t tasks, size_t floats) {
  const size_t keys = problem.k.rows;
  const auto fits = [&](const ScoreCache& cache) {
    return FloatsFor<Arrays>(problem, cache) <= floats;
  };
  size_t heads = Min(Min(Neighbours(problem), kBundleHeads),
                     Max(problem.QueryHeads() * problem.q.rows / tasks, 1));
  // A bundle is not worth computing logits twice.
  const size_t all_slots = Max(DivideUp(Min(keys, floats), kChunkKeys), 1);
  while (heads > 1 && !fits({all_slots, kChunkKeys, heads})) heads /= 2;
  const size_t chunk = fits({1, kChunkKeys, heads}) ? kChunkKeys : kLeastChunkKeys;
  const size_t fixed = FloatsFor<Arrays>(problem, ScoreCache{0, chunk, heads});
  return ScoreCache::Fitting(keys, chunk, heads, floats - fixed);
}

// Turns one head's dots into logits, padded with -Inf to whole vectors. Returns the new row
// maximum.
float FinishLogits(const Head& head, size_t query, Range chunk, float row_max, float* z) {
  if (head.Caps()) CapSoftly(head, {z, 0}, 1, Count(chunk), nullptr);
  const Floats scale = Splat(head.Caps() ? 1 : head.scale);
  const InputRows bias = head.bias;
  ForEachVector(Count(chunk), [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    Floats logit = scale * LoadFloats(z + i);
    if (bias.data != nullptr) {
      logit = AddBias(logit, Load(bias.dtype, bias.Row(query), chunk.begin + i, lanes));
    }
    if (lanes < kLanes) {
      logit = hn::IfThenElse(hn::FirstN(FloatTag(), lanes), logit, Pattern(SPEC_HIDDEN));
    }
    StoreFloats(logit, z + i);
  });
  if (head.mask.data != nullptr) head.Hide(query, chunk, z, 1);
  Floats row_maxima = Splat(row_max);
  for (size_t i = 0; i < Count(chunk); i += kLanes)
    row_maxima = hn::Max(row_maxima, LoadFloats(z + i));
  return LargestLane(row_maxima);
}

// Turns logits into weights, and returns `sum` with those added.
float Weigh(float* z, size_t keys, float row_max, float room, float sum) {
  for (size_t i = 0; i < keys; i += kLanes) {
    StoreFloats(Weight(LoadFloats(z + i) - Splat(row_max), room), z + i);
  }
  for (size_t i = 0; i < keys; ++i) sum += z[i];
  return sum;
}

// One query in `count` consecutive heads.
class Bundle {
 public:
  Bundle(const ForwardTask& task, const ScoreCache& cache, const Arrays& arrays, HeadIndex first,
         size_t count, size_t query)
      : task_(task), cache_(cache), arrays_(arrays), first_(first), count_(count), query_(query) {
    FillFloats(arrays.totals, count * arrays.totals_stride, 0);
    for (size_t i = 0; i < count; ++i) {
      const Head& head = heads_[i] = Head(task.problem, IndexOf(i));
      const Range seen = head.KeysFor(query);
      keys_ = {Min(keys_.begin, seen.begin), Max(keys_.end, seen.end)};
      Widen(head.q.dtype, head.q.Row(query), 1, head.q.cols, arrays.q + i * arrays.q_stride);
      row_maxima_[i] = spec_float(SPEC_LEAST_ROW_MAX);
    }
  }

  // Returns false if it takes the slow path to be sure of the results.
  bool Run() {
    ForEachPiece(keys_, cache_.chunk, [&](Range chunk) { Score(chunk); });
    ForEachPiece(keys_, cache_.chunk, [&](Range chunk) {
      if (!cache_.Keeps(chunk, keys_)) Score(chunk);
      AddValues(chunk);
    });
    bool is_sure = true;
    for (size_t i = 0; i < count_; ++i) is_sure &= !Finish(i) || !MayUnderflow(heads_[i].v, keys_);
    return is_sure;
  }

 private:
  HeadIndex IndexOf(size_t i) const { return {first_.sequence, first_.head + i}; }

  // Calls body(first, kernels) for the runs of heads that make up the bundle.
  template <class Body>
  void ForEachKernel(const Body& body) const {
    const Problem& problem = task_.problem;
    size_t left_in_group = problem.group - first_.head % problem.group;
    for (size_t i = 0; i < count_;) {
      const HeadKernels kernels = ChooseKernels(problem, Min(left_in_group, count_ - i));
      body(i, kernels);
      i += kernels.heads;
      left_in_group = left_in_group > kernels.heads ? left_in_group - kernels.heads : problem.group;
    }
  }

  bool IsSlow(bool exact, softhalf_dtype dtype, const CacheRows& rows, const float* factors,
              size_t count) const {
    return task_.slow || (kCheck == ProductCheck::kExponents && exact &&
                          !AreInRange(dtype, rows, factors, count));
  }

  void Score(Range chunk) {
    const Problem& problem = task_.problem;
    float* const logits = arrays_.logits + cache_.OffsetOf(chunk, keys_);
    ForEachKernel([&](size_t first, const HeadKernels& kernels) {
      const CacheRows keys = ChunkOf(heads_[first].k, chunk);
      const float* const q = arrays_.q + first * arrays_.q_stride;
      const bool exact = problem.q.dtype != SOFTHALF_FP32 && problem.k.dtype != SOFTHALF_FP32;
      const bool slow = IsSlow(exact, problem.k.dtype, keys, q, kernels.heads * arrays_.q_stride);
      if (!slow) kernels.dot_keys(keys, q, logits + first * cache_.chunk, cache_.chunk);
      for (size_t i = first; i < first + kernels.heads; ++i) {
        if (slow) {
          DotKeysSlowly(problem.k.dtype, exact, keys, arrays_.q + i * arrays_.q_stride,
                        logits + i * cache_.chunk);
        }
        row_maxima_[i] =
            FinishLogits(heads_[i], query_, chunk, row_maxima_[i], logits + i * cache_.chunk);
      }
    });
  }

  void AddValues(Range chunk) {
    float* const logits = arrays_.logits + cache_.OffsetOf(chunk, keys_);
    const softhalf_dtype dtype = task_.problem.v.dtype;
    const float room = RoomFor(dtype);
    ForEachKernel([&](size_t first, const HeadKernels& kernels) {
      for (size_t i = first; i < first + kernels.heads; ++i) {
        sums_[i] = Weigh(logits + i * cache_.chunk, Count(chunk), row_maxima_[i], room, sums_[i]);
        if (heads_[i].Drops()) DropKeys(heads_[i], query_, chunk, logits + i * cache_.chunk);
      }
      const CacheRows values = ChunkOf(heads_[first].v, chunk);
      const WeightedSums job = {logits + first * cache_.chunk, cache_.chunk,
                                arrays_.totals + first * arrays_.totals_stride};
      constexpr float kWeightRange[] = {0x1p-48f, 1};
      if (!IsSlow(dtype != SOFTHALF_FP32, dtype, values, kWeightRange, 2))
        return kernels.add_weighted_rows(values, job);
      for (size_t i = 0; i < kernels.heads; ++i) {
        AddWeightedRowsSlowly(dtype, values, job.weights + i * job.stride,
                              job.totals + i * arrays_.totals_stride);
      }
    });
  }

  // Returns whether any total is 0.
  bool Finish(size_t i) const {
    const OutputRows y = RowsOf(task_.problem.y, task_.y, IndexOf(i));
    const float* const totals = arrays_.totals + i * arrays_.totals_stride;
    Mask zeros = hn::FirstN(FloatTag(), 0);
    StoreEach(y.dtype, y.Row(query_), y.cols, task_.problem.flush_tiny,
              [&](size_t col, size_t lanes) SOFTHALF_INLINE_LAMBDA {
                const Floats total = LoadFloats(totals + col);
                zeros = hn::Or(zeros, hn::And(total == Zeros(), hn::FirstN(FloatTag(), lanes)));
                return WeightedMean(total, Splat(sums_[i])) *
                       Splat(task_.problem.options.keep_factor);
              });
    task_.SaveStatistics(IndexOf(i), query_, row_maxima_[i], sums_[i]);
    return !hn::AllFalse(FloatTag(), zeros);
  }

  const ForwardTask& task_;
  const ScoreCache& cache_;
  const Arrays& arrays_;
  const HeadIndex first_;
  const size_t count_, query_;
  Range keys_ = {SIZE_MAX, 0};  // that any of the heads sees
  Head heads_[kBundleHeads];
  float row_maxima_[kBundleHeads];
  float sums_[kBundleHeads] = {};
};

bool AttendBundle(const ForwardTask& task, const ScoreCache& cache, HeadIndex first, size_t heads,
                  size_t query) {
  Arena arena(task.scratch.data);
  const Arrays arrays(task.problem, cache, arena);
  return Bundle(task, cache, arrays, first, heads, query).Run();
}

}  // namespace
}  // namespace softhalf::SOFTHALF_LEVEL::attention

namespace softhalf::SOFTHALF_LEVEL {
using attention::AttendBundle;
SOFTHALF_TWIN(AttendBundle);
}  // namespace softhalf::SOFTHALF_LEVEL

namespace softhalf::SOFTHALF_LEVEL::attention {

void Decode(const ForwardTask& task) {
  const Problem& problem = task.problem;
  const ScoreCache cache = MakePlan(problem, task.tasks, task.scratch.floats);
  const size_t neighbours = Neighbours(problem);
  const size_t bundles = DivideUp(neighbours, cache.rows);
  const auto attend = [&](size_t bundle, Range query) {
    const Range heads = Partition(neighbours, bundles, bundle % bundles);
    const HeadIndex first = problem.QueryHead(bundle / bundles * neighbours + heads.begin);
    RunExactly<AttendBundle>(task, cache, first, Count(heads), query.begin);
  };
  SharePieces(problem.QueryHeads() / neighbours * bundles, problem.q.rows, 1, task.tasks, task.task,
              attend);
}

size_t DecodeScratchFloats(const Problem& problem, size_t tasks) {
  return FloatsFor<Arrays>(problem, MakePlan(problem, tasks, kMaxScratchFloats));
}

size_t LeastDecodeFloats(const Problem& problem) {
  return FloatsFor<Arrays>(problem, ScoreCache{1, kLeastChunkKeys, 1});
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
