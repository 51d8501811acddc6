// spec/formats.h on vectors: between fp32 lanes and 16-bit patterns.
#ifndef SOFTHALF_SIMD_CODEC_H_
#define SOFTHALF_SIMD_CODEC_H_

#include "simd/port_hooks.h"
#include "simd/vector.h"
#include "spec/formats.h"

namespace softhalf::SOFTHALF_LEVEL {

// As many 16-bit patterns as Floats has lanes.
using HalvesTag = hn::Rebind<uint16_t, FloatTag>;
using Halves = hn::Vec<HalvesTag>;

// The table of conversions. A port derives PortCodec from it, replaces any entries, and names that
// header in SOFTHALF_PORT_CODEC. Each must be exact for every input, as spec/formats.h is, though
// any NaN may stand for another. Loops that take bf16 in pairs keep their own integer steps.
struct DefaultCodec {
  static Floats LoadBf16(const uint16_t* from);
  static Halves NarrowBf16(Floats x);
  static Floats WidenFp16(Halves x);
  static Halves NarrowFp16(Floats x);
  // Two adjacent vectors, which many CPUs load in one.
  static void LoadTwoBf16(const uint16_t* from, Floats& first, Floats& second);
  static void LoadTwoFp16(const uint16_t* from, Floats& first, Floats& second);
};

#if SOFTHALF_ONE_LANE

// With one lane, branches are cheaper than computing every case.

SOFTHALF_INLINE Halves OneHalf(uint32_t bits) {
  return hn::Set(HalvesTag(), static_cast<uint16_t>(bits));
}
SOFTHALF_INLINE Floats WidenBf16(Halves x) { return Splat(spec_widen_bf16(hn::GetLane(x))); }
SOFTHALF_INLINE_IF_FAST Floats DefaultCodec::WidenFp16(Halves x) {
  if constexpr (!SOFTHALF_COMPACT) {
    const auto bits = static_cast<uint32_t>(static_cast<int16_t>(hn::GetLane(x)));
    if (HWY_LIKELY(((bits + 0x400) & 0x7800) != 0))  // a normal number
      return Pattern((bits << 13 & 0x8FFFFFFF) + SPEC_FP16_REBIAS);
  }
  return Splat(spec_widen_fp16(hn::GetLane(x)));
}
SOFTHALF_INLINE Halves DefaultCodec::NarrowBf16(Floats x) {
  return OneHalf(spec_narrow_bf16(hn::GetLane(x)));
}
SOFTHALF_INLINE_IF_FAST Halves DefaultCodec::NarrowFp16(Floats x) {
  return OneHalf(spec_narrow_fp16(hn::GetLane(x)));
}
SOFTHALF_INLINE Floats DefaultCodec::LoadBf16(const uint16_t* from) {
  return WidenBf16(hn::LoadU(HalvesTag(), from));
}
SOFTHALF_INLINE Halves UpperHalves(Bits x) { return OneHalf(hn::GetLane(x) >> 16); }

#else

// The shift is arithmetic so that the saturating narrowing, which every CPU has, never saturates.
SOFTHALF_INLINE Halves UpperHalves(Bits x) {
  const Ints upper = hn::ShiftRight<16>(hn::BitCast(IntTag(), x));
  return hn::BitCast(HalvesTag(), hn::DemoteTo(hn::RebindToSigned<HalvesTag>(), upper));
}

SOFTHALF_INLINE Floats WidenBf16(Halves x) {
  return AsFloats(hn::ShiftLeft<16>(hn::PromoteTo(BitsTag(), x)));
}

// One shuffle, where WidenBf16 takes two instructions. Assumes a little-endian CPU.
template <class Tag = hn::Repartition<uint16_t, FloatTag> >
SOFTHALF_INLINE Floats ShuffleBf16(const uint16_t* from) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    alignas(32) static constexpr uint16_t kBytes[16] = {
        0x8080, 0x0100, 0x8080, 0x0302, 0x8080, 0x0504, 0x8080, 0x0706,
        0x8080, 0x0908, 0x8080, 0x0B0A, 0x8080, 0x0D0C, 0x8080, 0x0F0E};
    return hn::BitCast(
        FloatTag(), hn::TableLookupBytesOr0(hn::LoadDup128(Tag(), from), hn::Load(Tag(), kBytes)));
  } else {
    return WidenBf16(hn::LoadU(HalvesTag(), from));
  }
}

SOFTHALF_INLINE Floats DefaultCodec::LoadBf16(const uint16_t* from) { return ShuffleBf16(from); }

// The upper halves of two vectors at once, which takes fewer shuffles.
SOFTHALF_INLINE void StoreUpperHalves(Bits first, Bits second, uint16_t* to) {
  const hn::Repartition<uint16_t, FloatTag> tag;
  hn::StoreU(hn::ConcatOdd(tag, hn::BitCast(tag, second), hn::BitCast(tag, first)), tag, to);
}

// Has the nearest bf16 in its upper halves, unless x is NaN.
SOFTHALF_INLINE Bits CarryToBf16(Floats x) {
  return AsBits(x) + SplatBits(0x7FFF) + (hn::ShiftRight<16>(AsBits(x)) & SplatBits(1));
}

SOFTHALF_INLINE Halves DefaultCodec::NarrowBf16(Floats x) {
  const Floats rounded = AsFloats(CarryToBf16(x));
  return UpperHalves(AsBits(hn::IfThenElse(hn::IsNaN(x), x | Pattern(SPEC_NAN), rounded)));
}

#if SOFTHALF_HARDWARE_FP16

using Fp16Tag = hn::Rebind<hwy::float16_t, FloatTag>;

SOFTHALF_INLINE Floats DefaultCodec::WidenFp16(Halves x) {
  return hn::PromoteTo(FloatTag(), hn::BitCast(Fp16Tag(), x));
}
SOFTHALF_INLINE Halves DefaultCodec::NarrowFp16(Floats x) {
  return hn::BitCast(HalvesTag(), hn::DemoteTo(Fp16Tag(), x));
}

#else

// Widens the fp16 pattern in the upper half of each lane, whatever the lower half holds.
SOFTHALF_INLINE Floats WidenUpperFp16(Bits x) {
  const Bits moved = hn::ShiftRight<3>(x & SplatBits(0x7FFF0000));
  const Mask is_special = MagnitudeAbove(AsFloats(moved), (0x7C00U << 13) - 1);
  const Floats normal = AsFloats(moved + SplatBits(SPEC_FP16_REBIAS));
  // Read as a normal number, a subnormal x gives (x + 2^-14) / 2. That exceeds x, while for every
  // normal x, 2 x - 2^-14 is at least x. So the smaller of the two readings is right.
  const Floats subnormal = (normal + normal) - Pattern(SPEC_FP16_MIN_NORMAL);
  const Floats special = hn::IfThenElseZero(is_special, Pattern(SPEC_INFINITY));
  return hn::Min(normal, subnormal) | special | AsFloats(x & SplatBits(SPEC_SIGN));
}

SOFTHALF_INLINE Floats DefaultCodec::WidenFp16(Halves x) {
  return WidenUpperFp16(AsBits(WidenBf16(x)));
}

SOFTHALF_INLINE Halves DefaultCodec::NarrowFp16(Floats x) {
  const Bits magnitude = AsBits(x) & SplatBits(SPEC_MAGNITUDE);
  const Bits odd = hn::ShiftRight<13>(magnitude) & SplatBits(1);
  const Bits normal = hn::ShiftLeft<3>(magnitude + SplatBits(0xFFF - SPEC_FP16_REBIAS) + odd);
  // The last place of 0.5 is 2^-24, so this addition rounds a subnormal into its low bits.
  const Bits subnormal = hn::ShiftLeft<16>(AsBits(AsFloats(magnitude) + Splat(0.5f)));
  const Bits nan = (hn::ShiftLeft<3>(magnitude) & SplatBits(0x03FF0000)) | SplatBits(0x02000000);
  const Floats special = Pattern(0x7C000000) | hn::IfThenElseZero(hn::IsNaN(x), AsFloats(nan));
  const Floats finite = hn::IfThenElse(MagnitudeBelow(x, SPEC_FP16_MIN_NORMAL), AsFloats(subnormal),
                                       AsFloats(normal));
  const Floats result = hn::IfThenElse(MagnitudeBelow(x, SPEC_FP16_OVERFLOW), finite, special);
  return UpperHalves(AsBits(result | (x & Pattern(SPEC_SIGN))));
}

#endif  // SOFTHALF_HARDWARE_FP16
#endif  // SOFTHALF_ONE_LANE

#if !SOFTHALF_ONE_LANE && HWY_MAX_BYTES == 16

// A whole register of 16-bit patterns.
using OctetTag = hn::Repartition<uint16_t, FloatTag>;
using Octet = hn::Vec<OctetTag>;

SOFTHALF_INLINE void JoinHalves(Octet lower, Octet upper, Floats& first, Floats& second) {
  first = hn::BitCast(FloatTag(), hn::InterleaveLower(OctetTag(), lower, upper));
  second = hn::BitCast(FloatTag(), hn::InterleaveUpper(OctetTag(), lower, upper));
}

SOFTHALF_INLINE void DefaultCodec::LoadTwoBf16(const uint16_t* from, Floats& first,
                                               Floats& second) {
  JoinHalves(hn::Zero(OctetTag()), hn::LoadU(OctetTag(), from), first, second);
}

// Widens fp16. In software, normal numbers take a third of the steps that others do.
template <size_t kCount>
SOFTHALF_INLINE void WidenOctets(const Octet (&x)[kCount], Floats* to) {
#if !SOFTHALF_HARDWARE_FP16
  const hn::RebindToSigned<OctetTag> shorts;
  const auto splat = [](uint16_t bits) SOFTHALF_INLINE_LAMBDA { return hn::Set(OctetTag(), bits); };
  // Adding 1 to an exponent leaves 0 in its upper four bits if it was all zeros or all ones.
  const auto key = [&](Octet any) SOFTHALF_INLINE_LAMBDA {
    return hn::BitCast(shorts, (any + splat(0x0400)) & splat(0x7800));
  };
  auto least = key(x[0]);
  SOFTHALF_UNROLL
  for (size_t i = 1; i < kCount; ++i) least = hn::Min(least, key(x[i]));
  if (HWY_LIKELY(hn::AllFalse(shorts, least == hn::Zero(shorts)))) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      const Octet moved = hn::BitCast(OctetTag(), hn::ShiftRight<3>(hn::BitCast(shorts, x[i])));
      JoinHalves(hn::ShiftLeft<13>(x[i]), (moved & splat(0x8FFF)) + splat(SPEC_FP16_REBIAS >> 16),
                 to[2 * i], to[2 * i + 1]);
    }
    return;
  }
#endif
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kCount; ++i) {
#if SOFTHALF_HARDWARE_FP16 && defined(__aarch64__) && HWY_TARGET != HWY_EMU128
    to[2 * i + 1] = Floats(vcvt_high_f32_f16(vreinterpretq_f16_u16(x[i].raw)));
#else
    to[2 * i + 1] = DefaultCodec::WidenFp16(hn::UpperHalf(HalvesTag(), x[i]));
#endif
    to[2 * i] = DefaultCodec::WidenFp16(hn::LowerHalf(HalvesTag(), x[i]));
  }
}

SOFTHALF_INLINE void DefaultCodec::LoadTwoFp16(const uint16_t* from, Floats& first,
                                               Floats& second) {
  Floats both[2];
  WidenOctets({hn::LoadU(OctetTag(), from)}, both);
  first = both[0];
  second = both[1];
}

#else

SOFTHALF_INLINE void DefaultCodec::LoadTwoBf16(const uint16_t* from, Floats& first,
                                               Floats& second) {
  first = LoadBf16(from);
  second = LoadBf16(from + kLanes);
}

SOFTHALF_INLINE void DefaultCodec::LoadTwoFp16(const uint16_t* from, Floats& first,
                                               Floats& second) {
  first = WidenFp16(hn::LoadU(HalvesTag(), from));
  second = WidenFp16(hn::LoadU(HalvesTag(), from + kLanes));
}

#endif

}  // namespace softhalf::SOFTHALF_LEVEL

#ifdef SOFTHALF_PORT_CODEC
#include SOFTHALF_PORT_CODEC
#endif

namespace softhalf::SOFTHALF_LEVEL {

#ifdef SOFTHALF_PORT_CODEC
using Codec = PortCodec;
#else
using Codec = DefaultCodec;
#endif

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_CODEC_H_
