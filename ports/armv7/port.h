#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <string.h>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include "fpscr_mode.h"
#include "simd/tuning.h"

#if defined(__ARM_NEON)
#define SOFTHALF_PORT_TILE "neon_tile.h"
#elif defined(HWY_COMPILE_ONLY_SCALAR)
#define SOFTHALF_PORT_CODEC "vfp_codec.h"
#endif

namespace softhalf::port {

// Only the kernel may read the CPU's feature registers. Without Linux, the build is trusted.
static inline bool CanRun([[maybe_unused]] const char* level) {
#if defined(__linux__)
  if (strcmp(level, "scalar") == 0) return true;
  constexpr unsigned long kNeon = 1UL << 12;
  constexpr unsigned long kVfpv4 = 1UL << 16;
  const unsigned long wanted = strcmp(level, "vfpv4") == 0 ? kNeon | kVfpv4 : kNeon;
  return (getauxval(AT_HWCAP) & wanted) == wanted;
#else
  return true;
#endif
}

// The second-level cache may be as small as 256 KiB.
constexpr Tuning kTuning = [] {
  Tuning tuning;
#if defined(__ARM_NEON)
  tuning.convolution_vectors = 2;
#endif
  tuning.block_cols = 96;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
