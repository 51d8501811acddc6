// Pooling, resizing and their backward passes, as one loop. Each lane is a channel. A tile of
// results along the last axis takes in its rows of sources one after the other: where they lie if
// the channels are contiguous, and otherwise transposed on a stage.
#include "loops/slow_path.h"
#include "ops/pooling/axis.h"
#include "ops/pooling/global.h"
#include "ops/pooling/op.h"
#include "spec/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kRun = SPEC_CHAIN_RUN;  // also the most sources in a row of a tile
constexpr size_t kMostResults = kIsFrugal ? 4 : 28, kMostWeights = kIsFrugal ? kRun : 4 * kRun;

enum class Way {
  kSum,
  kWeighted,
  kMaximum,
  kMaximumAt,  // which also finds its position
  kRouted,     // the sum of those sources whose index is the result's position
};

// An image of sources or of results.
template <class Void>
struct Planes {
  Planes(const softhalf_tensor& tensor, Void* start) : dtype(tensor.dtype), data(start) {
    // Indices travel as the patterns of floats: those of int64 as its low half.
    const size_t words = dtype == SOFTHALF_INT64 ? 2 : 1;
    is_wide = words == 2;
    if (dtype == SOFTHALF_INT32 || is_wide) dtype = SOFTHALF_FP32;
    if (is_wide) data = At(dtype, data, kLowWord);
    sample_stride = words * StrideOf(tensor, 0);
    channel_stride = words * StrideOf(tensor, 1);
    for (size_t axis = 0; axis < kAxes; ++axis) strides[axis] = words * StrideAlong(tensor, axis);
  }

  // A row for each position along the last axis from `at` on, and a column for each channel.
  Grid<Void> RowAt(size_t sample, size_t channel, const size_t (&at)[kAxes]) const {
    const size_t offset = sample * sample_stride + channel * channel_stride +
                          at[kDepth] * strides[kDepth] + at[kHeight] * strides[kHeight] +
                          at[kWidth] * strides[kWidth];
    return {dtype, At(dtype, data, offset), strides[kWidth], channel_stride};
  }

  static constexpr size_t kLowWord = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 1 : 0;

  softhalf_dtype dtype;
  Void* data;
  bool is_wide;
  size_t sample_stride, channel_stride, strides[kAxes];
};

// What some results take from any row of sources. Places count rows of the tile's grid.
struct Tile {
  Range results;
  size_t first, places,
      spacing;   // the source at place 0, and the sources from one place to the next
  size_t step;   // the places between two taps
  bool is_long;  // one result has several runs, of which the tile holds one
  struct {
    uint8_t place, count;
  } taps[kMostResults];
  float weights[kMostWeights];  // of all taps, in order
  float counts[kMostResults];   // for an average
};

struct Gathering {
  Way way;
  bool divides;
  float start;  // of a total
  softhalf_flags flags;
  Planes<const void> sources, source_indices;
  Planes<void> results, result_indices;
  GatherAxis axes[kAxes];
  size_t samples, channels;
};

// The run of a single result from its tap `skipped` on.
void PlanRun(GatherAxis& axis, size_t result, size_t skipped, Tile& tile) {
  const Taps taps = axis.TapsOf(result);
  const size_t count = Min(taps.count - skipped, kRun), first = taps.first + skipped * axis.step();
  tile.results = {result, result + 1};
  tile.first = first;
  tile.places = count;
  tile.spacing = axis.step();
  tile.step = 1;
  tile.is_long = taps.count > kRun;
  tile.taps[0] = {0, static_cast<uint8_t>(count)};
  for (size_t i = 0; i < count; ++i) tile.weights[i] = axis.Weight(result, first + i * axis.step());
}

// As many results from `first` on as fit.
void PlanTile(GatherAxis& axis, size_t first, Tile& tile) {
  // Dilation may put a later result's first tap before an earlier one's.
  const size_t origin = axis.TapsOf(first).first, lowest = origin - Min(origin, axis.step() - 1);
  size_t count = 0, used = 0, places = 0;
  for (; count < Min(kMostResults, axis.results() - first); ++count) {
    const Taps taps = axis.TapsOf(first + count);
    const size_t place = taps.count == 0 ? 0 : taps.first - lowest;
    const size_t end = taps.count == 0 ? 0 : place + (taps.count - 1) * axis.step() + 1;
    if (end > kRun || used + taps.count > kMostWeights) break;
    tile.taps[count] = {static_cast<uint8_t>(place), static_cast<uint8_t>(taps.count)};
    for (size_t i = 0; i < taps.count; ++i)
      tile.weights[used++] = axis.Weight(first + count, taps.first + i * axis.step());
    places = Max(places, end);
  }
  if (count == 0) return PlanRun(axis, first, 0, tile);
  tile.results = {first, first + count};
  tile.first = lowest;
  tile.places = places;
  tile.spacing = 1;
  tile.step = axis.step();
  tile.is_long = false;
}

// One row of sources, for some channels.
struct SourceRow {
  Grid<const void> values, indices;  // with contiguous channels
  float weight;
  uint32_t position;          // of its place 0 or, if routed, of the first result
  float *totals, *positions;  // kStrip apart
  const float* start;         // for the first row, what stands for the totals; or else null
};

template <Way kWay, size_t kVectors, class Dtype>
SOFTHALF_INLINE void AddRow(const Tile& tile, const SourceRow row, Dtype dtype) {
  constexpr bool kIsMaximum = kWay == Way::kMaximum || kWay == Way::kMaximumAt;
  const auto each = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) body(v, v * kLanes);
  };
  const size_t step = tile.step, results = Count(tile.results);
  const float* weight = tile.weights;
  for (size_t i = 0; i < results; ++i) {
    float *const totals = row.totals + i * kStrip, *const positions = row.positions + i * kStrip;
    Floats sums[kVectors], found[kVectors];
    const float* const earlier = row.start != nullptr ? row.start : totals;
    each([&](size_t v, size_t j) SOFTHALF_INLINE_LAMBDA {
      sums[v] = kIsMaximum ? LoadFloats(earlier + j) : Pattern(SPEC_SIGN);
      if (kWay == Way::kMaximumAt) found[v] = LoadFloats(positions + j);
    });
    size_t place = tile.taps[i].place;
    for (size_t left = tile.taps[i].count; left > 0; --left, place += step, ++weight) {
      const char* const values = At(dtype, row.values.data, place * row.values.row_stride);
      each([&](size_t v, size_t j) SOFTHALF_INLINE_LAMBDA {
        Floats x = Load(dtype, values, j);
        if constexpr (kIsMaximum) {
          const Mask wins = hn::Or(x > sums[v], hn::IsNaN(x));
          sums[v] = hn::IfThenElse(wins, x, sums[v]);
          if (kWay == Way::kMaximum) return;
          found[v] = hn::IfThenElse(
              wins, Pattern(row.position + static_cast<uint32_t>(place * tile.spacing)), found[v]);
        } else {
          if (kWay == Way::kWeighted) x = x * Splat(*weight);
          if (kWay == Way::kRouted) {
            const Bits index =
                AsBits(Load(SOFTHALF_FP32, row.indices.data, place * row.indices.row_stride + j));
            x = hn::IfThenElseZero(
                hn::RebindMask(FloatTag(),
                               index == SplatBits(row.position + static_cast<uint32_t>(i))),
                x);
          }
          sums[v] = sums[v] + x;
        }
      });
    }
    each([&](size_t v, size_t j) SOFTHALF_INLINE_LAMBDA {
      if (kWay == Way::kWeighted) sums[v] = sums[v] * Splat(row.weight);
      StoreFloats(kIsMaximum ? sums[v] : LoadFloats(earlier + j) + sums[v], totals + j);
      if (kWay == Way::kMaximumAt) StoreFloats(found[v], positions + j);
    });
  }
}

// A whole strip of channels may have any dtype, and fewer are staged.
template <Way kWay>
SOFTHALF_NOINLINE void AddRowOf(const Tile& tile, SourceRow row, size_t channels) {
  if constexpr (kStripVectors == 1) {
    AddRow<kWay, 1>(tile, row, row.values.dtype);
  } else if (channels > kStrip - kLanes) {
    WithConstant(row.values.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      AddRow<kWay, kStripVectors>(tile, row, dtype);
    });
  } else {
    for (size_t j = 0; j < channels; j += kLanes) {
      AddRow<kWay, 1>(tile, row, Constant<SOFTHALF_FP32>());
      row = {row.values.From(0, kLanes), row.indices.From(0, kLanes), row.weight, row.position,
             row.totals + kLanes,        row.positions + kLanes,      row.start};
    }
  }
}

// A tile's results in one row, for at most a strip of channels.
class TileRow {
 public:
  TileRow(Gathering& job, Tile& tile, size_t sample, size_t depth, size_t height)
      : job_(job),
        tile_(tile),
        sample_(sample),
        at_{depth, height, tile.results.begin},
        depths_(job.axes[kDepth].TapsOf(depth)),
        heights_(job.axes[kHeight].TapsOf(height)) {
    for (float& start : start_) start = job.start;
  }

  void Run(Range channels) {
    channels_ = channels;
    Start();
    GatherAxis &depth = job_.axes[kDepth], &height = job_.axes[kHeight];
    for (size_t d = 0, z = depths_.first; d < depths_.count; ++d, z += depth.step()) {
      for (size_t h = 0, y = heights_.first; h < heights_.count; ++h, y += height.step()) {
        const float weight = job_.way != Way::kWeighted
                                 ? 1
                                 : depth.Weight(at_[kDepth], z) * height.Weight(at_[kHeight], y);
        if (!tile_.is_long) Add(z, y, weight);
        for (size_t done = 0; tile_.is_long && done < job_.axes[kWidth].TapsOf(at_[kWidth]).count;
             done += kRun) {
          PlanRun(job_.axes[kWidth], at_[kWidth], done, tile_);
          Add(z, y, weight);
        }
      }
    }
    Finish();
  }

 private:
  uint32_t PositionOf(size_t depth, size_t height, size_t width, bool of_result) const {
    const auto size = [&](size_t axis) {
      return of_result ? job_.axes[axis].results() : job_.axes[axis].sources();
    };
    return static_cast<uint32_t>((depth * size(kHeight) + height) * size(kWidth) + width);
  }

  void Start() {
    const size_t results = Count(tile_.results);
    has_totals_ = false;
    for (size_t i = 0; job_.way == Way::kMaximumAt && i < results; ++i) {
      const size_t first = tile_.is_long ? job_.axes[kWidth].TapsOf(at_[kWidth]).first
                                         : tile_.first + tile_.taps[i].place;
      const bool is_empty = depths_.count == 0 || heights_.count == 0 || tile_.taps[i].count == 0;
      const uint32_t position =
          is_empty ? UINT32_MAX : PositionOf(depths_.first, heights_.first, first, false);
      for (size_t j = 0; j < kStrip; j += kLanes)
        StoreFloats(Pattern(position), spare_ + i * kStrip + j);
    }
  }

  Grid<const void> Read(const Planes<const void>& planes, size_t depth, size_t height,
                        float* stage) const {
    Grid<const void> grid = planes.RowAt(sample_, channels_.begin, {depth, height, tile_.first});
    grid.row_stride *= tile_.spacing;
    if (kLanes == 1 || (grid.col_stride == 1 && Count(channels_) == kStrip)) return grid;
    LoadGrid(grid, tile_.places, Count(channels_), stage, kStrip);
    return {SOFTHALF_FP32, stage, kStrip, 1};
  }

  void Add(size_t depth, size_t height, float weight) {
    if (tile_.places == 0) return;
    SourceRow row = {Read(job_.sources, depth, height, stage_),
                     {},
                     weight,
                     PositionOf(depth, height, tile_.first, false),
                     totals_,
                     spare_,
                     has_totals_ ? nullptr : start_};
    has_totals_ = true;
    if (job_.way == Way::kRouted) {
      row.indices = Read(job_.source_indices, depth, height, spare_);
      row.position = PositionOf(at_[kDepth], at_[kHeight], at_[kWidth], true);
    }
    constexpr decltype(&AddRowOf<Way::kSum>) kKernels[] = {
        AddRowOf<Way::kSum>, AddRowOf<Way::kWeighted>, AddRowOf<Way::kMaximum>,
        AddRowOf<Way::kMaximumAt>, AddRowOf<Way::kRouted>};
    kKernels[static_cast<int>(job_.way)](tile_, row, Count(channels_));
  }

  void Finish() {
    const size_t results = Count(tile_.results), channels = Count(channels_);
    const auto change = [&](size_t i, const auto& step) SOFTHALF_INLINE_LAMBDA {
      float* const totals = totals_ + i * kStrip;
      if (channels == kStrip) {
        ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
          StoreFloats(step(LoadFloats(totals + v * kLanes)), totals + v * kLanes);
        });
      } else {
        for (size_t j = 0; j < channels; j += kLanes)
          StoreFloats(step(LoadFloats(totals + j)), totals + j);
      }
    };
    for (size_t i = 0; !has_totals_ && i < results * kStrip; ++i) totals_[i] = job_.start;
    if (job_.divides) {
      const float rows =
          job_.axes[kDepth].CountOf(at_[kDepth]) * job_.axes[kHeight].CountOf(at_[kHeight]);
      for (size_t i = 0; i < results; ++i) {
        const uint32_t bits = spec_bits(rows * tile_.counts[i]);
        if (bits << 9 == 0) {  // a power of two has an exact inverse
          change(i, [&](Floats total)
                        SOFTHALF_INLINE_LAMBDA { return total * Pattern((254U << 23) - bits); });
        } else {
          change(i,
                 [&](Floats total) SOFTHALF_INLINE_LAMBDA { return Divide(total, Pattern(bits)); });
        }
      }
    }
    for (size_t i = 0; Flushes(job_.flags) && i < results; ++i)
      change(i, [](Floats total)
                    SOFTHALF_INLINE_LAMBDA { return FlushBelow(total, SPEC_TINY_RESULT); });
    StoreGrid(totals_, kStrip, results, channels,
              job_.results.RowAt(sample_, channels_.begin, at_));
    if (job_.way != Way::kMaximumAt) return;
    Grid<void> indices = job_.result_indices.RowAt(sample_, channels_.begin, at_);
    if (!job_.result_indices.is_wide) return StoreGrid(spare_, kStrip, results, channels, indices);
    auto* const wide =
        reinterpret_cast<int64_t*>(static_cast<float*>(indices.data) - Planes<void>::kLowWord);
    for (size_t i = 0; i < results; ++i) {
      for (size_t j = 0; j < channels; ++j) {
        int32_t position = 0;
        __builtin_memcpy(&position, spare_ + i * kStrip + j, sizeof position);
        wide[(i * indices.row_stride + j * indices.col_stride) / 2] = position;
      }
    }
  }

  static constexpr size_t kStageFloats = kLanes == 1 ? kMostResults : kRun * kStrip;

  Gathering& job_;
  Tile& tile_;
  const size_t sample_, at_[kAxes];
  const Taps depths_, heights_;
  Range channels_ = {};
  bool has_totals_ = false;
  float start_[kStrip];
  alignas(kStageAlignment) float totals_[kMostResults * kStrip], stage_[kStageFloats];
  alignas(kStageAlignment) float spare_[kStageFloats];  // the results' positions, or the sources'
                                                        // indices
};

void GatherRow(Gathering* job, Tile* tile, size_t row, Range channels) {
  const size_t heights = job->axes[kHeight].results(), depths = job->axes[kDepth].results();
  TileRow results(*job, *tile, row / heights / depths, row / heights % depths, row % heights);
  ForEachPiece(channels, kStrip, [&](Range some) { results.Run(some); });
}

}  // namespace

SOFTHALF_TWIN(GatherRow);

namespace {

// With their channels first, the samples can be more channels, which fills the lanes.
void JoinSamples(Gathering& job) {
  const auto joins = [&](const auto& planes) {
    return job.channels == 1 || planes.sample_stride == job.channels * planes.channel_stride;
  };
  if (!joins(job.sources) || !joins(job.source_indices) || !joins(job.results) ||
      !joins(job.result_indices))
    return;
  if (job.channels == 1) {
    job.sources.channel_stride = job.sources.sample_stride;
    job.source_indices.channel_stride = job.source_indices.sample_stride;
    job.results.channel_stride = job.results.sample_stride;
    job.result_indices.channel_stride = job.result_indices.sample_stride;
  }
  job.channels *= job.samples;
  job.samples = 1;
}

// Not inlined, so that its stages are not on the stack of a global average.
SOFTHALF_NOINLINE void Gather(const softhalf_context& context, Gathering& shared) {
  JoinSamples(shared);
  const GatherAxis* const axes = shared.axes;
  // All channels of a pixel go together if they lie together, and otherwise a strip of planes does.
  const size_t rows = shared.samples * axes[kDepth].results() * axes[kHeight].results();
  const size_t width = shared.sources.channel_stride == 1 && rows >= context.threads
                           ? shared.channels
                           : Max(kStrip, 8);
  const size_t items = DivideUp(shared.channels, width) * rows;
  size_t work = shared.samples * shared.channels;
  for (size_t axis = 0; axis < kAxes; ++axis)
    work = Saturated(work, Max(axes[axis].results(), axes[axis].sources()));
  const size_t tasks = Min(TaskCount(context.threads, work, kElementsPerTask / 2), items);
  RunTasks(context, tasks, [&](size_t task) {
    Gathering job = shared;
    GatherAxis& axis = job.axes[kWidth];
    const Range share = Partition(items, tasks, task);
    Tile tile;
    for (size_t first = 0; first < axis.results(); first = tile.results.end) {
      PlanTile(axis, first, tile);
      for (size_t i = 0; job.divides && i < Count(tile.results); ++i)
        tile.counts[i] = axis.CountOf(first + i);
      for (size_t i = share.begin; i < share.end; ++i) {
        const size_t channel = i / rows * width;
        Exactly<GatherRow>(&job, &tile, i % rows,
                           Range{channel, Min(channel + width, job.channels)});
      }
    }
  });
}

constexpr softhalf_tensor kAbsent = {};

template <class Args>
Gathering GatheringOf(const Args& args, bool is_backward, Way way, const void* sources,
                      void* results) {
  return {way,
          false,
          0,
          args.flags,
          {is_backward ? args.y : args.x, sources},
          {kAbsent, nullptr},
          {is_backward ? args.x : args.y, results},
          {kAbsent, nullptr},
          {{args, kDepth, is_backward}, {args, kHeight, is_backward}, {args, kWidth, is_backward}},
          args.x.sizes[0],
          args.x.sizes[1]};
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_pooling_args& args,
             const op::Pooling& call) {
  if (!SOFTHALF_IS_TWIN && AverageGlobally(context, args, call.x, call.y)) return;
  Gathering job = GatheringOf(args, false, Way::kSum, call.x, call.y);
  job.divides = !op::TakesMaximum(args.kind);
  if (!job.divides) {
    job.way = IsAbsent(args.indices) ? Way::kMaximum : Way::kMaximumAt;
    job.start = spec_float(SPEC_MINUS_INFINITY);
    job.result_indices = {args.indices, call.indices};
  }
  Gather(context, job);
}

template <>
void Compute(const softhalf_context& context, const softhalf_pooling_args& args,
             const op::PoolingBackward& call) {
  if (!SOFTHALF_IS_TWIN && SpreadGlobally(context, args, call.dy, call.dx)) return;
  Gathering job = GatheringOf(
      args, true, op::TakesMaximum(args.kind) ? Way::kRouted : Way::kWeighted, call.dy, call.dx);
  job.source_indices = {args.indices, call.indices};
  Gather(context, job);
}

template <>
void Compute(const softhalf_context& context, const softhalf_resize_args& args,
             const op::Resize& call) {
  const bool copies = args.interpolation < SOFTHALF_LINEAR;
  Gathering job = GatheringOf(args, false, copies ? Way::kSum : Way::kWeighted, call.x, call.y);
  if (copies) job.start = -0.0f;
  Gather(context, job);
}

template <>
void Compute(const softhalf_context& context, const softhalf_resize_args& args,
             const op::ResizeBackward& call) {
  const Way way = args.interpolation < SOFTHALF_LINEAR ? Way::kSum : Way::kWeighted;
  Gathering job = GatheringOf(args, true, way, call.dy, call.dx);
  Gather(context, job);
}

}  // namespace softhalf::SOFTHALF_LEVEL
