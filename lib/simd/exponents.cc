#include "simd/exponents.h"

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

}  // namespace

void Exponents::Add(softhalf_dtype dtype, const void* first, size_t count, size_t rows,
                    size_t stride) {
  if (dtype == SOFTHALF_BF16) return AddPatterns<int16_t>(first, count, rows, stride, *this);
  if (dtype == SOFTHALF_FP32) return AddPatterns<int32_t>(first, count, rows, stride, *this);
  // All of fp16's range is so narrow that looking is not worth it.
  if (least > 127 - 24) least = 127 - 24;
  if (most < 127 + 15) most = 127 + 15;
}

}  // namespace softhalf::SOFTHALF_LEVEL
