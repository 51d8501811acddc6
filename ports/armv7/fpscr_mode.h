// The floating-point mode guard for any 32-bit ARM with an FPU. It governs the scalar unit: NEON
// always rounds to nearest and flushes subnormals.
#ifndef SOFTHALF_PORTS_ARMV7_FPSCR_MODE_H_
#define SOFTHALF_PORTS_ARMV7_FPSCR_MODE_H_

#include <stdint.h>

#include "simd/compiler.h"

namespace softhalf::port {

class FpMode {
 public:
  SOFTHALF_INLINE FpMode() {
    asm volatile("vmrs %0, fpscr" : "=r"(saved_));
    if ((saved_ & kControlBits) != 0) Set(saved_ & ~kControlBits);
  }
  SOFTHALF_INLINE ~FpMode() {
    if ((saved_ & kControlBits) != 0) Set(saved_);
  }
  FpMode(const FpMode&) = delete;
  FpMode& operator=(const FpMode&) = delete;

 private:
  // The other fp16 format, default NaN, flush to zero, the rounding mode, and the trap enables.
  static constexpr uint32_t kControlBits = 0x07C09F00;

  static SOFTHALF_INLINE void Set(uint32_t mode) {
    asm volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
  }

  uint32_t saved_;
};

}  // namespace softhalf::port

#endif  // SOFTHALF_PORTS_ARMV7_FPSCR_MODE_H_
