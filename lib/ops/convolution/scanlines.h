// Neighbouring patches overlap. So a strip may stage the input under each row of the kernel just
// once, with its channels last and its padding as zeros, and find all its patches in those lines.
#ifndef SOFTHALF_OPS_CONVOLUTION_SCANLINES_H_
#define SOFTHALF_OPS_CONVOLUTION_SCANLINES_H_

#include "ops/convolution/patches.h"
#include "ops/convolution/strip.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

class Scanlines {
 public:
  explicit Scanlines(const Patches& patches);

  // What Stage needs for any so many pixels and columns, or 0 if that is no better than patches,
  // or more than `room`.
  size_t Floats(size_t pixels, size_t columns, size_t room) const;

  // Stages the kernel's rows that hold some columns, and fills in all but the strip's segments.
  // Returns how many floats are in use.
  size_t Stage(Range pixels, Range columns, float* to, StagedStrip& strip);

  // Fills in the segments for a run among those columns.
  void Select(Range run, StagedStrip& strip) const;

 private:
  void StageLine(const char* input, ptrdiff_t first, size_t count, float* to) const;

  const Patches& patches_;
  const Axis& width_;
  const size_t row_columns_;  // in a row of the kernel
  const size_t span_;         // the inputs from its first tap to its last
  const size_t adjacent_;     // the columns that lie in order in a line
  size_t first_row_ = 0, pitch_ = 0;
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_SCANLINES_H_
