// spec/sums.h on vectors, and other reductions.
#ifndef SOFTHALF_SIMD_SUMS_H_
#define SOFTHALF_SIMD_SUMS_H_

#include "simd/vector.h"
#include "spec/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

// A row's 16 partial sums fill this many vectors.
constexpr size_t kSlots = SPEC_ROW_LANES / kLanes;

// Like ForEachVector, but calls body(slot, index, lanes) with the slot of the partial sums.
template <class Body>
SOFTHALF_INLINE void ForEachSlot(size_t count, const Body& body) {
  const size_t whole = kLanes == 1 ? 0 : RoundDown(count, SPEC_ROW_LANES);
  for (size_t i = 0; i < whole; i += SPEC_ROW_LANES) {
    SOFTHALF_UNROLL
    for (size_t slot = 0; slot < kSlots; ++slot) body(slot, i + slot * kLanes, kLanes);
  }
  if constexpr (kLanes == 1) {
    for (size_t i = 0; i < count; ++i) body(i % kSlots, i, 1);
  } else {
    SOFTHALF_UNROLL
    for (size_t slot = 0; slot < kSlots; ++slot) {
      const size_t i = whole + slot * kLanes;
      if (i < count) body(slot, i, Min(count - i, kLanes));
    }
  }
}

// Merges the slots by halving. The result is in slot 0.
template <size_t kWidth = kSlots / 2, class Value, class Merge>
SOFTHALF_INLINE void MergeSlots(Value (&slots)[kSlots], const Merge& merge) {
  if constexpr (kLanes == 1) {
    for (size_t width = kWidth; width > 0; width /= 2) {
      for (size_t j = 0; j < width; ++j) slots[j] = merge(slots[j], slots[j + width]);
    }
  } else if constexpr (kWidth > 0) {
    SOFTHALF_UNROLL
    for (size_t j = 0; j < kWidth; ++j) slots[j] = merge(slots[j], slots[j + kWidth]);
    MergeSlots<kWidth / 2>(slots, merge);
  }
}

// Merges the lanes of `x` by halving, with merge(a, b) on whole vectors. The result is in lane 0.
template <size_t kWidth = kLanes / 2, class Value, class Exchange, class Merge>
SOFTHALF_INLINE Value Halve(Value x, const Exchange& exchange, const Merge& merge) {
  if constexpr (kWidth == 0) {
    return x;
  } else {
    return Halve<kWidth / 2>(merge(x, exchange(x, hwy::SizeTag<kWidth>())), exchange, merge);
  }
}

// Puts lane j + kWidth in lane j, for j below kWidth.
struct LaneExchange {
  template <class Vector, size_t kWidth>
  SOFTHALF_INLINE Vector operator()(Vector x, hwy::SizeTag<kWidth> /*width*/) const {
    if constexpr (kWidth == 4) {
      return SwapAdjacentBlocks(x);
    } else if constexpr (kWidth == 2) {
      return Shuffle1032(x);
    } else {
      return Shuffle2301(x);
    }
  }
};

template <class Vector>
SOFTHALF_INLINE auto LargestLane(Vector x) {
  const auto larger = [](Vector a, Vector b) SOFTHALF_INLINE_LAMBDA { return hn::Max(a, b); };
  return hn::GetLane(Halve(x, LaneExchange(), larger));
}

template <class Vector>
SOFTHALF_INLINE auto LaneTotal(Vector x) {
  const auto add = [](Vector a, Vector b) SOFTHALF_INLINE_LAMBDA { return a + b; };
  return hn::GetLane(Halve(x, LaneExchange(), add));
}

// spec_order_key.
SOFTHALF_INLINE Bits OrderKey(Floats x) {
  const Bits negative = hn::BitCast(BitsTag(), hn::ShiftRight<31>(hn::BitCast(IntTag(), x)));
  return (AsBits(x) ^ (negative | SplatBits(SPEC_SIGN))) - SplatBits(SPEC_KEY_OFFSET);
}

// Counts true lanes, up to 2^31 in all.
class LaneCounter {
 public:
  SOFTHALF_INLINE void Add(Mask mask) {
    counts_ = counts_ - hn::VecFromMask(IntTag(), hn::RebindMask(IntTag(), mask));
  }
  SOFTHALF_INLINE uint32_t Total() const { return static_cast<uint32_t>(LaneTotal(counts_)); }

 private:
  Ints counts_ = hn::Zero(IntTag());
};

// The sum of a row, with an error term in each of its 16 partial sums.
class RowSum {
 public:
  SOFTHALF_INLINE RowSum() {
    SOFTHALF_UNROLL
    for (Partial& partial : partials_) partial = {Zeros(), Zeros()};
  }

  SOFTHALF_INLINE void Add(size_t slot, Floats term) {
    partials_[slot] = Added(partials_[slot], term);
  }

  // The same in one step fewer, if no term is negative: the larger of two numbers is then known.
  SOFTHALF_INLINE void AddNonNegative(size_t slot, Floats term) {
    if (kLanes == 1) return Add(slot, term);
    const Partial sum = partials_[slot];
    const Floats value = sum.value + term;
    partials_[slot] = {value,
                       sum.error + ((hn::Max(sum.value, term) - value) + hn::Min(sum.value, term))};
  }

  // Ends the sum.
  SOFTHALF_INLINE float Finish() {
    const auto merge = [](Partial a, Partial b) SOFTHALF_INLINE_LAMBDA { return Merged(a, b); };
    const auto exchange = [](Partial x, auto width) SOFTHALF_INLINE_LAMBDA {
      return Partial{LaneExchange()(x.value, width), LaneExchange()(x.error, width)};
    };
    MergeSlots(partials_, merge);
    const Partial total = Halve(partials_[0], exchange, merge);
    return spec_sum_result({hn::GetLane(total.value), hn::GetLane(total.error)});
  }

  // spec_sum and spec_sum_add.
  struct Partial {
    Floats value, error;
  };

  static SOFTHALF_INLINE Partial Added(Partial sum, Floats term) {
    const Floats value = sum.value + term;
    const Floats added = value - sum.value;
    const Floats of_sum = sum.value - SubtractOnMultiplier(value, added);
    return {value, sum.error + AddOnMultiplier(of_sum, SubtractOnMultiplier(term, added))};
  }

  // spec_sum_merge.
  static SOFTHALF_INLINE Partial Merged(Partial a, Partial b) {
    return Added({a.value, a.error + b.error}, b.value);
  }

  // spec_sum_result.
  static SOFTHALF_INLINE Floats ResultOf(Partial sum) {
    return hn::IfThenElse(MagnitudeBelow(sum.value, SPEC_INFINITY), sum.value + sum.error,
                          sum.value);
  }

 private:
  Partial partials_[kSlots];
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_SUMS_H_
