// Reductions, cumulative sums and scatter-add. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

struct Reduction {
  Shape x;
  uint32_t axes;
};

void TryReducers(Trial& trial, const Reduction& reduction) {
  for (softhalf_reducer reducer = SOFTHALF_SUM; reducer <= SOFTHALF_LOGSUMEXP; ++reducer) {
    if (!trial.Reserve(4 * reduction.x.Count() + 1300)) return;
    const Types types(trial);
    softhalf_reduce_args args =
        softhalf_reduce_defaults(reducer, Stored(types(), reduction.x), reduction.axes);
    const bool gives_index = args.y.dtype == SOFTHALF_INT64;
    args.y.dtype =
        gives_index ? trial.Pick<softhalf_dtype>({SOFTHALF_INT32, SOFTHALF_INT64}) : types();
    if (!gives_index) args.flags = trial.AnyOf(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
    const Tensor x = trial.Random(Flat(args.x), -4, 2), y = trial.Random(Flat(args.y), -4, 2);
    if (reduction.x.Count() < 1000) trial.Sprinkle(x, 300, {Special::kNaN, Special::kInfinity});
    trial.Expect(OPERATION(reduce)(trial.context(), &args, x.data, y.data));
    trial.Absorb(y);
  }
}

void ShortAxes(Trial& trial) {
  constexpr Reduction kReductions[] = {{{{3, 150}}, 2},   {{{70, 19}}, 1}, {{{150, 5}}, 2},
                                       {{{3, 4, 30}}, 5}, {{{9, 1}}, 2},   {{{90, 3}}, 1},
                                       {{{3, 2}}, 2},     {{{4, 49}}, 2},  {{{23, 16}}, 1}};
  for (const Reduction& reduction : kReductions) TryReducers(trial, reduction);
}

void LongAxes(Trial& trial) {
  constexpr Reduction kReductions[] = {{{{9000}}, 1}, {{{4200, 8}}, 1}, {{{3, 2, 530}}, 5}};
  for (const Reduction& reduction : kReductions) TryReducers(trial, reduction);
  if (!trial.Reserve(150000)) return;
  // Enough for several tasks to share one sum.
  const softhalf_reduce_args args =
      softhalf_reduce_defaults(SOFTHALF_SUM, Stored(SOFTHALF_BF16, {{70000}}), 1);
  const Tensor x = trial.Random(Flat(args.x)), y = trial.Zeros(Flat(args.y));
  trial.Expect(OPERATION(reduce)(trial.context(), &args, x.data, y.data));
  trial.Absorb(y);
}

void EmptyAxis(Trial& trial) {
  if (!trial.Reserve(200)) return;
  softhalf_tensor empty = Stored(SOFTHALF_BF16, {{9, 1}});
  const Tensor x = trial.Random(Flat(empty));
  empty.sizes[1] = 0;
  const softhalf_reduce_args args = softhalf_reduce_defaults(SOFTHALF_SUM, empty, 2);
  const Tensor y = trial.Random(Flat(args.y));
  trial.Expect(OPERATION(reduce)(trial.context(), &args, x.data, y.data));
  trial.Absorb(y);
}

void CumulativeSum(Trial& trial) {
  for (uint32_t i = 0; i < 6 && trial.Reserve(kSmallestMemory); ++i) {
    softhalf_axis_args args = softhalf_axis_defaults(
        Stored(kFloats[i % 3], i < 3 ? Shape{{2, 600}} : Shape{{140, 11}}), i < 3 ? 1 : 0);
    args.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
    const Tensor x = trial.Random(Flat(args.x));
    trial.Expect(OPERATION(cumulative_sum)(trial.context(), &args, x.data, x.data));
    trial.Absorb(x);
  }
}

void ScatterAdd(Trial& trial) {
  for (size_t i = 0; i < 8 && trial.Reserve(kSmallestMemory); ++i) {
    const Types types(trial);
    const size_t places = i < 4 ? 5 : 40;
    softhalf_scatter_add_args args =
        softhalf_scatter_add_defaults(Stored(types(), {{30, 11}}), {}, {}, 0);
    args.indices =
        Stored(trial.Pick({SOFTHALF_INT32, SOFTHALF_INT64}), {{30, i % 2 == 0 ? 1U : 11U}});
    args.y = Stored(types(), {{places, 11}});
    args.flags = trial.AnyOf(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
    const Tensor x = trial.Random(Flat(args.x)), y = trial.Random(Flat(args.y));
    const Tensor indices = trial.Random(Flat(args.indices), 0, static_cast<int>(places));
    trial.Expect(OPERATION(scatter_add)(trial.context(), &args, x.data, indices.data, y.data));
    trial.Absorb(y);
  }
}

}  // namespace

const Case reduction_cases[] = {
    {"reduce/short", ShortAxes},       {"reduce/long", LongAxes},   {"reduce/empty", EmptyAxis},
    {"cumulative-sum", CumulativeSum}, {"scatter-add", ScatterAdd}, {nullptr, nullptr},
};

}  // namespace check
