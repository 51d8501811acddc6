// The counters are fixed, and each limit is about five standard deviations.
#include "support/arrays.h"

namespace test::random_test {
namespace {

using namespace softhalf;

constexpr size_t kDraws = 100000;

template <class Holds>
void ExpectShare(const Vector& values, double share, const Holds& holds) {
  const auto count = static_cast<double>(values.size());
  EXPECT_NEAR(static_cast<double>(std::count_if(values.begin(), values.end(), holds)) / count,
              share, 5 * std::sqrt(share * (1 - share) / count));
}

TEST(Random, UniformNumbersHave24BitsAndStayBelowTheTop) {
  for (const softhalf_dtype dtype : kFloats) {
    const Array y(dtype, {kDraws});
    ASSERT_TRUE(Ok(fill_uniform(nullptr, y, {1, 2, 3, 0})));
    const Vector values = y.Get();
    for (const double share : {0.001, 0.1, 0.5})
      ExpectShare(values, share, [&](double u) { return u < share; });
    ExpectShare(values, 1, [](double u) { return u >= 0 && u < 1; });
  }
}

TEST(Random, NormalNumbersHaveTheirDistribution) {
  const Array y(SOFTHALF_FP32, {kDraws});
  ASSERT_TRUE(Ok(fill_normal(nullptr, y, {4, 5, 6, 0}, 3, 2)));
  const Vector values = y.Get();
  for (const double z : {-3.0, -1.0, -0.3, 0.0, 0.5, 2.0, 3.5})
    ExpectShare(values, std::erfc(-z / std::sqrt(2.0)) / 2,
                [&](double x) { return x < 3 + 2 * z; });
  double neighbours = 0;
  for (size_t i = 1; i < kDraws; ++i) neighbours += (values[i] - 3) * (values[i - 1] - 3) / 4;
  EXPECT_NEAR(neighbours / std::sqrt(kDraws), 0, 5);
}

TEST(Random, LayoutsAndShardsAgreeWithTheWhole) {
  const Array whole(SOFTHALF_BF16, {2, 9, 5}), last(SOFTHALF_BF16, {2, 9, 5}, true),
      second(SOFTHALF_BF16, {45});
  ASSERT_TRUE(Ok(fill_normal(nullptr, whole, {7, 1, 1, UINT32_MAX - 50})));
  ASSERT_TRUE(Ok(fill_normal(nullptr, last, {7, 1, 1, UINT32_MAX - 50})));
  ASSERT_TRUE(Ok(fill_normal(nullptr, second, {7, 1, 1, UINT32_MAX - 5})));
  const Vector values = whole.Get();
  EXPECT_EQ(last.Get(), values);
  EXPECT_EQ(second.Get(), Vector(values.begin() + 45, values.end()));
}

TEST(Dropout, DropsItsShareAndScalesTheRest) {
  Array x(SOFTHALF_FP16, {100, 250, 4});
  ASSERT_TRUE(Ok(dropout(nullptr, x.Set({3}), 0.25f, {1, 1, 1, 0}, x)));
  ExpectShare(x.Get(), 0.25, [](double y) { return y == 0; });
  ExpectShare(x.Get(), 1, [](double y) { return y == 0 || y == 4; });
  ASSERT_TRUE(Ok(dropout(nullptr, x.Set({3}), 0.25f, {1, 2, 1, 0}, x, {2})));
  Vector channels;
  const Vector values = x.Get();
  for (size_t i = 0; i < values.size(); i += 4)
    channels.push_back(values[i] + values[i + 1] + values[i + 2] + values[i + 3]);
  ExpectShare(channels, 0.25, [](double sum) { return sum == 0; });
  ExpectShare(channels, 1, [](double sum) { return sum == 0 || sum == 16; });
  ASSERT_TRUE(Ok(dropout(nullptr, x.Set({oracle::kNaN}), 1, {}, x)));
  EXPECT_EQ(x.Get(), Vector(kDraws));
}

// Many rows with the same logits.
Vector Tokens(const Vector& logits, const SampleOptions& options, size_t rows = 10000) {
  const Array row = Array(SOFTHALF_FP32, {1, logits.size()}).Set(logits);
  InputTensor all = row;
  all.layout.sizes[0] = rows;
  all.layout.strides[0] = 0;
  std::vector<int32_t> tokens(rows);
  EXPECT_TRUE(Ok(sample(nullptr, all, {9, 8, 7, 0}, tokens.data(), options)));
  return {tokens.begin(), tokens.end()};
}

TEST(Sampling, DrawsFromWhatTemperatureTopKAndTopPLeave) {
  const Vector logits = {std::log(0.1), std::log(0.4), -oracle::kInf, std::log(0.3), std::log(0.2)};
  const auto expect = [&](const SampleOptions& options, const Vector& weights) {
    const Vector tokens = Tokens(logits, options);
    for (size_t i = 0; i < weights.size(); ++i)
      ExpectShare(tokens, weights[i] / Dot(weights, Vector(5, 1)),
                  [&](double token) { return token == static_cast<double>(i); });
  };
  expect({}, {1, 4, 0, 3, 2});
  expect({0.5f}, {1, 16, 0, 9, 4});
  expect({0}, {0, 1, 0, 0, 0});
  expect({1, 3}, {0, 4, 0, 3, 2});
  expect({1, 0, 0.69f}, {0, 4, 0, 3, 0});
  expect({1, 0, 0.71f}, {0, 4, 0, 3, 2});
  expect({1, 3, 0.75f}, {0, 4, 0, 3, 0});
}

TEST_AT_EACH_LEVEL(Sample, KeepsTiesTogetherAndReportsARowWithoutAnAnswer) {
  ExpectShare(Tokens({2, 1, 2}, {1, 1}, 1000), 0.5, [](double token) { return token == 2; });
  EXPECT_EQ(Tokens({1, 2, 2}, {0}, 3), Vector(3, 1));
  EXPECT_EQ(Tokens({1, oracle::kInf, 2}, {}, 3), Vector(3, 1));
  EXPECT_EQ(Tokens({1, oracle::kNaN}, {}, 1), Vector{-1});
  EXPECT_EQ(Tokens({-oracle::kInf}, {}, 1), Vector{-1});
}

TEST(Random, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {2, 3});
  int32_t tokens[2];
  EXPECT_TRUE(Blames(fill_uniform(nullptr, x, {}, 2, 1), SOFTHALF_BAD_VALUE, "b"));
  EXPECT_TRUE(Blames(fill_normal(nullptr, x, {}, NAN), SOFTHALF_BAD_VALUE, "a"));
  EXPECT_TRUE(Blames(dropout(nullptr, x, 1.5f, {}, x), SOFTHALF_BAD_VALUE, "probability"));
  EXPECT_TRUE(Blames(dropout(nullptr, x, 0.5f, {}, x, {2}), SOFTHALF_BAD_VALUE, "shared_axes"));
  EXPECT_TRUE(Blames(sample(nullptr, x, {}, tokens, {-1}), SOFTHALF_BAD_VALUE, "temperature"));
  EXPECT_TRUE(Blames(sample(nullptr, x, {}, tokens, {1, 0, 0}), SOFTHALF_BAD_VALUE, "top_p"));
  EXPECT_TRUE(Blames(sample(nullptr, Array(SOFTHALF_BF16, {2, 0}), {}, tokens), SOFTHALF_BAD_SHAPE,
                     "logits"));
}

}  // namespace
}  // namespace test::random_test
