// Partial and strided vectors of 16-bit values, put together in registers. A load that follows
// several small stores to its bytes would have to wait for them all to reach the cache.
#ifndef SOFTHALF_SIMD_PARTIAL_H_
#define SOFTHALF_SIMD_PARTIAL_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

// Calls body(i) for each lane from kFirst on, up to `lanes`, which is at least kFirst and 1.
template <size_t kFirst, class Body>
SOFTHALF_INLINE void ForEachLane(size_t lanes, const Body& body) {
  SOFTHALF_UNROLL
  for (size_t i = kFirst; i < kLanes; ++i) {
    if (i > 0 && i == lanes) break;
    body(i);
  }
}

// Gather, for bf16 or fp16 and at least one lane.
template <class Tag = HalvesTag>
SOFTHALF_INLINE Floats GatherHalves(softhalf_dtype dtype, const void* first, size_t stride,
                                    size_t lanes) {
  const auto* from = static_cast<const uint16_t*>(first);
  Halves x = hn::Zero(Tag());
  const auto insert = [&](size_t i)
                          SOFTHALF_INLINE_LAMBDA { x = hn::InsertLane(x, i, from[i * stride]); };
  const auto widened = [&]() SOFTHALF_INLINE_LAMBDA {
    return dtype == SOFTHALF_BF16 ? WidenBf16(x) : Codec::WidenFp16(x);
  };
  if constexpr (hn::MaxLanes(Tag()) == 8) {
    if (stride == 1 && lanes >= 4) {
      x = ZeroExtendVector(Tag(), hn::LoadU(hn::Half<Tag>(), from));
      ForEachLane<4>(lanes, insert);
      return widened();
    }
  }
  ForEachLane<0>(lanes, insert);
  return widened();
}

// Scatter, for bf16 or fp16 and at least one lane.
template <class Tag = HalvesTag>
SOFTHALF_INLINE void ScatterHalves(softhalf_dtype dtype, Floats x, void* first, size_t stride,
                                   size_t lanes) {
  auto* to = static_cast<uint16_t*>(first);
  const hn::Vec<Tag> halves = dtype == SOFTHALF_BF16 ? Codec::NarrowBf16(x) : NarrowWatchedFp16(x);
  const auto extract = [&](size_t i)
                           SOFTHALF_INLINE_LAMBDA { to[i * stride] = hn::ExtractLane(halves, i); };
  if constexpr (hn::MaxLanes(Tag()) == 8) {
    if (stride == 1 && lanes >= 4) {
      hn::StoreU(hn::LowerHalf(hn::Half<Tag>(), halves), hn::Half<Tag>(), to);
      return ForEachLane<4>(lanes, extract);
    }
  }
  ForEachLane<0>(lanes, extract);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_PARTIAL_H_
