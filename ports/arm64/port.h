#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <stdint.h>

#include "simd/compiler.h"
#include "simd/tuning.h"

#define SOFTHALF_PORT_TILE "neon_tile.h"

namespace softhalf::port {

// An FPCR of 0 is the IEEE default. Writing it stalls the pipeline, so that is done only if needed.
class FpMode {
 public:
  SOFTHALF_INLINE FpMode() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    if (saved_ != 0) Set(0);
  }
  SOFTHALF_INLINE ~FpMode() {
    if (saved_ != 0) Set(saved_);
  }
  FpMode(const FpMode&) = delete;
  FpMode& operator=(const FpMode&) = delete;

 private:
  static SOFTHALF_INLINE void Set(uint64_t mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
  }

  uint64_t saved_;
};

// The 64-bit ABI includes NEON.
static inline bool CanRun(const char* /*level*/) { return true; }

// A Cortex-A53 has 32 KiB of first-level cache, and four of them may share 512 KiB of second.
constexpr Tuning kTuning = [] {
  Tuning tuning;
  tuning.convolution_rows = 5;
  tuning.block_cols = 96;
  tuning.sweep_rows = 8;
  tuning.transposing_sweep_rows = 4;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
