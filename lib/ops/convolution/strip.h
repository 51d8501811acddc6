// A strip is some rows of A, staged as fp32, as the micro-kernel finds them for one run.
#ifndef SOFTHALF_OPS_CONVOLUTION_STRIP_H_
#define SOFTHALF_OPS_CONVOLUTION_STRIP_H_

#include "ops/convolution/registers.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

constexpr size_t kMostStripRows = (SOFTHALF_COMPACT ? 8 : 16) * kTileRows;
constexpr size_t kMostSegments = SOFTHALF_COMPACT ? 1 : 16;

// Term k of a segment, in row i, is data[rows[i] + segment.offset + k * k_stride].
struct StagedStrip {
  struct Segment {
    uint32_t offset, count;
  };

  const float* data;
  size_t k_stride, segment_count;
  uint32_t rows[kMostStripRows];
  Segment segments[kMostSegments];
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_STRIP_H_
