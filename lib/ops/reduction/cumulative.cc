// Cumulative sums: of many lines with one in each lane, and otherwise in scalar code.
#include "loops/walk.h"
#include "ops/reduction/op.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kRun = SPEC_CHAIN_RUN;
constexpr size_t kLines = 4 * kLanes;

// Where vectors flush, the scalar code is the slow path too.
constexpr bool kHasVectors = kLanes > 1 && !SOFTHALF_COMPACT && !kVectorsFlush;

void SumAcross(const Sheet<const void>& x, const Sheet<void>& y, size_t lines,
               softhalf_flags flags) {
  const size_t pitch = RoundUp(lines, kLanes);
  alignas(kStageAlignment) float stage[kRun * kLines];
  RowSum::Partial earlier[kLines / kLanes];
  for (RowSum::Partial& sum : earlier) sum = {Zeros(), Zeros()};
  ForEachPiece({0, x.rows->count()}, kRun, [&](Range run) {
    LoadSheet(x, run, lines, stage, pitch);
    for (size_t j = 0; j < pitch; j += kLanes) {
      const Floats before = RowSum::ResultOf(earlier[j / kLanes]);
      Floats sum = Zeros();
      for (float* at = stage + j; at < stage + Count(run) * pitch; at += pitch) {
        sum = sum + LoadFloats(at);
        StoreFloats(Flushed(flags, before + sum), at);
      }
      earlier[j / kLanes] = RowSum::Added(earlier[j / kLanes], sum);
    }
    StoreSheet(stage, pitch, run, lines, y);
  });
}

void SumAlong(const Stream<const void>& x, const Stream<void>& y, softhalf_flags flags) {
  constexpr size_t kStaged = kIsFrugal ? kRun : 8 * kRun;
  alignas(kStageAlignment) float stage[kStaged + kLanes];
  spec_sum earlier = {0, 0};
  ForEachPiece({0, x.walk.count()}, kStaged, [&](Range piece) {
    LoadStream(x, piece, stage);
    ForEachPiece({0, Count(piece)}, kRun, [&](Range run) {
      const float before = spec_sum_result(earlier);
      float sum = 0;
      for (size_t i = run.begin; i < run.end; ++i) {
        sum += stage[i];
        stage[i] = before + sum;
      }
      earlier = spec_sum_add(earlier, sum);
    });
    StoreResults(stage, piece, y, flags);
  });
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_axis_args& args,
             const op::CumulativeSum& call) {
  const AxisOrder across = AxisOrder::AsStored(args.y, ~(1U << args.axis));
  const AxisOrder along = AxisOrder::RowMajor(args.y, 1U << args.axis);
  const Lines<const void> x(args.x, call.x, across, along);
  const Lines<void> y(args.y, call.y, across, along);
  const size_t run = Min(x.across.run(), y.across.run());
  const bool goes_across = kHasVectors && run >= kLanes;
  const LineGroups groups(y.across.count(), run, goes_across ? kLines : 1);
  groups.Share(context, y.along.count(), [&](Range lines) {
    if (goes_across)
      return SumAcross(x.Columns(lines.begin), y.Columns(lines.begin), Count(lines), args.flags);
    SumAlong(x.Columns(lines.begin).Column(0), y.Columns(lines.begin).Column(0), args.flags);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
