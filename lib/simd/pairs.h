// Two vectors' worth of adjacent 16-bit elements, split into the even ones and the odd ones. In
// this order bf16 needs no shuffles, and its rounding works on all of them at once, in 16-bit
// lanes. For elementwise work on a little-endian CPU.
#ifndef SOFTHALF_SIMD_PAIRS_H_
#define SOFTHALF_SIMD_PAIRS_H_

#include "simd/rounding.h"
#include "simd/strips.h"

#if !SOFTHALF_ONE_LANE
namespace softhalf::SOFTHALF_LEVEL {

constexpr size_t kPairLanes = 2 * kLanes;

struct Pair {
  Floats even, odd;
};

// One 16-bit lane for each element, in the order of memory.
using ShortsTag = hn::Repartition<int16_t, FloatTag>;
using Shorts = hn::Vec<ShortsTag>;

SOFTHALF_INLINE Shorts SplatShorts(uint32_t bits) {
  return hn::Set(ShortsTag(), static_cast<int16_t>(bits));
}
SOFTHALF_INLINE Shorts AsShorts(Bits x) { return hn::BitCast(ShortsTag(), x); }
SOFTHALF_INLINE Shorts UpperShorts(Bits even, Bits odd) {
  return hn::OddEven(AsShorts(odd), AsShorts(hn::ShiftRight<16>(even)));
}
SOFTHALF_INLINE Shorts LowerShorts(Bits even, Bits odd) {
  return hn::OddEven(AsShorts(hn::ShiftLeft<16>(odd)), AsShorts(even));
}

template <softhalf_dtype kDtype>
SOFTHALF_INLINE Pair LoadPair(const void* array, size_t index) {
  const uint16_t* const from = static_cast<const uint16_t*>(array) + index;
  if constexpr (kDtype == SOFTHALF_FP16 && SOFTHALF_HARDWARE_FP16) {
    const Floats low = Load(kDtype, from, 0), high = Load(kDtype, from, kLanes);
    return {hn::ConcatEven(FloatTag(), high, low), hn::ConcatOdd(FloatTag(), high, low)};
  }
  const Bits words = hn::BitCast(BitsTag(), hn::LoadU(hn::RebindToUnsigned<ShortsTag>(), from));
#if !SOFTHALF_HARDWARE_FP16
  if constexpr (kDtype == SOFTHALF_FP16)
    return {WidenUpperFp16(hn::ShiftLeft<16>(words)), WidenUpperFp16(words)};
#endif
  return {AsFloats(hn::ShiftLeft<16>(words)), AsFloats(words & SplatBits(0xFFFF0000))};
}

// A whole strip of bf16 as pairs, in an order that only StorePairedStrip undoes.
SOFTHALF_INLINE Strip LoadPairedStrip(const void* array, size_t index) {
  Strip x;
  ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const Pair pair = LoadPair<SOFTHALF_BF16>(array, index + v / 2 * kPairLanes);
    x.vectors[v] = v % 2 == 0 ? pair.even : pair.odd;
  });
  return x;
}

// Rounds to nearest. A NaN must be 0 in its lower half.
SOFTHALF_INLINE void StorePairedStrip(const Strip& x, void* array, size_t index) {
  const hn::RebindToUnsigned<ShortsTag> patterns;
  SOFTHALF_UNROLL
  for (size_t v = 0; v + 1 < kStripVectors; v += 2) {
    const Shorts rounded = UpperShorts(CarryToBf16(x.vectors[v]), CarryToBf16(x.vectors[v + 1]));
    hn::StoreU(hn::BitCast(patterns, rounded), patterns,
               static_cast<uint16_t*>(array) + index + v * kLanes);
  }
}

// Sixteen random bits for each element, with the highest inverted, so that a signed comparison
// finds the carry.
struct PairRandom {
  Shorts offset;
};

// The next words of a generator.
class PairWords {
 public:
  PairWords() = default;
  SOFTHALF_INLINE explicit PairWords(RandomWords& generator) {
    Bits even, odd;
    generator.NextUnfinished(even, odd);
    upper_ = UpperShorts(even, odd);
    lower_ = LowerShorts(even, odd) ^ upper_;
  }

  // As the spec_random_for functions.
  SOFTHALF_INLINE PairRandom ForValue() const { return {upper_ ^ SplatShorts(0x8000)}; }
  SOFTHALF_INLINE PairRandom ForMoment1() const {
    return {(lower_ & SplatShorts(0xFF00)) ^ SplatShorts(0x8080)};
  }
  SOFTHALF_INLINE PairRandom ForMoment2() const {
    return {hn::ShiftLeft<8>(lower_) ^ SplatShorts(0x8080)};
  }

 private:
  Shorts upper_, lower_;
};

// StorePair, for any values.
template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE void StoreHugePair(Floats even, Floats odd, PairRandom random, uint32_t cut,
                                     uint16_t* to) {
  const Bits bits = hn::BitCast(BitsTag(), random.offset ^ SplatShorts(0x8000));
  const auto narrow = [&](Floats x, Bits own_bits) SOFTHALF_INLINE_LAMBDA {
    const Floats rounded = RoundStochastically(kDtype, FlushBelow(x, cut), own_bits);
    return kDtype == SOFTHALF_BF16 ? Codec::NarrowBf16(rounded) : Codec::NarrowFp16(rounded);
  };
  hn::StoreInterleaved2(narrow(even, bits & SplatBits(0xFFFF)),
                        narrow(odd, hn::ShiftRight<16>(bits)), HalvesTag(), to);
}

// The magnitude's fp16 pattern in the upper half, but for the bias, and its fraction in the lower.
// A subnormal x is spaced like (x + 2^-14) / 2, which exceeds x only if x is subnormal.
SOFTHALF_INLINE Bits AlignAsFp16(Floats x) {
  const Floats magnitude = hn::Abs(x);
  const Floats lifted = (magnitude + Pattern(SPEC_FP16_MIN_NORMAL)) * Splat(0.5f);
  return hn::ShiftLeft<3>(AsBits(hn::Max(magnitude, lifted)));
}

// Rounds stochastically. Magnitudes below the pattern `cut`, whose lower half is 0, become +0.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void StorePair(const Pair& x, PairRandom random, uint32_t cut, void* array,
                               size_t index) {
  const ShortsTag tag;
  uint16_t* const to = static_cast<uint16_t*>(array) + index;
  Bits even = AsBits(x.even), odd = AsBits(x.odd);
  Shorts truncated = UpperShorts(even, odd);
  const Shorts magnitude = truncated & SplatShorts(0x7FFF);
  if (HWY_UNLIKELY(!hn::AllFalse(tag, magnitude > SplatShorts((LargestFinite(kDtype) >> 16) - 1))))
    return StoreHugePair<kDtype>(x.even, x.odd, random, cut, to);
  if constexpr (kDtype == SOFTHALF_FP16) {
    even = AlignAsFp16(x.even);
    odd = AlignAsFp16(x.odd);
    const Shorts sign = truncated ^ magnitude;
    truncated = (UpperShorts(even, odd) - SplatShorts(SPEC_FP16_REBIAS >> 13)) | sign;
  }
  const auto carries = random.offset > (LowerShorts(even, odd) ^ SplatShorts(0x7FFF));
  Shorts rounded = truncated - hn::VecFromMask(tag, carries);
  if (cut != 0) rounded = hn::IfThenElseZero(magnitude > SplatShorts((cut >> 16) - 1), rounded);
  const hn::RebindToUnsigned<ShortsTag> patterns;
  hn::StoreU(hn::BitCast(patterns, rounded), patterns, to);
}

}  // namespace softhalf::SOFTHALF_LEVEL
#endif  // !SOFTHALF_ONE_LANE

#endif  // SOFTHALF_SIMD_PAIRS_H_
