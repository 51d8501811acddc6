// Rounding to a 16-bit format other than to nearest. Each function returns fp32 values that Store
// then narrows to the intended result.
#ifndef SOFTHALF_SIMD_ROUNDING_H_
#define SOFTHALF_SIMD_ROUNDING_H_

#include "simd/memory.h"
#include "spec/random.h"

namespace softhalf::SOFTHALF_LEVEL {

constexpr uint32_t LargestFinite(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_FP32) return SPEC_FP32_MAX;
  return dtype == SOFTHALF_BF16 ? SPEC_BF16_MAX : SPEC_FP16_MAX;
}

// Clamps magnitudes up to the pattern `up_to` to the largest finite value of `dtype`.
SOFTHALF_INLINE Floats Saturate(softhalf_dtype dtype, Floats x, uint32_t up_to) {
  const uint32_t largest = LargestFinite(dtype);
  const Mask beyond = hn::AndNot(MagnitudeAbove(x, up_to), MagnitudeAbove(x, largest));
  return hn::IfThenElse(beyond, Pattern(largest) | (x & Pattern(SPEC_SIGN)), x);
}

// The value that Store would write.
SOFTHALF_INLINE_IF_FAST Floats RoundToNearest(softhalf_dtype dtype, Floats x) {
  return dtype == SOFTHALF_BF16 ? WidenBf16(Codec::NarrowBf16(x))
                                : Codec::WidenFp16(NarrowWatchedFp16(x));
}

SOFTHALF_INLINE Floats RoundTowardZero(softhalf_dtype dtype, Floats x) {
  if (dtype == SOFTHALF_BF16) return hn::IfThenElse(hn::IsNaN(x), x, x & Pattern(0xFFFF0000));
  const Mask is_subnormal = MagnitudeBelow(x, SPEC_FP16_MIN_NORMAL);
  const Ints units = hn::ConvertTo(IntTag(), hn::IfThenElseZero(is_subnormal, x) * Splat(0x1p24f));
  const Floats subnormal = hn::ConvertTo(FloatTag(), units) * Splat(0x1p-24f);
  const Floats normal = Saturate(dtype, x & Pattern(~0x1FFFU), SPEC_FP32_MAX);
  const Floats result = hn::IfThenElse(is_subnormal, subnormal | (x & Pattern(SPEC_SIGN)), normal);
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

// spec_stochastic_bf16 and spec_stochastic_fp16.
SOFTHALF_INLINE Floats RoundStochastically(softhalf_dtype dtype, Floats x, Bits random) {
  if (dtype == SOFTHALF_BF16) {
    const Floats rounded = AsFloats((AsBits(x) + random) & SplatBits(0xFFFF0000));
    return hn::IfThenElse(MagnitudeAbove(x, SPEC_BF16_MAX), x, rounded);
  }
  const Floats offset =
      hn::IfThenElseZero(MagnitudeBelow(x, SPEC_FP16_MIN_NORMAL), Pattern(SPEC_FP16_MIN_NORMAL));
  const Bits sum = AsBits((x & Pattern(SPEC_MAGNITUDE)) + offset) + hn::ShiftRight<3>(random);
  const Floats rounded = (AsFloats(sum & SplatBits(~0x1FFFU)) - offset) | (x & Pattern(SPEC_SIGN));
  return hn::IfThenElse(MagnitudeAbove(x, SPEC_FP16_MAX), x, rounded);
}

SOFTHALF_INLINE_IF_FAST void StoreStochastically(softhalf_dtype dtype, Floats x, Bits random,
                                                 void* array, size_t index, size_t lanes) {
  if (dtype == SOFTHALF_BF16 && lanes == kLanes &&
      HWY_LIKELY(hn::AllFalse(FloatTag(), MagnitudeAbove(x, SPEC_BF16_MAX)))) {
    hn::StoreU(UpperHalves(AsBits(x) + random), HalvesTag(), static_cast<uint16_t*>(array) + index);
  } else {
    Store(dtype, RoundStochastically(dtype, x, random), array, index, lanes);
  }
}

// spec_random_word from its Weyl sequence, without the last step.
SOFTHALF_INLINE Bits UnfinishedWord(Bits x, Bits mask) {
  x = (x ^ hn::ShiftRight<16>(x)) * SplatBits(SPEC_HASH_FIRST);
  return (x ^ hn::ShiftRight<13>(x) ^ mask) * SplatBits(SPEC_HASH_SECOND);
}

// spec_random_word for consecutive elements, which must not cross a multiple of 2^32.
class RandomWords {
 public:
  SOFTHALF_INLINE RandomWords(spec_key key, uint32_t low_index)
      : weyl_(SplatBits(key.start) + hn::Iota(BitsTag(), low_index) * SplatBits(SPEC_WEYL_STEP)),
        mask_(SplatBits(key.mask)) {}

  SOFTHALF_INLINE Bits Next() {
    const Bits x = Hash(weyl_);
    weyl_ = weyl_ + Steps(kLanes);
    return x ^ hn::ShiftRight<16>(x);
  }

  // The even and the odd ones of twice as many words, which lack the last step of Next.
  SOFTHALF_INLINE void NextUnfinished(Bits& even, Bits& odd) {
    const Bits spread = weyl_ + hn::Iota(BitsTag(), 0) * Steps(1);
    even = Hash(spread);
    odd = Hash(spread + Steps(1));
    weyl_ = weyl_ + Steps(2 * kLanes);
  }

 private:
  static SOFTHALF_INLINE Bits Steps(size_t count) {
    return SplatBits(static_cast<uint32_t>(count) * SPEC_WEYL_STEP);
  }
  SOFTHALF_INLINE Bits Hash(Bits x) const { return UnfinishedWord(x, mask_); }

  Bits weyl_;
  Bits mask_;
};

SOFTHALF_INLINE Bits RandomForValue(Bits word) { return hn::ShiftRight<16>(word); }
SOFTHALF_INLINE Bits RandomForMoment1(Bits word) {
  return (word & SplatBits(0xFF00)) | SplatBits(0x80);
}
SOFTHALF_INLINE Bits RandomForMoment2(Bits word) {
  return RandomForMoment1(hn::ShiftLeft<8>(word));
}

// Calls body(begin, end, random_words) for pieces of [begin, end) that each have one key. `args`
// has the seed, step, tensor and first_index.
template <class Args, class Body>
SOFTHALF_INLINE void ForEachKey(const Args& args, size_t begin, size_t end, const Body& body) {
  while (begin < end) {
    const uint64_t index = args.first_index + begin;
    const auto low_index = static_cast<uint32_t>(index);
    const size_t count = Min(end - begin - 1, ~low_index) + 1;
    body(begin, begin + count,
         RandomWords(spec_random_key(args.seed, args.step, args.tensor, index), low_index));
    begin += count;
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_ROUNDING_H_
