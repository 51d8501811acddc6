// One spatial axis of a pooling or a resize, in either direction. Each result gathers from some
// sources: an output from inputs or, backward, an input from the outputs that it reached.
#ifndef SOFTHALF_OPS_POOLING_AXIS_H_
#define SOFTHALF_OPS_POOLING_AXIS_H_

#include "loops/images.h"
#include "softhalf/pooling.h"
#include "spec/resize.h"

namespace softhalf::SOFTHALF_LEVEL {

struct Taps {
  size_t first, count;
};

// It remembers what it was last asked, so each task needs its own.
class GatherAxis {
 public:
  GatherAxis(const softhalf_pooling_args& args, size_t axis, bool is_backward);
  GatherAxis(const softhalf_resize_args& args, size_t axis, bool is_backward);

  size_t results() const { return is_backward_ ? inputs_ : outputs_; }
  size_t sources() const { return is_backward_ ? outputs_ : inputs_; }
  // Between two taps.
  size_t step() const { return is_backward_ ? 1 : dilation_; }

  Taps TapsOf(size_t result);
  float Weight(size_t result, size_t source);
  // This axis's factor in the divisor of an average.
  float CountOf(size_t output) const;

 private:
  enum Kind { kWindow, kAdaptive, kResize };

  // From the first input that an output may take to the last. Neither end falls as the output
  // rises.
  Range Span(size_t output) const;
  // The first output whose span's end, or else its beginning, is above an input.
  size_t FirstAbove(size_t input, bool of_end, size_t guess) const;

  Kind kind_;
  bool is_backward_, averages_ = false, counts_padding_ = false;
  size_t inputs_, outputs_;
  size_t kernel_ = 1, stride_ = 1, dilation_ = 1, before_ = 0, after_ = 0;
  spec_ruler ruler_ = {};
  Range reached_ = {};  // by the last input
  // Each total takes as long as all the weights that it divides.
  struct {
    size_t output = SIZE_MAX;
    float total;
  } totals_[8];
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_POOLING_AXIS_H_
