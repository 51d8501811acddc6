#include "simd/exponents.h"

#include "simd/sticky_flags.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// For bf16 or fp32, as signed integers of their size. Magnitudes order like their patterns.
template <class Lane>
void AddPatterns(const void* first, size_t count, size_t rows, size_t stride, Exponents& range) {
  using Tag = hn::CappedTag<Lane, sizeof(Floats) / sizeof(Lane)>;
  constexpr size_t kWidth = hn::MaxLanes(Tag());
  constexpr int kFractionBits = 8 * sizeof(Lane) - 9;
  const auto ones = hn::Set(Tag(), hwy::LimitsMax<Lane>());
  auto below_least = ones, most = hn::Zero(Tag());
  const auto add = [&](const Lane* from, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    Lane patterns[kWidth] = {};
    __builtin_memcpy(patterns, from, lanes * sizeof(Lane));
    const auto magnitudes = hn::LoadU(Tag(), patterns) & ones;
    most = hn::Max(most, magnitudes);
    // A zero wraps around to the top.
    below_least = hn::Min(below_least, (magnitudes - hn::Set(Tag(), 1)) & ones);
  };
  if (stride == count) {
    count *= rows;
    rows = 1;
  }
  for (size_t row = 0; row < rows; ++row) {
    const Lane* const from = static_cast<const Lane*>(first) + row * stride;
    const size_t whole = RoundDown(count, kWidth);
    for (size_t i = 0; i < whole; i += kWidth) add(from + i, kWidth);
    if (whole < count) whole > 0 ? add(from + count - kWidth, kWidth) : add(from, count);
  }
  Lane lows[kWidth], highs[kWidth];
  hn::StoreU(below_least, Tag(), lows);
  hn::StoreU(most, Tag(), highs);
  for (size_t i = 0; i < kWidth; ++i) {
    const auto low = static_cast<int>((static_cast<uint32_t>(lows[i]) + 1) >> kFractionBits);
    const int high = highs[i] >> kFractionBits;
    if (low < range.least) range.least = low;
    if (high > range.most) range.most = high;
  }
}

// Nearly all data lies within these biased exponents, and any two such values are in range.
constexpr int kLeastUsual = 127 - 51, kMostUsual = 127 + 62;

// Whether all bf16 values are 0 or usual. Without vectors, it takes a machine word at a time: a
// carry into a value's sign bit tells that its magnitude has reached a bound.
bool AreUsual(const void* first, size_t count, size_t rows, size_t stride) {
  constexpr size_t kOnes = SIZE_MAX / 0xFFFF, kSigns = kOnes << 15, kWidth = sizeof(size_t) / 2;
  if (count < kWidth) return false;
  size_t unusual = 0;
  const auto add = [&](const uint16_t* from) SOFTHALF_INLINE_LAMBDA {
    size_t word;
    __builtin_memcpy(&word, from, sizeof word);
    const auto reach = [&](size_t bound) { return (word & ~kSigns) + (kSigns - bound * kOnes); };
    unusual |= reach((kMostUsual + 1) << 7) | (reach(1) & ~reach(kLeastUsual << 7));
  };
  for (size_t row = 0; row < rows; ++row) {
    const uint16_t* const from = static_cast<const uint16_t*>(first) + row * stride;
    for (size_t i = 0; i + kWidth < count; i += kWidth) add(from + i);
    add(from + count - kWidth);
  }
  return (unusual & kSigns) == 0;
}

}  // namespace

void Exponents::Add(softhalf_dtype dtype, const void* first, size_t count, size_t rows,
                    size_t stride) {
  const auto cover = [&](int low, int high) {
    if (low < least) least = low;
    if (high > most) most = high;
  };
  // All of fp16's range is so narrow that looking is not worth it.
  if (dtype == SOFTHALF_FP16) return cover(127 - 24, 127 + 15);
  if (dtype == SOFTHALF_FP32) return AddPatterns<int32_t>(first, count, rows, stride, *this);
  // With sticky flags, a look comes only after a trip, and wide bounds would cause false alarms.
  constexpr bool kGlances = kLanes == 1 && !kHasStickyFlags && !SOFTHALF_COMPACT;
  if (kGlances && AreUsual(first, count, rows, stride)) return cover(kLeastUsual, kMostUsual);
  AddPatterns<int16_t>(first, count, rows, stride, *this);
}

}  // namespace softhalf::SOFTHALF_LEVEL
