#include "calls/operations/operations.h"

namespace calls {
namespace {

template <void (*kCall)(Trial&, bool), bool kChoice>
void With(Trial& t) {
  kCall(t, kChoice);
}

}  // namespace

const Operation kOperations[] = {
    {"convert", Convert, false},
    {"gemm", With<Gemm, false>, true},
    {"gemm_activation", With<Gemm, true>, true},
    {"pack", Pack, true},
    {"softmax", With<Softmax, false>, true},
    {"log_softmax", With<Softmax, true>, true},
    {"softmax_backward", With<SoftmaxBackward, false>, true},
    {"log_softmax_backward", With<SoftmaxBackward, true>, true},
    {"cross_entropy", CrossEntropy, true},
    {"optimizer_step", OptimizerStep, false},
    {"count_non_finite", CountNonFinite, false},
    {"sum_squares", SumSquares, false},
    {"scan_fp16_range", ScanFp16Range, false},
    {"add", With<Binary, false>, true},
    {"multiply", With<Binary, true>, true},
    {"scale", Scale, true},
    {"row_sums", With<Sums, false>, true},
    {"column_sums", With<Sums, true>, true},
    {"rms_norm", With<Norm, false>, true},
    {"layer_norm", With<Norm, true>, true},
    {"rms_norm_backward", With<NormBackward, false>, true},
    {"layer_norm_backward", With<NormBackward, true>, true},
    {"activation", Activation, true},
    {"activation_backward", ActivationBackward, true},
    {"rotary_table", RotaryTable, true},
    {"rotary", With<Rotary, false>, true},
    {"rotary_backward", With<Rotary, true>, true},
    {"embedding", With<Embedding, false>, true},
    {"embedding_backward", With<Embedding, true>, true},
    {"attention", Attention, true},
    {"attention_backward", AttentionBackward, true},
};

}  // namespace calls
