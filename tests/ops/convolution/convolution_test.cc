#include "support/arrays.h"

namespace test::convolution_test {
namespace {

using namespace softhalf;

struct Geometry {
  // The convolution in double. A transposed one scatters along the same links.
  Vector Apply(const Vector& input, const Vector& factors) const {
    Vector output(CountOf(y));
    const Dims &wide = transposed ? y : x, &narrow = transposed ? x : y;
    const Dims filter(weights.begin() + 1, weights.end());
    for (size_t i = 0; i < CountOf(narrow); ++i) {
      const Dims at = Unflatten(i, narrow);
      for (size_t j = 0; j < CountOf(filter); ++j) {
        const Dims tap = Unflatten(j, filter);
        Dims other = {at[0], at[1] / (weights[0] / options.groups) * weights[1] + tap[0]};
        bool is_inside = true;
        for (size_t k = 0; k + 2 < x.size(); ++k) {
          const softhalf_window& w = options.window;
          other.push_back(at[2 + k] * w.stride[k] + tap[1 + k] * w.dilation[k] - w.pad_before[k]);
          is_inside &= other.back() < wide[2 + k];
        }
        if (!is_inside) continue;
        const size_t link = Flatten(other, wide);
        output[transposed ? link : i] +=
            input[transposed ? i : link] * factors[at[1] * CountOf(filter) + j];
      }
    }
    return output;
  }

  bool transposed;
  ConvolutionOptions options;
  Dims x, weights, y;
};

Geometry AnyGeometry(Random& random, size_t most_channels, size_t most_side) {
  Geometry g = {random.OneIn(3), {}, {}, {}, {}};
  const size_t axes = random.Between(1, 3),
               groups = g.options.groups = random.Pick<size_t>({1, 1, 2, 3});
  const size_t channels = random.OneIn(3) ? 1 : random.Between(1, most_channels),
               cols = random.Between(1, 3);
  g.options.flags = g.transposed ? softhalf_flags{SOFTHALF_TRANSPOSED} : 0;
  g.x = {random.Between(1, 2), groups * channels};
  g.weights = g.transposed ? Dims{groups * channels, cols} : Dims{groups * cols, channels};
  g.y = {g.x[0], groups * cols};
  softhalf_window& w = g.options.window;
  for (size_t k = 0; k < axes; ++k) {
    const size_t kernel = random.Between(1, axes == 3 ? 2 : 3),
                 count = random.Between(1, most_side / axes);
    w.stride[k] = random.Between(1, 3);
    w.dilation[k] = random.Between(1, 2);
    const size_t span = (count - 1) * w.stride[k] + (kernel - 1) * w.dilation[k] + 1;
    w.pad_before[k] = random.Below(std::min<size_t>(span, 3));
    w.pad_after[k] = random.Below(std::min<size_t>(span - w.pad_before[k], 3));
    const size_t size = span - w.pad_before[k] - w.pad_after[k] + random.Below(w.stride[k]);
    g.weights.push_back(kernel);
    g.x.push_back(g.transposed ? count : size);
    g.y.push_back(g.transposed ? size : count);
  }
  return g;
}

TEST_AT_EACH_LEVEL(Convolution, MeetsItsBoundOnAnyGeometry) {
  Property(40, [](Random& random) {
    Geometry g = AnyGeometry(random, 30, 7);
    const Array x(random, random.Dtype(), g.x), weights(random, random.Dtype(), g.weights),
        y(random, random.Dtype(), g.y);
    const Array bias(random, random.Dtype(), {g.y[1]}), residual(random, random.Dtype(), g.y);
    g.options.bias = bias;
    g.options.residual = residual;
    g.options.function = SOFTHALF_LEAKY_RELU;
    g.options.negative_slope = 0.25f;
    PackedFilters packed;
    ASSERT_TRUE(Ok(packed.pack(nullptr, weights, g.options)));
    ASSERT_TRUE(
        Ok(convolution(nullptr, x, random.OneIn(2) ? InputTensor(packed) : weights, y, g.options)));
    Vector exact = g.Apply(x.Get(), weights.Get()),
           scale = g.Apply(Abs(x.Get()), Abs(weights.Get()));
    const Vector added = residual.Get(), offsets = bias.Get();
    for (size_t i = 0; i < exact.size(); ++i) {
      const double offset = offsets[Unflatten(i, g.y)[1]];
      exact[i] = std::max(exact[i] + offset + added[i], (exact[i] + offset + added[i]) / 4);
      scale[i] = 132 * scale[i] + 2 * (scale[i] + std::abs(offset) + std::abs(added[i]));
    }
    EXPECT_TRUE(AllNear(y, exact, 0x1p-24, scale));
  });
}

TEST(Convolutions, GradientsMatchFiniteDifferences) {
  Property(20, [](Random& random) {
    const Geometry g = AnyGeometry(random, 2, 4);
    const Array x(random, random.Dtype(), g.x), weights(random, random.Dtype(), g.weights),
        dy(random, random.Dtype(), g.y);
    const Array dx(random, SOFTHALF_FP32, g.x), dweights(random, SOFTHALF_FP32, g.weights),
        dbias(SOFTHALF_FP32, {g.y[1]});
    ASSERT_TRUE(
        Ok(convolution_backward(nullptr, x, weights, dy, {dx, dweights, dbias}, g.options)));
    const Vector inputs = x.Get(), factors = weights.Get(), arriving = dy.Get();
    ExpectGradient(
        dx.Get(), inputs, [&](const Vector& v) { return Dot(g.Apply(v, factors), arriving); },
        2e-5);
    ExpectGradient(
        dweights.Get(), factors, [&](const Vector& v) { return Dot(g.Apply(inputs, v), arriving); },
        2e-5);
    ExpectGradient(
        dbias.Get(), Vector(g.y[1]),
        [&](const Vector& bias) {
          double loss = 0;
          for (size_t i = 0; i < arriving.size(); ++i)
            loss += arriving[i] * bias[Unflatten(i, g.y)[1]];
          return loss;
        },
        2e-5);
  });
}

TEST_AT_EACH_LEVEL(Convolution, OneByOneHasTheBitsOfGemm) {
  Property(6, [](Random& random) {
    const size_t k = random.Between(1, 400), m = random.Between(1, 20), n = random.Between(1, 40);
    Tensor a(softhalf_matrix(random.Dtype(), k, m)), b(softhalf_matrix(random.Dtype(), n, k)),
        bias(softhalf_matrix(random.Dtype(), n, 1));
    for (Tensor* each : {&a, &b, &bias}) each->Fill([&] { return random.Spread(-5, 2); });
    const Tensor y(softhalf_matrix(SOFTHALF_FP32, n, m)), c(y.layout());
    softhalf_gemm_args args = softhalf_gemm_defaults(b.layout(), a.layout(), c.layout());
    args.bias = bias.layout();
    ASSERT_TRUE(Ok(softhalf_gemm_activation(nullptr, &args, SOFTHALF_GELU, b.data(), a.data(),
                                            bias.data(), c.data())));
    const auto as = [](const Tensor& matrix, const Dims& dims) {
      return Array(matrix.dtype(), dims).layout();
    };
    ASSERT_TRUE(Ok(convolution(nullptr, {a.data(), as(a, {1, k, m})}, {b.data(), as(b, {n, k, 1})},
                               {y.data(), as(y, {1, n, m})},
                               {window(), 1, {bias.data(), as(bias, {n})}, SOFTHALF_GELU})));
    EXPECT_TRUE(y.SameAs(c));
  });
}

TEST(Convolutions, GradientsOfALargeBatchAreNotSummedIn16Bits) {
  for (const softhalf_dtype dtype : kHalves) {
    const Array x = Array(dtype, {3072, 1, 3, 3}).Set({1}),
                dy = Array(dtype, {3072, 1, 1, 1}).Set({1});
    const Array dweights(dtype, {1, 1, 2, 2}), dbias(dtype, {1});
    ASSERT_TRUE(Ok(convolution_backward(nullptr, x, {nullptr, dweights.layout()}, dy,
                                        {{}, dweights, dbias}, {window(1, 0, 2)})));
    EXPECT_EQ(dweights.Get(), Vector(4, 3072));
    EXPECT_EQ(dbias.Get(), Vector{3072});
  }
}

TEST_AT_EACH_LEVEL(Convolution, PaddingIsAZeroThatMeetsItsWeight) {
  const Array x = Array(SOFTHALF_BF16, {1, 1, 3}).Set({1}), y(SOFTHALF_BF16, {1, 1, 3});
  ASSERT_TRUE(Ok(convolution(nullptr, x, Array(SOFTHALF_BF16, {1, 1, 3}).Set({oracle::kInf, 1, 1}),
                             y, {window(1, 1)})));
  EXPECT_TRUE(std::isnan(y.Get()[0]));
  EXPECT_EQ(y.Get()[1], oracle::kInf);
}

TEST(Convolutions, OutputGivesTheShapeAndKeepsTheLayout) {
  const Array x(SOFTHALF_FP16, {2, 6, 11, 8}, true), weights(SOFTHALF_FP16, {6, 2, 3, 4});
  softhalf_convolution_args args =
      softhalf_convolution_defaults(x.layout(), weights.layout(), window(2, 1));
  EXPECT_EQ(Dims(args.y.sizes, args.y.sizes + 4), (Dims{2, 6, 6, 4}));
  EXPECT_EQ(Dims(args.y.strides, args.y.strides + 4), (Dims{144, 1, 24, 6}));
  args.flags = SOFTHALF_TRANSPOSED;
  args.groups = 2;
  args.y = softhalf_convolution_output(&args);
  EXPECT_EQ(Dims(args.y.sizes, args.y.sizes + 4), (Dims{2, 4, 21, 16}));
}

TEST(Convolutions, RefusesABadShapeByNameAndWritesNothing) {
  const auto ones = [](const Dims& dims) { return Array(SOFTHALF_BF16, dims).Set({1}); };
  const Array x = ones({1, 4, 5, 5}), weights = ones({6, 4, 3, 3}), y = ones({1, 6, 3, 3});
  const auto blames = [&](const InputTensor& input, const InputTensor& filters,
                          const ConvolutionOptions& options, softhalf_code code, const char* name) {
    return Blames(convolution(nullptr, input, filters, y, options), code, name);
  };
  EXPECT_TRUE(blames(ones({4, 5}), weights, {}, SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(blames(ones({1, 3, 5, 5}), weights, {}, SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(blames(ones({1, 4, 2, 5}), weights, {}, SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(blames(x, ones({6, 4, 3}), {}, SOFTHALF_BAD_SHAPE, "weights"));
  EXPECT_TRUE(blames(x, weights, {window(1, 1)}, SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(blames(x, weights, {window(0)}, SOFTHALF_BAD_VALUE, "window"));
  EXPECT_TRUE(blames(x, weights, {window(1, SIZE_MAX)}, SOFTHALF_TOO_LARGE, "window"));
  EXPECT_TRUE(blames(x, weights, {window(), 4}, SOFTHALF_BAD_VALUE, "groups"));
  EXPECT_TRUE(blames(x, weights, {window(), 1, ones({4})}, SOFTHALF_BAD_SHAPE, "bias"));
  EXPECT_TRUE(blames(x, weights, {window(), 1, {}, 99}, SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(blames(x, weights, {window(), 1, {}, 0, x}, SOFTHALF_BAD_SHAPE, "residual"));
  EXPECT_TRUE(Blames(convolution_backward(nullptr, x, weights, x, {y}), SOFTHALF_BAD_SHAPE, "dy"));
  EXPECT_TRUE(Blames(convolution_backward(nullptr, x, weights, ones(y.dims()), {y}),
                     SOFTHALF_BAD_SHAPE, "dx"));

  // Packed weights serve only the convolution that they were packed for.
  PackedFilters packed;
  EXPECT_TRUE(blames(x, packed, {}, SOFTHALF_BAD_SHAPE, "weights"));
  ASSERT_TRUE(Ok(packed.pack(nullptr, weights)));
  EXPECT_TRUE(blames(ones({1, 8, 5, 5}), packed, {window(), 2}, SOFTHALF_BAD_SHAPE, "weights"));
  EXPECT_TRUE(blames(x, {ones({600}).data(), softhalf_packed_weights(weights.layout())}, {},
                     SOFTHALF_BAD_VALUE, "weights"));
  EXPECT_TRUE(Blames(convolution_backward(nullptr, x, packed, y, {ones(x.dims())}),
                     SOFTHALF_BAD_STRIDE, "weights"));
  EXPECT_TRUE(Blames(copy(nullptr, packed, weights), SOFTHALF_BAD_STRIDE, "x"));
  EXPECT_EQ(y.Get(), Vector(54, 1));
}

}  // namespace
}  // namespace test::convolution_test
