// Random fills and dropout. They go through y in the order of its memory.
#include "loops/chunks.h"
#include "loops/random_words.h"
#include "loops/slow_spans.h"
#include "ops/random/op.h"
#include "ops/random/uniform.h"
#include "simd/elementary.h"
#include "spec/distributions.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// spec_normal.
SOFTHALF_INLINE Floats Normal(Floats first, Floats second) {
  const Floats radius = SquareRoot(Splat(-2) * Log(Splat(1) - Uniform(first)));
  const Floats share = Uniform(AsFloats(hn::ShiftLeft<2>(AsBits(second))));
  return radius * TurnedSine((share - Splat(0.5f)) * Splat(SPEC_HALF_PI),
                             hn::ShiftRight<30>(AsBits(second)));
}

// The distribution is normal if there are second words.
void Distribute(float offset, float spread, float highest, const Source first, const Source second,
                const Target y, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats word = Load(SOFTHALF_FP32, first.data, i);
    const Floats z =
        second.present() ? Normal(word, Load(SOFTHALF_FP32, second.data, i)) : Uniform(word);
    const Floats x = Linear(spread, z, offset);
    Store(y.dtype, hn::IfThenElse(x > Splat(highest), Splat(highest), x), y.data, i,
          Min(count - i, kLanes));
  }
}

void Drop(uint32_t threshold, float factor, const Source x, const Source words, const Target y,
          size_t count) {
  for (size_t i = 0; i < count; i += kStrip) {
    const size_t width = Min(count - i, kStrip);
    const auto drop = [&](Floats value, Floats word) SOFTHALF_INLINE_LAMBDA {
      return Dropped(value * Splat(factor), word, threshold);
    };
    y.Write(Map(drop, x.Read(i, width), LoadStrip(SOFTHALF_FP32, words.data, i, width)), i, width);
  }
}

}  // namespace

SOFTHALF_TWIN(Distribute);
SOFTHALF_TWIN(Drop);

template <>
void Compute(const softhalf_context& context, const softhalf_random_args& args,
             const op::Random& call) {
  const bool is_normal = args.distribution == SOFTHALF_NORMAL;
  const float highest = op::HighestOf(args);
  const AxisOrder order = AxisOrder::AsStored(args.y, kAllAxes);
  const Walk indices = IndicesOf(order);
  ShareElements(context, indices.count(), kElementsPerTask / 4, [&](size_t begin, size_t end) {
    ChunkWriter y(args.y, call.y, order);
    Generator first(args.counter), second(args.counter, true);
    const auto fill = [&](Range chunk) {
      alignas(kStageAlignment) float words[2][kChunk + kLanes];
      first.Fill(indices, chunk, words[0]);
      if (is_normal) second.Fill(indices, chunk, words[1]);
      y.Write(chunk, 0, [&](Target to) {
        ExactlyOverSpan<Distribute>(Count(chunk), args.a, is_normal ? args.b : args.b - args.a,
                                    highest, Source{SOFTHALF_FP32, words[0], 0},
                                    Source{is_normal ? SOFTHALF_FP32 : SOFTHALF_NONE, words[1], 0},
                                    to);
      });
    };
    ForEachChunk({begin, end}, fill, StagedChunks(), y);
  });
}

template <>
void Compute(const softhalf_context& context, const softhalf_dropout_args& args,
             const op::Dropout& call) {
  const AxisOrder order = AxisOrder::AsStored(args.y, kAllAxes);
  const Walk indices = IndicesOf(order, args.shared_axes);
  ShareElements(context, indices.count(), kElementsPerTask / 2, [&](size_t begin, size_t end) {
    ChunkReader x(args.x, call.x, order);
    ChunkWriter y(args.y, call.y, order);
    Generator generator(args.counter);
    const auto drop = [&](Range chunk) {
      alignas(kStageAlignment) float words[kChunk + kLanes];
      generator.Fill(indices, chunk, words);
      y.Write(chunk, args.flags, [&](Target to) {
        ExactlyOverSpan<Drop>(Count(chunk), spec_drop_threshold(args.probability),
                              spec_keep_factor(args.probability), x.Read(chunk),
                              Source{SOFTHALF_FP32, words, 0}, to);
      });
    };
    ForEachChunk({begin, end}, drop, StagedChunks(), x, y);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
