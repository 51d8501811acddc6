// Scatter-add. A task keeps the running sums for a window of y along the axis, and reads all
// indices once for each window. Lines that share their indices go together, as many as leave a
// window room.
#include "loops/chunks.h"
#include "ops/reduction/op.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Where vectors flush, the scalar code is the slow path too.
SOFTHALF_INLINE void AddRow(const float* x, size_t count, float* values, float* errors) {
  size_t i = 0;
  for (; !kVectorsFlush && i + kLanes <= count; i += kLanes) {
    const RowSum::Partial sum =
        RowSum::Added({LoadFloats(values + i), LoadFloats(errors + i)}, LoadFloats(x + i));
    StoreFloats(sum.value, values + i);
    StoreFloats(sum.error, errors + i);
  }
  for (; i < count; ++i) {
    const spec_sum sum = spec_sum_add({values[i], errors[i]}, x[i]);
    values[i] = sum.value;
    errors[i] = sum.error;
  }
}

struct Scattering {
  Scattering(const softhalf_scatter_add_args& args, const op::ScatterAdd& call)
      : Scattering(args, call, AxisOrder::AsStored(args.y, ~(1U << args.axis))) {}
  Scattering(const softhalf_scatter_add_args& args, const op::ScatterAdd& call, AxisOrder across)
      : y(args.y, call.y, across, AxisOrder::RowMajor(args.y, 1U << args.axis)),
        x(args.x, call.x, across.For(args.x), AxisOrder::RowMajor(args.x, 1U << args.axis)),
        indices(args.indices, call.indices, across.For(args.x),
                AxisOrder::RowMajor(args.x, 1U << args.axis)),
        flags(args.flags) {}

  // The adjacent lines that share their indices.
  size_t Run() const {
    return indices.across.stride() != 0
               ? 1
               : Min(Min(x.across.run(), y.across.run()), indices.across.run());
  }

  size_t Tasks(size_t threads) const {
    const size_t work = Max(x.along.count(), y.along.count()) * y.across.count();
    return TaskCount(threads, work, kElementsPerTask / 4);
  }

  // `sums` has two floats for each element.
  void Sum(Range lines, Range window, float* sums) const {
    const size_t width = Count(lines);
    __builtin_memset(sums, 0, 2 * Count(window) * width * sizeof *sums);
    const Sheet<const void> terms = x.Columns(lines.begin);
    const Stream<const void> line = terms.Column(0);
    const size_t first_index = indices.across.OffsetOf(lines.begin);
    alignas(kStageAlignment) float stage[kChunk + kLanes];
    // If every row is wanted, many are widened at once.
    const size_t pitch = width == 1 ? 1 : RoundUp(width, kLanes);
    const bool is_bulk = width == 1 || Count(window) == y.along.count();
    ForEachPiece({0, x.along.count()}, Max(kChunk / pitch, 1), [&](Range chunk) {
      if (width == 1) {
        LoadStream(line, chunk, stage);
      } else if (is_bulk) {
        LoadSheet(terms, chunk, width, stage, pitch);
      }
      for (size_t i = chunk.begin; i < chunk.end; ++i) {
        const auto place = static_cast<size_t>(IndexAt(indices.dtype, indices.data,
                                                       first_index + i * indices.along.stride())) -
                           window.begin;
        if (place >= Count(window)) continue;
        float* const row = stage + (i - chunk.begin) * pitch;
        if (!is_bulk) LoadGrid(terms.GridAt(i * x.along.stride()), 1, width, row, 0);
        AddRow(row, width, sums + 2 * place * width, sums + (2 * place + 1) * width);
      }
    });
    const Sheet<void> results = y.Columns(lines.begin);
    if (width == 1) {
      return ForEachPiece(window, kChunk, [&](Range chunk) {
        for (size_t i = 0; i < Count(chunk); ++i, sums += 2)
          stage[i] = spec_sum_result({sums[0], sums[1]});
        StoreResults(stage, chunk, results.Column(0), flags);
      });
    }
    Stream<void> row = {y.dtype, nullptr, {}};
    row.walk.Add(width, results.col_stride);
    for (size_t place = window.begin; place < window.end; ++place, sums += 2 * width) {
      size_t i = 0;
      for (; !kVectorsFlush && i + kLanes <= width; i += kLanes)
        StoreFloats(RowSum::ResultOf({LoadFloats(sums + i), LoadFloats(sums + width + i)}),
                    stage + i);
      for (; i < width; ++i) stage[i] = spec_sum_result({sums[i], sums[width + i]});
      row.data = results.GridAt(place * y.along.stride()).data;
      StoreResults(stage, {0, width}, row, flags);
    }
  }

  const Lines<void> y;
  const Lines<const void> x, indices;
  const softhalf_flags flags;
};

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_scatter_add_args& args,
             const op::ScatterAdd& call) {
  const Scattering scatter(args, call);
  const size_t tasks = scatter.Tasks(context.threads), places = scatter.y.along.count();
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch scratch = memory.Get(context, tasks, task, SIZE_MAX);
    const size_t sums = scratch.floats / 2;
    // A few cache lines of x are worth reading an index again for.
    const size_t widest =
        Min(Max(RoundDown(sums / places, kLineFloats), 8 * kLineFloats), Min(kChunk, sums));
    const LineGroups groups(scatter.y.across.count(), scatter.Run(), widest);
    const size_t window = EvenPart(
        places, Min(sums / groups.width(), DivideUp(places, DivideUp(tasks, groups.count()))), 1);
    const size_t windows = DivideUp(places, window);
    const Range share = Partition(groups.count() * windows, tasks, task);
    for (size_t i = share.begin; i < share.end; ++i) {
      const size_t first = i % windows * window;
      scatter.Sum(groups[i / windows], {first, Min(first + window, places)}, scratch.data);
    }
  });
}

template <>
softhalf_workspace_size Workspace<op::ScatterAdd>(const softhalf_scatter_add_args& args,
                                                  size_t threads) {
  const Scattering scatter(args, {});
  const size_t tasks = scatter.Tasks(threads), line = Saturated(2, scatter.y.along.count());
  const size_t most = WorkspaceBytes(tasks, Saturated(line, Min(scatter.Run(), kChunk)));
  if (line <= kMaxScratchFloats) return {0, most};
  const size_t lines = Min(tasks, scatter.y.across.count());
  return {0, Max(most, Saturated(Saturated(line, lines), sizeof(float), (tasks + 1) * kCacheLine))};
}

}  // namespace softhalf::SOFTHALF_LEVEL
