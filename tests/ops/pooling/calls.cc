// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/pooling/reference.h"

namespace calls {
namespace {

Extents AnyImage(Trial& t) {
  Extents shape = {t.MayBeEmpty(20) ? 0 : t.OrOne(2), 0, 0, 1, 1};
  const size_t axes = t.choices.Pick<size_t>({1, 2, 2, 3});
  if (axes == 1) t.Sizes({&shape[1], &shape[2]}, 1500, kElements / 2);
  if (axes == 2) t.Sizes({&shape[1], &shape[2], &shape[3]}, 1500, kElements / 2);
  if (axes == 3) t.Sizes({&shape[1], &shape[2], &shape[3], &shape[4]}, 600, kElements / 2);
  std::replace(shape.begin() + 1, shape.end(), 0, 1);
  shape.resize(2 + axes);
  return shape;
}

// For an axis of `size` elements.
size_t AnyResized(Trial& t, size_t size, size_t axes) {
  if (axes == 1 && size < 4 && !t.settings.large) return t.choices.Between(1, 200);
  return t.choices.Between(1, t.OneIn(3) ? std::min<size_t>(size, 3) : size + size / 2 + 1);
}

template <bool kIsBackward, class Op>
void Pooling(Trial& t, Op op) {
  auto args = Blank<softhalf_pooling_args>();
  args.kind = static_cast<softhalf_pooling_kind>(
      t.choices.Between(SOFTHALF_MAX_POOL, SOFTHALF_ADAPTIVE_AVERAGE_POOL));
  args.flags = t.Flags(kFlush | SOFTHALF_CEIL_MODE | SOFTHALF_COUNT_PADDING);
  const Extents shape = AnyImage(t);
  Extents pooled = shape;
  softhalf_window& window = args.window;
  for (size_t i = 0; i + 2 < shape.size(); ++i) {
    const size_t size = shape[2 + i];
    window.dilation[i] = args.kind == SOFTHALF_MAX_POOL && t.OneIn(3)
                             ? t.choices.Between(2, t.OneIn(4) ? 40 : 3)
                             : 1;
    const bool is_long = shape.size() == 3 && !t.settings.large && t.OneIn(4);
    args.kernel[i] = t.choices.Between(1, is_long ? 150 : 4);
    window.stride[i] = t.choices.Between(1, t.OneIn(8) ? 80 : 3);
    const size_t reach = (args.kernel[i] - 1) * window.dilation[i],
                 missing = reach + 1 - std::min(size, reach + 1);
    window.pad_before[i] = t.choices.Below(std::min(reach, missing + 2) + 1);
    window.pad_after[i] = std::max(t.choices.Below(std::min<size_t>(reach, 2) + 1),
                                   missing - std::min(missing, window.pad_before[i]));
    pooled[2 + i] = args.kind >= SOFTHALF_ADAPTIVE_MAX_POOL
                        ? AnyResized(t, size, shape.size() - 2)
                        : softhalf_window_count(&window, i, size, args.kernel[i],
                                                (args.flags & SOFTHALF_CEIL_MODE) != 0);
  }
  t.Tensor(args.x, shape);
  t.Tensor(args.y, pooled);
  if (args.kind % 2 == SOFTHALF_MAX_POOL && (kIsBackward || t.OneIn(2)))
    t.Tensor(args.indices, pooled, t.IndexDtype());
  t.Settle(args);
  if constexpr (kIsBackward) {
    Operand& dy = t.Input("dy", Of(args.y));
    Operand& indices = t.Input("indices", AnyDtypeOf(args.indices), {Content::kIndices, 6});
    // Those of a forward pass, but for a few trials, which then meet any indices.
    if (args.indices.dtype != SOFTHALF_NONE && !t.settings.spoil && !t.settings.mistake &&
        !t.settings.far && !t.OneIn(5)) {
      t.prepare = [&] {
        softhalf_pooling_args forward = args;
        forward.x = softhalf_dense(SOFTHALF_FP32, args.x.rank, args.x.sizes);
        forward.y = softhalf_dense(SOFTHALF_FP32, args.y.rank, args.y.sizes);
        std::vector<float> x(Of(forward.x).Count()), y(Of(forward.y).Count());
        for (float& value : x) value = static_cast<float>(t.choices.Bits() % 100);
        return softhalf_pooling(nullptr, &forward, x.data(), y.data(), indices.actual).code ==
               SOFTHALF_OK;
      };
    }
    t.Check(op, args, dy, indices, t.Output("dx", Of(args.x)));
  } else {
    Operand& x = t.Input("x", Of(args.x), {Content::kMask});
    Operand& y = t.Output("y", Of(args.y));
    t.Check(op, args, x, y, t.Output("indices", AnyDtypeOf(args.indices)));
  }
}

template <class Op>
void Resize(Trial& t, Op op, bool is_backward) {
  auto args = Blank<softhalf_resize_args>();
  args.interpolation =
      static_cast<softhalf_interpolation>(t.choices.Between(SOFTHALF_NEAREST, SOFTHALF_CUBIC));
  args.flags = t.Flags(args.interpolation < SOFTHALF_LINEAR
                           ? kFlush
                           : kFlush | SOFTHALF_ALIGN_CORNERS | SOFTHALF_ANTIALIAS);
  const Extents shape = AnyImage(t);
  Extents resized = shape;
  for (size_t i = 0; i + 2 < shape.size(); ++i) {
    resized[2 + i] = AnyResized(t, shape[2 + i], shape.size() - 2);
    if (t.OneIn(4))
      args.spacing[i] = static_cast<float>(shape[2 + i]) /
                        (static_cast<float>(resized[2 + i]) + t.choices.Pick({0.7f, -0.5f}));
  }
  t.Tensor(args.x, shape);
  t.Tensor(args.y, resized);
  t.Settle(args);
  Operand& from = is_backward ? t.Input("dy", Of(args.y)) : t.Input("x", Of(args.x));
  t.Check(op, args, from, is_backward ? t.Output("dx", Of(args.x)) : t.Output("y", Of(args.y)));
}

SOFTHALF_DESCRIBE(pooling, Pooling<false>, 300);
SOFTHALF_DESCRIBE(pooling_backward, Pooling<true>, 200);
SOFTHALF_DESCRIBE(resize, Resize, 150, false);
SOFTHALF_DESCRIBE(resize_backward, Resize, 150, true);

}  // namespace
}  // namespace calls
