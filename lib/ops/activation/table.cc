#include "ops/activation/table.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// The table has the magnitudes from 2^-16 to below 2^8, the positive ones first. Zero takes the
// place of the least.
constexpr uint16_t kLeast = (127 - 16) << 7, kEach = 24 << 7;
constexpr size_t kBlock = 64;
static_assert(kEach % kBlock == 0);

using Tag = hn::CappedTag<int16_t, 16>;

// Finds the places of a block's values. Returns false if one has none.
SOFTHALF_INLINE bool FindPlaces(const int16_t* patterns, int16_t (&places)[kBlock]) {
  const auto splat = [](int value) SOFTHALF_INLINE_LAMBDA {
    return hn::Set(Tag(), static_cast<int16_t>(value));
  };
  auto outside = splat(0);
  for (size_t i = 0; i < kBlock; i += hn::MaxLanes(Tag())) {
    const auto x = hn::LoadU(Tag(), patterns + i), magnitude = x & splat(0x7FFF);
    const auto is_zero = magnitude == splat(0);
    const auto place = hn::IfThenZeroElse(is_zero, magnitude - splat(kLeast));
    // Either difference is negative for a value beyond that end.
    outside =
        outside | hn::IfThenZeroElse(is_zero, (place - splat(1)) | (splat(kEach - 1) - place));
    hn::StoreU(place + (hn::ShiftRight<15>(x) & splat(kEach)), Tag(), places + i);
  }
  return hn::AllFalse(Tag(), outside < splat(0));
}

}  // namespace

void LookUpSpan(Function function, const Source x, const Target y, size_t count) {
  uint16_t table[2 * kEach];
  for (size_t first = 0; first < size_t{2} * kEach; first += kBlock) {
    uint16_t patterns[kBlock];
    for (size_t i = 0; i < kBlock; ++i) {
      const size_t place = first % kEach + i;
      patterns[i] =
          static_cast<uint16_t>((first < kEach ? 0 : 0x8000) | (place == 0 ? 0 : kLeast + place));
    }
    ActivateSpan(function, {SOFTHALF_BF16, patterns, 0}, {},
                 {SOFTHALF_BF16, table + first, 0, y.flags}, kBlock);
  }
  // Blocks with other values go to the kernel, as many as possible at once.
  size_t done = 0;
  const auto compute = [&](size_t end) SOFTHALF_INLINE_LAMBDA {
    if (end > done) ActivateSpan(function, x.From(done), {}, y.From(done), end - done);
  };
  for (size_t first = 0; first + kBlock <= count; first += kBlock) {
    int16_t places[kBlock];
    if (!FindPlaces(static_cast<const int16_t*>(x.data) + first, places)) continue;
    compute(first);
    uint16_t* const results = static_cast<uint16_t*>(y.data) + first;
    SOFTHALF_UNROLL_BY_4
    for (size_t i = 0; i < kBlock; ++i) results[i] = table[static_cast<uint16_t>(places[i])];
    done = first + kBlock;
  }
  compute(count);
}

}  // namespace softhalf::SOFTHALF_LEVEL
