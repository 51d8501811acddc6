// The common depthwise convolutions, with their channels last: 3 or 5 taps wide, at stride 1 or 2.
//
// Nothing but the weights is staged. A table has the address of each input pixel under a few
// outputs, or that of zeros for the padding, and serves all channels. Each input is widened once
// for a row of the kernel, and goes to all the outputs that meet it.
#include "ops/convolution/fused.h"
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

// Enough chains to hide their latency, and ImageNet's sides divide by it. Scalar code needs fewer,
// and meets narrower images.
constexpr size_t kOutputs = kLanes == 1 ? 5 : 7;
constexpr size_t kMostRows = 9, kMostInputs = 2 * (kOutputs - 1) + 5;
constexpr size_t kMostChannels = 256;

constexpr uint16_t kPadding[kMostChannels] = {};

struct Table {
  const char* inputs[kMostRows][kMostInputs];
  const char* residuals[kOutputs];
  char* outputs[kOutputs];
  size_t rows, channels;
  const float* weights;  // a row for each tap, and then the bias
  softhalf_function function;
  bool has_residual;
};

// How far to move all addresses of a table, in elements.
struct Shift {
  size_t inputs, residuals, outputs;
};

template <softhalf_dtype kDtype, size_t kTaps, size_t kStep>
SOFTHALF_NOINLINE void Slide(const Table& table, const Shift& shift) {
  const size_t rows = table.rows, channels = table.channels;
  for (size_t channel = 0; channel < channels; channel += kLanes) {
    Floats tile[1][kOutputs];
    auto& sums = tile[0];
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = Zeros();
    // The next outputs' new inputs and their own places are spread over the channels' turns.
    constexpr size_t kTurn = kLanes * kOutputs * 2;
    const size_t next = (channels + channel) * kOutputs * 2;
    SOFTHALF_UNROLL
    for (size_t at = 0; kLanes > 1 && at < kTurn; at += kCacheLine) {
      Prefetch(table.outputs[0], 2 * shift.outputs + next + at);
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kStep * kStep; ++i)
        Prefetch(table.inputs[rows - Min(1 + i / kStep, rows)][kTaps],
                 2 * shift.inputs + (next + at) * kStep + i % kStep * kCacheLine);
    }
    const float* weights = table.weights + channel;
    for (size_t row = 0; row < rows; ++row) {
      Floats factors[kTaps];
      SOFTHALF_UNROLL
      for (size_t tap = 0; tap < kTaps; ++tap, weights += channels)
        factors[tap] = LoadFloats(weights);
      SOFTHALF_UNROLL_ALWAYS
      for (size_t input = 0; input < (kOutputs - 1) * kStep + kTaps; ++input) {
        const Floats x = Load(kDtype, table.inputs[row][input], shift.inputs + channel);
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kOutputs; ++i) {
          if (input - i * kStep < kTaps)
            sums[i] = AddProduct<true>(sums[i], x, factors[input - i * kStep]);
        }
      }
    }
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = sum + LoadFloats(weights);
    if (table.has_residual) {
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kOutputs; ++i)
        sums[i] = sums[i] + Load(kDtype, table.residuals[i], shift.residuals + channel);
    }
    Clamp(table.function, tile);
    const size_t place = shift.outputs + channel;
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kOutputs; ++i)
      StoreUntested<1>(kDtype, &sums[i], At(kDtype, table.outputs[i], place));
  }
}

template <softhalf_dtype kDtype>
auto KernelFor(const Axis& width) {
  if (width.taps == 3) return width.step == 1 ? Slide<kDtype, 3, 1> : Slide<kDtype, 3, 2>;
  return width.step == 1 ? Slide<kDtype, 5, 1> : Slide<kDtype, 5, 2>;
}

// Some channels, for any output rows.
class Channels {
 public:
  Channels(const Product& product, Range channels, float* scratch)
      : patches_(product.patches),
        epilogue_(product.epilogue.From(channels.begin)),
        first_(channels.begin) {
    const size_t count = Count(channels);
    product.weights->StageGroups(channels, 0, scratch, count);
    epilogue_.StageBias(count, scratch + patches_.Taps() * count);
    table_.rows = patches_.axes[kDepth].taps * patches_.axes[kHeight].taps;
    table_.channels = count;
    table_.weights = scratch;
    table_.function = epilogue_.function.name;
    table_.has_residual = epilogue_.residual.present();
  }

  void Convolve(Range rows) {
    const Axis& width = patches_.axes[kWidth];
    const auto kernel = patches_.dtype == SOFTHALF_BF16 ? KernelFor<SOFTHALF_BF16>(width)
                                                        : KernelFor<SOFTHALF_FP16>(width);
    OutputRow row = patches_.RowAt(rows.begin);
    for (size_t i = rows.begin; i < rows.end; ++i, row = patches_.RowAfter(row)) {
      const char* inputs[kMostRows];
      bool are_rows_inside = true;
      for (size_t d = 0, r = 0; d < patches_.axes[kDepth].taps; ++d) {
        for (size_t h = 0; h < patches_.axes[kHeight].taps; ++h, ++r) {
          inputs[r] = patches_.InputRow(row, d, h);
          are_rows_inside &= inputs[r] != nullptr;
        }
      }
      const Grid<void> y = epilogue_.y.GridAt(epilogue_.y.rows->OffsetOf(i * width.outputs));
      const Sheet<const void>& added = epilogue_.residual;
      const Grid<const void> residual = added.present()
                                            ? added.GridAt(added.rows->OffsetOf(i * width.outputs))
                                            : Grid<const void>{};
      // A table without padding also serves the outputs after it, until those meet some.
      size_t planned = SIZE_MAX;
      ForEachPiece({0, width.outputs}, kOutputs, [&](Range outputs) {
        const bool is_inside = are_rows_inside && IsInside(outputs);
        if (is_inside && planned != SIZE_MAX) {
          const size_t moved = outputs.begin - planned;
          return kernel(table_, {moved * width.step * width.stride, moved * residual.row_stride,
                                 moved * y.row_stride});
        }
        planned = is_inside ? outputs.begin : SIZE_MAX;
        FindInputs(inputs, outputs.begin);
        FindOutputs(y, residual, outputs);
        kernel(table_, {});
      });
    }
  }

 private:
  // A kernel that runs backwards meets the inputs, and so the outputs, from right to left.
  bool IsMirrored() const { return patches_.axes[kWidth].spacing < 0; }

  bool IsInside(Range outputs) const {
    const Axis& width = patches_.axes[kWidth];
    const size_t count = (kOutputs - 1) * width.step + width.taps;
    return Count(outputs) == kOutputs &&
           Count(width.Inside(width.LowestInput(outputs.begin), count)) == count;
  }

  void FindInputs(const char* const* rows, size_t output) {
    const Axis& width = patches_.axes[kWidth];
    const size_t count = (kOutputs - 1) * width.step + width.taps,
                 step = width.spacing * width.stride * 2;
    const ptrdiff_t first = width.InputOf(IsMirrored() ? output + kOutputs - 1 : output, 0);
    Range inside = {0, count};
    while (Count(inside) > 0 && !width.IsInside(first + inside.begin * width.spacing))
      ++inside.begin;
    while (Count(inside) > 0 && !width.IsInside(first + (inside.end - 1) * width.spacing))
      --inside.end;
    const size_t offset = (first + inside.begin * width.spacing) * width.stride + first_;
    for (size_t r = 0; r < table_.rows; ++r) {
      const char** const inputs = table_.inputs[r];
      const bool is_padding = rows[r] == nullptr || Count(inside) == 0;
      for (size_t i = 0; i < (is_padding ? count : inside.begin); ++i) inputs[i] = Padding();
      if (is_padding) continue;
      const char* const start = At(patches_.dtype, rows[r], offset);
      for (size_t i = 0; i < Count(inside); ++i)
        inputs[inside.begin + i] = start + static_cast<ptrdiff_t>(i * step);
      for (size_t i = inside.end; i < count; ++i) inputs[i] = Padding();
    }
  }

  void FindOutputs(const Grid<void>& y, const Grid<const void>& residual, Range outputs) {
    for (size_t i = 0; i < kOutputs; ++i) {
      const size_t slot = IsMirrored() ? kOutputs - 1 - i : i, output = outputs.begin + i;
      const bool exists = output < outputs.end;
      table_.outputs[slot] =
          exists ? At(y.dtype, y.data, output * y.row_stride) : reinterpret_cast<char*>(unused_);
      table_.residuals[slot] =
          exists ? At(y.dtype, residual.data, output * residual.row_stride) : Padding();
    }
  }

  static const char* Padding() { return reinterpret_cast<const char*>(kPadding); }

  const Patches& patches_;
  const Epilogue epilogue_;
  const size_t first_;
  Table table_;
  uint16_t unused_[kMostChannels];
};

}  // namespace

size_t SlidingFloats(const Product& product) {
  const Patches& patches = product.patches;
  const Axis& width = patches.axes[kWidth];
  if (!kCanFuse || product.SumsPixels() || product.epilogue.y.col_stride != 1 ||
      !Fuses(product.epilogue, patches.dtype, product.weights->dtype))
    return 0;
  const auto has_even_rows = [&](const auto& sheet) {
    return !sheet.present() || sheet.rows->run() % width.outputs == 0;
  };
  const bool suits = patches.channels == 1 && product.cols == 1 && product.groups % kLanes == 0 &&
                     patches.channel_stride == 1 && (width.taps == 3 || width.taps == 5) &&
                     width.step <= 2 && (width.spacing == 1 || width.spacing == -1) &&
                     patches.axes[kDepth].taps * patches.axes[kHeight].taps <= kMostRows &&
                     has_even_rows(product.epilogue.y) && has_even_rows(product.epilogue.residual);
  return suits ? (patches.Taps() + 1) * Min(product.groups, kMostChannels) : 0;
}

bool MultiplySliding(const Product& product, const Share& share) {
  const size_t fitting = share.scratch.floats / (product.patches.Taps() + 1);
  if (SlidingFloats(product) == 0 || fitting < kLanes) return false;
  const Range rows = Partition(product.patches.Rows(), share.tasks, share.task);
  const size_t unit = Min(RoundDown(fitting, kLanes), 32);
  ForEachPiece(
      {0, product.groups}, EvenPart(product.groups, Min(fitting, kMostChannels), unit),
      [&](Range channels) { Channels(product, channels, share.scratch.data).Convolve(rows); });
  return true;
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
