#include "ops/convolution/weights.h"

#include "ops/convolution/op.h"
#include "ops/tensor/copy.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace convolution {
namespace {

// `panels` of `cols` columns each.
softhalf_tensor AsTensor(const Weights& w, size_t panels, size_t cols) {
  return {w.dtype,
          7,
          {w.filters.groups, panels, w.taps[0].count, w.taps[1].count, w.taps[2].count,
           w.filters.channels, cols},
          {w.group_stride, w.panel_stride, w.taps[0].stride, w.taps[1].stride, w.taps[2].stride,
           w.channel_stride, w.col_stride}};
}

Walk RowsOf(const Weights& weights) {
  Walk walk;
  walk.Add(weights.filters.channels, weights.channel_stride);
  for (size_t axis = kAxes; axis-- > 0;)
    walk.Add(weights.taps[axis].count, weights.taps[axis].stride);
  return walk;
}

}  // namespace

Weights Weights::Plain(const softhalf_tensor& weights, const void* data, size_t groups,
                       bool transposed) {
  const size_t col_stride = StrideOf(weights, transposed ? 1 : 0);
  Weights plain = {weights.dtype,
                   data,
                   op::FiltersOf(weights, groups, transposed),
                   weights.sizes[0] / groups * StrideOf(weights, 0),
                   op::kPanelCols * col_stride,
                   col_stride,
                   StrideOf(weights, transposed ? 0 : 1),
                   {}};
  for (size_t axis = 0; axis < kAxes; ++axis)
    plain.taps[axis] = {SizeAlong(weights, axis), StrideAlong(weights, axis)};
  return plain;
}

Weights Weights::Packed(const void* start) const {
  const bool is_depthwise = IsDepthwise(filters);
  Weights packed = *this;
  packed.data = start;
  packed.col_stride = 1;
  packed.channel_stride =
      is_depthwise ? filters.groups * filters.cols : Min(filters.cols, op::kPanelCols);
  size_t stride = filters.channels * packed.channel_stride;
  for (size_t axis = kAxes; axis-- > 0; stride *= taps[axis].count)
    packed.taps[axis].stride = stride;
  packed.panel_stride = is_depthwise ? op::kPanelCols : stride;
  packed.group_stride = is_depthwise ? filters.cols : PanelsOf(filters) * stride;
  return packed;
}

void Weights::Pack(const softhalf_context& context, void* to) const {
  const Weights packed = Packed(to);
  const size_t panels = filters.cols / op::kPanelCols, rest = filters.cols % op::kPanelCols;
  CopyTensor(context, AsTensor(*this, panels, op::kPanelCols), data,
             AsTensor(packed, panels, op::kPanelCols), to);
  CopyTensor(context, AsTensor(*this, 1, rest), At(dtype, data, panels * panel_stride),
             AsTensor(packed, 1, rest), At(dtype, to, panels * packed.panel_stride));
}

void Weights::StageGroups(Range groups, size_t col, float* to, size_t pitch) const {
  const Walk walk = RowsOf(*this);
  LoadSheet({dtype, Element(groups.begin, col), group_stride, &walk}, {0, walk.count()},
            Count(groups), to, pitch);
}

void Weights::Stage(size_t group, Range rows, size_t col, size_t count, float* to,
                    size_t pitch) const {
  const Walk walk = RowsOf(*this);
  const bool is_even = panel_stride == op::kPanelCols * col_stride;
  for (size_t j = 0, part = 0; j < count; j += part) {
    part = is_even ? count : Min(count - j, op::kPanelCols - (col + j) % op::kPanelCols);
    LoadSheet({dtype, Element(group, col + j), col_stride, &walk}, rows, part, to + j, pitch);
  }
}

}  // namespace convolution

template <>
void Compute(const softhalf_context& context, const softhalf_convolution_args& args,
             const op::ConvolutionPack& call) {
  const op::FiltersHeader header = op::HeaderFor(args);
  const auto weights =
      convolution::Weights::Plain(args.weights, call.weights, args.groups, op::IsTransposed(args));
  char* const panels = static_cast<char*>(call.packed) + sizeof header;
  __builtin_memcpy(call.packed, &header, sizeof header);
  if (weights.filters.cols % op::kPanelCols != 0)
    __builtin_memset(panels, 0, PackedCount(weights.filters) * SizeOf(weights.dtype));
  weights.Pack(context, panels);
}

}  // namespace softhalf::SOFTHALF_LEVEL
