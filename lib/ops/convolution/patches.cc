#include "ops/convolution/patches.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

// Some pixels of one output row, and where their values go.
struct RowStage {
  // The outputs among `some` for which a tap lies inside the input.
  Range Inside(Range some, size_t tap) const {
    const Axis& axis = patches.axes[kWidth];
    while (Count(some) > 0 && !axis.IsInside(axis.InputOf(some.begin, tap))) ++some.begin;
    while (Count(some) > 0 && !axis.IsInside(axis.InputOf(some.end - 1, tap))) --some.end;
    return some;
  }

  float* Place(size_t output, size_t column) const {
    return to + (output - outputs.begin) * staged.pixel_stride + column * staged.column_stride;
  }

  void Clear(Range some, size_t column, size_t count) const {
    if (Count(some) == 0) return;
    if (staged.column_stride == 1)
      return ClearRows(Count(some), count, Place(some.begin, column), staged.pixel_stride);
    ClearRows(count, Count(some), Place(some.begin, column), staged.column_stride);
  }

  // `count` channels from `channel` on, which may run on into the next taps.
  void Load(Range some, size_t tap, size_t channel, size_t column, size_t count) const {
    if (Count(some) == 0) return;
    const Axis& axis = patches.axes[kWidth];
    const size_t step = axis.step * axis.stride;
    const size_t spacing = patches.channels == 1 ? axis.stride : patches.channel_stride;
    const char* const first =
        At(patches.dtype, input, axis.InputOf(some.begin, tap) * axis.stride + channel * spacing);
    float* const place = Place(some.begin, column);
    if (staged.column_stride == 1)
      return LoadGrid({patches.dtype, first, step, spacing}, Count(some), count, place,
                      staged.pixel_stride);
    LoadGrid({patches.dtype, first, spacing, step}, count, Count(some), place,
             staged.column_stride);
  }

  // `count` columns, tap by tap. It goes from left to right, since each step writes whole vectors.
  void LoadTaps(Range some, size_t tap, size_t channel, size_t column, size_t count) const {
    for (; count > 0 && Count(some) > 0; ++tap, channel = 0) {
      const size_t part = Min(count, patches.channels - channel);
      const Range inside = Inside(some, tap);
      Clear({some.begin, inside.begin}, column, part);
      Load(inside, tap, channel, column, part);
      Clear({inside.end, some.end}, column, part);
      column += part;
      count -= part;
    }
  }

  // The same within one row of the kernel. With few channels, adjacent taps are one run in memory.
  void LoadKernelRow(size_t tap, size_t channel, size_t column, size_t count) const {
    const Axis& axis = patches.axes[kWidth];
    if (input == nullptr) return Clear(outputs, column, count);
    const bool is_one_run = !SOFTHALF_COMPACT && axis.spacing == 1 &&
                            axis.stride == patches.channels && patches.HasChannelsLast() &&
                            patches.channels < 4 * kLanes;
    if (!is_one_run) return LoadTaps(outputs, tap, channel, column, count);
    const Range inside = Inside(Inside(outputs, 0), axis.taps - 1);
    LoadTaps({outputs.begin, inside.begin}, tap, channel, column, count);
    Load(inside, tap, channel, column, count);
    LoadTaps({inside.end, outputs.end}, tap, channel, column, count);
  }

  const Patches& patches;
  const Staged& staged;
  Range outputs;
  float* to;
  const char* input;
};

}  // namespace

Patches::Patches(const softhalf_tensor& x, const void* start, const softhalf_tensor& y,
                 const softhalf_tensor& weights, const softhalf_window& window,
                 size_t group_channels)
    : dtype(x.dtype),
      data(start),
      samples(x.sizes[0]),
      sample_stride(StrideOf(x, 0)),
      channels(group_channels),
      channel_stride(StrideOf(x, 1)) {
  for (size_t i = 0, axis = 5 - x.rank; axis < kAxes; ++i, ++axis) {
    axes[axis] = {SizeAlong(x, axis),
                  SizeAlong(y, axis),
                  SizeAlong(weights, axis),
                  -static_cast<ptrdiff_t>(window.pad_before[i]),
                  static_cast<ptrdiff_t>(window.stride[i]),
                  static_cast<ptrdiff_t>(window.dilation[i]),
                  StrideAlong(x, axis)};
  }
}

OutputRow Patches::RowAt(size_t row) const {
  const size_t plane = row / axes[kHeight].outputs;
  return {plane / axes[kDepth].outputs, plane % axes[kDepth].outputs, row % axes[kHeight].outputs};
}

OutputRow Patches::RowAfter(OutputRow row) const {
  if (++row.height < axes[kHeight].outputs) return row;
  if (++row.depth < axes[kDepth].outputs) return {row.sample, row.depth, 0};
  return {row.sample + 1, 0, 0};
}

const char* Patches::InputRow(const OutputRow& row, size_t depth_tap, size_t height_tap) const {
  const ptrdiff_t depth = axes[kDepth].InputOf(row.depth, depth_tap);
  const ptrdiff_t height = axes[kHeight].InputOf(row.height, height_tap);
  if (!axes[kDepth].IsInside(depth) || !axes[kHeight].IsInside(height)) return nullptr;
  return At(
      dtype, data,
      row.sample * sample_stride + depth * axes[kDepth].stride + height * axes[kHeight].stride);
}

void Patches::JoinAxes() {
  const auto is_plain = [](const Axis& axis) {
    return axis.taps == 1 && axis.first == 0 && axis.step == 1 && axis.outputs == axis.inputs;
  };
  Axis& width = axes[kWidth];
  for (size_t i = kWidth; i-- > 0; axes[i] = {}) {
    if (!is_plain(width) || !is_plain(axes[i])) break;
    if (width.inputs == 1) width.stride = axes[i].stride;
    if (axes[i].inputs > 1 && axes[i].stride != width.inputs * width.stride) break;
    width.inputs = width.outputs = width.inputs * axes[i].inputs;
  }
}

size_t Patches::StagedFloats(size_t pixels, size_t columns) const {
  return HasChannelsLast() ? pixels * StagedPitch(columns) : columns * StagedPitch(pixels);
}

Staged Patches::Stage(Range pixels, Range columns, float* to) const {
  const Staged staged = HasChannelsLast() ? Staged{to, StagedPitch(Count(columns)), 1}
                                          : Staged{to, 1, StagedPitch(Count(pixels))};
  const size_t width = axes[kWidth].outputs, row_columns = axes[kWidth].taps * channels;
  const size_t kernel_row = columns.begin / row_columns, skipped = columns.begin % row_columns;
  const size_t first_tap = skipped / channels, first_channel = skipped % channels;
  const size_t first_depth = kernel_row / axes[kHeight].taps;
  const size_t first_height = kernel_row % axes[kHeight].taps;
  OutputRow row = RowAt(pixels.begin / width);
  RowStage stage = {*this, staged, {pixels.begin % width, 0}, to, nullptr};
  for (size_t left = Count(pixels); left > 0; row = RowAfter(row), stage.outputs.begin = 0) {
    stage.outputs.end = Min(width, stage.outputs.begin + left);
    size_t depth = first_depth, height = first_height;
    for (size_t column = 0, count = 0; column < Count(columns); column += count) {
      const bool is_first = column == 0;
      count = Min(Count(columns) - column, row_columns - (is_first ? skipped : 0));
      stage.input = InputRow(row, depth, height);
      stage.LoadKernelRow(is_first ? first_tap : 0, is_first ? first_channel : 0, column, count);
      if (++height < axes[kHeight].taps) continue;
      height = 0;
      ++depth;
    }
    left -= Count(stage.outputs);
    stage.to += Count(stage.outputs) * staged.pixel_stride;
  }
  return staged;
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
