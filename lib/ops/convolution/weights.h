// Weights, plain or packed, as a matrix for each group: a row for each tap and input channel, and a
// column for each output channel.
#ifndef SOFTHALF_OPS_CONVOLUTION_WEIGHTS_H_
#define SOFTHALF_OPS_CONVOLUTION_WEIGHTS_H_

#include "ops/convolution/packed.h"
#include "ops/convolution/patches.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

struct Weights {
  static Weights Plain(const softhalf_tensor& weights, const void* data, size_t groups,
                       bool transposed);
  // The same filters in their packed form, at `data`.
  Weights Packed(const void* start) const;

  // Writes that form.
  void Pack(const softhalf_context& context, void* to) const;

  const char* Element(size_t group, size_t col) const {
    return At(dtype, data,
              group * group_stride + col / op::kPanelCols * panel_stride +
                  col % op::kPanelCols * col_stride);
  }

  // Widens some rows of `count` columns, as LoadGrid does. `col` is a multiple of kLanes.
  void Stage(size_t group, Range rows, size_t col, size_t count, float* to, size_t pitch) const;
  // The same for all rows of one column, with the groups side by side.
  void StageGroups(Range groups, size_t col, float* to, size_t pitch) const;

  softhalf_dtype dtype;
  const void* data;
  op::Filters filters;
  size_t group_stride, panel_stride, col_stride, channel_stride;
  struct {
    size_t count, stride;
  } taps[kAxes];
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_WEIGHTS_H_
