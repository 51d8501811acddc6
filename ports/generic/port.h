#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include "simd/standard_fp_mode.h"
#include "simd/tuning.h"

namespace softhalf::port {

using FpMode = StandardFpMode;

static inline bool CanRun(const char* /*level*/) { return true; }

constexpr Tuning kTuning;

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
