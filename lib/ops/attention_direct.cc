// The forward path for few queries, or little scratch.
//
// It takes one query at a time, in a bundle of the heads that share a head of K and V.
#include "ops/attention_forward.h"
#include "simd/cache_sweeps.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

constexpr size_t kBundleHeads = SOFTHALF_COMPACT ? 1 : 4;
// A chunk of V stays in the first-level cache while the heads of a bundle take turns on it.
constexpr size_t kChunkKeys = 64;
constexpr size_t kLeastChunkKeys = 16;

static_assert(kLeastChunkKeys % kKeysAtOnce == 0);

using DotKernel = void (*)(const CacheRows&, const float*, float*, size_t);
using ValueKernel = void (*)(const CacheRows&, const float*, size_t, float*);

template <size_t kHeads>
DotKernel ChooseDotKernel(const Problem& problem) {
  const bool exact = ProductsAreExact(problem.q.dtype, problem.k.dtype);
  switch (problem.k.dtype) {
    case SOFTHALF_BF16:
      return exact ? DotKeys<SOFTHALF_BF16, kHasFma, kHeads>
                   : DotKeys<SOFTHALF_BF16, false, kHeads>;
    case SOFTHALF_FP16:
      return exact ? DotKeys<SOFTHALF_FP16, kHasFma, kHeads>
                   : DotKeys<SOFTHALF_FP16, false, kHeads>;
    default:
      return DotKeys<SOFTHALF_FP32, false, kHeads>;
  }
}

ValueKernel ChooseValueKernel(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_FP32) return AddWeightedRows<SOFTHALF_FP32>;
  return dtype == SOFTHALF_BF16 ? AddWeightedRows<SOFTHALF_BF16> : AddWeightedRows<SOFTHALF_FP16>;
}

CacheRows ChunkOf(const InputRows& rows, Range chunk) {
  return {rows.Row(chunk.begin), rows.pitch, Count(chunk), rows.cols};
}

// Each has a row for each head of a bundle.
struct Arrays {
  Arrays(const Problem& problem, const Slots& slots, Arena& arena)
      : q_stride(RoundUp(problem.q.cols, kLanes)),
        totals_stride(RoundUp(problem.v.cols, kLanes)),
        q(arena.Take(slots.rows * q_stride)),
        totals(arena.Take(slots.rows * totals_stride)),
        logits(arena.Take(slots.Floats())) {}

  size_t q_stride, totals_stride;
  float *q, *totals, *logits;
};

Slots MakePlan(const Problem& problem, size_t tasks, size_t floats) {
  const auto fits = [&](size_t chunk, size_t heads) {
    return FloatsFor<Arrays>(problem, Slots{1, chunk, heads}) <= floats;
  };
  const size_t bundles =
      problem.KeyHeads() * DivideUp(problem.group, kBundleHeads) * problem.q.rows;
  const bool bundled = problem.group > 1 && 2 * bundles >= tasks && fits(kChunkKeys, kBundleHeads);
  const size_t heads = bundled ? kBundleHeads : 1;
  const size_t chunk = fits(kChunkKeys, heads) ? kChunkKeys : kLeastChunkKeys;
  const size_t fixed = FloatsFor<Arrays>(problem, Slots{0, chunk, heads});
  return Slots::Fitting(problem.k.rows, chunk, heads, floats - fixed);
}

// Turns one head's dots into logits, padded with -Inf to whole vectors. Returns the new peak.
float FinishLogits(const Head& head, size_t query, Range chunk, float peak, float* z) {
  const Floats scale = Splat(head.scale);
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
  Floats peaks = Splat(peak);
  for (size_t i = 0; i < Count(chunk); i += kLanes) peaks = hn::Max(peaks, LoadFloats(z + i));
  return LargestLane(peaks);
}

// Turns logits into weights, and returns `sum` with those added.
float Weigh(float* z, size_t keys, float peak, float room, float sum) {
  for (size_t i = 0; i < keys; i += kLanes) {
    StoreFloats(Weight(LoadFloats(z + i) - Splat(peak), room), z + i);
  }
  for (size_t i = 0; i < keys; ++i) sum += z[i];
  return sum;
}

// One query in `count` consecutive heads of a group.
class Bundle {
 public:
  Bundle(const ForwardTask& task, const Slots& slots, const Arrays& arrays, HeadIndex first,
         size_t count, size_t query)
      : task_(task), slots_(slots), arrays_(arrays), first_(first), count_(count), query_(query) {
    FillFloats(arrays.q, slots.rows * arrays.q_stride, 0);
    FillFloats(arrays.totals, count * arrays.totals_stride, 0);
    for (size_t i = 0; i < count; ++i) {
      const Head& head = heads_[i] = Head(task.problem, IndexOf(i));
      const Range seen = head.KeysFor(query);
      keys_ = {Min(keys_.begin, seen.begin), Max(keys_.end, seen.end)};
      Widen(head.q.dtype, head.q.Row(query), 1, head.q.cols, arrays.q + i * arrays.q_stride);
      peaks_[i] = spec_float(SPEC_LEAST_PEAK);
    }
  }

  void Run() {
    ForEachPiece(keys_, slots_.chunk, [&](Range chunk) { Score(chunk); });
    ForEachPiece(keys_, slots_.chunk, [&](Range chunk) {
      if (!slots_.Keeps(chunk, keys_)) Score(chunk);
      AddValues(chunk);
    });
    for (size_t i = 0; i < count_; ++i) Finish(i);
  }

 private:
  HeadIndex IndexOf(size_t i) const { return {first_.sequence, first_.head + i}; }

  void Score(Range chunk) {
    float* const logits = arrays_.logits + slots_.OffsetOf(chunk, keys_);
    const DotKernel kernel = count_ == 1 ? ChooseDotKernel<1>(task_.problem)
                                         : ChooseDotKernel<kBundleHeads>(task_.problem);
    kernel(ChunkOf(heads_[0].k, chunk), arrays_.q, logits, slots_.chunk);
    for (size_t i = 0; i < count_; ++i) {
      peaks_[i] = FinishLogits(heads_[i], query_, chunk, peaks_[i], logits + i * slots_.chunk);
    }
  }

  void AddValues(Range chunk) {
    const InputRows& v = heads_[0].v;
    float* weights = arrays_.logits + slots_.OffsetOf(chunk, keys_);
    for (size_t i = 0; i < count_; ++i, weights += slots_.chunk) {
      sums_[i] = Weigh(weights, Count(chunk), peaks_[i], RoomFor(v.dtype), sums_[i]);
      ChooseValueKernel(v.dtype)(ChunkOf(v, chunk), weights, 0,
                                 arrays_.totals + i * arrays_.totals_stride);
    }
  }

  void Finish(size_t i) const {
    const OutputRows y = RowsOf(task_.problem.y, task_.y, IndexOf(i));
    const float* const totals = arrays_.totals + i * arrays_.totals_stride;
    StoreEach(y.dtype, y.Row(query_), y.cols, task_.problem.flush_tiny,
              [&](size_t col, size_t) SOFTHALF_INLINE_LAMBDA {
                return WeightedMean(LoadFloats(totals + col), Splat(sums_[i]));
              });
    task_.SaveStatistics(IndexOf(i), query_, peaks_[i], sums_[i]);
  }

  const ForwardTask& task_;
  const Slots& slots_;
  const Arrays& arrays_;
  const HeadIndex first_;
  const size_t count_, query_;
  Range keys_ = {SIZE_MAX, 0};  // that any of the heads sees
  Head heads_[kBundleHeads];
  float peaks_[kBundleHeads];
  float sums_[kBundleHeads] = {};
};

}  // namespace

void AttendDirect(const ForwardTask& task) {
  const Problem& problem = task.problem;
  const Slots slots = MakePlan(problem, task.tasks, task.scratch.floats);
  Arena arena(task.scratch.data);
  const Arrays arrays(problem, slots, arena);
  const size_t per_group = DivideUp(problem.group, slots.rows);
  SharePieces(problem.KeyHeads() * per_group, problem.q.rows, 1, task.tasks, task.task,
              [&](size_t bundle, Range query) {
                const size_t member = bundle % per_group * slots.rows;
                const HeadIndex first =
                    problem.QueryHead(bundle / per_group * problem.group + member);
                const size_t count = Min(problem.group - member, slots.rows);
                Bundle(task, slots, arrays, first, count, query.begin).Run();
              });
}

size_t DirectScratchFloats(const Problem& problem, size_t tasks) {
  return FloatsFor<Arrays>(problem, MakePlan(problem, tasks, kMaxScratchFloats));
}

size_t LeastDirectFloats(const Problem& problem) {
  return FloatsFor<Arrays>(problem, Slots{1, kLeastChunkKeys, 1});
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
