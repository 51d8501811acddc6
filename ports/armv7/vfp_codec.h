// For the scalar FPU of a 32-bit ARM. One load brings two values, and one move takes both to the
// FPU.
#ifndef SOFTHALF_PORTS_ARMV7_VFP_CODEC_H_
#define SOFTHALF_PORTS_ARMV7_VFP_CODEC_H_

namespace softhalf::SOFTHALF_LEVEL {

struct VfpCodec : DefaultCodec {
#if defined(__ARM_FEATURE_UNALIGNED) && !defined(__ARM_BIG_ENDIAN)
  static SOFTHALF_INLINE void LoadTwoBf16(const uint16_t* from, Floats& first, Floats& second) {
    const uint32_t word = LoadWord(from);
    Move(word << 16, word & 0xFFFF0000, first, second);
  }

#if __ARM_ARCH_PROFILE == 'M'
  static SOFTHALF_INLINE void LoadTwoFp16(const uint16_t* from, Floats& first, Floats& second) {
    float low, both = spec_float(LoadWord(from));
    asm("vcvtb.f32.f16 %0, %1\n vcvtt.f32.f16 %1, %1" : "=&t"(low), "+t"(both));
    first = Splat(low);
    second = Splat(both);
  }
#else
  static SOFTHALF_INLINE void LoadTwoFp16(const uint16_t* from, Floats& first, Floats& second) {
    const uint32_t word = LoadWord(from), low = word << 16;
    const auto is_normal = [](uint32_t upper) SOFTHALF_INLINE_LAMBDA {
      return ((upper + 0x04000000) & 0x78000000) != 0;
    };
    const auto widened = [](uint32_t upper) SOFTHALF_INLINE_LAMBDA {
      return (static_cast<uint32_t>(static_cast<int32_t>(upper) >> 3) & 0x8FFFE000) +
             SPEC_FP16_REBIAS;
    };
    if (HWY_LIKELY(is_normal(low) && is_normal(word)))
      return Move(widened(low), widened(word), first, second);
    DefaultCodec::LoadTwoFp16(from, first, second);
  }
#endif

 private:
  static SOFTHALF_INLINE uint32_t LoadWord(const uint16_t* from) {
    uint32_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
  }

  // The instruction needs adjacent registers.
  static SOFTHALF_INLINE void Move(uint32_t first_bits, uint32_t second_bits, Floats& first,
                                   Floats& second) {
    register float low asm("s14"), high asm("s15");
    asm("vmov %0, %1, %2, %3" : "=t"(low), "=t"(high) : "r"(first_bits), "r"(second_bits));
    first = Splat(low);
    second = Splat(high);
  }
#endif
};

#if __ARM_ARCH_PROFILE != 'M'
using PortCodec = VfpCodec;
#endif

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_ARMV7_VFP_CODEC_H_
