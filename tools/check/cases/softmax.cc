// Softmax and cross-entropy. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

template <size_t kHeight, size_t kWidth>
void Softmaxes(Trial& trial) {
  constexpr softhalf_dtype kMasks[] = {SOFTHALF_NONE, SOFTHALF_BOOL, SOFTHALF_FP16};
  for (unsigned variant = 0; variant < 6; ++variant) {
    if (!trial.Reserve(16 * kHeight * kWidth + 2 * kWidth + 64)) return;
    const bool is_log = variant % 2 == 1;
    const Tensor x = trial.Random(softhalf_matrix(kFloats[variant % 3], kHeight, kWidth), -2, 5);
    const Tensor mask = trial.Random(Flat(kMasks[variant / 2], kWidth));
    const Tensor y = trial.Zeros(softhalf_matrix(kFloats[(variant + 2) % 3], kHeight, kWidth));
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout);
    args.y = y.layout;
    args.mask = mask.layout;
    args.scale = 0.3f;
    args.flags = SOFTHALF_FLUSH_TINY;
    trial.Expect((is_log ? OPERATION(log_softmax) : OPERATION(softmax))(trial.context(), &args,
                                                                        x.data, mask.data, y.data));
    trial.Absorb(y);

    const Tensor dy = trial.Random(x.layout),
                 dx = trial.Zeros(softhalf_matrix(SOFTHALF_FP32, kHeight, kWidth));
    softhalf_softmax_backward_args backward = softhalf_softmax_backward_defaults(y.layout);
    backward.dy = dy.layout;
    backward.dx = dx.layout;
    backward.mask = mask.layout;
    backward.scale = args.scale;
    backward.flags = SOFTHALF_FLUSH_TINY;
    trial.Expect((is_log ? OPERATION(log_softmax_backward) : OPERATION(softmax_backward))(
        trial.context(), &backward, y.data, dy.data, mask.data, dx.data));
    trial.Absorb(dx);
  }
}

// Without flushing. On the whole range, logits up to 128 apart give subnormal probabilities.
void LongTail(Trial& trial) {
  const int high = trial.range() == Range::kWhole ? 5 : 4;
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor x = trial.Random(softhalf_matrix(dtype, kRows, 83), 2, high);
    const Tensor y = trial.Zeros(softhalf_matrix(result, kRows, 83));
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout);
    args.y = y.layout;
    trial.Expect(OPERATION(softmax)(trial.context(), &args, x.data, nullptr, y.data));
    trial.Absorb(y);
  });
}

void CrossEntropy(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(kSmallestMemory)) return;
    const Tensor logits = trial.Random(softhalf_matrix(dtype, 19, 77), -2, 6);
    const Tensor targets =
        trial.Random(Flat(dtype == SOFTHALF_FP16 ? SOFTHALF_INT64 : SOFTHALF_INT32, 19), 0, 7);
    const Tensor losses = trial.Zeros(Flat(SOFTHALF_FP32, 20));
    softhalf_cross_entropy_args args = softhalf_cross_entropy_defaults(logits.layout);
    args.target_dtype = targets.layout.dtype;
    args.ignore_index = 3;
    // On the whole range, much of the gradient is subnormal or rounds to 0.
    const bool underflows = trial.range() == Range::kWhole && dtype != SOFTHALF_FP16;
    args.gradient_scale = underflows ? 0x1p-60f : 1000;
    if (!underflows) args.flags = SOFTHALF_FLUSH_TINY;
    auto* loss = losses.floats();
    trial.Expect(OPERATION(cross_entropy)(trial.context(), &args, logits.data, targets.data,
                                          loss + 1, loss, logits.data));
    trial.Absorb(losses);
    trial.Absorb(logits);
  }
}

// Without a scale, a mask or a flush. In the rows of one column, some logits are all -Inf.
template <size_t kWidth>
void PlainLogits(Trial& trial) {
  for (size_t i = 0; i < 24 && trial.Reserve(kWidth / 75 * kSmallestMemory); ++i) {
    const size_t cols = i % 4 < 2 ? 1 : kWidth;
    const Tensor x = trial.Random(softhalf_matrix(kFloats[i % 3], 7, cols), -2, 2);
    trial.Sprinkle(x, 3, {Special::kMinusInfinity});
    const Tensor y = trial.Zeros(x.layout), losses = trial.Zeros(Flat(SOFTHALF_FP32, 8));
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout);
    args.flags = trial.AnyOf(SOFTHALF_ZERO_MASKED_ROWS);
    trial.Expect((i % 2 == 1 ? OPERATION(log_softmax) : OPERATION(softmax))(
        trial.context(), &args, x.data, nullptr, y.data));
    trial.Absorb(y);

    const Tensor targets = trial.Random(Flat(SOFTHALF_INT32, 7), 0, static_cast<int>(cols));
    softhalf_cross_entropy_args loss = softhalf_cross_entropy_defaults(x.layout);
    loss.reduction = SOFTHALF_REDUCE_SUM;
    trial.Expect(OPERATION(cross_entropy)(trial.context(), &loss, x.data, targets.data,
                                          losses.floats() + 1, losses.floats(), y.data));
    trial.AbsorbEach(losses, y);
  }
}

}  // namespace

const Case softmax_cases[] = {
    {"softmax", Softmaxes<5, 83>},
    {"softmax/wide", Softmaxes<2, 4500>},
    {"softmax/narrow", Softmaxes<19, 3>},
    {"softmax/plain", PlainLogits<75>},
    {"softmax/plain-wide", PlainLogits<300>},
    {"softmax/tail", LongTail},
    {"cross-entropy", CrossEntropy},
    {nullptr, nullptr},
};

}  // namespace check
