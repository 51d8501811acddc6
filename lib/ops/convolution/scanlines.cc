#include "ops/convolution/scanlines.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

Scanlines::Scanlines(const Patches& patches)
    : patches_(patches),
      width_(patches.axes[kWidth]),
      row_columns_(width_.taps * patches.channels),
      span_(width_.Span()),
      adjacent_(width_.spacing == 1 ? row_columns_ : patches.channels) {}

size_t Scanlines::Floats(size_t pixels, size_t columns, size_t room) const {
  constexpr size_t kMostSpan = 512, kMostChannels = 4096;
  const size_t channels = patches_.channels, step = width_.step;
  // A transposing load would spill a pixel's last vector over the next pixel's first.
  const bool spills = patches_.channel_stride != 1 && channels > kLanes && channels % kLanes != 0;
  if (columns == 0 || span_ <= step || span_ > kMostSpan || channels > kMostChannels || spills ||
      DivideUp(Min(columns, kRun) - 1, adjacent_) >= kMostSegments)
    return 0;
  const size_t output_rows = DivideUp(pixels - 1, width_.outputs) + 1;
  const size_t line = (pixels * step + output_rows * (span_ - step)) * channels;
  const size_t lines =
      Min(DivideUp(columns - 1, row_columns_) + 1, patches_.Columns() / row_columns_);
  const size_t floats = lines * line + kLanes;
  return floats <= Min(pixels * columns, room) ? floats : 0;
}

// It goes from left to right, since each step writes whole vectors.
void Scanlines::StageLine(const char* input, ptrdiff_t first, size_t count, float* to) const {
  const size_t channels = patches_.channels;
  const Range inner = input == nullptr ? Range{count, count} : width_.Inside(first, count);
  const size_t before = inner.begin, inside = Count(inner), start = first + before;
  ClearRows(1, before * channels, to, 0);
  to += before * channels;
  if (inside > 0) {
    const char* const from = At(patches_.dtype, input, start * width_.stride);
    if (width_.stride == channels && (channels == 1 || patches_.channel_stride == 1)) {
      LoadGrid({patches_.dtype, from, inside * channels, 1}, 1, inside * channels, to, 0);
    } else {
      LoadGrid({patches_.dtype, from, width_.stride, patches_.channel_stride}, inside, channels, to,
               channels);
    }
  }
  ClearRows(1, (count - before - inside) * channels, to + inside * channels, 0);
}

size_t Scanlines::Stage(Range pixels, Range columns, float* to, StagedStrip& strip) {
  const size_t channels = patches_.channels, step = width_.step, outputs = width_.outputs;
  const size_t first_output = pixels.begin % outputs;
  const size_t output_rows = DivideUp(first_output + Count(pixels), outputs);
  const size_t heights = patches_.axes[kHeight].taps;
  first_row_ = columns.begin / row_columns_;
  pitch_ = (Count(pixels) * step + output_rows * (span_ - step)) * channels;
  const size_t lines = DivideUp(columns.end, row_columns_) - first_row_;
  const OutputRow first_row = patches_.RowAt(pixels.begin / outputs);
  size_t at = 0, depth = first_row_ / heights, height = first_row_ % heights;
  for (size_t line = 0; line < lines; ++line) {
    OutputRow row = first_row;
    for (size_t done = 0, output = first_output; done < Count(pixels); output = 0) {
      const size_t count = Min(outputs - output, Count(pixels) - done);
      const size_t inputs = (count - 1) * step + span_;
      StageLine(patches_.InputRow(row, depth, height), width_.LowestInput(output), inputs, to + at);
      for (size_t i = 0; line == 0 && i < count; ++i)
        strip.rows[done + i] = static_cast<uint32_t>(at + i * step * channels);
      at += inputs * channels;
      done += count;
      row = patches_.RowAfter(row);
    }
    if (++height < heights) continue;
    height = 0;
    ++depth;
  }
  strip.data = to;
  strip.k_stride = 1;
  return at;
}

void Scanlines::Select(Range run, StagedStrip& strip) const {
  const size_t channels = patches_.channels;
  const size_t first_tap = width_.spacing < 0 ? (span_ - 1) * channels : 0;
  size_t line = (run.begin / row_columns_ - first_row_) * pitch_;
  size_t column = run.begin % row_columns_, group = column / adjacent_;
  strip.segment_count = 0;
  for (size_t left = Count(run); left > 0;) {
    const size_t skipped = column - group * adjacent_, count = Min(left, adjacent_ - skipped);
    strip.segments[strip.segment_count++] = {
        static_cast<uint32_t>(line + first_tap + group * width_.spacing * channels + skipped),
        static_cast<uint32_t>(count)};
    left -= count;
    column += count;
    ++group;
    if (column < row_columns_) continue;
    line += pitch_;
    column = group = 0;
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
