// RMSNorm and LayerNorm, forward and backward. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

template <bool kIsLayer>
void Norms(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    // The squares of the bf16 values overflow fp32.
    const int top = dtype == SOFTHALF_BF16 && result == dtype ? 70 : 10;
    const Tensor x = trial.Random(Rows(dtype), top - 5, top), residual = trial.Random(Rows(result));
    const Tensor weight = trial.Random(Flat(dtype, kCols)), bias = trial.Random(weight.layout);
    const Tensor sum = trial.Zeros(Rows(result)), y = trial.Zeros(Rows(result));
    const Tensor statistics = trial.Zeros(Flat(SOFTHALF_FP32, kRows * SOFTHALF_NORM_STATISTICS));
    softhalf_norm_args args = softhalf_norm_defaults(x.layout);
    args.y = args.residual = args.sum = Rows(result);
    args.weight = args.bias = weight.layout;
    trial.Expect((kIsLayer ? OPERATION(layer_norm) : OPERATION(rms_norm))(
        trial.context(), &args, x.data, residual.data, weight.data, bias.data, sum.data, y.data,
        statistics.floats()));

    const Tensor dy = trial.Random(Rows(dtype)), dx = trial.Zeros(Rows(result));
    const Tensor dweight = trial.Zeros(Flat(result, kCols)), dbias = trial.Zeros(dweight.layout);
    softhalf_norm_backward_args backward = softhalf_norm_backward_defaults(sum.layout);
    backward.dy = dy.layout;
    backward.weight = weight.layout;
    backward.dweight = backward.dbias = dweight.layout;
    trial.Expect((kIsLayer ? OPERATION(layer_norm_backward) : OPERATION(rms_norm_backward))(
        trial.context(), &backward, sum.data, statistics.floats(), weight.data, dy.data, nullptr,
        dx.data, dweight.data, dbias.data));
    trial.AbsorbEach(sum, y, dx, dweight, dbias);
  });
}

// With any optional operands. Most calls have one type.
template <bool kIsLayer, size_t kHeight, size_t kNarrowest, size_t kWidths>
void AnyNorms(Trial& trial) {
  for (size_t i = 0; i < 36; ++i) {
    const size_t rows = i < 35 ? kHeight : 0, cols = kNarrowest - 1 + trial.From1To(kWidths);
    if (!trial.Reserve((28 * rows + 16) * cols + 256)) return;
    const softhalf_dtype usual = kFloats[i % 3];
    const auto draw = [&](size_t count, bool is_present, int top = 0) {
      softhalf_dtype dtype = i % 4 == 3 ? trial.AnyFloat() : usual;
      if (!is_present) dtype = SOFTHALF_NONE;
      if (dtype == SOFTHALF_FP16) top = 0;
      return trial.Random(softhalf_matrix(dtype, count, cols), top - 6, top);
    };
    const Tensor x = draw(rows, true, trial.Pick({0, 0, 0, 70})), y = draw(rows, true);
    const Tensor weight = draw(1, !trial.OneIn(4)), bias = draw(1, trial.OneIn(2));
    const Tensor statistics = trial.Zeros(Flat(SOFTHALF_FP32, rows * SOFTHALF_NORM_STATISTICS));
    softhalf_norm_args args = softhalf_norm_defaults(x.layout);
    args.flags = trial.OneIn(4) ? softhalf_flags{SOFTHALF_FLUSH_TINY} : 0;
    args.y = y.layout;
    args.weight = weight.layout;
    args.bias = bias.layout;
    trial.Expect((kIsLayer ? OPERATION(layer_norm) : OPERATION(rms_norm))(
        trial.context(), &args, x.data, nullptr, weight.data, bias.data, nullptr, y.data,
        statistics.floats()));

    const Tensor dy = draw(rows, true), dsum = draw(rows, trial.OneIn(2)), dx = draw(rows, true);
    const Tensor dweight = draw(1, true), dbias = draw(1, true);
    softhalf_norm_backward_args backward = softhalf_norm_backward_defaults(x.layout);
    backward.flags = trial.AnyOf(SOFTHALF_ACCUMULATE);
    backward.weight = weight.layout;
    backward.dy = dy.layout;
    backward.dsum = dsum.layout;
    backward.dx = dx.layout;
    backward.dweight = dweight.layout;
    backward.dbias = dbias.layout;
    trial.Expect((kIsLayer ? OPERATION(layer_norm_backward) : OPERATION(rms_norm_backward))(
        trial.context(), &backward, x.data, statistics.floats(), weight.data, dy.data, dsum.data,
        dx.data, dweight.data, dbias.data));
    trial.AbsorbEach(y, statistics, dx, dweight, dbias);
  }
}

}  // namespace

const Case norm_cases[] = {
    {"rms-norm", Norms<false>},
    {"rms-norm/wide", AnyNorms<false, 3, 129, 170>},
    {"rms-norm/narrow", AnyNorms<false, 11, 1, 20>},
    {"rms-norm/very-wide", AnyNorms<false, 2, 1025, 170>},
    {"layer-norm", Norms<true>},
    {"layer-norm/wide", AnyNorms<true, 3, 129, 170>},
    {"layer-norm/narrow", AnyNorms<true, 11, 1, 20>},
    {"layer-norm/very-wide", AnyNorms<true, 2, 1025, 170>},
    {nullptr, nullptr},
};

}  // namespace check
