#include "support/arrays.h"

namespace test::channel_norm_test {
namespace {

using namespace softhalf;

// A batch norm has no groups.
struct Norm {
  size_t ChannelOf(size_t i) const { return i / (CountOf(dims) / dims[0] / dims[1]) % dims[1]; }
  size_t SetOf(size_t i) const {
    return groups == 0 ? ChannelOf(i) : i / (CountOf(dims) / dims[0] / groups);
  }
  size_t Sets() const { return groups == 0 ? dims[1] : dims[0] * groups; }

  Vector Means(const Vector& x) const {
    Vector means(Sets());
    for (size_t i = 0; i < x.size(); ++i)
      means[SetOf(i)] += x[i] * static_cast<double>(Sets()) / static_cast<double>(x.size());
    return means;
  }
  Vector Variances(Vector x) const {
    const Vector means = Means(x);
    for (size_t i = 0; i < x.size(); ++i) x[i] = std::pow(x[i] - means[SetOf(i)], 2);
    return Means(x);
  }
  Vector Apply(Vector x, const Vector& weight, const Vector& bias, const Vector& means,
               const Vector& variances) const {
    for (size_t i = 0; i < x.size(); ++i)
      x[i] =
          (x[i] - means[SetOf(i)]) / std::sqrt(variances[SetOf(i)] + 1e-5f) * weight[ChannelOf(i)] +
          bias[ChannelOf(i)];
    return x;
  }
  Vector Apply(const Vector& x, const Vector& weight, const Vector& bias) const {
    return Apply(x, weight, bias, Means(x), Variances(x));
  }

  Status Run(const Array& x, const Array& y, const ChannelNormOptions& options) const {
    return groups == 0 ? batch_norm_training(nullptr, x, {}, y, options)
                       : group_norm(nullptr, x, groups, y, options);
  }

  Dims dims;
  size_t groups;
};

Norm AnyNorm(Random& random, size_t most) {
  const size_t groups = random.Below(3);
  return {{random.Between(2, 3), 2 * random.Between(1, 2), random.Between(3, most),
           random.Between(1, 2)},
          groups};
}

TEST_AT_EACH_LEVEL(ChannelNorm, MeetsItsBound) {
  Property(15, [](Random& random) {
    const Norm norm = AnyNorm(random, random.OneIn(8) ? 2500 : 40);
    const softhalf_dtype dtype = random.Dtype();
    const double scale = dtype == SOFTHALF_FP16 ? 1 : random.Pick({1.0, 0x1p90, 0x1p-20});
    Array x(random, dtype, norm.dims, random.Pick({0.0, 30.0}));
    Vector values = x.Get();
    for (double& value : values) value *= scale;
    x.Set(values);
    const Array weight(random, random.Dtype(), {norm.dims[1]}),
        bias(random, random.Dtype(), {norm.dims[1]}), y(random, random.Dtype(), norm.dims);
    ASSERT_TRUE(Ok(norm.Run(x, y, {weight, bias})));
    const Vector means = norm.Means(values), variances = norm.Variances(values),
                 gains = weight.Get(), offsets = bias.Get();
    const Vector n = Abs(norm.Apply(values, Vector(4, 1), Vector(4, 0)));
    const double largest = *std::max_element(n.begin(), n.end());
    Vector bounds(n.size());
    for (size_t i = 0; i < n.size(); ++i) {
      const double gain = std::abs(gains[norm.ChannelOf(i)]);
      bounds[i] = 0x1p-16 * (largest * gain + std::abs(offsets[norm.ChannelOf(i)])) +
                  0x1p-23 * gain * std::abs(means[norm.SetOf(i)]) /
                      std::sqrt(variances[norm.SetOf(i)] + 1e-5);
    }
    EXPECT_TRUE(AllNear(y, norm.Apply(values, gains, offsets), 1, bounds));
  });
}

TEST(ChannelNorms, GradientsMatchFiniteDifferences) {
  Property(15, [](Random& random) {
    const Norm norm = AnyNorm(random, 4);
    const bool is_frozen = norm.groups == 0 && random.OneIn(2);
    const Dims channels = {norm.dims[1]};
    const Array x(random, random.Dtype(), norm.dims), dy(random, random.Dtype(), norm.dims),
        dx(random, SOFTHALF_FP32, norm.dims);
    const Array weight(random, random.Dtype(), channels), mean(random, SOFTHALF_FP32, channels),
        variance(random, SOFTHALF_FP32, channels, 3);
    const Array dweight(SOFTHALF_FP32, channels), dbias(SOFTHALF_FP32, channels);
    std::vector<float> statistics(2 * norm.Sets());
    const ChannelNormOptions options = {weight, {}, statistics.data()};
    ASSERT_TRUE(Ok(norm.Run(x, dx, options)));
    ASSERT_TRUE(
        Ok(norm.groups != 0
               ? group_norm_backward(nullptr, x, norm.groups, dy, {dx, dweight, dbias}, options)
               : batch_norm_backward(
                     nullptr, x, dy, {dx, dweight, dbias}, options,
                     is_frozen ? FrozenStatistics{mean, variance} : FrozenStatistics{})));
    const Vector inputs = x.Get(), gains = weight.Get(), zeros(gains.size()), arriving = dy.Get();
    const auto loss = [&](const Vector& v, const Vector& w, const Vector& b) {
      return Dot(is_frozen ? norm.Apply(v, w, b, mean.Get(), variance.Get()) : norm.Apply(v, w, b),
                 arriving);
    };
    ExpectGradient(dx.Get(), inputs, [&](const Vector& v) { return loss(v, gains, zeros); }, 5e-5);
    ExpectGradient(
        dweight.Get(), gains, [&](const Vector& w) { return loss(inputs, w, zeros); }, 2e-5);
    ExpectGradient(
        dbias.Get(), zeros, [&](const Vector& b) { return loss(inputs, gains, b); }, 2e-5);
  });
}

TEST(BatchNorm, KeepsRunningStatisticsAndInfersFromThem) {
  Property(5, [](Random& random) {
    const Norm norm = {{3, 5, 7}, 0};
    const Array x(random, random.Dtype(), norm.dims, 1), y(random, SOFTHALF_FP32, norm.dims),
        weight(random, random.Dtype(), {5});
    const Array mean = Array(SOFTHALF_FP32, {5}).Set({2}),
                variance = Array(SOFTHALF_FP32, {5}).Set({4});
    ASSERT_TRUE(Ok(batch_norm_training(nullptr, x, {mean, variance, 0.25f}, y)));
    Vector means = norm.Means(x.Get()), variances = norm.Variances(x.Get());
    for (double& each : means) each = 1.5 + each / 4;
    for (double& each : variances) each = 3 + each * 21 / 20 / 4;
    EXPECT_TRUE(AllNear(mean, means, 0x1p-21, {1}));
    EXPECT_TRUE(AllNear(variance, variances, 0x1p-20, {1}));
    ASSERT_TRUE(Ok(batch_norm(nullptr, x, {mean, variance}, y, {weight})));
    const Vector exact = norm.Apply(x.Get(), weight.Get(), Vector(5), mean.Get(), variance.Get());
    EXPECT_TRUE(AllNear(y, exact, 0x1p-21, Abs(exact)));
  });
}

TEST(BatchNorm, FoldsIntoTheConvolutionBeforeIt) {
  Property(6, [](Random& random) {
    const bool transposed = random.OneIn(2);
    const auto any = [&](const Dims& dims, double centre = 0) {
      return Array(random, SOFTHALF_FP32, dims, centre);
    };
    const Array x = any({2, 4, 5}), weights = any(transposed ? Dims{4, 3, 3} : Dims{6, 2, 3}),
                bias = any({6});
    const Array gain = any({6}), shift = any({6}), mean = any({6}), variance = any({6}, 3),
                apart = any({2, 6, 5}), together = any({2, 6, 5});
    ConvolutionOptions layer = {window(1, 1), 2, bias};
    layer.flags = transposed ? softhalf_flags{SOFTHALF_TRANSPOSED} : 0;
    ASSERT_TRUE(Ok(convolution(nullptr, x, weights, apart, layer)));
    ASSERT_TRUE(Ok(batch_norm(nullptr, apart, {mean, variance}, apart, {gain, shift})));
    ASSERT_TRUE(Ok(
        fold_batch_norm(nullptr, weights, layer, {mean, variance}, {gain, shift}, weights, bias)));
    ASSERT_TRUE(Ok(convolution(nullptr, x, weights, together, layer)));
    EXPECT_TRUE(AllNear(together, apart.Get(), 1e-5, {1}));
  });
}

TEST_AT_EACH_LEVEL(GroupNorm, SquaresMayOutgrowFp16AndAConstantSetGivesZero) {
  for (const bool last : {false, true}) {
    Array x(SOFTHALF_FP16, {1, 4, 64, 64}, last);
    ASSERT_TRUE(Ok(group_norm(nullptr, x.Set({-768, 768}), 1, x)));
    EXPECT_EQ(x.Get(), Repeated({-1, 1}, 8192));
    ASSERT_TRUE(Ok(instance_norm(nullptr, x.Set({1000.1}), x)));
    EXPECT_EQ(x.Get(), Vector(16384));
  }
}

TEST(ChannelNorms, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {2, 4, 3}), y(SOFTHALF_BF16, {2, 4, 3}), one(SOFTHALF_BF16, {1, 4}),
      three(SOFTHALF_FP32, {3}), four(SOFTHALF_FP32, {4});
  EXPECT_TRUE(Blames(group_norm(nullptr, x, 3, y), SOFTHALF_BAD_VALUE, "groups"));
  EXPECT_TRUE(Blames(group_norm(nullptr, three, 1, three), SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(Blames(group_norm(nullptr, x, 2, one), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(instance_norm(nullptr, x, y, {three}), SOFTHALF_BAD_SHAPE, "weight"));
  EXPECT_TRUE(
      Blames(instance_norm(nullptr, x, y, {{}, {}, nullptr, -1}), SOFTHALF_BAD_VALUE, "epsilon"));
  EXPECT_TRUE(Blames(batch_norm(nullptr, x, {}, y), SOFTHALF_BAD_DTYPE, "mean"));
  EXPECT_TRUE(Blames(batch_norm(nullptr, x, {four}, y), SOFTHALF_BAD_DTYPE, "variance"));
  EXPECT_TRUE(Blames(batch_norm_training(nullptr, one, {}, one), SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(
      Blames(batch_norm_training(nullptr, x, {{}, {}, 2}, y), SOFTHALF_BAD_VALUE, "momentum"));
  EXPECT_TRUE(
      Blames(batch_norm_backward(nullptr, x, y, {y}, {}), SOFTHALF_NULL_POINTER, "statistics"));
  EXPECT_TRUE(Blames(instance_norm_backward(nullptr, x, one, {y}, {}), SOFTHALF_BAD_SHAPE, "dy"));
  EXPECT_TRUE(Blames(fold_batch_norm(nullptr, x, {}, {four, four}, {}, y, three),
                     SOFTHALF_BAD_SHAPE, "mean"));
}

}  // namespace
}  // namespace test::channel_norm_test
