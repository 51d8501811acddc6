#include <numeric>

#include "ops/activation/reference.h"
#include "support/layers.h"
#include "support/refusals.h"

namespace test::activation_test {
namespace {

constexpr softhalf_function kFunctions[] = {
    SOFTHALF_RELU, SOFTHALF_GELU,  SOFTHALF_GELU_TANH,  SOFTHALF_SILU,        SOFTHALF_SIGMOID,
    SOFTHALF_TANH, SOFTHALF_RELU6, SOFTHALF_LEAKY_RELU, SOFTHALF_HARDSIGMOID, SOFTHALF_HARDSWISH};
constexpr double kPi = 3.14159265358979323846;
constexpr double kLeastNormal = 0x1p-126;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct Point {
  double value, slope;
};

// For a finite x.
Point Exact(softhalf_function function, double x) {
  const auto weighted = [&](double u, double du) {
    return Point{x * Sigmoid(u), Sigmoid(u) * (1 + x * du * Sigmoid(-u))};
  };
  const double k = std::sqrt(8 / kPi);
  switch (function) {
    case SOFTHALF_RELU:
      return x > 0 ? Point{x, 1} : Point{0, 0};
    case SOFTHALF_GELU: {
      const double below = std::erfc(-x / std::sqrt(2.0)) / 2;
      return {x * below, below + x * std::exp(-x * x / 2) / std::sqrt(2 * kPi)};
    }
    case SOFTHALF_GELU_TANH:
      return weighted(k * (x + 0.044715 * x * x * x), k * (1 + 3 * 0.044715 * x * x));
    case SOFTHALF_SILU:
      return weighted(x, 1);
    case SOFTHALF_SIGMOID:
      return {Sigmoid(x), Sigmoid(x) * Sigmoid(-x)};
    case SOFTHALF_RELU6:
      return x >= 6 ? Point{6, 0} : Exact(SOFTHALF_RELU, x);
    case SOFTHALF_LEAKY_RELU:
      return x > 0 ? Point{x, 1} : Point{0.01 * x, 0.01};
    case SOFTHALF_HARDSIGMOID:
      return std::abs(x) < 3 ? Point{(x + 3) / 6, 1.0 / 6} : Point{x > 0 ? 1.0 : 0.0, 0};
    case SOFTHALF_HARDSWISH:
      return std::abs(x) < 3 ? Point{x * (x + 3) / 6, (2 * x + 3) / 6} : Exact(SOFTHALF_RELU, x);
    default:
      return {std::tanh(x), 1 / std::pow(std::cosh(x), 2)};
  }
}

Tensor Forward(softhalf_function function, const Tensor& x) {
  Tensor y(x.layout());
  const auto args = softhalf_activation_defaults(function, x.layout());
  EXPECT_TRUE(Ok(softhalf_activation(nullptr, &args, x.data(), nullptr, y.data())));
  return y;
}

Tensor Slopes(softhalf_function function, const Tensor& x) {
  Tensor dx = Tensor::Filled(x.layout(), 1);
  const auto args = softhalf_activation_backward_defaults(function, x.layout());
  EXPECT_TRUE(Ok(softhalf_activation_backward(nullptr, &args, x.data(), nullptr, dx.data(),
                                              dx.data(), nullptr)));
  return dx;
}

TEST_AT_EACH_LEVEL(Activation, Every16BitInputIsWithinOneUlp) {
  std::vector<uint32_t> patterns(65536);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const softhalf_dtype dtype : kHalves) {
    const Tensor x = Tensor::FromBits(dtype, patterns);
    const Vector inputs = x.Row();
    for (const softhalf_function function : kFunctions) {
      const Tensor y = Forward(function, x), expected(x.layout());
      const auto args = softhalf_activation_defaults(function, x.layout());
      reference::activation(args, x.data(), nullptr, expected.data());
      ASSERT_TRUE(y.SameAs(expected)) << function;
      for (size_t j = 0; j < inputs.size(); ++j) {
        ASSERT_EQ(std::isnan(y[j]), std::isnan(inputs[j])) << function << " of " << inputs[j];
        if (!std::isfinite(inputs[j])) continue;
        const double exact = Exact(function, inputs[j]).value;
        const double bound =
            std::abs(exact) < kLeastNormal ? kLeastNormal : oracle::Ulp(dtype, exact);
        ASSERT_TRUE(Near(y[j], exact, bound)) << function << " of " << inputs[j];
      }
    }
  }
}

TEST_AT_EACH_LEVEL(Activation, Fp32ValuesAndSlopesMeetTheirBounds) {
  Property(20, [](Random& random) {
    Tensor x(Flat(SOFTHALF_FP32, 2000));
    x.Fill([&] { return random.OneIn(10) ? random.Spread(-120, 126) : random.Spread(-4, 6); });
    // GELU's worst value, at 0.92 of its limit, and worst relative slope, at 0.61.
    x.Set({0, 0, 0}, 0x1.126e66p-7);
    x.Set({0, 0, 1}, -0x1.de4d02p-4);
    for (const softhalf_function function : kFunctions) {
      const bool is_gelu = function == SOFTHALF_GELU || function == SOFTHALF_GELU_TANH;
      const Tensor values = Forward(function, x), slopes = Slopes(function, x);
      for (size_t j = 0; j < x.count(); ++j) {
        const Point exact = Exact(function, x[j]);
        const double steps = 10 + (is_gelu && x[j] < 0 ? 4 * x[j] * x[j] : 0);
        const auto bound = [](double y, double limit) {
          return std::abs(y) < kLeastNormal ? kLeastNormal : limit * 0x1p-24 * std::abs(y);
        };
        ASSERT_TRUE(Near(values[j], exact.value, bound(exact.value, steps)))
            << function << " of " << x[j];
        const bool crossing =
            x[j] > -2 && x[j] < -0.25 &&
            (is_gelu || function == SOFTHALF_SILU || function == SOFTHALF_HARDSWISH);
        ASSERT_TRUE(
            Near(slopes[j], exact.slope, crossing ? 0x1p-22 : bound(exact.slope, steps + 6)))
            << function << " of " << x[j];
      }
    }
  });
}

TEST_AT_EACH_LEVEL(Activation, InfinitiesGiveTheLimits) {
  constexpr double kInf = oracle::kInf;
  for (const softhalf_dtype dtype : kFloats) {
    const Tensor x(dtype, Repeated({-kInf, kInf}, 9));
    for (const softhalf_function function : kFunctions) {
      const Point low = Exact(function, -1e4), high = Exact(function, 1e4);
      const auto limit = [](double y) { return std::abs(y) > 6 ? y * oracle::kInf : y; };
      EXPECT_EQ(Forward(function, x).Row(), Repeated({limit(low.value), limit(high.value)}, 9));
      EXPECT_EQ(Slopes(function, x).Row(),
                Repeated({oracle::Nearest(dtype, low.slope), high.slope}, 9));
      EXPECT_TRUE(std::isnan(Slopes(function, Tensor(dtype, {oracle::kNaN}))[0]));
    }
  }
}

TEST_AT_EACH_LEVEL(Activation, GeluOfTwelveIsTwelve) {
  for (const softhalf_dtype dtype : kFloats) {
    const Tensor x(dtype, Vector(19, 12));
    EXPECT_EQ(Forward(SOFTHALF_GELU, x).Row(), x.Row());
    EXPECT_EQ(Forward(SOFTHALF_GELU_TANH, x).Row(), x.Row());
  }
}

TEST_AT_EACH_LEVEL(Activation, GatedBackwardIsTheDerivativeOfTheForwardPass) {
  Property(5, [](Random& random) {
    Operands make(random, SOFTHALF_FP32);
    const Shape shape = {1, 1, 21};
    const Tensor x = make.Uniform(shape, 5), up = make.Uniform(shape), dy = make.Uniform(shape);
    const Tensor dx = make.Blank(shape), dup = make.Blank(shape);
    for (const softhalf_function function : kFunctions) {
      auto args = softhalf_activation_backward_defaults(function, x.layout());
      args.up = args.dup = x.layout();
      ASSERT_TRUE(Ok(softhalf_activation_backward(nullptr, &args, x.data(), up.data(), dy.data(),
                                                  dx.data(), dup.data())));
      const auto loss = [&](Vector y, const Vector& ups) {
        for (size_t j = 0; j < y.size(); ++j) y[j] = Exact(function, y[j]).value * ups[j];
        return Dot(y, dy.Row());
      };
      ExpectGradient(dx.Row(), x.Row(), [&](const Vector& v) { return loss(v, up.Row()); }, 5e-6);
      ExpectGradient(dup.Row(), up.Row(), [&](const Vector& v) { return loss(x.Row(), v); }, 5e-6);
    }
  });
}

TEST_F(CppArguments, ActivationsRefuseBadArguments) {
  EXPECT_TRUE(Refused(activation(nullptr, 0, x_, y_), SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(Refused(activation_backward(nullptr, SOFTHALF_HARDSWISH + 1, x_, z_, y_),
                      SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(
      Refused(gated_activation(nullptr, SOFTHALF_SILU, x_, row_, y_), SOFTHALF_BAD_SHAPE, "up"));
  EXPECT_TRUE(Refused(gated_activation_backward(nullptr, SOFTHALF_SILU, x_, z_, z_, y_, {}),
                      SOFTHALF_BAD_DTYPE, "dup"));
}

}  // namespace
}  // namespace test::activation_test
