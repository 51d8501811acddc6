#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include "simd/tuning.h"

#if defined(__ARM_FP)
#define SOFTHALF_PORT_CODEC "fp16_codec.h"
#include "../armv7/fpscr_mode.h"
#else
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
  tuning.stack_floats = 64;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
