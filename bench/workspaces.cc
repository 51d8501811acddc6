// How the best workspace grows with the job. Nothing here is timed.
#include "data.h"
#include "peers/library.h"
#include "rows.h"

namespace bench {
namespace {

// query(size, &workspace) asks for a job of that size. `large` makes ten times the work of `small`.
template <class Query>
bool GrowsSlowly(const std::string& name, size_t small, size_t large, const Query& query) {
  softhalf_workspace_size before, after;
  Require(query(small, &before));
  Require(query(large, &after));
  Announce(name + " workspace", std::to_string(before.best / 1024) + " KiB, and " +
                                    std::to_string(after.best / 1024) + " at ten times the work");
  return after.best <= 10 * before.best;
}

softhalf_attention_args Attention(size_t tokens) {
  const softhalf_heads heads = softhalf_heads_stacked(SOFTHALF_BF16, 1, 8, tokens, 64);
  return softhalf_attention_defaults(heads, heads, heads, heads);
}

softhalf_convolution_args Convolution(size_t side) {
  const size_t image[] = {1, 64, side, side}, kernel[] = {64, 64, 3, 3};
  return softhalf_convolution_defaults(softhalf_channels_last(SOFTHALF_BF16, 4, image),
                                       softhalf_dense(SOFTHALF_BF16, 4, kernel),
                                       softhalf_even_window(1, 1));
}

}  // namespace

bool WorkspacesGrowSlowly() {
  const auto gemm = [](size_t side, softhalf_workspace_size* size) {
    const softhalf_layout square = softhalf_matrix(SOFTHALF_BF16, side, side);
    const softhalf_gemm_args args = softhalf_gemm_defaults(square, square, square);
    return softhalf_gemm_workspace(&args, 1, size);
  };
  const auto softmax = [](size_t cols, softhalf_workspace_size* size) {
    const auto args = softhalf_softmax_defaults(softhalf_matrix(SOFTHALF_BF16, 8, cols));
    return softhalf_softmax_workspace(&args, 1, size);
  };
  const auto forward = [](size_t tokens, softhalf_workspace_size* size) {
    const softhalf_attention_args args = Attention(tokens);
    return softhalf_attention_workspace(&args, 1, size);
  };
  const auto backward = [](size_t tokens, softhalf_workspace_size* size) {
    const softhalf_attention_args args = Attention(tokens);
    const softhalf_attention_backward_args both = softhalf_attention_backward_defaults(&args);
    return softhalf_attention_backward_workspace(&both, 1, size);
  };
  const auto convolution = [](size_t side, softhalf_workspace_size* size) {
    const softhalf_convolution_args args = Convolution(side);
    return softhalf_convolution_workspace(&args, 1, size);
  };
  const auto gradients = [](size_t side, softhalf_workspace_size* size) {
    const softhalf_convolution_args args = Convolution(side);
    const auto both = softhalf_convolution_backward_defaults(&args);
    return softhalf_convolution_backward_workspace(&both, 1, size);
  };
  return GrowsSlowly("GEMM", 1024, 2206, gemm) &&
         GrowsSlowly("convolution", 56, 177, convolution) &&
         GrowsSlowly("convolution backward", 56, 177, gradients) &&
         GrowsSlowly("softmax", 128256, 1282560, softmax) &&
         GrowsSlowly("attention", 512, 1620, forward) &&
         GrowsSlowly("attention backward", 512, 1620, backward);
}

}  // namespace bench
