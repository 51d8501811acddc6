// Depthwise convolution at stride 1, with its channels first. A band of one plane is staged with
// its padding, as a single long row. A tap is then one offset for all outputs, however narrow the
// image. The outputs that fall in the padding between two rows are dropped.
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

constexpr size_t kChains = 8, kStep = kChains * kLanes;
constexpr size_t kChannels = 16;  // whose weights are staged together
constexpr size_t kMostOutputs = 512, kMostSpan = 64, kBandFloats = 2048;

struct Bands {
  explicit Bands(const Patches& patches)
      : width(EvenPart(patches.axes[kWidth].outputs, kMostOutputs, kLanes)),
        pitch(Min(width, patches.axes[kWidth].outputs) + patches.axes[kWidth].Span() - 1),
        height(EvenPart(patches.axes[kHeight].outputs, Max(kBandFloats / pitch, 1), 1)),
        inputs(RoundUp((height + patches.axes[kHeight].Span()) * pitch + kStep, kLineFloats)),
        totals(RoundUp(height * pitch + kStep, kLineFloats)),
        weights((patches.Taps() + 1) * kChannels) {}

  size_t Floats() const { return inputs + totals + weights + width; }

  size_t width, pitch, height;
  size_t inputs, totals, weights;  // in floats
};

struct Plane {
  const float *inputs, *weights;  // the latter kChannels apart
  const uint32_t* offsets;
  size_t taps, count;
  float* totals;
};

template <bool kExact>
SOFTHALF_NOINLINE void Convolve(const Plane plane) {
  for (size_t i = 0; i < plane.count; i += kStep) {
    Floats sums[kChains];
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = Zeros();
    for (size_t tap = 0; tap < plane.taps; ++tap) {
      const Floats weight = Splat(plane.weights[tap * kChannels]);
      const float* const inputs = plane.inputs + plane.offsets[tap] + i;
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kChains; ++v)
        sums[v] = AddProduct<kExact>(sums[v], LoadFloats(inputs + v * kLanes), weight);
    }
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kChains; ++v) StoreFloats(sums[v], plane.totals + i + v * kLanes);
  }
}

SOFTHALF_NOINLINE void ConvolveSlowly(const Plane& plane, Terms terms) {
  for (size_t i = 0; i < plane.count; ++i) {
    float sum = 0;
    for (size_t tap = 0; tap < plane.taps; ++tap)
      sum = terms.AddSlowly(sum, plane.inputs[plane.offsets[tap] + i],
                            plane.weights[tap * kChannels]);
    plane.totals[i] = sum;
  }
}

// The same outputs of any planes. They share their padding, which is cleared once.
class Band {
 public:
  Band(const Product& product, const Bands& bands, Range rows, Range cols, float* scratch)
      : product_(product),
        patches_(product.patches),
        rows_(rows),
        cols_(cols),
        pitch_(bands.pitch),
        inputs_(scratch),
        totals_(inputs_ + bands.inputs),
        weights_(totals_ + bands.totals),
        bias_row_(weights_ + bands.weights),
        staged_(bands.inputs),
        check_(product.Kind()) {
    const Axis &height = patches_.axes[kHeight], &width = patches_.axes[kWidth];
    const ptrdiff_t top = height.LowestInput(rows.begin), left = width.LowestInput(cols.begin);
    inner_rows_ = height.Inside(top, Count(rows) + height.Span() - 1);
    inner_cols_ = width.Inside(left, Count(cols) + width.Span() - 1);
    corner_ = (top + inner_rows_.begin) * height.stride + left + inner_cols_.begin;
    for (size_t h = 0, tap = 0; h < height.taps; ++h) {
      for (size_t w = 0; w < width.taps; ++w) {
        offsets_[tap++] = static_cast<uint32_t>((height.InputOf(rows.begin, h) - top) * pitch_ +
                                                (width.InputOf(cols.begin, w) - left));
      }
    }
    ClearRows(1, staged_, inputs_, 0);
    out_rows_.Add(height.outputs, width.outputs);
  }

  void Run(size_t sample, Range channels) {
    const size_t taps = patches_.Taps();
    float* const biases = weights_ + taps * kChannels;
    product_.weights->StageGroups(channels, 0, weights_, kChannels);
    product_.epilogue.From(channels.begin).StageBias(Count(channels), biases);
    check_.Forget(RangeCheck::kRight);
    check_.Show(RangeCheck::kRight, weights_, Count(channels), taps, kChannels);
    Epilogue end = product_.epilogue;
    for (size_t j = 0; j < Count(channels); ++j) {
      const size_t channel = channels.begin + j;
      Stage(sample * patches_.sample_stride + channel * patches_.channel_stride);
      const Plane plane = {
          inputs_, weights_ + j, offsets_, taps, (Count(rows_) - 1) * pitch_ + Count(cols_),
          totals_};
      const Terms terms = product_.Kind();
      if (kHasFma && terms.exact) {
        Convolve<kHasFma>(plane);
      } else {
        Convolve<false>(plane);
      }
      if (HWY_UNLIKELY(check_.Failed())) {
        ConvolveSlowly(plane, terms);
        static_cast<void>(check_.Failed());
      }
      for (size_t i = 0; i < Count(cols_); i += kLanes)
        StoreFloats(Splat(biases[j]), bias_row_ + i);
      end.y = PlaneOf(product_.epilogue.y, sample, channel);
      end.residual = PlaneOf(product_.epilogue.residual, sample, channel);
      end.Finish(rows_, Count(cols_), totals_, pitch_, bias_row_);
    }
  }

 private:
  // A row's spare lanes get zeros, so they do the padding no harm.
  void Stage(size_t plane) {
    if (Count(inner_rows_) > 0) {
      LoadGrid({patches_.dtype, At(patches_.dtype, patches_.data, plane + corner_),
                patches_.axes[kHeight].stride, 1},
               Count(inner_rows_), Count(inner_cols_),
               inputs_ + inner_rows_.begin * pitch_ + inner_cols_.begin, pitch_);
    }
    check_.Forget(RangeCheck::kLeft);
    check_.Show(RangeCheck::kLeft, inputs_, staged_, 1, 0);
  }

  // With a column for each output in a row.
  template <class Void>
  Sheet<Void> PlaneOf(const Sheet<Void>& sheet, size_t sample, size_t channel) const {
    if (!sheet.present()) return {};
    const size_t area = patches_.axes[kHeight].outputs * patches_.axes[kWidth].outputs;
    const size_t offset =
        sheet.rows->OffsetOf(sample * area) + channel * sheet.col_stride + cols_.begin;
    return {sheet.dtype, At(sheet.dtype, sheet.data, offset), 1, &out_rows_};
  }

  const Product& product_;
  const Patches& patches_;
  const Range rows_, cols_;
  const size_t pitch_;
  float *const inputs_, *const totals_, *const weights_, *const bias_row_;
  const size_t staged_;
  RangeCheck check_;
  Range inner_rows_, inner_cols_;
  size_t corner_;  // where those start in a plane
  Walk out_rows_;
  uint32_t offsets_[kRun];
};

}  // namespace

size_t PlanarFloats(const Product& product) {
  const Patches& patches = product.patches;
  const Axis &depth = patches.axes[kDepth], &height = patches.axes[kHeight],
             &width = patches.axes[kWidth];
  const auto has_dense_planes = [&](const auto& sheet) {
    return !sheet.present() ||
           (sheet.rows->stride() == 1 && sheet.rows->run() % (height.outputs * width.outputs) == 0);
  };
  const auto is_near = [](const Axis& axis) {
    return axis.step == 1 && axis.taps > 0 && axis.Span() <= kMostSpan;
  };
  const bool suits = kLanes > 1 && !product.SumsPixels() && patches.channels == 1 &&
                     product.cols == 1 && depth.taps == 1 && depth.outputs == 1 &&
                     depth.first == 0 && is_near(height) && is_near(width) &&
                     patches.Taps() <= kRun && width.stride == 1 && height.stride != 1 &&
                     width.outputs >= 3 * kLanes && has_dense_planes(product.epilogue.y) &&
                     has_dense_planes(product.epilogue.residual);
  return suits ? Bands(patches).Floats() : 0;
}

bool MultiplyPlanar(const Product& product, const Share& share) {
  const size_t floats = PlanarFloats(product);
  if (floats == 0 || floats > share.scratch.floats) return false;
  const Patches& patches = product.patches;
  const Bands bands(patches);
  const Range planes = Partition(patches.samples * product.groups, share.tasks, share.task);
  ForEachPiece({0, patches.axes[kHeight].outputs}, bands.height, [&](Range rows) {
    ForEachPiece({0, patches.axes[kWidth].outputs}, bands.width, [&](Range cols) {
      Band band(product, bands, rows, cols, share.scratch.data);
      for (size_t plane = planes.begin, count = 0; plane < planes.end; plane += count) {
        const size_t channel = plane % product.groups;
        count = Min(Min(kChannels, product.groups - channel), planes.end - plane);
        band.Run(plane / product.groups, {channel, channel + count});
      }
    });
  });
  return true;
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
