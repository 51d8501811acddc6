// spec/norm.h on vectors.
#ifndef SOFTHALF_SIMD_NORM_H_
#define SOFTHALF_SIMD_NORM_H_

#include "simd/strips.h"
#include "simd/sums.h"
#include "softhalf/norm.h"
#include "spec/norm.h"

namespace softhalf::SOFTHALF_LEVEL {

static_assert(sizeof(spec_norm) == SOFTHALF_NORM_STATISTICS * sizeof(float));

// Skips the steps that change nothing: all of them, for most rows of an RMSNorm.
class Normalizer {
 public:
  SOFTHALF_INLINE explicit Normalizer(const spec_norm& norm)
      : norm_(norm),
        plain_(norm.scale == 1 && (spec_bits(norm.mean) | spec_bits(norm.mean_error)) == 0) {}

  SOFTHALF_INLINE Strip Deviation(const Strip& x) const {
    if (plain_) return x;
    return (x * SplatStrip(norm_.scale) - SplatStrip(norm_.mean)) - SplatStrip(norm_.mean_error);
  }
  SOFTHALF_INLINE Strip operator()(const Strip& x) const {
    return Deviation(x) * SplatStrip(norm_.inverse);
  }

 private:
  spec_norm norm_;
  bool plain_;
};

// +0 past the first `width` elements, for terms that would not be 0 there.
SOFTHALF_INLINE Strip Trimmed(Strip x, size_t width) {
  if (kStrip == 1 || width == kStrip) return x;
  ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const size_t lanes = width - Min(width, v * kLanes);
    x.vectors[v] = hn::IfThenElseZero(hn::FirstN(FloatTag(), Min(lanes, kLanes)), x.vectors[v]);
  });
  return x;
}

// The folded sum of a row of `count` terms, which term(index, width) gives strip by strip.
template <class Term>
SOFTHALF_INLINE float FoldedSum(size_t count, const Term& term) {
  constexpr size_t kFold = SPEC_NORM_FOLD;
  static_assert(kFold % kStrip == 0);
  const auto at = [&](size_t i) SOFTHALF_INLINE_LAMBDA {
    if (i >= count) return SplatStrip(0);
    const size_t width = Min(count - i, kStrip);
    return Trimmed(term(i, width), width);
  };
  RowSum sum;
  for (size_t block = 0; block < count; block += 4 * kFold) {
    for (size_t i = block; i < Min(block + kFold, count); i += kStrip) {
      Strip folded = SplatStrip(0);
      for (size_t j = i; j < Min(block + 4 * kFold, count); j += 2 * kFold) {
        folded = folded + (at(j) + at(j + kFold));
      }
      const size_t first_slot = kStrip % SPEC_ROW_LANES == 0 ? 0 : i / kLanes;
      ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
        sum.Add((first_slot + v) % kSlots, folded.vectors[v]);
      });
    }
  }
  return sum.Finish();
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_NORM_H_
