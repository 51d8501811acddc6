// The depthwise path, where each lane is a channel. The input rows under the kernel are widened
// once, with their padding, into a ring. A tap is then just an offset into that.
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

constexpr size_t kVectors = 2;
constexpr size_t kChannels = kVectors * kVectorFloats;  // that a kernel takes at once
constexpr size_t kPixels =
    SOFTHALF_COMPACT ? 1 : Max(Min(kTileRows * kTileVectors / kVectors, 6), 1);

// So that a sum over taps is one run, and the tables fit the stack.
constexpr size_t kMostTaps = SOFTHALF_COMPACT ? 49 : kRun;
constexpr size_t kMostKernelRows = SOFTHALF_COMPACT ? 9 : 32;

size_t Reach(const Axis& axis) {
  return (axis.taps - 1) * static_cast<size_t>(axis.spacing < 0 ? -axis.spacing : axis.spacing);
}

struct Plan {
  size_t outputs;   // of a row, at a time; 0 if the path cannot run
  size_t channels;  // at a time, and so the pitch of a pixel

  size_t Inputs(const Axis& width) const { return (outputs - 1) * width.step + Reach(width) + 1; }
  size_t RingPixels(const Patches& patches) const {
    const Axis* axes = patches.axes;
    return Saturated(axes[kDepth].taps * axes[kHeight].taps, Inputs(axes[kWidth]));
  }
  // The weights or two sums for each tap, the bias, a row of totals or of gradients, and the ring.
  size_t Floats(const Product& product) const {
    const size_t taps = product.patches.Taps() * (product.SumsPixels() ? 2 : 1);
    return Saturated(Saturated(RingPixels(product.patches), 1, taps + 1 + outputs), channels);
  }
};

Plan MakePlan(const Product& product, size_t floats) {
  // About what a first-level cache holds.
  constexpr size_t kGoodFloats = 7168, kLeastChannels = RoundUp(kLanes == 1 ? 1 : 32, kChannels);
  const Patches& patches = product.patches;
  const Axis* axes = patches.axes;
  if (!op::IsDepthwise({product.groups, patches.channels, product.cols, 0}) ||
      patches.Taps() - 1 >= kMostTaps || axes[kDepth].taps * axes[kHeight].taps > kMostKernelRows) {
    return {};
  }
  const size_t width = axes[kWidth].outputs, most = Min(floats, kGoodFloats);
  Plan plan = {Min(width, 128), Min(RoundUp(product.groups, kChannels), kLeastChannels)};
  while (plan.Floats(product) > most && plan.outputs > 2 * kPixels)
    plan.outputs = EvenPart(width, plan.outputs - 1, 1);
  if (plan.Floats(product) > floats) plan.channels = kChannels;
  while (plan.Floats(product) > floats && plan.outputs > 1) plan.outputs /= 2;
  if (plan.Floats(product) > floats) return {};
  if (plan.channels == kLeastChannels && plan.Floats(product) < most) {
    const size_t fitting = most / plan.Floats(product) * kLeastChannels;
    plan.channels = EvenPart(product.groups, fitting, kLeastChannels);
  }
  return plan;
}

// The input rows for some outputs of each row, and some channels.
class Ring {
 public:
  Ring(const Patches& patches, const Plan& plan, Range outputs, Range channels, float* memory)
      : patches_(patches),
        pitch_(plan.channels),
        row_floats_(plan.Inputs(patches.axes[kWidth]) * pitch_),
        channels_(channels),
        memory_(memory) {
    const Axis& width = patches.axes[kWidth];
    const ptrdiff_t first = width.LowestInput(outputs.begin);
    const ptrdiff_t end = first + (Count(outputs) - 1) * width.step + Reach(width) + 1;
    inside_ = {first < 0 ? 0 : static_cast<size_t>(first), end < 0 ? 0 : Min(end, width.inputs)};
    skipped_ = inside_.begin - first;
    // The padding at the sides, and the lanes past the last channel, stay +0.
    const size_t slots = patches.axes[kDepth].taps * patches.axes[kHeight].taps;
    if (Count(channels) % kChannels != 0 || Count(inside_) == 0) {
      ClearRows(1, slots * row_floats_, memory, 0);
    } else {
      const size_t before = skipped_ * pitch_, after = before + Count(inside_) * pitch_;
      ClearRows(slots, before, memory, row_floats_);
      ClearRows(slots, row_floats_ - after, memory + after, row_floats_);
    }
    for (size_t slot = 0; slot < slots; ++slot) held_[slot] = memory;
  }

  // Stages what an output row needs, and finds where each tap of its first output lies.
  void MoveTo(const OutputRow& row, RangeCheck& check) {
    const Axis &height = patches_.axes[kHeight], &width = patches_.axes[kWidth];
    // A row keeps its slot as the kernel slides over it.
    const size_t slide = row.height * height.step % height.taps;
    const size_t turn = height.spacing == 1    ? slide
                        : height.spacing == -1 ? height.taps - slide
                                               : 0;
    uint32_t* offset = offsets_;
    for (size_t d = 0; d < patches_.axes[kDepth].taps; ++d) {
      for (size_t h = 0; h < height.taps; ++h) {
        const size_t slot =
            d * height.taps + (h + turn < height.taps ? h + turn : h + turn - height.taps);
        Fill(slot, patches_.InputRow(row, d, h), check);
        size_t at = slot * row_floats_ + (width.spacing < 0 ? Reach(width) * pitch_ : 0);
        for (size_t w = 0; w < width.taps; ++w, at += width.spacing * pitch_)
          *offset++ = static_cast<uint32_t>(at);
      }
    }
  }

  const float* data() const { return memory_; }
  const uint32_t* offsets() const { return offsets_; }

 private:
  void Fill(size_t slot, const char* input, RangeCheck& check) {
    if (held_[slot] == input || Count(inside_) == 0) return;
    held_[slot] = input;
    float* const to = memory_ + slot * row_floats_ + skipped_ * pitch_;
    if (input == nullptr) return ClearRows(Count(inside_), Count(channels_), to, pitch_);
    const Grid<const void> grid = {patches_.dtype, input, patches_.axes[kWidth].stride,
                                   patches_.channel_stride};
    LoadGrid(grid.From(inside_.begin, channels_.begin), Count(inside_), Count(channels_), to,
             pitch_);
    check.Show(RangeCheck::kLeft, to, Count(channels_), Count(inside_), pitch_);
  }

  const Patches& patches_;
  const size_t pitch_, row_floats_;
  const Range channels_;
  float* const memory_;
  Range inside_;                       // the inputs of a row that are not padding
  size_t skipped_;                     // the padding before them
  const void* held_[kMostKernelRows];  // the input row in each slot, or null for padding
  uint32_t offsets_[kMostTaps];
};

// Some pixels of an output row. `factors` has a row for each tap, or for the gradient of the
// weights, for each pixel; and `sums` the other way round.
struct Slide {
  const float* inputs;
  const uint32_t* offsets;
  size_t step;  // between the inputs of two pixels, in floats
  size_t taps, pixels, channels, pitch;
  const float* factors;
  float* sums;
};

template <bool kExact, size_t kCount>
SOFTHALF_NOINLINE void SumTaps(const Slide slide) {
  for (size_t channel = 0; channel < slide.channels; channel += kChannels) {
    Vector sums[kCount][kVectors];
    const auto each = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
      SOFTHALF_UNROLL_ALWAYS
      for (size_t s = 0; s < kCount * kVectors; ++s) body(s / kVectors, s % kVectors);
    };
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA { sums[i][v] = Vectors::Splat(0); });
    const float* weights = slide.factors + channel;
    for (size_t tap = 0; tap < slide.taps; ++tap, weights += slide.pitch) {
      const float* const x = slide.inputs + channel + slide.offsets[tap];
      each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
        sums[i][v] = AddProduct<kExact>(sums[i][v], Vectors::Load(weights + v * kVectorFloats),
                                        Vectors::Load(x + i * slide.step + v * kVectorFloats));
      });
    }
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      Vectors::Store(sums[i][v], slide.sums + i * slide.pitch + channel + v * kVectorFloats);
    });
  }
}

template <bool kExact, size_t kCount = kPixels>
SOFTHALF_INLINE void SumTapsOfAny(const Slide& slide, size_t count) {
  if constexpr (kCount > 1) {
    if (count < kCount) return SumTapsOfAny<kExact, kCount - 1>(slide, count);
  }
  SumTaps<kExact, kCount>(slide);
}

// Goes on with the chains of kCount taps from `tap` on.
template <bool kExact, size_t kCount>
SOFTHALF_NOINLINE void AddPixels(const Slide slide, size_t tap) {
  for (size_t channel = 0; channel < slide.channels; channel += kChannels) {
    Vector sums[kCount][kVectors];
    const auto each = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
      SOFTHALF_UNROLL_ALWAYS
      for (size_t s = 0; s < kCount * kVectors; ++s) body(s / kVectors, s % kVectors);
    };
    float* const chains = slide.sums + tap * slide.pitch + channel;
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      sums[i][v] = Vectors::Load(chains + i * slide.pitch + v * kVectorFloats);
    });
    const float *x = slide.inputs + channel, *dy = slide.factors + channel;
    for (size_t left = slide.pixels; left > 0; --left, x += slide.step, dy += slide.pitch) {
      each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
        sums[i][v] =
            AddProduct<kExact>(sums[i][v], Vectors::Load(dy + v * kVectorFloats),
                               Vectors::Load(x + slide.offsets[tap + i] + v * kVectorFloats));
      });
    }
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      Vectors::Store(sums[i][v], chains + i * slide.pitch + v * kVectorFloats);
    });
  }
}

template <bool kExact>
void SlideFast(Slide slide, bool sums_pixels) {
  constexpr size_t kTaps = Min(kPixels, 3);
  if (sums_pixels) {
    size_t tap = 0;
    for (; tap + kTaps <= slide.taps; tap += kTaps) AddPixels<kExact, kTaps>(slide, tap);
    for (; tap < slide.taps; ++tap) AddPixels<kExact, 1>(slide, tap);
    return;
  }
  for (size_t left = slide.pixels, count = 0; left > 0; left -= count) {
    count = NextTile(left, kPixels);
    SumTapsOfAny<kExact>(slide, count);
    slide.inputs += count * slide.step;
    slide.sums += count * slide.pitch;
  }
}

SOFTHALF_NOINLINE void SlideSlowly(const Slide& slide, bool sums_pixels, Terms terms) {
  if (!sums_pixels) ClearRows(slide.pixels, slide.channels, slide.sums, slide.pitch);
  for (size_t pixel = 0; pixel < slide.pixels; ++pixel) {
    for (size_t tap = 0; tap < slide.taps; ++tap) {
      const float* const x = slide.inputs + pixel * slide.step + slide.offsets[tap];
      const float* const factors = slide.factors + (sums_pixels ? pixel : tap) * slide.pitch;
      float* const sums = slide.sums + (sums_pixels ? tap : pixel) * slide.pitch;
      for (size_t c = 0; c < slide.channels; ++c)
        sums[c] = terms.AddSlowly(sums[c], x[c], factors[c]);
    }
  }
}

// Some groups, and in each the output channel `col`.
class Block {
 public:
  Block(const Product& product, const Plan& plan, Range groups, size_t col, float* scratch)
      : product_(product),
        patches_(product.patches),
        plan_(plan),
        groups_(groups),
        col_(col),
        epilogue_(product.epilogue.From(groups.begin * product.cols + col, product.cols)),
        terms_(product.Kind()),
        check_(terms_),
        taps_(patches_.Taps()),
        pitch_(plan.channels),
        bias_(scratch),
        row_(bias_ + pitch_),
        per_tap_(row_ + plan.outputs * pitch_),
        ring_(per_tap_ + (product.SumsPixels() ? 2 : 1) * taps_ * pitch_) {
    if (Count(groups) % kChannels != 0) ClearRows(1, ring_ - scratch, scratch, 0);
    epilogue_.StageBias(Count(groups), bias_);
  }

  void Convolve(Range rows) {
    product_.weights->StageGroups(groups_, col_, per_tap_, pitch_);
    check_.Show(RangeCheck::kRight, per_tap_, Count(groups_), taps_, pitch_);
    const size_t width = patches_.axes[kWidth].outputs;
    ForEachPiece({0, width}, plan_.outputs, [&](Range outputs) {
      Ring ring(patches_, plan_, outputs, groups_, ring_);
      OutputRow row = patches_.RowAt(rows.begin);
      for (size_t i = rows.begin; i < rows.end; ++i, row = patches_.RowAfter(row)) {
        ring.MoveTo(row, check_);
        const Slide slide = SlideOver(ring, {0, Count(outputs)}, per_tap_, row_);
        RunSlide(slide, false);
        if (HWY_UNLIKELY(check_.Failed())) RunSlide(slide, true);
        epilogue_.Finish({i * width + outputs.begin, i * width + outputs.end}, Count(groups_), row_,
                         pitch_, bias_);
      }
    });
  }

  void FindGradient() {
    SumPixels(false);
    if (HWY_UNLIKELY(check_.Failed())) SumPixels(true);
    epilogue_.Finish({0, taps_}, Count(groups_), per_tap_ + taps_ * pitch_, pitch_, bias_);
  }

 private:
  Slide SlideOver(const Ring& ring, Range pixels, const float* factors, float* sums) const {
    const size_t step = patches_.axes[kWidth].step * pitch_;
    return {ring.data() + pixels.begin * step,
            ring.offsets(),
            step,
            taps_,
            Count(pixels),
            Count(groups_),
            pitch_,
            factors,
            sums};
  }

  void RunSlide(const Slide& slide, bool slow) const {
    const bool sums_pixels = product_.SumsPixels();
    if (kCheck != ProductCheck::kNone && slow) return SlideSlowly(slide, sums_pixels, terms_);
    kHasFma&& terms_.exact ? SlideFast<kHasFma>(slide, sums_pixels)
                           : SlideFast<false>(slide, sums_pixels);
  }

  // Adds the chains to the totals, which follow them, and starts new ones.
  void EndRun(bool slow) const {
    const size_t count = taps_ * pitch_;
    float* const totals = per_tap_ + count;
    for (size_t i = 0; kVectorsFlush && slow && i < count; ++i) totals[i] += per_tap_[i];
    for (size_t i = 0; !(kVectorsFlush && slow) && i < count; i += kLanes)
      StoreFloats(LoadFloats(totals + i) + LoadFloats(per_tap_ + i), totals + i);
    ClearRows(1, count, per_tap_, 0);
  }

  // Pixels must come in order, so a ring lasts only if it spans whole rows.
  void SumPixels(bool slow) {
    ClearRows(1, 2 * taps_ * pitch_, per_tap_, 0);
    const size_t width = patches_.axes[kWidth].outputs;
    const Sheet<const void> gradients =
        product_.gradients.From(groups_.begin * product_.cols + col_, product_.cols);
    ForEachPiece({0, patches_.Rows()}, plan_.outputs == width ? SIZE_MAX : 1, [&](Range rows) {
      ForEachPiece({0, width}, plan_.outputs, [&](Range outputs) {
        Ring ring(patches_, plan_, outputs, groups_, ring_);
        OutputRow row = patches_.RowAt(rows.begin);
        for (size_t i = rows.begin; i < rows.end; ++i, row = patches_.RowAfter(row)) {
          ring.MoveTo(row, check_);
          AddRow(ring, gradients, {i * width + outputs.begin, i * width + outputs.end}, slow);
        }
      });
    });
    EndRun(slow);
  }

  void AddRow(const Ring& ring, const Sheet<const void>& gradients, Range pixels, bool slow) {
    LoadSheet(gradients, pixels, Count(groups_), row_, pitch_);
    check_.Show(RangeCheck::kRight, row_, Count(groups_), Count(pixels), pitch_);
    for (Range part = {0, 0}; part.end < Count(pixels);) {
      const size_t left_in_run = kRun - (pixels.begin + part.end) % kRun;
      part = {part.end, Min(Count(pixels), part.end + left_in_run)};
      RunSlide(SlideOver(ring, part, row_ + part.begin * pitch_, per_tap_), slow);
      if (Count(part) == left_in_run) EndRun(slow);
    }
  }

  const Product& product_;
  const Patches& patches_;
  const Plan& plan_;
  const Range groups_;
  const size_t col_;
  const Epilogue epilogue_;
  const Terms terms_;
  RangeCheck check_;
  const size_t taps_, pitch_;
  float *const bias_, *const row_, *const per_tap_, *const ring_;
};

}  // namespace

bool MultiplyDepthwise(const Product& product, const Share& share) {
  const Plan plan = MakePlan(product, share.scratch.floats);
  if (plan.outputs == 0) return false;
  const auto for_each_block = [&](Range groups, const auto& body) {
    ForEachPiece(groups, plan.channels, [&](Range some) {
      for (size_t col = 0; col < product.cols; ++col)
        body(Block(product, plan, some, col, share.scratch.data));
    });
  };
  if (product.SumsPixels()) {
    for_each_block(Partition(product.groups, share.tasks, share.task, kChannels),
                   [](Block&& block) { block.FindGradient(); });
    return true;
  }
  // A band of rows stays in the second-level cache until all its channels are done.
  constexpr size_t kBandElements = size_t{1} << 17;
  const Patches& patches = product.patches;
  const size_t row =
      Saturated(patches.axes[kWidth].inputs * patches.axes[kHeight].step, product.groups);
  const Range rows = Partition(patches.Rows(), share.tasks, share.task);
  ForEachPiece(rows, EvenPart(Count(rows), Max(kBandElements / Max(row, 1), 16), 1),
               [&](Range band) {
                 for_each_block({0, product.groups}, [&](Block&& block) { block.Convolve(band); });
               });
  return true;
}

size_t DepthwiseFloats(const Product& product) {
  const Plan plan = MakePlan(product, kMaxScratchFloats);
  return plan.outputs == 0 ? 0 : plan.Floats(product);
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
