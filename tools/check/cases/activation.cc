// Activations, forward and backward. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

template <softhalf_function kFirst, softhalf_function kLast>
void Activations(Trial& trial) {
  for (softhalf_function function = kFirst; function <= kLast; ++function) {
    ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
      const bool gated = dtype == result;
      const Tensor x = trial.Random(Rows(dtype), -4, 4), y = trial.Zeros(Rows(result));
      const Tensor up = trial.Random(Rows(gated ? dtype : softhalf_dtype{SOFTHALF_NONE}));
      softhalf_activation_args args = softhalf_activation_defaults(function, x.layout);
      args.y = y.layout;
      args.up = up.layout;
      args.flags = SOFTHALF_FLUSH_TINY;
      trial.Expect(OPERATION(activation)(trial.context(), &args, x.data, up.data, y.data));

      const Tensor dy = trial.Random(x.layout), dx = trial.Zeros(y.layout),
                   dup = trial.Zeros(up.layout);
      softhalf_activation_backward_args backward =
          softhalf_activation_backward_defaults(function, x.layout);
      backward.dx = dx.layout;
      backward.up = backward.dup = up.layout;
      backward.flags = SOFTHALF_FLUSH_TINY;
      trial.Expect(OPERATION(activation_backward)(trial.context(), &backward, x.data, up.data,
                                                  dy.data, dx.data, dup.data));
      trial.AbsorbEach(y, dx, dup);
    });
  }
}

// Enough bf16 values for a table, with zeros, and a few that it lacks. In place.
void ManyValues(Trial& trial) {
  constexpr size_t kCount = 33000;
  for (const softhalf_function function : {SOFTHALF_GELU, SOFTHALF_TANH}) {
    if (!trial.Reserve(2 * kCount + 64)) return;
    const Tensor x = trial.Random(Flat(SOFTHALF_BF16, kCount), -15, 7);
    trial.Sprinkle(x, 300, {Special::kMinusInfinity, Special::kNaN});
    auto* const bits = static_cast<uint16_t*>(x.data);
    for (size_t i = 0; i < kCount; ++i) {
      if (i % 37 == 0) bits[i] &= 0x8000;
      // GELU is subnormal for some values from -8 to -16, which only the whole range may reach.
      if (trial.range() == Range::kOrdinary && bits[i] >> 7 == 0xC100 >> 7) bits[i] &= 0x7FFF;
    }
    const softhalf_activation_args args = softhalf_activation_defaults(function, x.layout);
    trial.Expect(OPERATION(activation)(trial.SerialContext(), &args, x.data, nullptr, x.data));
    trial.Absorb(x);
  }
}

}  // namespace

const Case activation_cases[] = {
    {"activations", Activations<SOFTHALF_RELU, SOFTHALF_TANH>},
    {"activations/piecewise", Activations<SOFTHALF_RELU6, SOFTHALF_HARDSWISH>},
    {"activations/many", ManyValues},
    {nullptr, nullptr},
};

}  // namespace check
