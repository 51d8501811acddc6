// The dense path's macro-kernel: one run of a strip of A, against all panels of a piece of B.
#ifndef SOFTHALF_OPS_CONVOLUTION_TILES_H_
#define SOFTHALF_OPS_CONVOLUTION_TILES_H_

#include "ops/convolution/fused.h"
#include "ops/convolution/strip.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

constexpr bool kFusesTiles = kCanFuse && kVectorFloats == kLanes;

// Panels are kTileCols wide, and then one vector wide for the rest.
constexpr size_t PanelWidth(size_t cols_left) {
  return cols_left >= kTileCols ? kTileCols : kVectorFloats;
}

// Where a last run writes y itself: see fused.h.
struct Fused {
  Grid<void> y;
  Grid<const void> residual;
  const float* bias;
  softhalf_function function;
};

// The weights that come next. Each tile fetches some cache lines of each panel.
struct Upcoming {
  const char* first;
  size_t panel_stride, lines;
};

struct Run {
  const StagedStrip& a;
  const float* b;
  size_t slab_depth, skipped;  // the rows of each panel, and those of them before this run
  size_t cols;                 // of the piece, in whole vectors; also the pitch of the totals
  float* totals;
  bool first;
  const Fused* fused;  // or null
  Upcoming upcoming;
};

// Adds the run's sums to the totals of some rows, in tiles that are `height` tall. A compact build
// has only the tallest tile and the shortest.
void MultiplyTiles(const Run& run, Range rows, size_t height, Terms terms);

// The same for any values.
void MultiplySlowly(const Run& run, Range rows, Terms terms);

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_TILES_H_
