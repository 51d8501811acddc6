// Pooling and resizing, forward and backward. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

struct Pool {
  Shape x;
  size_t kernel, stride, padding, dilation;
};

void TryPool(Trial& trial, const Pool& pool, softhalf_pooling_kind kind, Storage storage) {
  const Types types(trial);
  softhalf_window window = softhalf_even_window(pool.stride, pool.padding);
  for (size_t& dilation : window.dilation) dilation = kind == SOFTHALF_MAX_POOL ? pool.dilation : 1;
  softhalf_pooling_args args =
      softhalf_pooling_defaults(kind, Stored(types(), pool.x, storage), pool.kernel, window);
  args.flags = trial.AnyOf(SOFTHALF_CEIL_MODE | SOFTHALF_COUNT_PADDING | SOFTHALF_FLUSH_TINY);
  Shape pooled = ShapeOf(softhalf_pooling_output(&args));
  for (size_t axis = 2; kind >= SOFTHALF_ADAPTIVE_MAX_POOL && axis < args.x.rank; ++axis)
    pooled.sizes[axis] = pool.kernel == 2 ? 1 : trial.From1To(3);
  args.y = Stored(types(), pooled, storage);
  if (!trial.Reserve(8 * pool.x.Count() + 12 * pooled.Count() + 64)) return;
  const Tensor x = trial.Random(Flat(args.x)), y = trial.Zeros(Flat(args.y)),
               dx = trial.Zeros(x.layout);
  trial.Sprinkle(x, 60, {Special::kNaN, Special::kMinusInfinity});
  trial.Expect(OPERATION(pooling)(trial.context(), &args, x.data, y.data, nullptr));
  trial.Absorb(y);
  if (kind % 2 == SOFTHALF_MAX_POOL)
    args.indices = Stored(trial.Pick({SOFTHALF_INT32, SOFTHALF_INT64}), pooled, storage);
  const Tensor indices = trial.Zeros(Flat(args.indices));
  trial.Expect(OPERATION(pooling)(trial.context(), &args, x.data, y.data, indices.data));
  trial.Expect(OPERATION(pooling_backward)(trial.context(), &args, y.data, indices.data, dx.data));
  trial.AbsorbEach(y, indices, dx);
}

void Pooling(Trial& trial) {
  constexpr Pool kPools[] = {{{{2, 3, 7, 6}}, 3, 2, 1, 1},    {{{1, 35, 3, 4}}, 2, 1, 0, 1},
                             {{{2, 1, 4, 4, 5}}, 2, 2, 1, 2}, {{{1, 2, 160}}, 70, 30, 3, 2},
                             {{{1, 2, 90}}, 3, 1, 2, 40},     {{{2, 1, 1}}, 2, 1, 1, 2}};
  for (const Pool& pool : kPools) {
    for (softhalf_pooling_kind kind = SOFTHALF_MAX_POOL; kind <= SOFTHALF_ADAPTIVE_AVERAGE_POOL;
         ++kind) {
      for (const Storage storage : {kFirst, kLast}) TryPool(trial, pool, kind, storage);
    }
  }
}

void Resize(Trial& trial) {
  constexpr Shape kShapes[][2] = {{{{1, 3, 5, 4}}, {{1, 3, 9, 11}}},
                                  {{{1, 33, 4, 3}}, {{1, 33, 1, 5}}},
                                  {{{2, 1, 3, 8, 9}}, {{2, 1, 4, 3, 4}}},
                                  {{{1, 2, 150}}, {{1, 2, 2}}},
                                  {{{1, 1, 2}}, {{1, 1, 140}}}};
  for (const auto& [from, to] : kShapes) {
    for (int variant = 0; variant < 8 && trial.Reserve(kSmallestMemory); ++variant) {
      const Types types(trial);
      const Storage storage = trial.Pick({kFirst, kLast});
      softhalf_resize_args args =
          softhalf_resize_defaults(variant < 2 ? 1 + variant : SOFTHALF_LINEAR + variant % 2,
                                   Stored(types(), from, storage), {});
      args.y = Stored(types(), to, storage);
      args.flags = variant >= 6   ? SOFTHALF_ANTIALIAS
                   : variant >= 4 ? SOFTHALF_ALIGN_CORNERS
                                  : SOFTHALF_FLUSH_TINY;
      if (trial.OneIn(3))
        args.spacing[0] =
            static_cast<float>(from.sizes[2]) / (static_cast<float>(to.sizes[2]) + 0.25f);
      const Tensor x = trial.Random(Flat(args.x)), y = trial.Zeros(Flat(args.y)),
                   dx = trial.Zeros(x.layout);
      trial.Expect(OPERATION(resize)(trial.context(), &args, x.data, y.data));
      trial.Expect(OPERATION(resize_backward)(trial.context(), &args, y.data, dx.data));
      trial.AbsorbEach(y, dx);
    }
  }
}

}  // namespace

const Case pooling_cases[] = {
    {"pooling", Pooling},
    {"resize", Resize},
    {nullptr, nullptr},
};

}  // namespace check
