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
      : scale_(Splat(norm.scale)),
        mean_(Splat(norm.mean)),
        mean_error_(Splat(norm.mean_error)),
        inverse_(Splat(norm.inverse)),
        plain_(norm.scale == 1 && (spec_bits(norm.mean) | spec_bits(norm.mean_error)) == 0) {}

  SOFTHALF_INLINE Floats Deviation(Floats x) const {
    return plain_ ? x : (x * scale_ - mean_) - mean_error_;
  }
  SOFTHALF_INLINE Floats operator()(Floats x) const { return Deviation(x) * inverse_; }
  SOFTHALF_INLINE Strip operator()(const Strip& x) const {
    if (plain_) return Map([&](Floats a) SOFTHALF_INLINE_LAMBDA { return a * inverse_; }, x);
    return Map([&](Floats a) SOFTHALF_INLINE_LAMBDA { return (*this)(a); }, x);
  }

 private:
  Floats scale_, mean_, mean_error_, inverse_;
  bool plain_;
};

// +0 in the lanes past the end of a row, for terms that would not be 0 there.
SOFTHALF_INLINE Floats FirstLanes(Floats x, size_t lanes) {
  return lanes == kLanes ? x : hn::IfThenElseZero(hn::FirstN(FloatTag(), lanes), x);
}

// Adds the strip of `width` elements that starts at element `index` of a row.
SOFTHALF_INLINE void AddStrip(RowSum& sum, const Strip& x, size_t index, size_t width) {
  const size_t first_slot = kStrip % SPEC_ROW_LANES == 0 ? 0 : index / kLanes;
  ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    if (v * kLanes >= width) return;
    sum.Add((first_slot + v) % kSlots, FirstLanes(x.vectors[v], Min(width - v * kLanes, kLanes)));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_NORM_H_
