// spec/norm.h on vectors.
#ifndef SOFTHALF_OPS_NORM_NORMALIZER_H_
#define SOFTHALF_OPS_NORM_NORMALIZER_H_

#include "ops/norm/op.h"
#include "simd/strips.h"
#include "simd/sums.h"
#include "spec/norm.h"

namespace softhalf::SOFTHALF_LEVEL {

using op::NormKind;

static_assert(sizeof(spec_norm) == SOFTHALF_NORM_STATISTICS * sizeof(float));

SOFTHALF_INLINE spec_norm StatisticsOf(const float* statistics, size_t row) {
  const float* const own = statistics + row * SOFTHALF_NORM_STATISTICS;
  return {own[0], own[1], own[2], own[3]};
}

// Whether these rows have a scale of 1, as all do but those of huge or tiny values.
SOFTHALF_INLINE bool AreUnscaled(const float* statistics, size_t rows) {
  for (size_t row = 0; row < rows; ++row) {
    if (StatisticsOf(statistics, row).scale != 1) return false;
  }
  return true;
}

SOFTHALF_INLINE Floats NormalizedUnscaled(const spec_norm& norm, Floats x) {
  return ((x - Splat(norm.mean)) - Splat(norm.mean_error)) * Splat(norm.inverse);
}

// With every step.
SOFTHALF_INLINE Floats Normalized(const spec_norm& norm, Floats x) {
  return NormalizedUnscaled(norm, x * Splat(norm.scale));
}

// What a row needs before it is multiplied by the inverse. Each includes the steps before it.
enum NormSteps : int32_t { kNoSteps, kCentring, kScaling };

// Skips the steps that change nothing: all of them, for most rows of an RMSNorm.
class Normalizer {
 public:
  SOFTHALF_INLINE explicit Normalizer(const spec_norm& norm) : Normalizer(norm, StepsOf(norm)) {}
  SOFTHALF_INLINE Normalizer(const spec_norm& norm, int32_t steps) : norm_(norm), steps_(steps) {}

  static SOFTHALF_INLINE NormSteps StepsOf(const spec_norm& norm) {
    if (norm.scale != 1) return kScaling;
    return (spec_bits(norm.mean) | spec_bits(norm.mean_error)) != 0 ? kCentring : kNoSteps;
  }

  SOFTHALF_INLINE Strip Deviation(const Strip& x) const {
    if (steps_ == kNoSteps) return x;
    return (Scaled(x) - SplatStrip(norm_.mean)) - SplatStrip(norm_.mean_error);
  }
  SOFTHALF_INLINE Strip Scaled(const Strip& x) const {
    return steps_ == kScaling ? x * SplatStrip(norm_.scale) : x;
  }
  SOFTHALF_INLINE Strip operator()(const Strip& x) const {
    return Deviation(x) * SplatStrip(norm_.inverse);
  }

 private:
  spec_norm norm_;
  int32_t steps_;
};

// Like WithDtypes, but calls body(normalizer, dtypes...), and its steps are constants too. Returns
// false, with nothing done, for a row that is scaled or of mixed types.
template <class Body, class... Rest>
SOFTHALF_INLINE bool WithConstantSteps(const spec_norm& norm, const Body& body,
                                       softhalf_dtype first, Rest... rest) {
  const NormSteps steps = Normalizer::StepsOf(norm);
  if (SOFTHALF_COMPACT || steps == kScaling || ((rest != first) || ...)) return false;
  WithConstant(first, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    if (steps == kNoSteps)
      return body(Normalizer(norm, kNoSteps), dtype, (static_cast<void>(rest), dtype)...);
    body(Normalizer(norm, kCentring), dtype, (static_cast<void>(rest), dtype)...);
  });
  return true;
}

// +0 past the first `width` elements, for terms that would not be 0 there.
SOFTHALF_INLINE Strip Trimmed(Strip x, size_t width) {
  if (kStrip == 1 || width == kStrip) return x;
  ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const size_t lanes = width - Min(width, v * kLanes);
    x.vectors[v] = hn::IfThenElseZero(hn::FirstN(FloatTag(), Min(lanes, kLanes)), x.vectors[v]);
  });
  return x;
}

constexpr size_t kFold = SPEC_NORM_FOLD;
static_assert(kFold % kStrip == 0);

// Folds the four strips from `index` on, of which some may lie past the end of the row.
template <class Term>
SOFTHALF_INLINE Strip FoldTail(size_t index, size_t count, const Term& term) {
  Strip pairs[2] = {SplatStrip(0), SplatStrip(0)};
  for (size_t k = 0; k < 4 && index < count; ++k, index += kFold) {
    const size_t width = Min(count - index, kStrip);
    pairs[k / 2] = pairs[k / 2] + Trimmed(term(index, width), width);
  }
  return pairs[0] + pairs[1];
}

// The folded sum of a row of `count` terms, which term(index, width) gives strip by strip.
class FoldedSum {
 public:
  SOFTHALF_INLINE explicit FoldedSum(size_t count) : count_(count) {}

  // The fast loop, for the blocks of four folds. It may be left out, since Finish takes any rest.
  template <class Term>
  SOFTHALF_INLINE void AddWholeBlocks(const Term& term) {
    const size_t whole = SOFTHALF_COMPACT ? 0 : RoundDown(count_, 4 * kFold);
    for (size_t block = 0; block < whole; block += 4 * kFold) {
      for (size_t offset = 0; offset < kFold; offset += kStrip) {
        const auto at = [&](size_t k) SOFTHALF_INLINE_LAMBDA {
          return term(block + offset + k * kFold, kStrip);
        };
        const Strip pair = at(0) + at(1);
        Add(offset, pair + (at(2) + at(3)));
      }
    }
    done_ = whole;
  }

  template <class Term>
  SOFTHALF_INLINE float Finish(const Term& term) {
    for (size_t block = done_; block < count_; block += 4 * kFold) {
      for (size_t offset = 0; offset < Min(kFold, count_ - block); offset += kStrip)
        Add(offset, FoldTail(block + offset, count_, term));
    }
    return sum_.Finish();
  }

 private:
  SOFTHALF_INLINE void Add(size_t offset, const Strip& folded) {
    const size_t first_slot = kStrip % SPEC_ROW_LANES == 0 ? 0 : offset / kLanes;
    ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      sum_.Add((first_slot + v) % kSlots, folded.vectors[v]);
    });
  }

  RowSum sum_;
  size_t count_, done_ = 0;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_NORM_NORMALIZER_H_
