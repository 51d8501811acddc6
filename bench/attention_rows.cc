#include <cstddef>

#include "builds.h"
#include "data.h"
#include "peers/pytorch.h"
#include "rows.h"

namespace bench {
namespace {

constexpr size_t kHeads = 8;
constexpr size_t kWidth = 64;

struct Attention {
  size_t tokens;
  Array q, k, v, dy, y, dq, dk, dv, statistics;
  softhalf_attention_args args;

  Attention(softhalf_dtype dtype, size_t length)
      : tokens(length),
        q(Array::Random(dtype, Count())),
        k(Array::Random(dtype, Count())),
        v(Array::Random(dtype, Count())),
        dy(Array::Random(dtype, Count())),
        y(dtype, Count()),
        dq(dtype, Count()),
        dk(dtype, Count()),
        dv(dtype, Count()),
        statistics(SOFTHALF_FP32, 2 * kHeads * tokens) {
    const softhalf_heads heads = softhalf_heads_stacked(dtype, 1, kHeads, tokens, kWidth);
    args = softhalf_attention_defaults(heads, heads, heads, heads);
    // The size in release 0.1.0, so that any baseline takes it.
    args.struct_size = offsetof(softhalf_attention_args, soft_cap);
  }

  size_t Count() const { return kHeads * tokens * kWidth; }
  // The usual count: two matrix products forward, and five backward.
  double Flops(int products) const {
    return 2.0 * products * static_cast<double>(Count()) * static_cast<double>(tokens);
  }

  void Forward() const {
    Require(build->attention(OneThread(), &args, q.data(), k.data(), v.data(), nullptr, nullptr,
                             y.data(), statistics.floats()));
  }

  void Backward() const {
    softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&args);
    backward.struct_size = offsetof(softhalf_attention_backward_args, soft_cap);
    Require(build->attention_backward(OneThread(), &backward, q.data(), k.data(), v.data(), nullptr,
                                      nullptr, y.data(), statistics.floats(), dy.data(), dq.data(),
                                      dk.data(), dv.data(), nullptr));
  }

  // Checks the first element of y, and of dq if asked to.
  bool IsRight(bool with_gradient) const {
    double total = 0, output = 0, mean_dp = 0, mean_k = 0, mean_product = 0;
    for (size_t j = 0; j < tokens; ++j) {
      double score = 0, dp = 0;
      for (size_t d = 0; d < kWidth; ++d) {
        score += q[d] * k[j * kWidth + d];
        dp += dy[d] * v[j * kWidth + d];
      }
      const double weight = std::exp(score / 8);
      total += weight;
      output += weight * v[j * kWidth];
      mean_dp += weight * dp;
      mean_k += weight * k[j * kWidth];
      mean_product += weight * dp * k[j * kWidth];
    }
    const double gradient = (mean_product - mean_dp * mean_k / total) / total / 8;
    return Near(y[0], output / total, 4e-4) && (!with_gradient || Near(dq[0], gradient, 2e-4));
  }
};

Contender Pass(softhalf_dtype dtype, size_t tokens, bool backward) {
  const Attention x(dtype, tokens);
  x.Forward();
  return {NameOf(dtype), [=] { backward ? x.Backward() : x.Forward(); },
          [=] { return x.IsRight(backward); }, x.Flops(backward ? 5 : 2)};
}

void AddPyTorchPass(std::vector<Contender>& peers, size_t tokens, bool backward) {
  const Attention x(SOFTHALF_FP32, tokens);
  std::vector<Array> tensors = {x.q, x.k, x.v, x.y};
  if (backward) tensors.insert(tensors.end(), {x.dy, x.dq});
  AddPyTorch(
      peers, backward ? "attention_backward" : "attention", {1, kHeads, tokens, kWidth}, tensors,
      [=] { return x.IsRight(backward); }, x.Flops(backward ? 5 : 2));
}

}  // namespace

void AddAttentionRows() {
  for (const bool backward : {false, true}) {
    const std::string direction = backward ? "backward" : "forward";
    const auto ours = [=](size_t tokens) {
      return std::vector{Pass(SOFTHALF_BF16, tokens, backward),
                         Pass(SOFTHALF_FP16, tokens, backward)};
    };
    AddRow("attention/8x512x64/" + direction, "GFLOP/s", [=] {
      Contest contest = {ours(512), {}, {{{"PyTorch"}, 1.1}}};
      AddPyTorchPass(contest.peers, 512, backward);
      return contest;
    });
    AddRow("growth/attention/8x1620x64/" + direction, "GFLOP/s", [=] {
      return Contest{ours(1620), AsPeers(ours(512), "at a tenth"), {{{"*"}, kSteady}}};
    });
  }
}

}  // namespace bench
