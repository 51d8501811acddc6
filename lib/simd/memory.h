// Loads and stores of bf16, fp16 and fp32 arrays as fp32 vectors. Types live here, at the edges.
//
// A dtype is an ordinary argument. Where it is a constant the choice costs nothing, and WithDtypes
// makes it one for the loops that matter.
#ifndef SOFTHALF_SIMD_MEMORY_H_
#define SOFTHALF_SIMD_MEMORY_H_

#include "simd/codec.h"
#include "simd/sticky_flags.h"
#include "softhalf/layout.h"

namespace softhalf::SOFTHALF_LEVEL {

// A dtype or an option that is known at compile time.
template <auto kValue>
struct Constant {
  SOFTHALF_INLINE constexpr operator int32_t() const { return static_cast<int32_t>(kValue); }
};

// Returns body(constant) for a run-time bf16, fp16 or fp32.
template <class Body>
SOFTHALF_INLINE auto WithConstant(softhalf_dtype dtype, const Body& body) {
  if (dtype == SOFTHALF_BF16) return body(Constant<SOFTHALF_BF16>());
  if (dtype == SOFTHALF_FP16) return body(Constant<SOFTHALF_FP16>());
  return body(Constant<SOFTHALF_FP32>());
}

// Calls body(first, rest...): with constants if all are the same floating-point type and code size
// does not come first, and with the run-time values otherwise.
template <class Body, class... Rest>
SOFTHALF_INLINE void WithDtypes(const Body& body, softhalf_dtype first, Rest... rest) {
  if (SOFTHALF_COMPACT || ((rest != first) || ...)) return body(first, rest...);
  WithConstant(first, [&](auto constant) SOFTHALF_INLINE_LAMBDA {
    body(constant, (static_cast<void>(rest), constant)...);
  });
}

// Of a bf16, fp16 or fp32 element.
constexpr size_t SizeOf(softhalf_dtype dtype) { return dtype == SOFTHALF_FP32 ? 4 : 2; }

// The index may be a negative one that has wrapped around.
SOFTHALF_INLINE const char* At(softhalf_dtype dtype, const void* array, size_t index) {
  return static_cast<const char*>(array) + static_cast<ptrdiff_t>(index * SizeOf(dtype));
}
SOFTHALF_INLINE char* At(softhalf_dtype dtype, void* array, size_t index) {
  return static_cast<char*>(array) + static_cast<ptrdiff_t>(index * SizeOf(dtype));
}

SOFTHALF_INLINE Floats LoadInline(softhalf_dtype dtype, const void* array, size_t index = 0) {
  if (dtype == SOFTHALF_FP32) return LoadFloats(static_cast<const float*>(array) + index);
  const uint16_t* from = static_cast<const uint16_t*>(array) + index;
  return dtype == SOFTHALF_BF16 ? Codec::LoadBf16(from)
                                : Codec::WidenFp16(hn::LoadU(HalvesTag(), from));
}

SOFTHALF_INLINE_IF_FAST Floats Load(softhalf_dtype dtype, const void* array, size_t index) {
  return LoadInline(dtype, array, index);
}

SOFTHALF_INLINE void LoadTwo(softhalf_dtype dtype, const void* array, size_t index, Floats& first,
                             Floats& second) {
  const uint16_t* const halves = static_cast<const uint16_t*>(array) + index;
  if (dtype == SOFTHALF_BF16) return Codec::LoadTwoBf16(halves, first, second);
  if (dtype == SOFTHALF_FP16) return Codec::LoadTwoFp16(halves, first, second);
  first = LoadInline(dtype, array, index);
  second = LoadInline(dtype, array, index + kLanes);
}

SOFTHALF_INLINE Halves NarrowWatchedFp16(Floats x) {
#ifdef SOFTHALF_NARROWING_RAISES_FLAGS
  return Halves(NarrowFp16Quietly(x));
#else
  return Codec::NarrowFp16(x);
#endif
}

// Whether a Watch may be waiting for the arithmetic around a store. It must then not see fp16
// underflow, which on some levels costs two instructions.
using Watched = bool;
constexpr Watched kWatched = kVectorsFlush, kUnwatched = false;

// Rounds to nearest.
template <Watched kIsWatched = kWatched>
SOFTHALF_INLINE_IF_FAST void Store(softhalf_dtype dtype, Floats x, void* array, size_t index) {
  if (dtype == SOFTHALF_FP32) return StoreFloats(x, static_cast<float*>(array) + index);
  const Halves halves = dtype == SOFTHALF_BF16 ? Codec::NarrowBf16(x)
                        : kIsWatched           ? NarrowWatchedFp16(x)
                                               : Codec::NarrowFp16(x);
  hn::StoreU(halves, HalvesTag(), static_cast<uint16_t*>(array) + index);
}

// Adjacent vectors share their shuffles, and one test for NaN.
template <Watched kIsWatched = kWatched, size_t kCount>
SOFTHALF_INLINE void StoreVectors(softhalf_dtype dtype, const Floats (&x)[kCount], void* array,
                                  size_t index) {
#ifdef SOFTHALF_NARROWING_RAISES_FLAGS
  if constexpr (kIsWatched && kCount % 2 == 0) {
    if (dtype == SOFTHALF_FP16) return StoreFp16Quietly(x, static_cast<uint16_t*>(array) + index);
  }
#endif
#if !SOFTHALF_ONE_LANE
  if (dtype == SOFTHALF_BF16 && kCount % 2 == 0) {
    Floats sum = x[0];
    SOFTHALF_UNROLL
    for (size_t v = 1; v < kCount; ++v) sum = sum + x[v];
    if (HWY_LIKELY(hn::AllFalse(FloatTag(), hn::IsNaN(sum)))) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v + 1 < kCount; v += 2) {
        StoreUpperHalves(CarryToBf16(x[v]), CarryToBf16(x[v + 1]),
                         static_cast<uint16_t*>(array) + index + v * kLanes);
      }
      return;
    }
  }
#endif
  SOFTHALF_UNROLL
  for (size_t v = 0; v < kCount; ++v) Store<kIsWatched>(dtype, x[v], array, index + v * kLanes);
}

// Rounds adjacent vectors to 16 bits, with no test for NaN. For bf16, the lower half of a NaN must
// be 0, as it is in the default one and in any that comes from bf16 operands.
template <size_t kCount>
SOFTHALF_INLINE void StoreUntested(softhalf_dtype dtype, const Floats* x, void* array) {
  auto* const to = static_cast<uint16_t*>(array);
  SOFTHALF_UNROLL
  for (size_t v = 0; v < kCount; ++v) {
    if (dtype != SOFTHALF_BF16) {
      Store(dtype, x[v], to, v * kLanes);
#if SOFTHALF_ONE_LANE
    } else {
      to[v] = static_cast<uint16_t>(spec_shift_nearest(spec_bits(hn::GetLane(x[v])), 16));
#else
    } else if (v % 2 == 1) {
      StoreUpperHalves(CarryToBf16(x[v - 1]), CarryToBf16(x[v]), to + (v - 1) * kLanes);
    } else if (v + 1 == kCount) {
      hn::StoreU(UpperHalves(CarryToBf16(x[v])), HalvesTag(), to + v * kLanes);
#endif
    }
  }
}

// The first `lanes` lanes, `stride` elements apart. Other lanes load as +0 and are not stored.
Floats Gather(softhalf_dtype dtype, const void* first, size_t stride, size_t lanes);
void Scatter(softhalf_dtype dtype, Floats x, void* first, size_t stride, size_t lanes);

SOFTHALF_INLINE Floats Load(softhalf_dtype dtype, const void* array, size_t index, size_t lanes,
                            size_t stride = 1) {
  if (kLanes == 1 || (lanes == kLanes && stride == 1)) return Load(dtype, array, index * stride);
  return Gather(dtype, At(dtype, array, index * stride), stride, lanes);
}

template <Watched kIsWatched = kWatched>
SOFTHALF_INLINE void Store(softhalf_dtype dtype, Floats x, void* array, size_t index, size_t lanes,
                           size_t stride = 1) {
  if (kLanes == 1 || (lanes == kLanes && stride == 1))
    return Store<kIsWatched>(dtype, x, array, index * stride);
  Scatter(dtype, x, At(dtype, array, index * stride), stride, lanes);
}

SOFTHALF_INLINE float LoadOne(softhalf_dtype dtype, const void* array, size_t index) {
  if (kLanes == 1) return hn::GetLane(Load(dtype, array, index));
  if (dtype == SOFTHALF_FP32) return static_cast<const float*>(array)[index];
  const uint16_t bits = static_cast<const uint16_t*>(array)[index];
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(bits)
                                : hn::GetLane(Codec::WidenFp16(hn::Set(HalvesTag(), bits)));
}

// Which of `lanes` bytes are nonzero. Other lanes are false.
SOFTHALF_INLINE Mask LoadBooleans(const void* array, size_t index, size_t lanes) {
  const uint8_t* bytes = static_cast<const uint8_t*>(array) + index;
  uint8_t padded[kLanes] = {};
  if (lanes < kLanes) {
    for (size_t i = 0; i < lanes; ++i) padded[i] = bytes[i];
    bytes = padded;
  }
  const Ints values = hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<uint8_t, IntTag>(), bytes));
  return hn::RebindMask(FloatTag(), values > hn::Zero(IntTag()));
}

SOFTHALF_INLINE bool Flushes(softhalf_flags flags) { return (flags & SOFTHALF_FLUSH_TINY) != 0; }

// Writes value(index, lanes) to each vector of an array, cutting tiny results if asked to.
template <Watched kIsWatched = kWatched, class Value>
SOFTHALF_INLINE void StoreEach(softhalf_dtype dtype, void* array, size_t count, bool flush_tiny,
                               const Value& value) {
  const auto result = [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Floats x = value(i, lanes);
    return flush_tiny ? FlushBelow(x, SPEC_TINY_RESULT) : x;
  };
  size_t done = 0;
  for (; kLanes > 1 && count - done >= 4 * kLanes; done += 4 * kLanes) {
    Floats x[4];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < 4; ++v) x[v] = result(done + v * kLanes, kLanes);
    StoreVectors<kIsWatched>(dtype, x, array, done);
  }
  ForEachVector(count - done, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    Store<kIsWatched>(dtype, result(done + i, lanes), array, done + i, lanes);
  });
}

// Widens `count` elements, `stride` apart. Writes whole vectors, padded with +0.
void Widen(softhalf_dtype dtype, const void* array, size_t stride, size_t count, float* to);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_MEMORY_H_
