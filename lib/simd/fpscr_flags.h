// The sticky exception flags of 32-bit ARM. No port need supply them: its NEON is exact only by
// them.
#ifndef SOFTHALF_SIMD_FPSCR_FLAGS_H_
#define SOFTHALF_SIMD_FPSCR_FLAGS_H_

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

struct StickyFlags {
  // A flushed input (IDC), an underflow or a flushed result (UFC), and an overflow (OFC).
  static constexpr uint32_t kOutOfRange = 0x8C;

  static SOFTHALF_INLINE uint32_t Read() {
    uint32_t status;
    asm volatile("vmrs %0, fpscr" : "=r"(status) : : "memory");
    return status;
  }
  static SOFTHALF_INLINE void Write(uint32_t status) {
    asm volatile("vmsr fpscr, %0" : : "r"(status) : "memory");
  }
};

// Narrows to fp16, and leaves the flags as they were: leaving fp16's range is routine, and no
// reason for the slow path. Each is one statement, so that no other arithmetic can lose its flags
// in it.
#if SOFTHALF_HAS_TWIN && SOFTHALF_HARDWARE_FP16 && !defined(SOFTHALF_PORT_CODEC)
#define SOFTHALF_NARROWING_RAISES_FLAGS 1

SOFTHALF_INLINE uint16x4_t NarrowFp16Quietly(Floats x) {
  uint16x4_t halves;
  uint32_t status;
  asm("vmrs %1, fpscr\n vcvt.f16.f32 %P0, %q2\n vmsr fpscr, %1"
      : "=w"(halves), "=&r"(status)
      : "w"(x.raw));
  return halves;
}

SOFTHALF_INLINE uint16x8_t NarrowFp16Quietly(Floats low, Floats high) {
  uint16x8_t halves;
  uint32_t status;
  asm("vmrs %1, fpscr\n vcvt.f16.f32 %e0, %q2\n vcvt.f16.f32 %f0, %q3\n vmsr fpscr, %1"
      : "=&w"(halves), "=&r"(status)
      : "w"(low.raw), "w"(high.raw));
  return halves;
}

SOFTHALF_INLINE void StoreFp16Quietly(const Floats (&x)[2], uint16_t* to) {
  vst1q_u16(to, NarrowFp16Quietly(x[0], x[1]));
}

SOFTHALF_INLINE void StoreFp16Quietly(const Floats (&x)[4], uint16_t* to) {
  uint16x8_t first, second;
  uint32_t status;
  asm("vmrs %2, fpscr\n vcvt.f16.f32 %e0, %q3\n vcvt.f16.f32 %f0, %q4\n"
      "vcvt.f16.f32 %e1, %q5\n vcvt.f16.f32 %f1, %q6\n vmsr fpscr, %2"
      : "=&w"(first), "=&w"(second), "=&r"(status)
      : "w"(x[0].raw), "w"(x[1].raw), "w"(x[2].raw), "w"(x[3].raw));
  vst1q_u16(to, first);
  vst1q_u16(to + 8, second);
}
#endif

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_FPSCR_FLAGS_H_
