// Sizes that divide nothing, to show that no result or bound depends on them.
#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include "simd/standard_fp_mode.h"
#include "simd/tuning.h"

#ifdef OWN_KERNELS
#define SOFTHALF_PORT_ATTENTION "own_attention.h"
#define SOFTHALF_PORT_CODEC "own_codec.h"
#define SOFTHALF_PORT_GEMM "own_gemm.h"
#endif

namespace softhalf::port {

using FpMode = StandardFpMode;

static inline bool CanRun(const char* /*level*/) { return true; }

constexpr Tuning kTuning = [] {
  Tuning tuning;
  tuning.tile_rows = 5;
  tuning.tile_vectors = 3;
  tuning.block_depth = 384;
  tuning.block_cols = 50;
  tuning.sweep_rows = 3;
  tuning.transposing_sweep_rows = 1;
  tuning.stack_floats = 1040;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
