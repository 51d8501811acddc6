// The soft cap, dropout, and the causal mask from the top left.
#include "support/arrays.h"

namespace test::attention_options_test {
namespace {

using namespace softhalf;

// Two heads in fp32, with a bias.
struct Problem {
  explicit Problem(Random& random)
      : m(random.Between(1, random.OneIn(2) ? 2 : 11)), n(random.Between(1, 9)) {
    for (const size_t count : {m * kWidth, n * kWidth, n * kWidth, m * n, m * kWidth}) {
      Vector& values = inputs.emplace_back(2 * count);
      for (double& value : values) value = static_cast<float>(random.Uniform(-2, 2));
      memory.emplace_back(values.begin(), values.end());
    }
    options.scale = 1;
    options.soft_cap = random.OneIn(3) ? 0 : 1.5f;
    options.dropout = random.OneIn(3) ? 0 : 0.4f;
    options.counter = {random.Bits(), 1, 2, random.Below(100)};
    options.flags = random.MaybeFlag(SOFTHALF_CAUSAL_TOP_LEFT);
    const Array ones = Array(SOFTHALF_FP32, {2, m, n}).Set({1});
    EXPECT_TRUE(Ok(dropout(nullptr, ones, options.dropout, options.counter, ones)));
    kept = ones.Get();
  }

  // From q, k, v and the bias.
  Vector Exact(const std::vector<Vector>& x) const {
    Vector y(2 * m * kWidth);
    for (size_t row = 0; row < 2 * m; ++row) {
      const size_t first = row / m * n, seen = options.flags != 0 ? std::min(n, row % m + 1) : n;
      Vector weights(seen);
      for (size_t j = 0; j < seen; ++j) {
        double score = 0;
        for (size_t i = 0; i < kWidth; ++i)
          score += x[0][row * kWidth + i] * x[1][(first + j) * kWidth + i];
        if (options.soft_cap != 0) score = options.soft_cap * std::tanh(score / options.soft_cap);
        weights[j] = std::exp(score + x[3][row * n + j]);
      }
      const double sum = Dot(weights, Vector(seen, 1));
      for (size_t j = 0; j < seen * kWidth; ++j)
        y[row * kWidth + j % kWidth] +=
            weights[j / kWidth] / sum * kept[row * n + j / kWidth] * x[2][first * kWidth + j];
    }
    return y;
  }

  // Like q, k, v, the bias or dy.
  softhalf::Heads<float> Like(size_t which, std::vector<float>& data) const {
    return {data.data(), 1, 2, which == 1 || which == 2 ? n : m, which == 3 ? n : kWidth};
  }
  softhalf::Heads<float> Input(size_t which) { return Like(which, memory[which]); }

  static constexpr size_t kWidth = 3;
  size_t m, n;
  std::vector<Vector> inputs;
  std::vector<std::vector<float>> memory;
  AttentionOptions options;
  Vector kept;  // what softhalf_dropout makes of scores of 1
};

TEST_AT_EACH_LEVEL(AttentionOptions, BothPassesMatchDoublePrecision) {
  const Context context;
  Property(12, [&](Random& random) {
    Problem p(random);
    std::vector<float> y = p.memory[4], statistics(4 * p.m);
    std::vector<std::vector<float>> d = p.memory;
    p.options.bias = p.Input(3);
    p.options.statistics = statistics.data();
    ASSERT_TRUE(
        Ok(attention(context, p.Input(0), p.Input(1), p.Input(2), p.Like(4, y), p.options)));
    const Vector exact = p.Exact(p.inputs);
    for (size_t i = 0; i < y.size(); ++i) ASSERT_TRUE(Near(y[i], exact[i], 1e-5));
    ASSERT_TRUE(Ok(attention_backward(
        context, p.Input(0), p.Input(1), p.Input(2), p.Like(4, y), p.Input(4),
        {p.Like(0, d[0]), p.Like(1, d[1]), p.Like(2, d[2]), p.Like(3, d[3])}, p.options)));
    for (size_t which = 0; which < 4; ++which) {
      const auto loss = [&](const Vector& moved) {
        std::vector<Vector> x = p.inputs;
        x[which] = moved;
        return Dot(p.Exact(x), x[4]);
      };
      ExpectGradient({d[which].begin(), d[which].end()}, p.inputs[which], loss, 3e-5);
    }
  });
}

// Its structs end before these options, and whatever lies there is not read.
TEST(AttentionOptionArguments, AProgramBuiltForTheFirstReleaseGetsNone) {
  const float q[] = {1, 2}, v[] = {3, -1};
  float y[2], expected[2], statistics[4], gradients[3][2];
  const softhalf_heads heads = softhalf_heads_stacked(SOFTHALF_FP32, 1, 1, 2, 1);
  softhalf_attention_args args = softhalf_attention_defaults(heads, heads, heads, heads);
  const Context context;
  ASSERT_TRUE(
      Ok(softhalf_attention(context, &args, q, q, v, nullptr, nullptr, expected, statistics)));
  args.soft_cap = args.dropout = -1;
  EXPECT_TRUE(Refused(softhalf_attention(context, &args, q, q, v, nullptr, nullptr, y, nullptr),
                      SOFTHALF_BAD_VALUE, "soft_cap"));
  args.struct_size = sizeof(size_t) == 8 ? 400 : 204;
  ASSERT_TRUE(Ok(softhalf_attention(context, &args, q, q, v, nullptr, nullptr, y, nullptr)));
  EXPECT_EQ(Vector(y, y + 2), Vector(expected, expected + 2));

  softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&args);
  backward.struct_size = args.struct_size + 5 * sizeof heads;
  softhalf_workspace_size size;
  EXPECT_TRUE(Ok(softhalf_attention_workspace(&args, 1, &size)));
  EXPECT_TRUE(Ok(softhalf_attention_backward_workspace(&backward, 1, &size)));
  EXPECT_TRUE(
      Ok(softhalf_attention_backward(context, &backward, q, q, v, nullptr, nullptr, y, statistics,
                                     q, gradients[0], gradients[1], gradients[2], nullptr)));
}

TEST(AttentionOptionArguments, RefusesBadOnesByName) {
  float x[2] = {}, y[2];
  const auto call = [&](const AttentionOptions& options) {
    const softhalf::Heads<float> heads(x, 1, 1, 2, 1);
    return attention(nullptr, heads, heads, heads, softhalf::Heads<float>(y, 1, 1, 2, 1), options);
  };
  EXPECT_TRUE(
      Blames(call({SOFTHALF_CAUSAL | SOFTHALF_CAUSAL_TOP_LEFT}), SOFTHALF_BAD_VALUE, "flags"));
  EXPECT_TRUE(Blames(call({0, nullptr, {}, {}, 0, INFINITY}), SOFTHALF_BAD_VALUE, "soft_cap"));
  EXPECT_TRUE(Blames(call({0, nullptr, {}, {}, 0, 0, 1.5f}), SOFTHALF_BAD_VALUE, "dropout"));
}

}  // namespace
}  // namespace test::attention_options_test
