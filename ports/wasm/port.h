#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include "simd/tuning.h"

namespace softhalf::port {

// WebAssembly always rounds to nearest, keeps subnormals and traps nothing.
struct [[maybe_unused]] FpMode {};

// An engine without SIMD refuses the whole module.
static inline bool CanRun(const char* /*level*/) { return true; }

// An engine on x86 has 16 vector registers, and keeps some for itself.
constexpr Tuning kTuning = [] {
  Tuning tuning;
  tuning.tile_rows = 4;
  tuning.tile_vectors = 2;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
