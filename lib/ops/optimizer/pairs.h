// Adam's default recipe, in which all four arrays have 16 bits, on pairs of vectors.
#ifndef SOFTHALF_OPS_OPTIMIZER_PAIRS_H_
#define SOFTHALF_OPS_OPTIMIZER_PAIRS_H_

#include "ops/optimizer/arithmetic.h"
#include "ops/optimizer/op.h"
#include "simd/pairs.h"

#if !SOFTHALF_ONE_LANE
namespace softhalf::SOFTHALF_LEVEL {

// A root or a quotient comes so late that the steps after it would clog the CPU's queues, and all
// the constants of a step do not fit its registers. So a block of parameters passes through three
// short loops, with the root at the end of one and the division at the start of the next.
constexpr size_t kPairsPerBlock = 16;
constexpr size_t kPairBlock = kPairsPerBlock * kPairLanes;

// Steps one block from element `begin` on. There is no coupled decay.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void StepPairBlock(const spec_step& step, const op::OptimizerStep& buffers,
                                   bool flush_tiny, size_t begin, RandomWords& generator) {
  const auto for_each_pair = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
    for (size_t pair = 0; pair < kPairsPerBlock; ++pair) body(pair, begin + pair * kPairLanes);
  };
  // Each loop does a share, so that the memory is never idle.
  const auto prefetch = [&](const void* array, size_t i) SOFTHALF_INLINE_LAMBDA {
    Prefetch(At(kDtype, array, i), 16 * kCacheLine);
  };
  PairWords words[kPairsPerBlock];
  for_each_pair([&](size_t pair, size_t i) SOFTHALF_INLINE_LAMBDA {
    prefetch(buffers.gradients, i);
    words[pair] = PairWords(generator);
  });

  Pair moments1[kPairsPerBlock], roots[kPairsPerBlock];
  for_each_pair([&](size_t pair, size_t i) SOFTHALF_INLINE_LAMBDA {
    prefetch(buffers.moment1, i);
    prefetch(buffers.moment2, i);
    const Pair raw = LoadPair<kDtype>(buffers.gradients, i);
    const Floats even = Splat(step.gradient_scale) * raw.even;
    const Floats odd = Splat(step.gradient_scale) * raw.odd;
    const Pair old1 = LoadPair<SOFTHALF_BF16>(buffers.moment1, i);
    const Pair old2 = LoadPair<SOFTHALF_BF16>(buffers.moment2, i);
    const Pair new1 = {NextMoment1(step, old1.even, even), NextMoment1(step, old1.odd, odd)};
    const Pair new2 = {NextMoment2(step, old2.even, even), NextMoment2(step, old2.odd, odd)};
    moments1[pair].even = new1.even;
    moments1[pair].odd = new1.odd;
    roots[pair].even = SquareRoot(new2.even);
    roots[pair].odd = SquareRoot(new2.odd);
    StorePair<SOFTHALF_BF16>(new1, words[pair].ForMoment1(), SPEC_TINY_MOMENT, buffers.moment1, i);
    StorePair<SOFTHALF_BF16>(new2, words[pair].ForMoment2(), SPEC_TINY_MOMENT, buffers.moment2, i);
  });

  // Rounding to fp16 is another long chain, which gets a fourth loop.
  constexpr bool kRoundsAtOnce = kDtype == SOFTHALF_BF16;
  Pair(&results)[kPairsPerBlock] = roots;
  const auto update = [&](uint32_t cut) SOFTHALF_INLINE_LAMBDA {
    const auto round = [&](const Pair& result, size_t pair, size_t i) SOFTHALF_INLINE_LAMBDA {
      StorePair<kDtype>(result, words[pair].ForValue(), cut, buffers.weights, i);
    };
    for_each_pair([&](size_t pair, size_t i) SOFTHALF_INLINE_LAMBDA {
      prefetch(buffers.weights, i);
      const Pair weight = LoadPair<kDtype>(buffers.weights, i);
      const Pair result = {
          weight.even - AdamChange(step, weight.even, moments1[pair].even, roots[pair].even),
          weight.odd - AdamChange(step, weight.odd, moments1[pair].odd, roots[pair].odd)};
      if (kRoundsAtOnce) return round(result, pair, i);
      results[pair].even = result.even;
      results[pair].odd = result.odd;
    });
    if (kRoundsAtOnce) return;
    for_each_pair([&](size_t pair, size_t i)
                      SOFTHALF_INLINE_LAMBDA { round(results[pair], pair, i); });
  };
  if (flush_tiny) return update(SPEC_TINY_RESULT);
  update(0);
}

}  // namespace softhalf::SOFTHALF_LEVEL
#endif  // !SOFTHALF_ONE_LANE

#endif  // SOFTHALF_OPS_OPTIMIZER_PAIRS_H_
