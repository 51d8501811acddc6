#include "support/layers.h"
#include "support/refusals.h"

namespace test::norm_test {
namespace {

struct Exact {
  Vector n;
  double inverse, largest;
};

Exact ExactNorm(Vector x, bool is_layer, double epsilon) {
  const auto count = static_cast<double>(x.size());
  // Twice, to remove the rounding error of a large mean too.
  for (int pass = 0; is_layer && pass < 2; ++pass) {
    const double mean = Dot(x, Vector(x.size(), 1)) / count;
    for (double& value : x) value -= mean;
  }
  const double root = std::sqrt(Dot(x, x) / count + epsilon);
  Exact exact = {x, root == 0 ? 0 : 1 / root, 0};
  for (double& n : exact.n) {
    n *= exact.inverse;
    exact.largest = std::max(exact.largest, std::abs(n));
  }
  return exact;
}

// Rows from all over the range of the dtype: ordinary, far from 0, constant, or with an outlier.
void FillHardRows(Random& random, Tensor& x) {
  const bool is_fp16 = x.dtype() == SOFTHALF_FP16;
  const int least = is_fp16 ? -14 : -110, most = is_fp16 ? 14 : 126;
  double centre = 0, spread = 0;
  x.ForEach([&](const Position& at) {
    if (at.col > 0) return x.Set(at, centre + spread * random.Uniform(-1, 1));
    const double size = random.Pick({1.0, random.Spread(least, most), random.Spread(least, most),
                                     oracle::Largest(x.dtype()) / 2});
    centre = random.Pick({0.0, size});
    spread = random.OneIn(2) ? size : size * random.Pick({0.0, 0x1p-7, 0x1p-10, 0x1p-22});
    x.Set(at, random.Pick({centre, centre, size, -2 * size}));
  });
}

struct Layer {
  bool is_layer;
  Tensor x, weight, bias;
  float epsilon = 1e-5f;
  Tensor statistics{
      Flat(SOFTHALF_FP32, x.layout().batch* x.layout().rows* SOFTHALF_NORM_STATISTICS)};

  static Layer Any(Random& random, Operands& make, const Shape& shape) {
    Layer layer = {random.OneIn(2), make.Uniform(shape), make.Maybe({1, 1, shape.cols}),
                   make.Maybe({1, 1, shape.cols})};
    FillHardRows(random, layer.x);
    layer.epsilon = random.Pick({0.0f, 1e-36f, 1e-12f, 1e-5f, 1e-5f, 3e38f});
    return layer;
  }

  double Weight(size_t j) const { return weight.count() > 0 ? weight[j] : 1; }

  softhalf_norm_args Args(const softhalf_layout& y) const {
    softhalf_norm_args args = softhalf_norm_defaults(x.layout());
    args.y = y;
    args.weight = weight.layout();
    args.bias = bias.layout();
    args.epsilon = epsilon;
    return args;
  }

  void Forward(const softhalf_norm_args& args, const void* residual, void* sum, void* y) const {
    EXPECT_TRUE(Ok((is_layer ? softhalf_layer_norm : softhalf_rms_norm)(
        nullptr, &args, x.data(), residual, weight.data(), bias.data(), sum, y,
        Floats(statistics))));
  }

  Tensor Forward(Tensor y) const {
    Forward(Args(y.layout()), nullptr, nullptr, y.data());
    return y;
  }

  // Follows a forward pass.
  void Backward(const Tensor& dy, const Tensor& dsum, const Tensor& dx, const Tensor& dweight,
                const Tensor& dbias) const {
    softhalf_norm_backward_args args = softhalf_norm_backward_defaults(x.layout());
    args.weight = weight.layout();
    args.dy = dy.layout();
    args.dsum = dsum.layout();
    args.dx = dx.layout();
    args.dweight = dweight.layout();
    args.dbias = dbias.layout();
    EXPECT_TRUE(Ok((is_layer ? softhalf_layer_norm_backward : softhalf_rms_norm_backward)(
        nullptr, &args, x.data(), Floats(statistics), weight.data(), dy.data(), dsum.data(),
        dx.data(), dweight.data(), dbias.data())));
  }
};

TEST_AT_EACH_LEVEL(Norm, FlushesTinyResultsInEachPartOfAWideRow) {
  Property(4, [](Random& random) {
    for (const softhalf_dtype dtype : {SOFTHALF_BF16, SOFTHALF_FP32}) {
      Tensor x(Flat(dtype, random.Between(200, 300)));
      x.Fill([&] { return random.Uniform(-1, 1); });
      const Tensor weight = Tensor::Filled(x.layout(), 0x1p-70), y(x.layout());
      softhalf_norm_args args = softhalf_norm_defaults(x.layout());
      args.weight = weight.layout();
      for (const auto norm : {softhalf_rms_norm, softhalf_layer_norm}) {
        for (const bool flushes : {false, true}) {
          args.flags = flushes ? SOFTHALF_FLUSH_TINY : 0;
          ASSERT_TRUE(Ok(norm(nullptr, &args, x.data(), nullptr, weight.data(), nullptr, nullptr,
                              y.data(), nullptr)));
          EXPECT_EQ(static_cast<bool>(y.SameAs(Tensor::Filled(x.layout(), 0))), flushes);
        }
      }
    }
  });
}

Shape OneRow(Random& random) { return {1, 1, random.Between(1, random.OneIn(100) ? 65536 : 100)}; }

constexpr double kLeastNormal = 0x1p-126;

TEST_AT_EACH_LEVEL(Norm, MeetsItsBoundForAnyFiniteRow) {
  Property(600, [](Random& random) {
    Operands make(random);
    const Shape shape = OneRow(random);
    const Layer layer = Layer::Any(random, make, shape);
    const Tensor y = layer.Forward(make.Blank(shape));
    const Exact exact = ExactNorm(layer.x.Row(), layer.is_layer, layer.epsilon);
    for (size_t j = 0; j < shape.cols; ++j) {
      const double weight = layer.Weight(j), bias = layer.bias.count() > 0 ? layer.bias[j] : 0;
      const double n = layer.is_layer ? exact.largest : exact.n[j];
      const double bound =
          (layer.is_layer ? 0x1p-20 : 0x1p-21) * (std::abs(n * weight) + std::abs(bias));
      ASSERT_TRUE(NearRounded(y.dtype(), y[j], exact.n[j] * weight + bias, bound + kLeastNormal))
          << j;
    }
  });
}

TEST_AT_EACH_LEVEL(Norm, BackwardMeetsItsBoundForAnyFiniteRow) {
  Property(400, [](Random& random) {
    Operands make(random);
    const Shape shape = OneRow(random);
    const Layer layer = Layer::Any(random, make, shape);
    const Tensor dx = layer.Forward(make.Blank(shape)), dy = make.Uniform(shape);
    layer.Backward(dy, Tensor(), dx, Tensor(), Tensor());
    const Exact exact = ExactNorm(layer.x.Row(), layer.is_layer, layer.epsilon);
    Vector g = dy.Row();
    double largest = 0, mean = 0;
    const auto count = static_cast<double>(g.size());
    for (size_t j = 0; j < g.size(); ++j) {
      g[j] *= layer.Weight(j);
      largest = std::max(largest, std::abs(g[j]));
      if (layer.is_layer) mean += g[j] / count;
    }
    const double along = Dot(g, exact.n) / count;
    const double bound = 0x1p-19 * largest * (1 + exact.largest * exact.largest) * exact.inverse;
    for (size_t j = 0; j < g.size(); ++j) {
      const double expected = (g[j] - mean - exact.n[j] * along) * exact.inverse;
      ASSERT_TRUE(NearRounded(dx.dtype(), dx[j], expected, bound + kLeastNormal)) << j;
    }
  });
}

TEST_AT_EACH_LEVEL(Norm, BackwardIsTheDerivativeOfTheForwardPass) {
  Property(20, [](Random& random) {
    Operands make(random, SOFTHALF_FP32);
    const size_t cols = random.Between(5, 20);
    const Shape shape = {2, 2, cols}, row = {1, 1, cols};
    const Layer layer = {random.OneIn(2), make.Uniform(shape), make.Uniform(row), make.Uniform(row),
                         0.1f};
    const Tensor dx = layer.Forward(make.Blank(shape)), dweight = make.Blank(row),
                 dbias = make.Blank(row);
    const Tensor dy = make.Uniform(shape), dsum = make.Uniform(shape);
    layer.Backward(dy, dsum, dx, dweight, dbias);
    const Vector arriving = Values(dy), bypassing = Values(dsum);
    const auto loss = [&](const Vector& x, const Vector& weight, const Vector& bias) {
      Vector y;
      for (const double* start = x.data(); y.size() < x.size(); start += cols) {
        const Exact exact = ExactNorm(Vector(start, start + cols), layer.is_layer, layer.epsilon);
        for (size_t j = 0; j < cols; ++j) y.push_back(exact.n[j] * weight[j] + bias[j]);
      }
      return Dot(y, arriving) + Dot(x, bypassing);
    };
    const Vector x = Values(layer.x), weight = layer.weight.Row(), bias = layer.bias.Row();
    ExpectGradient(Values(dx), x, [&](const Vector& v) { return loss(v, weight, bias); }, 1e-5);
    ExpectGradient(dweight.Row(), weight, [&](const Vector& v) { return loss(x, v, bias); }, 1e-5);
    ExpectGradient(dbias.Row(), bias, [&](const Vector& v) { return loss(x, weight, v); }, 1e-5);
  });
}

Vector Normalized(bool is_layer, softhalf_dtype dtype, const Vector& x, float epsilon = 1e-5f) {
  const Layer layer = {is_layer, Tensor(dtype, x), Tensor(), Tensor(), epsilon};
  return layer.Forward(Tensor(layer.x.layout())).Row();
}

TEST_AT_EACH_LEVEL(Norm, KnownCases) {
  for (const size_t times : {1, 8, 19}) {
    const auto row = [&](double a, double b) { return Repeated({a, b}, times); };
    EXPECT_EQ(Normalized(false, SOFTHALF_FP16, row(300, 300)), row(1, 1));
    EXPECT_EQ(Normalized(false, SOFTHALF_BF16, row(0, 0), 0), row(0, 0));
    for (const softhalf_dtype dtype : kFloats) {
      EXPECT_EQ(Normalized(true, dtype, row(5, 5), 1e-12f), row(0, 0));
      EXPECT_EQ(Normalized(true, dtype, Vector(2 * times, oracle::Largest(dtype)), 0), row(0, 0));
    }
    for (const bool is_layer : {false, true}) {
      EXPECT_EQ(Normalized(is_layer, SOFTHALF_BF16, row(3e38, -3e38)), row(1, -1));
      EXPECT_EQ(Normalized(is_layer, SOFTHALF_BF16, row(2e-38, -2e-38), 0), row(1, -1));
    }
  }
}

TEST_AT_EACH_LEVEL(Norm, AnFp32ResidualOutgrowsFp16) {
  for (const size_t count : {2, 16, 38}) {
    const Layer layer = {false, Tensor(SOFTHALF_FP16, Vector(count, 40000)), Tensor(), Tensor()};
    const Tensor sum(Flat(SOFTHALF_FP32, count)), y(layer.x.layout());
    softhalf_norm_args args = layer.Args(y.layout());
    args.residual = args.x;
    args.sum = sum.layout();
    layer.Forward(args, layer.x.data(), sum.data(), y.data());
    EXPECT_EQ(sum.Row(), Vector(count, 80000));
    EXPECT_EQ(y.Row(), Vector(count, 1));
  }
}

TEST_AT_EACH_LEVEL(Norm, ARowWithInfOrNaNIsAllNaN) {
  for (const double special : {oracle::kInf, -oracle::kInf, oracle::kNaN}) {
    for (const size_t where : {0, 5, 18}) {
      Vector x(19, 1);
      x[where] = special;
      for (const bool is_layer : {false, true}) {
        for (const double y : Normalized(is_layer, SOFTHALF_BF16, x)) ASSERT_TRUE(std::isnan(y));
      }
    }
  }
}

TEST_F(CppArguments, NormsRefuseBadArguments) {
  const auto forward = [&](auto field, auto value) {
    softhalf::NormOptions options;
    options.*field = value;
    return layer_norm(nullptr, x_, y_, options);
  };
  using Options = softhalf::NormOptions;
  EXPECT_TRUE(Refused(forward(&Options::epsilon, -1.0f), SOFTHALF_BAD_VALUE, "epsilon"));
  EXPECT_TRUE(Refused(forward(&Options::epsilon, NAN), SOFTHALF_BAD_VALUE, "epsilon"));
  EXPECT_TRUE(Refused(forward(&Options::weight, z_), SOFTHALF_BAD_SHAPE, "weight"));
  EXPECT_TRUE(Refused(forward(&Options::bias, odd_), SOFTHALF_BAD_SHAPE, "bias"));
  EXPECT_TRUE(Refused(forward(&Options::residual, z_), SOFTHALF_BAD_DTYPE, "sum"));
  EXPECT_TRUE(
      Refused(rms_norm_backward(nullptr, x_, statistics_, odd_, y_), SOFTHALF_BAD_SHAPE, "dy"));
}

}  // namespace
}  // namespace test::norm_test
