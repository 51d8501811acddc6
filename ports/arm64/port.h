#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <stdint.h>
#include <string.h>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include "simd/compiler.h"
#include "simd/tuning.h"

#define SOFTHALF_PORT_TILE "neon_tile.h"
#define SOFTHALF_PORT_GEMM "gemm_kernels.h"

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

// The 64-bit ABI includes NEON. Only the kernel may read the CPU's feature registers.
static inline bool CanRun(const char* level) {
  if (strcmp(level, "fmlal") != 0) return true;
#if defined(__linux__)
  constexpr unsigned long kFhm = 1UL << 23, kBf16 = 1UL << 14, kSecondWord = 26;
  return (getauxval(AT_HWCAP) & kFhm) != 0 && (getauxval(kSecondWord) & kBf16) != 0;
#else
  return false;
#endif
}

// Linux answers a read of the ID register in the CPU's place, for the core that the thread is on.
static inline bool IsFaster(const char* level) {
  if (strcmp(level, "a53") != 0) return true;
  uint64_t id = 0;
#if defined(__linux__)
  constexpr unsigned long kReadsIds = 1UL << 11;
  if ((getauxval(AT_HWCAP) & kReadsIds) != 0) asm volatile("mrs %0, midr_el1" : "=r"(id));
#endif
  constexpr uint64_t kMakerAndPart = 0xFF00FFF0, kCortexA53 = 0x4100D030;
  return (id & kMakerAndPart) == kCortexA53;
}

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
