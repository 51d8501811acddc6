// Reductions over a whole tensor. Blocks of a fixed size are reduced on any thread, and their
// results are combined in order on the caller's.
#include "loops/slow_path.h"
#include "loops/tasks.h"
#include "ops/statistics/op.h"
#include "simd/memory.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kBlock = SPEC_SQUARES_BLOCK;

struct Array {
  softhalf_dtype dtype;
  size_t count;
  const void* values;
};

// Calls combine(reduce(block)) for each block, in order.
template <class Result, class Combine>
SOFTHALF_INLINE void ReduceBlocks(const softhalf_context& context, const Array& array,
                                  Result (*reduce)(Array), const Combine& combine) {
  constexpr size_t kRound = Max(1, port::kTuning.stack_floats * sizeof(float) / sizeof(Result));
  Result results[kRound];
  const size_t blocks = DivideUp(array.count, kBlock);
  for (size_t first = 0; first < blocks; first += kRound) {
    const size_t count = Min(blocks - first, kRound);
    const size_t tasks = TaskCount(context.threads, count, 4 * kElementsPerTask / kBlock);
    RunTasks(context, tasks, [&](size_t task) {
      const Range range = Partition(count, tasks, task);
      for (size_t i = range.begin; i < range.end; ++i) {
        const size_t begin = (first + i) * kBlock;
        results[i] = reduce(
            {array.dtype, Min(array.count - begin, kBlock), At(array.dtype, array.values, begin)});
      }
    });
    for (size_t i = 0; i < count; ++i) combine(results[i]);
  }
}

// Calls body(slot, values). Lanes past the end hold +0.
template <class Body>
SOFTHALF_INLINE void ForEachValue(const Array& block, const Body& body) {
  const auto visit = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    ForEachSlot(block.count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      body(slot, Load(dtype, block.values, i, lanes));
    });
  };
  WithDtypes(visit, block.dtype);
}

uint32_t CountBlock(Array block) {
  LaneCounter counter;
  ForEachValue(block, [&](size_t, Floats x) SOFTHALF_INLINE_LAMBDA {
    counter.Add(MagnitudeAbove(x, SPEC_FP32_MAX));
  });
  return counter.Total();
}

struct Squares {
  float sum;
  uint32_t largest;  // the pattern of the largest magnitude, before scaling
};

Squares SumScaledSquares(const Array block, float scale) {
  Floats sums[kSlots];
  SOFTHALF_UNROLL
  for (Floats& sum : sums) sum = Zeros();
  Ints largest = hn::Zero(IntTag());
  ForEachValue(block, [&](size_t slot, Floats x) SOFTHALF_INLINE_LAMBDA {
    largest = hn::Max(largest, Magnitude(x));
    const Floats scaled = x * Splat(scale);
    sums[slot] = sums[slot] + scaled * scaled;
  });
  const auto add = [](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return a + b; };
  MergeSlots(sums, add);
  return {LaneTotal(sums[0]), static_cast<uint32_t>(LargestLane(largest))};
}

// Almost every block needs no scaling, so that is tried first.
double SumBlockSquares(Array block) {
  const Squares plain = SumScaledSquares(block, 1);
  const float scale = spec_squares_scale(plain.largest);
  if (scale == 1) return plain.sum;
  const double inverse = 1 / scale;
  return SumScaledSquares(block, scale).sum * inverse * inverse;
}

// How many magnitudes exceed each limit, from zero to the largest finite fp32 value.
constexpr uint32_t kRangeLimits[] = {0, SPEC_FP16_VANISHES, SPEC_FP16_STAYS_NORMAL - 1,
                                     SPEC_FP16_OVERFLOW - 1, SPEC_FP32_MAX};
constexpr size_t kRangeLimitCount = sizeof kRangeLimits / sizeof kRangeLimits[0];

struct RangeCounts {
  uint32_t count;
  uint32_t above[kRangeLimitCount];
  uint32_t largest;
};

RangeCounts ClassifyBlock(Array block) {
  LaneCounter counters[kRangeLimitCount];
  Ints largest = hn::Zero(IntTag());
  ForEachValue(block, [&](size_t, Floats x) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRangeLimitCount; ++i)
      counters[i].Add(MagnitudeAbove(x, kRangeLimits[i]));
    largest = hn::Max(largest, Magnitude(hn::IfThenZeroElse(MagnitudeAbove(x, SPEC_FP32_MAX), x)));
  });
  RangeCounts counts = {
      static_cast<uint32_t>(block.count), {}, static_cast<uint32_t>(LargestLane(largest))};
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kRangeLimitCount; ++i) counts.above[i] = counters[i].Total();
  return counts;
}

}  // namespace

SOFTHALF_TWIN(SumBlockSquares);

template <>
void Compute(const softhalf_context& context, const op::ArrayArgs& args,
             const op::CountNonFinite& call) {
  ReduceBlocks(context, {args.dtype, args.count, call.values}, CountBlock,
               [&](uint32_t count) { *call.non_finite += count; });
}

template <>
void Compute(const softhalf_context& context, const op::ArrayArgs& args,
             const op::SumSquares& call) {
  ReduceBlocks(
      context, {args.dtype, args.count, call.values},
      +[](Array block) { return Exactly<SumBlockSquares>(block); },
      [&](double squares) { *call.sum += squares; });
}

template <>
void Compute(const softhalf_context& context, const op::ArrayArgs& args,
             const op::Fp16Range& call) {
  ReduceBlocks(context, {args.dtype, args.count, call.values}, ClassifyBlock,
               [&](const RangeCounts& counts) {
                 call.range->zero += counts.count - counts.above[0];
                 call.range->vanishing += counts.above[0] - counts.above[1];
                 call.range->subnormal += counts.above[1] - counts.above[2];
                 call.range->normal += counts.above[2] - counts.above[3];
                 call.range->overflowing += counts.above[3] - counts.above[4];
                 call.range->non_finite += counts.above[4];
                 const double largest = spec_float(counts.largest);
                 if (largest > call.range->largest) call.range->largest = largest;
               });
}

}  // namespace softhalf::SOFTHALF_LEVEL
