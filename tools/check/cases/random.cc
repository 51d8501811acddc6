// Random fills, dropout and sampling. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

void Fills(Trial& trial) {
  for (int i = 0; i < 24 && trial.Reserve(kSmallestMemory); ++i) {
    softhalf_random_args args =
        softhalf_random_defaults(i < 6 ? SOFTHALF_NORMAL : SOFTHALF_UNIFORM,
                                 Stored(kFloats[i % 3], {{2, 9, 10}}, i % 2 == 0 ? kFirst : kLast));
    args.counter = AnyCounter(trial);
    args.a = i < 12 ? 0 : -2;
    args.b = i < 12 ? 1 + static_cast<float>(i % 2) / 999 : i < 18 ? 0 : i < 23 ? -1.75f : -2;
    const Tensor y = trial.Zeros(Flat(args.y));
    trial.Expect(OPERATION(random)(trial.context(), &args, y.data));
    trial.Absorb(y);
  }
}

void Dropout(Trial& trial) {
  for (int i = 0; i < 8 && trial.Reserve(kSmallestMemory); ++i) {
    softhalf_dropout_args args = softhalf_dropout_defaults(
        Stored(trial.AnyFloat(), {{2, 9, 11}}, i % 2 == 0 ? kFirst : kLast), i < 7 ? 0.3f : 1);
    args.counter = AnyCounter(trial);
    args.shared_axes = i < 4 ? 0 : 4;
    args.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
    const Tensor x = trial.Random(Flat(args.x));
    trial.Expect(OPERATION(dropout)(trial.context(), &args, x.data, x.data));
    trial.Absorb(x);
  }
}

void Sampling(Trial& trial) {
  for (int i = 0; i < 15 && trial.Reserve(kSmallestMemory); ++i) {
    softhalf_sample_args args = softhalf_sample_defaults(
        Stored(kFloats[i % 3], {{5, 43}}, i % 2 == 0 ? kFirst : kReversed));
    args.counter = AnyCounter(trial);
    args.temperature = i < 3 ? 0 : 0.8f;
    args.top_k = i >= 9 ? 7 : 0;
    args.top_p = i % 6 < 3 ? 0.8f : 1;
    args.token_dtype = trial.Pick({SOFTHALF_INT32, SOFTHALF_INT64});
    const Tensor logits = trial.Random(Flat(args.logits), -2, 1),
                 tokens = trial.Zeros(Flat(args.token_dtype, 5));
    trial.Sprinkle(logits, 100, {Special::kMinusInfinity, Special::kInfinity, Special::kNaN});
    trial.Expect(OPERATION(sample)(trial.context(), &args, logits.data, tokens.data));
    trial.Absorb(tokens);
  }
}

}  // namespace

const Case random_cases[] = {
    {"random", Fills},
    {"dropout", Dropout},
    {"sample", Sampling},
    {nullptr, nullptr},
};

}  // namespace check
