// The operators on each element. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

void MakePositive(const Tensor& tensor) {
  auto* const halves = static_cast<uint16_t*>(tensor.data);
  for (size_t i = 0; i < tensor.layout.cols; ++i) {
    if (tensor.layout.dtype == SOFTHALF_FP32) {
      tensor.floats()[i] = __builtin_fabsf(tensor.floats()[i]);
    } else {
      halves[i] &= 0x7FFF;
    }
  }
}

// A copy in the trial's memory, which a GPU has a twin of.
template <size_t kCount>
const float* Held(Trial& trial, const float (&values)[kCount]) {
  return static_cast<float*>(
      memcpy(trial.Zeros(Flat(SOFTHALF_FP32, kCount)).data, values, sizeof values));
}

void TryOperator(Trial& trial, softhalf_operator op, const Shape& shape, size_t round) {
  if (!trial.Reserve(16 * shape.Count() + 64)) return;
  const Types types(trial);
  const Storage storage = trial.Pick({kFirst, kLast});
  const auto input = [&](bool is_named) {
    Shape own = shape;
    for (size_t axis = 0; axis < own.rank() && round % 3 == 2; ++axis)
      own.sizes[axis] = trial.OrOne(own.sizes[axis]);
    return Stored(is_named ? types() : softhalf_dtype{SOFTHALF_NONE}, own,
                  round % 3 == 1 ? kReversed : storage);
  };
  softhalf_pointwise_args args = softhalf_pointwise_defaults(op, Stored(types(), shape, storage));
  args.b = input(op < SOFTHALF_SQRT || op == SOFTHALF_ACTIVATE_BACKWARD);
  args.c = input(op == SOFTHALF_CLAMP || op == SOFTHALF_LERP);
  args.function = static_cast<softhalf_function>(SOFTHALF_RELU6 + round % 4);
  args.alpha = 0.3f;
  args.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
  args.counter = AnyCounter(trial);
  const Storage result = trial.Pick({kFirst, kLast});
  if (round % 2 == 1) args.y = Stored(types(), shape, result);
  if (args.y.dtype != SOFTHALF_FP32 && trial.OneIn(3)) args.rounding = SOFTHALF_ROUND_STOCHASTIC;
  const Tensor a = trial.Random(Flat(args.a), -4, round == 3 ? 14 : 3),
               b = trial.Random(Flat(args.b), -3, round == 3 ? 9 : 2);
  const Tensor c = trial.Random(Flat(args.c), -3, 0),
               y = round % 2 == 0 ? a : trial.Zeros(Flat(args.y));
  if (op >= SOFTHALF_POW && op <= SOFTHALF_LOG && round % 4 != 1) MakePositive(a);
  if (round % 4 == 1) {
    for (const Tensor& some : {a, b})
      trial.Sprinkle(
          some, 9, {Special::kInfinity, Special::kMinusInfinity, Special::kNaN, Special::kLargest});
  }
  trial.Expect(OPERATION(pointwise)(trial.context(), &args, a.data, b.data, c.data, y.data));
  trial.Absorb(y);
}

void Operators(Trial& trial) {
  for (softhalf_operator op = SOFTHALF_ADD; op <= SOFTHALF_ACTIVATE_BACKWARD; ++op) {
    for (size_t round = 0; round < 6; ++round)
      TryOperator(trial, op, round == 5 ? Shape{{2, 1, 140}} : Shape{{2, 5, 9}}, round);
  }
}

// One 16-bit type, and plain numbers for b and c, which has loops of its own.
void Usual(Trial& trial) {
  constexpr float kNumbers[] = {-0.3f, 0.3f, 0.7f};
  for (softhalf_operator op = SOFTHALF_ADD; op <= SOFTHALF_LERP; ++op) {
    for (size_t round = 0; round < 4 && trial.Reserve(kSmallestMemory); ++round) {
      auto args = softhalf_pointwise_defaults(op, Stored(kFloats[round % 2], {{140}}));
      const softhalf_tensor number = Stored(SOFTHALF_FP32, {});
      const bool has_span = round < 2 || op == SOFTHALF_LERP;
      args.alpha = 0.3f;
      args.b = has_span ? args.a : number;
      if (op >= SOFTHALF_CLAMP) args.c = number;
      const Tensor a = trial.Random(Flat(args.a)), b = trial.Random(Flat(args.a));
      trial.Sprinkle(a, 30, {Special::kNaN, Special::kInfinity});
      const float* numbers = Held(trial, kNumbers);
      trial.Expect(OPERATION(pointwise)(trial.context(), &args, a.data, has_span ? b.data : numbers,
                                        op >= SOFTHALF_CLAMP ? &numbers[1 + round / 2] : nullptr,
                                        a.data));
      trial.Absorb(a);
    }
  }
}

// Each base to each exponent that has a rule of its own.
void Powers(Trial& trial) {
  constexpr float kInfinity = __builtin_inff();
  constexpr float kValues[] = {2,  3,  0.5f,  0,     -0.0f,     1,
                               -1, -3, -0.7f, 1e30f, kInfinity, -kInfinity};
  for (const float exponent : kValues) {
    if (!trial.Reserve(kSmallestMemory)) return;
    softhalf_pointwise_args args =
        softhalf_pointwise_defaults(SOFTHALF_POW, Stored(SOFTHALF_FP32, {{3, 12}}));
    args.a = Stored(SOFTHALF_FP32, {{12}});
    args.b = Stored(SOFTHALF_FP32, {});
    const Tensor y = trial.Zeros(Flat(args.y));
    trial.Expect(OPERATION(pointwise)(trial.context(), &args, Held(trial, kValues),
                                      Held(trial, {exponent}), nullptr, y.data));
    trial.Absorb(y);
  }
}

}  // namespace

const Case pointwise_cases[] = {
    {"pointwise", Operators},
    {"pointwise/powers", Powers},
    {"pointwise/usual", Usual},
    {nullptr, nullptr},
};

}  // namespace check
