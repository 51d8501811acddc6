#include <numeric>

#include "support/arrays.h"

namespace test::pointwise_test {
namespace {

using namespace softhalf;

struct Function {
  softhalf_operator op;
  double (*exact)(double);
  double relative, absolute;
};

const Function kFunctions[] = {
    {SOFTHALF_SQRT, [](double x) { return std::sqrt(x); }, 1, 0},
    {SOFTHALF_RSQRT, [](double x) { return 1 / std::sqrt(x); }, 2, 0},
    {SOFTHALF_EXP, [](double x) { return std::exp(x); }, 4, 0},
    {SOFTHALF_LOG, [](double x) { return std::log(x); }, 2, 0},
    {SOFTHALF_SIN, [](double x) { return std::sin(x); }, 5, 0x1p-43},
    {SOFTHALF_COS, [](double x) { return std::cos(x); }, 5, 0x1p-43},
};

InputTensor AsTensor(const Tensor& row) {
  return {row.data(), Array(row.dtype(), {row.count()}).layout()};
}

Tensor Apply(softhalf_operator op, const Tensor& a, const Tensor& b = Tensor()) {
  Tensor y(a.layout());
  EXPECT_TRUE(Ok(pointwise(nullptr, op, {AsTensor(a), b.count() > 0 ? AsTensor(b) : InputTensor()},
                           {y.data(), AsTensor(y).layout})));
  return y;
}

// A result that is 0, infinite or NaN must be just that.
testing::AssertionResult Meets(softhalf_dtype dtype, double actual, double exact, double relative,
                               double absolute) {
  if (oracle::Same(actual, oracle::Nearest(dtype, exact))) return testing::AssertionSuccess();
  if (exact == 0 || !std::isfinite(exact))
    return testing::AssertionFailure() << actual << " is not " << exact;
  if (dtype != SOFTHALF_FP32) return Near(actual, exact, oracle::Ulp(dtype, exact));
  return Near(actual, exact, relative * 0x1p-24 * std::abs(exact) + absolute + 0x1p-149);
}

TEST(Operators, FunctionsOfEvery16BitInputAreWithinOneUlp) {
  std::vector<uint32_t> patterns(65536);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const softhalf_dtype dtype : kHalves) {
    const Tensor x = Tensor::FromBits(dtype, patterns);
    for (const Function& f : kFunctions) {
      const Tensor y = Apply(f.op, x);
      for (size_t i = 0; i < x.count(); ++i)
        ASSERT_TRUE(Meets(dtype, y[i], f.exact(x[i]), 0, 0)) << f.op << " of " << x[i];
    }
  }
}

TEST_AT_EACH_LEVEL(Pointwise, Fp32FunctionsMeetTheirBounds) {
  Property(10, [](Random& random) {
    Tensor x(Flat(SOFTHALF_FP32, 2000));
    const int low = random.Pick({-149, -3, -3}), high = random.Pick({1, 6, 12, 127});
    x.Fill([&] {
      return random.OneIn(8) ? std::round(random.Spread(0, 14)) * 1.5707963267948966
                             : random.Spread(low, high);
    });
    for (const Function& f : kFunctions) {
      const Tensor y = Apply(f.op, x);
      for (size_t i = 0; i < x.count(); ++i)
        ASSERT_TRUE(Meets(SOFTHALF_FP32, y[i], f.exact(x[i]), f.relative, f.absolute))
            << f.op << " of " << x[i];
    }
  });
}

TEST_AT_EACH_LEVEL(Pointwise, PowMeetsItsBoundAndHasTheSpecialCasesOfC) {
  Property(10, [](Random& random) {
    const bool is_special = random.OneIn(2);
    const auto special = [&] {
      return random.Pick({1.0, -1.0}) * random.Pick({0.0, 0.5, 1.0, 2.0, 3.0, 0.3, 10.0, 16777215.0,
                                                     1e30, 1e-44, oracle::kInf, oracle::kNaN});
    };
    Tensor a(Flat(SOFTHALF_FP32, 1000)), b(a.layout());
    a.Fill([&] { return is_special ? special() : std::abs(random.Spread(-3, 3)); });
    b.Fill([&] { return is_special ? special() : random.Spread(-3, 4); });
    const Tensor y = Apply(SOFTHALF_POW, a, b);
    for (size_t i = 0; i < a.count(); ++i)
      ASSERT_TRUE(Meets(SOFTHALF_FP32, y[i], std::pow(a[i], b[i]), 2, 0)) << a[i] << " ^ " << b[i];
  });
  EXPECT_EQ(
      Apply(SOFTHALF_POW, Tensor(SOFTHALF_FP32, {10, 3, 81}), Tensor(SOFTHALF_FP32, {5, 7, 0.25}))
          .Row(),
      (Vector{1e5, 2187, 3}));
}

TEST_AT_EACH_LEVEL(Pointwise, ArithmeticBroadcastsAsNumPyDoes) {
  const Array a = Array(SOFTHALF_BF16, {2, 1}).Set({8, -2}),
              b = Array(SOFTHALF_FP16, {3}).Set({1, -4, 16}), y(SOFTHALF_FP32, {2, 3});
  const auto result = [&](softhalf_operator op, const InputTensor& c = {}) {
    EXPECT_TRUE(Ok(pointwise(nullptr, op, {a, b, c}, y, {0.5f, SOFTHALF_LEAKY_RELU})));
    return y.Get();
  };
  EXPECT_EQ(result(SOFTHALF_ADD), (Vector{9, 4, 24, -1, -6, 14}));
  EXPECT_EQ(result(SOFTHALF_SUBTRACT), (Vector{7, 12, -8, -3, 2, -18}));
  EXPECT_EQ(result(SOFTHALF_MULTIPLY), (Vector{8, -32, 128, -2, 8, -32}));
  EXPECT_EQ(result(SOFTHALF_DIVIDE), (Vector{8, -2, 0.5, -2, 0.5, -0.125}));
  EXPECT_EQ(result(SOFTHALF_MINIMUM), (Vector{1, -4, 8, -2, -4, -2}));
  EXPECT_EQ(result(SOFTHALF_MAXIMUM), (Vector{8, 8, 16, 1, -2, 16}));
  EXPECT_EQ(result(SOFTHALF_ADD_SCALED), (Vector{8.5, 6, 16, -1.5, -4, 6}));
  EXPECT_EQ(result(SOFTHALF_CLAMP, scalar(5)), (Vector{5, 5, 5, 1, -2, 5}));
  EXPECT_EQ(result(SOFTHALF_LERP, scalar(0.25f)), (Vector{6.25, 5, 10, -1.25, -2.5, 2.5}));
  EXPECT_EQ(result(SOFTHALF_LERP, scalar(1)), (Vector{1, -4, 16, 1, -4, 16}));
  EXPECT_EQ(result(SOFTHALF_ACTIVATE_BACKWARD), (Vector{1, -4, 16, 0.5, -2, 8}));
  for (const softhalf_operator op : {SOFTHALF_MINIMUM, SOFTHALF_MAXIMUM}) {
    for (const double nan : Apply(op, Tensor(SOFTHALF_BF16, {1, oracle::kNaN}),
                                  Tensor(SOFTHALF_BF16, {oracle::kNaN, 1}))
                                .Row())
      EXPECT_TRUE(std::isnan(nan));
  }
}

TEST(Operators, StochasticRoundingKeepsAMovingAverageGoing) {
  for (const softhalf_dtype dtype : kHalves) {
    const Array average = Array(dtype, {1024}).Set({1});
    PointwiseOptions options;
    options.rounding = SOFTHALF_ROUND_STOCHASTIC;
    for (; options.counter.step < 1000; ++options.counter.step)
      ASSERT_TRUE(Ok(pointwise(nullptr, SOFTHALF_LERP, {average, scalar(1.25f), scalar(0.001f)},
                               average, options)));
    EXPECT_NEAR(Dot(average.Get(), Vector(1024, 1.0 / 1024)), 1.158, 0.003);
  }
}

TEST(Operators, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {2, 3}), y(SOFTHALF_FP32, {2, 3}), two(SOFTHALF_BF16, {2});
  EXPECT_TRUE(Blames(pointwise(nullptr, 0, {x}, y), SOFTHALF_BAD_VALUE, "op"));
  EXPECT_TRUE(
      Blames(pointwise(nullptr, SOFTHALF_ACTIVATE, {x}, y), SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(Blames(pointwise(nullptr, SOFTHALF_ADD, {x, two}, y), SOFTHALF_BAD_SHAPE, "b"));
  EXPECT_TRUE(Blames(pointwise(nullptr, SOFTHALF_ADD, {x}, y), SOFTHALF_BAD_DTYPE, "b"));
  EXPECT_TRUE(Blames(pointwise(nullptr, SOFTHALF_EXP, {x, x}, y), SOFTHALF_BAD_DTYPE, "b"));
  EXPECT_TRUE(Blames(pointwise(nullptr, SOFTHALF_CLAMP, {x, x}, y), SOFTHALF_BAD_DTYPE, "c"));
  EXPECT_TRUE(Blames(pointwise(nullptr, SOFTHALF_EXP, {x}, y, {1, 0, 0, SOFTHALF_ROUND_STOCHASTIC}),
                     SOFTHALF_BAD_VALUE, "rounding"));
}

}  // namespace
}  // namespace test::pointwise_test
