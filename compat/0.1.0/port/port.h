// A port from outside the tree, written by the manual of release 0.1.0. Never edit it.
#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <string.h>

#include "simd/standard_fp_mode.h"
#include "simd/tuning.h"

#define SOFTHALF_PORT_TILE "frozen_tile.h"

namespace softhalf::port {

using FpMode = StandardFpMode;

static inline bool CanRun(const char* level) { return strcmp(level, "frozen") == 0; }

constexpr Tuning kTuning = [] {
  Tuning tuning;
  tuning.tile_rows = FROZEN_TILE_ROWS;
  tuning.tile_vectors = 2;
  tuning.block_depth = 128;
  tuning.block_cols = 64;
  tuning.sweep_rows = 5;
  tuning.transposing_sweep_rows = 2;
  tuning.streamed_rows = 0;
  tuning.stack_floats = 1024;
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
