// Copying and padding. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

void Copy(Trial& trial) {
  constexpr Shape kShapes[] = {{{2, 19, 5, 4}}, {{3, 3, 70}}, {{600}}, {{2, 2, 150}}};
  for (size_t i = 0; i < 44 && trial.Reserve(kSmallestMemory); ++i) {
    const Shape shape = kShapes[i % 4];
    const auto any = static_cast<softhalf_dtype>(1 + i / 4);
    const bool moves = any >= SOFTHALF_FP64 && any <= SOFTHALF_INT64;
    if (moves && softhalf_dtype_size(any) == 8 && i % 4 != 1) continue;
    Shape given = moves && softhalf_dtype_size(any) == 8 ? Shape{{3, 3, 40}} : shape,
          repeated = given;
    if (trial.OneIn(3)) repeated.sizes[trial.Next() % given.rank()] = 1;
    const Storage storage = trial.Pick({kFirst, kLast});
    const softhalf_copy_args args = {sizeof args,
                                     Stored(any, repeated, trial.Pick({kFirst, kLast, kReversed})),
                                     Stored(moves ? any : trial.AnyFloat(), given, storage)};
    const Tensor x = trial.Noise(Flat(args.x)), y = trial.Zeros(Flat(args.y));
    trial.Expect(OPERATION(copy)(trial.context(), &args, x.data, y.data));
    trial.Absorb(y);
  }
}

void Pad(Trial& trial) {
  for (softhalf_padding padding = 0; padding < 8 && trial.Reserve(kSmallestMemory); ++padding) {
    const Storage storage = padding < 4 ? kFirst : kLast;
    softhalf_pad_args args =
        softhalf_pad_defaults(Stored(trial.AnyFloat(), {{1, 3, 4, 9}}, storage), {});
    args.y = Stored(trial.AnyFloat(), {{1, 3, 7, 14}}, storage);
    args.padding = padding % 4;
    args.value = 0.3f;
    args.before[2] = args.before[3] = 2;
    const Tensor x = trial.Random(Flat(args.x)), y = trial.Zeros(Flat(args.y));
    trial.Expect(OPERATION(pad)(trial.context(), &args, x.data, y.data));
    trial.Absorb(y);
  }
}

}  // namespace

const Case tensor_cases[] = {
    {"copy", Copy},
    {"pad", Pad},
    {nullptr, nullptr},
};

}  // namespace check
