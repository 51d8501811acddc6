#include "support/arrays.h"

namespace test::reduction_test {
namespace {

using namespace softhalf;

constexpr double kError = 70 * 0x1p-24;

double Sum(const Vector& x) { return Dot(x, Vector(x.size(), 1)); }

struct Bounded {
  double value, bound;
};

Bounded Exact(softhalf_reducer reducer, Vector x) {
  const auto n = static_cast<double>(x.size());
  const double mean = Sum(x) / n, size = Sum(Abs(x)), top = *std::max_element(x.begin(), x.end());
  const double bottom = *std::min_element(x.begin(), x.end());
  if (reducer == SOFTHALF_SUM) return {mean * n, kError * size};
  if (reducer == SOFTHALF_MEAN) return {mean, kError * size / n};
  if (reducer == SOFTHALF_NORM) return {std::sqrt(Dot(x, x)), kError * std::sqrt(Dot(x, x))};
  if (reducer == SOFTHALF_MAX || reducer == SOFTHALF_MIN)
    return {reducer == SOFTHALF_MAX ? top : bottom, 0};
  for (double& each : x) each = reducer == SOFTHALF_VARIANCE ? each - mean : std::exp(each - top);
  if (reducer == SOFTHALF_LOGSUMEXP)
    return {top + std::log(Sum(x)), 2 * kError + 0x1p-23 * (std::abs(top) + std::log(n))};
  const double variance = Dot(x, x) / (n - 1),
               drift = 0x1p-24 * std::abs(mean) + 2 * kError * (top - bottom);
  return {variance, 2 * kError * variance + 2 * drift * drift};
}

TEST_AT_EACH_LEVEL(Reduce, MeetsItsBoundsAlongAnyAxes) {
  Property(15, [](Random& random) {
    const Dims dims = {random.Between(2, 4), random.Between(2, 12),
                       random.Between(2, random.OneIn(5) ? 900 : 20)};
    const Array x(random, random.Dtype(), dims, random.Pick({0.0, 100.0}));
    const auto axes = static_cast<uint32_t>(random.Between(1, 7));
    Dims kept = dims;
    for (size_t axis = 0; axis < 3; ++axis) kept[axis] = (axes >> axis & 1) != 0 ? 1 : dims[axis];
    std::vector<Vector> lines(CountOf(kept));
    const Vector values = x.Get();
    for (size_t i = 0; i < values.size(); ++i)
      lines[(i / dims[2] / dims[1] % kept[0] * kept[1] + i / dims[2] % kept[1]) * kept[2] +
            i % kept[2]]
          .push_back(values[i]);
    for (softhalf_reducer reducer = SOFTHALF_SUM; reducer <= SOFTHALF_LOGSUMEXP; ++reducer) {
      softhalf_reduce_args args = softhalf_reduce_defaults(reducer, x.layout(), axes);
      if (args.y.dtype == SOFTHALF_INT64) {
        std::vector<int64_t> indices(lines.size());
        ASSERT_TRUE(Ok(softhalf_reduce(nullptr, &args, x.data(), indices.data())));
        for (size_t i = 0; i < lines.size(); ++i) {
          const auto first = lines[i].begin(), last = lines[i].end();
          ASSERT_EQ(indices[i], (reducer == SOFTHALF_ARGMAX ? std::max_element(first, last)
                                                            : std::min_element(first, last)) -
                                    first);
        }
        continue;
      }
      const Tensor y(Flat(args.y.dtype = SOFTHALF_FP32, lines.size()));
      ASSERT_TRUE(Ok(softhalf_reduce(nullptr, &args, x.data(), y.data())));
      for (size_t i = 0; i < lines.size(); ++i) {
        const Bounded exact = Exact(reducer, lines[i]);
        ASSERT_TRUE(Near(y[i], exact.value, exact.bound)) << reducer;
      }
    }
  });
}

double Reduced(softhalf_reducer reducer, const Array& x) {
  float y = 0;
  EXPECT_TRUE(Ok(reduce(nullptr, reducer, x, {0}, TensorView(&y, {}))));
  return y;
}

TEST(Reductions, LongSumsAndCountsAreNotHeldIn16Bits) {
  for (const softhalf_dtype dtype : kHalves) {
    const Array x = Array(dtype, {70000}).Set({4, 2}), start = Array(dtype, {4096}).Set({4, 2});
    EXPECT_EQ(Reduced(SOFTHALF_MEAN, x), 3);
    EXPECT_NEAR(Reduced(SOFTHALF_VARIANCE, x), 1, 2e-5);
    EXPECT_NEAR(Reduced(SOFTHALF_NORM, x), 836.66, 1e-3);
    ASSERT_TRUE(Ok(cumulative_sum(nullptr, start, 0, start)));
    EXPECT_EQ(start.Get().back(), 12288);

    const std::vector<int64_t> same(6144, 1);
    const Array y(dtype, {2});
    ASSERT_TRUE(Ok(scatter_add(nullptr, Array(dtype, {6144}).Set({1}),
                               TensorView(same.data(), {6144}), 0, y)));
    EXPECT_EQ(y.Get(), (Vector{0, 6144}));
  }
}

TEST_AT_EACH_LEVEL(Reduce, KeepsToItsRulesAtTheEndsOfTheRange) {
  constexpr double kInf = oracle::kInf;
  const auto of = [](softhalf_reducer reducer, const Vector& values) {
    return Reduced(reducer, Array(SOFTHALF_BF16, {values.size()}).Set(values));
  };
  EXPECT_EQ(of(SOFTHALF_NORM, {0x3p100, 0x4p100}), 0x5p100);
  EXPECT_EQ(of(SOFTHALF_NORM, {0x3p-120, 0x4p-120}), 0x5p-120);
  EXPECT_EQ(of(SOFTHALF_NORM, {1, -kInf}), kInf);
  EXPECT_EQ(of(SOFTHALF_LOGSUMEXP, {-kInf, -kInf}), -kInf);
  EXPECT_EQ(of(SOFTHALF_LOGSUMEXP, {1, kInf}), kInf);
  EXPECT_EQ(of(SOFTHALF_LOGSUMEXP, {}), -kInf);
  EXPECT_TRUE(oracle::Same(of(SOFTHALF_MAX, {-0.0, 0.0, -1}), 0.0));
  EXPECT_TRUE(oracle::Same(of(SOFTHALF_MIN, {0.0, -0.0, 1}), -0.0));
  EXPECT_TRUE(std::isnan(of(SOFTHALF_MIN, {-kInf, oracle::kNaN, 1})));
  EXPECT_TRUE(std::isnan(of(SOFTHALF_MEAN, {})));
  EXPECT_TRUE(std::isnan(of(SOFTHALF_VARIANCE, {1})));
}

TEST_AT_EACH_LEVEL(CumulativeSum, MeetsItsBound) {
  Property(6, [](Random& random) {
    const Dims dims = {2, random.Between(1, 600), random.Pick<size_t>({1, 9})};
    const Array x(random, random.Dtype(), dims, 1), y(random, random.Dtype(), dims);
    ASSERT_TRUE(Ok(cumulative_sum(nullptr, x, 1, y)));
    Vector exact = x.Get(), sizes = Abs(exact);
    for (size_t i = 0; i < exact.size(); ++i) {
      if (i / dims[2] % dims[1] == 0) continue;
      exact[i] += exact[i - dims[2]];
      sizes[i] += sizes[i - dims[2]];
    }
    EXPECT_TRUE(AllNear(y, exact, kError, sizes));
  });
}

TEST_AT_EACH_LEVEL(ScatterAdd, HasTheBitsOfTheEmbeddingsGradientAlongAnyAxis) {
  Property(6, [](Random& random) {
    const size_t count = random.Between(1, 300), width = random.Between(1, 20),
                 places = random.Between(1, 9);
    std::vector<float> x(count * width), table(places * width), y(table.size());
    std::vector<int32_t> indices(count);
    for (float& value : x) value = static_cast<float>(random.Spread(-9, 9));
    for (int32_t& index : indices) index = static_cast<int32_t>(random.Below(places));
    ASSERT_TRUE(Ok(embedding_backward(nullptr, View(x.data(), count, width), indices.data(),
                                      View(table.data(), places, width))));
    ASSERT_TRUE(Ok(scatter_add(nullptr, View(x.data(), count, width).transposed(),
                               TensorView(indices.data(), {count}), 1,
                               View(y.data(), places, width).transposed())));
    EXPECT_EQ(y, table);
  });
}

TEST(Reductions, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {2, 3}), y = Array(SOFTHALF_BF16, {2}).Set({1}),
                                        wide = Array(SOFTHALF_BF16, {2, 3}).Set({1});
  EXPECT_TRUE(Blames(reduce(nullptr, 0, x, {1}, y), SOFTHALF_BAD_VALUE, "reducer"));
  EXPECT_TRUE(Blames(reduce(nullptr, SOFTHALF_SUM, x, {40}, y), SOFTHALF_BAD_VALUE, "axes"));
  EXPECT_TRUE(Blames(reduce(nullptr, SOFTHALF_SUM, x, {0}, y), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(reduce(nullptr, SOFTHALF_ARGMAX, x, {1}, y), SOFTHALF_BAD_DTYPE, "y"));
  EXPECT_TRUE(Blames(reduce(nullptr, SOFTHALF_MAX, Array(SOFTHALF_BF16, {2, 0}), {1}, y),
                     SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(Blames(cumulative_sum(nullptr, x, 2, wide), SOFTHALF_BAD_VALUE, "axis"));
  for (const int32_t bad : {-1, 3}) {
    const int32_t indices[] = {0, 2, bad};
    EXPECT_TRUE(Blames(scatter_add(nullptr, x, TensorView(indices, {3}), 1, wide),
                       SOFTHALF_BAD_VALUE, "indices"));
    EXPECT_TRUE(Blames(scatter_add(nullptr, x, TensorView(indices, {2}), 1, wide),
                       SOFTHALF_BAD_SHAPE, "indices"));
  }
  EXPECT_EQ(wide.Get(), Vector(6, 1));
}

}  // namespace
}  // namespace test::reduction_test
