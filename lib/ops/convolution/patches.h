// An image as the matrix of its patches: a row for each output pixel, and a column for each tap of
// the kernel and channel. The matrix is never built whole.
#ifndef SOFTHALF_OPS_CONVOLUTION_PATCHES_H_
#define SOFTHALF_OPS_CONVOLUTION_PATCHES_H_

#include "loops/images.h"
#include "softhalf/window.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

// One spatial axis. Tap t of output o lies on input first + o * step + t * spacing.
struct Axis {
  ptrdiff_t InputOf(size_t output, size_t tap) const {
    return first + static_cast<ptrdiff_t>(output) * step + static_cast<ptrdiff_t>(tap) * spacing;
  }
  // The inputs from the leftmost tap to the rightmost, and the first of those for an output.
  size_t Span() const { return (taps - 1) * (spacing < 0 ? -spacing : spacing) + 1; }
  ptrdiff_t LowestInput(size_t output) const { return InputOf(output, spacing < 0 ? taps - 1 : 0); }
  // Which of `count` inputs, counted from `lowest`, are no padding.
  Range Inside(ptrdiff_t lowest, size_t count) const {
    const size_t before = Min(lowest < 0 ? -lowest : 0, count), start = lowest + before;
    return {before, before + (start < inputs ? Min(count - before, inputs - start) : 0)};
  }
  bool IsInside(ptrdiff_t input) const { return static_cast<size_t>(input) < inputs; }

  size_t inputs = 1, outputs = 1, taps = 1;
  ptrdiff_t first = 0, step = 1, spacing = 1;
  size_t stride = 0;  // of the inputs, in memory
};

// A row of output pixels.
struct OutputRow {
  size_t sample, depth, height;
};

// A piece of the matrix in fp32.
struct Staged {
  const float* data;
  size_t pixel_stride, column_stride;
};

struct Patches {
  // For a convolution that is not transposed, from x to y, with `group_channels` in a group.
  Patches(const softhalf_tensor& x, const void* start, const softhalf_tensor& y,
          const softhalf_tensor& weights, const softhalf_window& window, size_t group_channels);

  size_t Taps() const { return axes[kDepth].taps * axes[kHeight].taps * axes[kWidth].taps; }
  size_t Columns() const { return Taps() * channels; }
  size_t Rows() const { return samples * axes[kDepth].outputs * axes[kHeight].outputs; }
  size_t Pixels() const { return Rows() * axes[kWidth].outputs; }
  OutputRow RowAt(size_t row) const;
  OutputRow RowAfter(OutputRow row) const;

  // The input row under a row of the kernel, or null if that is padding.
  const char* InputRow(const OutputRow& row, size_t depth_tap, size_t height_tap) const;

  // Joins axes over which the kernel does not reach, so that rows get longer.
  void JoinAxes();

  // A piece is staged in the order of the image: a line for each pixel, or else for each column.
  bool HasChannelsLast() const {
    return channels > 1 ? channel_stride == 1 : axes[kWidth].taps >= kLanes;
  }
  size_t StagedFloats(size_t pixels, size_t columns) const;
  Staged Stage(Range pixels, Range columns, float* to) const;

  softhalf_dtype dtype;
  const void* data;
  size_t samples, sample_stride;
  size_t channels, channel_stride;
  Axis axes[kAxes];
};

// A line has room for a whole vector after any of its values.
constexpr size_t StagedPitch(size_t count) { return RoundUp(count + kLanes - 1, kLanes); }

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_PATCHES_H_
