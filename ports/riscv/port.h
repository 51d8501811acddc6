#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <string.h>
#include <sys/auxv.h>

#include "simd/compiler.h"
#include "simd/tuning.h"

namespace softhalf::port {

// RISC-V neither flushes nor traps, so only the rounding mode matters. 0 is to nearest.
class FpMode {
 public:
  SOFTHALF_INLINE FpMode() {
    asm volatile("frrm %0" : "=r"(saved_));
    if (saved_ != 0) Set(0);
  }
  SOFTHALF_INLINE ~FpMode() {
    if (saved_ != 0) Set(saved_);
  }
  FpMode(const FpMode&) = delete;
  FpMode& operator=(const FpMode&) = delete;

 private:
  static SOFTHALF_INLINE void Set(unsigned long mode) {
    asm volatile("fsrm %0" : : "r"(mode) : "memory");
  }

  unsigned long saved_;
};

// Linux gives each extension the bit of its letter.
static inline bool CanRun(const char* level) {
  return strcmp(level, "rvv") != 0 || (getauxval(AT_HWCAP) >> ('V' - 'A') & 1) != 0;
}

constexpr Tuning kTuning = [] {
  Tuning tuning;
#if defined(__riscv_vector)  // 24 sums and a row of B; A stays in scalar registers
  tuning.tile_rows = 6;
  tuning.sweep_rows = 8;
#endif
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
