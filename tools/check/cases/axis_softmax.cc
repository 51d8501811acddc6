// Softmax and cross-entropy along any axis. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

// Calls body(tensor) for short, long and contiguous lines along axis 1.
template <class Body>
void ForEachAxis(Trial& trial, const Body& body) {
  constexpr Shape kShapes[] = {{{2, 5, 11}}, {{1, 20, 9}}, {{1, 400, 1}}, {{1, 420, 2}}, {{19, 3}}};
  for (const Shape& shape : kShapes) {
    for (size_t round = 0; round < 2 && trial.Reserve(kSmallestMemory); ++round)
      body(Stored(shape.Count() > 500 ? kFloats[round] : trial.AnyFloat(), shape));
  }
}

void ForwardAndBackward(Trial& trial, bool is_log, const softhalf_tensor& tensor) {
  softhalf_axis_args args = softhalf_axis_defaults(tensor, 1);
  args.flags = trial.AnyOf(SOFTHALF_ZERO_MASKED_ROWS | SOFTHALF_FLUSH_TINY);
  const Tensor x = trial.Random(Flat(tensor), -3, 4), dy = trial.Random(x.layout);
  trial.Sprinkle(x, 3, {Special::kMinusInfinity});
  trial.Expect((is_log ? OPERATION(axis_log_softmax) : OPERATION(axis_softmax))(
      trial.context(), &args, x.data, x.data));
  const auto backward = softhalf_axis_softmax_backward_defaults(tensor, 1);
  trial.Expect((is_log ? OPERATION(axis_log_softmax_backward) : OPERATION(axis_softmax_backward))(
      trial.context(), &backward, x.data, dy.data, dy.data));
  trial.AbsorbEach(x, dy);
}

void Softmax(Trial& trial) {
  for (const bool is_log : {false, true}) {
    ForEachAxis(trial,
                [&](const softhalf_tensor& tensor) { ForwardAndBackward(trial, is_log, tensor); });
  }
}

// Each sum has one term.
void SoftmaxOfOneClass(Trial& trial) {
  for (const bool is_log : {false, true}) {
    if (trial.Reserve(kSmallestMemory))
      ForwardAndBackward(trial, is_log, Stored(trial.AnyFloat(), {{2, 1, 11}}));
  }
}

void CrossEntropy(Trial& trial) {
  ForEachAxis(trial, [&](const softhalf_tensor& tensor) {
    softhalf_axis_cross_entropy_args args = softhalf_axis_cross_entropy_defaults(tensor, 1);
    args.ignore_index = 1;
    args.reduction = trial.Pick({SOFTHALF_REDUCE_MEAN, SOFTHALF_REDUCE_SUM});
    args.gradient_scale = 3;
    args.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
    const Tensor logits = trial.Random(Flat(tensor), -3, 4);
    trial.Sprinkle(logits, 3, {Special::kMinusInfinity});
    const size_t lines = logits.layout.cols / tensor.sizes[1];
    const Tensor targets =
        trial.Random(Flat(SOFTHALF_INT32, lines), 0, static_cast<int>(tensor.sizes[1]));
    const Tensor losses = trial.Zeros(Flat(SOFTHALF_FP32, lines + 1));
    for (void* gradient : {static_cast<void*>(nullptr), logits.data}) {
      args.gradient = gradient != nullptr ? tensor : softhalf_tensor{};
      trial.Expect(OPERATION(axis_cross_entropy)(trial.context(), &args, logits.data, targets.data,
                                                 losses.floats(), losses.floats() + lines,
                                                 gradient));
      trial.AbsorbEach(losses, logits);
    }
  });
  // Without classes, each target must be ignored.
  if (!trial.Reserve(64)) return;
  auto args = softhalf_axis_cross_entropy_defaults(Stored(SOFTHALF_BF16, {{2, 1}}), 1);
  args.logits.sizes[1] = args.gradient.sizes[1] = 0;
  args.ignore_index = 0;
  const Tensor targets = trial.Zeros(Flat(SOFTHALF_INT32, 2)),
               losses = trial.Random(Flat(SOFTHALF_FP32, 2));
  trial.Expect(OPERATION(axis_cross_entropy)(trial.context(), &args, nullptr, targets.data,
                                             losses.floats(), nullptr, nullptr));
  trial.Absorb(losses);
}

}  // namespace

const Case axis_softmax_cases[] = {
    {"axis-softmax", Softmax},
    {"axis-softmax/one-class", SoftmaxOfOneClass},
    {"axis-cross-entropy", CrossEntropy},
    {nullptr, nullptr},
};

}  // namespace check
