#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include "simd/compiler.h"
#include "simd/tuning.h"

#if defined(SOFTHALF_CORTEX_M_HELIUM)
#define SOFTHALF_PORT_GEMM "helium_gemm.h"
#endif
#if defined(__ARM_FP)
#define SOFTHALF_PORT_CODEC "fpu_codec.h"
#include "../armv7/fpscr_mode.h"
#else
#if SOFTHALF_COMPACT
#define SOFTHALF_PORT_GEMM "integer_gemv.h"
#endif
namespace softhalf::port {
// Software floating point has no modes.
struct [[maybe_unused]] FpMode {};
}  // namespace softhalf::port
#endif

namespace softhalf::port {

// The feature registers need privilege, and the firmware is built with the same flags anyway.
static inline bool CanRun(const char* /*level*/) { return true; }

constexpr Tuning kTuning = [] {
  Tuning tuning;
  tuning.stack_floats = SOFTHALF_COMPACT ? 64 : 1024;
  if (!SOFTHALF_COMPACT) {
    tuning.block_depth = 128;
    tuning.block_cols = 64;
  }
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
