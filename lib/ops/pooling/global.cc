#include "ops/pooling/global.h"

#include "loops/images.h"
#include "ops/pooling/op.h"
#include "ops/reduction/reduce.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

bool IsGlobal(const softhalf_pooling_args& args) {
  return args.kind == SOFTHALF_ADAPTIVE_AVERAGE_POOL &&
         SizeAlong(args.y, kDepth) * SizeAlong(args.y, kHeight) * SizeAlong(args.y, kWidth) == 1;
}

}  // namespace

bool AverageGlobally(const softhalf_context& context, const softhalf_pooling_args& args,
                     const void* x, void* y) {
  if (!IsGlobal(args)) return false;
  const uint32_t axes = (1U << args.x.rank) - 4;
  ReduceTensor(context,
               {0, SOFTHALF_MEAN, axes, 0, args.flags & SOFTHALF_FLUSH_TINY, args.x, args.y}, x, y);
  return true;
}

// Only for a dense dx with its channels first, where each plane is filled with one value.
bool SpreadGlobally(const softhalf_context& context, const softhalf_pooling_args& args,
                    const void* dy, void* dx) {
  if (SOFTHALF_COMPACT || !IsGlobal(args)) return false;
  const Walk elements(args.x, AxisOrder::RowMajor(args.x, kAllAxes));
  if (elements.stride() != 1 || elements.run() != elements.count()) return false;
  const Stream<const void> planes = {args.y.dtype, dy, {args.y, AxisOrder::RowMajor(args.y, 3)}};
  const size_t area = elements.count() / planes.walk.count();
  const auto weight = [&](size_t axis) { return 1 / static_cast<float>(SizeAlong(args.x, axis)); };
  const float of_column = weight(kWidth), of_row = weight(kDepth) * weight(kHeight);
  const uint32_t tiny = Flushes(args.flags) ? SPEC_TINY_RESULT : 0;
  constexpr size_t kPlanes = 64;
  LineGroups(planes.walk.count(), planes.walk.count(), kPlanes)
      .Share(context, area, [&](Range some) {
        float values[kPlanes + kLanes] = {}, rounded[kPlanes];
        LoadStream(planes, some, values);
        for (float& value : values) value = spec_flush_below(0 + value * of_column * of_row, tiny);
        StoreGrid(values, 0, 1, Count(some), {args.x.dtype, rounded, 0, 1});
        Stream<const void> filling = {args.x.dtype, rounded, {}};
        filling.walk.Add(area, 0);
        filling.walk.Add(Count(some), 1);
        GatherStream(filling, {0, Count(some) * area}, At(args.x.dtype, dx, some.begin * area));
      });
  return true;
}

}  // namespace softhalf::SOFTHALF_LEVEL
