#include "support/arrays.h"

namespace test::pooling_test {
namespace {

using namespace softhalf;

// The weight of an input in an output, along a spatial axis.
using Kernel = std::function<double(size_t axis, double output, double input)>;

// Applies a separable linear map in double, one axis after the other.
Vector Apply(const Kernel& kernel, Vector values, Dims dims, const Dims& to) {
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    const size_t inputs = dims[axis],
                 inner = CountOf(Dims(dims.begin() + static_cast<ptrdiff_t>(axis) + 1, dims.end()));
    dims[axis] = to[axis];
    Vector next(CountOf(dims));
    for (size_t o = 0; o < to[axis]; ++o) {
      for (size_t i = 0; i < inputs; ++i) {
        const double weight = kernel(axis - 2, static_cast<double>(o), static_cast<double>(i));
        for (size_t j = 0; j < next.size() / to[axis]; ++j)
          next[(j / inner * to[axis] + o) * inner + j % inner] +=
              weight * values[(j / inner * inputs + i) * inner + j % inner];
      }
    }
    values = next;
  }
  return values;
}

Dims AnyImage(Random& random) {
  Dims dims = {random.Between(1, 2), random.Between(1, 2)};
  for (size_t axes = random.Between(1, 3), i = 0; i < axes; ++i)
    dims.push_back(random.Between(3, 12 / axes));
  return dims;
}

// `forward` and `backward` take the source and the result.
template <class Forward, class Backward>
void ExpectLinearMap(Random& random, const Dims& from, const Dims& to, const Kernel& kernel,
                     double bound, const Forward& forward, const Backward& backward) {
  const Array x(random, random.Dtype(), from), y(random, random.Dtype(), to),
      dx(random, SOFTHALF_FP32, from);
  ASSERT_TRUE(Ok(backward(y, dx)));
  const Vector dy = y.Get();
  ExpectGradient(
      dx.Get(), x.Get(), [&](const Vector& v) { return Dot(Apply(kernel, v, from, to), dy); },
      5e-5);
  ASSERT_TRUE(Ok(forward(x, y)));
  EXPECT_TRUE(AllNear(y, Apply(kernel, x.Get(), from, to), bound, {2}));
}

TEST(Pooling, AveragesAndTheirGradientsMatchDoublePrecision) {
  Property(30, [](Random& random) {
    const Dims from = AnyImage(random);
    const bool adapts = random.OneIn(3);
    const softhalf_pooling_kind kind =
        adapts ? SOFTHALF_ADAPTIVE_AVERAGE_POOL : SOFTHALF_AVERAGE_POOL;
    const size_t size = random.Between(2, 3), stride = random.Between(1, 3),
                 padding = random.Below(2);
    PoolingOptions options(size, window(stride, padding));
    options.flags = random.MaybeFlag(SOFTHALF_CEIL_MODE) | random.MaybeFlag(SOFTHALF_COUNT_PADDING);
    Dims to = from;
    for (size_t i = 2; i < to.size(); ++i) {
      const double steps =
          static_cast<double>(from[i] + 2 * padding - size) / static_cast<double>(stride);
      to[i] = 1 + static_cast<size_t>((options.flags & SOFTHALF_CEIL_MODE) != 0 ? std::ceil(steps)
                                                                                : steps);
      if ((to[i] - 1) * stride >= from[i] + padding) --to[i];
      if (adapts) to[i] = random.Between(1, 6);
    }
    const auto kernel = [&](size_t axis, double o, double i) {
      const auto inputs = static_cast<double>(from[2 + axis]),
                 outputs = static_cast<double>(to[2 + axis]);
      const double margin = !adapts && (options.flags & SOFTHALF_COUNT_PADDING) != 0
                                ? static_cast<double>(padding)
                                : 0;
      const double start = adapts ? std::floor(o * inputs / outputs)
                                  : o * static_cast<double>(stride) - static_cast<double>(padding);
      const double end =
          adapts ? std::ceil((o + 1) * inputs / outputs) : start + static_cast<double>(size);
      return i >= start && i < end ? 1 / (std::min(end, inputs + margin) - std::max(start, -margin))
                                   : 0;
    };
    ExpectLinearMap(
        random, from, to, kernel, 80 * 0x1p-24,
        [&](const Array& x, const Array& y) { return pooling(nullptr, kind, x, y, options); },
        [&](const Array& dy, const Array& dx) {
          return pooling_backward(nullptr, kind, dy, dx, options);
        });
  });
}

double Filter(softhalf_interpolation interpolation, double a, double x) {
  x = std::abs(x);
  if (interpolation == SOFTHALF_LINEAR) return std::max(1 - x, 0.0);
  return x < 1   ? (a + 2) * x * x * x - (a + 3) * x * x + 1
         : x < 2 ? a * (x - 1) * (x - 2) * (x - 2)
                 : 0;
}

TEST(Resize, ValuesAndGradientsMatchDoublePrecision) {
  Property(40, [](Random& random) {
    const Dims from = AnyImage(random);
    Dims to = from;
    const auto interpolation =
        static_cast<softhalf_interpolation>(random.Between(SOFTHALF_NEAREST, SOFTHALF_CUBIC));
    const bool copies = interpolation < SOFTHALF_LINEAR;
    // A power of two, or nearest could fall on either side of a tie.
    for (size_t i = 2; i < to.size(); ++i)
      to[i] = copies ? random.Pick<size_t>({1, 2, 4, 8}) : random.Between(1, 9);
    const softhalf_flags flags =
        copies ? 0 : random.Pick<softhalf_flags>({0, SOFTHALF_ALIGN_CORNERS, SOFTHALF_ANTIALIAS});
    const auto kernel = [&](size_t axis, double o, double i) {
      const auto inputs = static_cast<double>(from[2 + axis]),
                 outputs = static_cast<double>(to[2 + axis]);
      const double spacing = inputs / outputs;
      if (copies)
        return i == std::floor((o + (interpolation == SOFTHALF_NEAREST ? 0 : 0.5)) * spacing) ? 1.0
                                                                                              : 0.0;
      const double place = flags == SOFTHALF_ALIGN_CORNERS
                               ? o * (inputs - 1) / std::max(outputs - 1, 1.0)
                               : (o + 0.5) * spacing - 0.5;
      double weight = 0, total = 0;
      for (int step = -3; step < inputs + 3; ++step) {
        const double tap = step, nearest = std::clamp(tap, 0.0, inputs - 1);
        const double share =
            flags != SOFTHALF_ANTIALIAS ? Filter(interpolation, -0.75, tap - place)
            : nearest == tap ? Filter(interpolation, -0.5, (tap - place) / std::max(spacing, 1.0))
                             : 0;
        weight += nearest == i ? share : 0;
        total += share;
      }
      return weight / total;
    };
    ExpectLinearMap(
        random, from, to, kernel, copies ? 0 : 16 * 0x1p-20,
        [&](const Array& x, const Array& y) {
          return resize(nullptr, interpolation, x, y, {flags});
        },
        [&](const Array& dy, const Array& dx) {
          return resize_backward(nullptr, interpolation, dy, dx, {flags});
        });
  });
}

TEST(Pooling, MaximaAndTheirGradientsMatchDoublePrecision) {
  Property(20, [](Random& random) {
    const Dims from = AnyImage(random);
    const size_t stride = random.Between(1, 2), dilation = random.Between(1, 2);
    PoolingOptions options(2, window(stride, 1, dilation));
    Dims to = from;
    for (size_t i = 2; i < to.size(); ++i) to[i] = (from[i] + 1 - dilation) / stride + 1;
    const auto maxima = [&](const Vector& x) {
      Vector y(CountOf(to), -oracle::kInf);
      for (size_t o = 0; o < y.size(); ++o) {
        for (size_t corner = 0; corner < size_t{1} << (to.size() - 2); ++corner) {
          Dims at = Unflatten(o, to);
          bool is_inside = true;
          for (size_t i = 2; i < at.size(); ++i)
            is_inside &=
                (at[i] = at[i] * stride + (corner >> (i - 2) & 1) * dilation - 1) < from[i];
          if (is_inside) y[o] = std::max(y[o], x[Flatten(at, from)]);
        }
      }
      return y;
    };
    const Array x(random, SOFTHALF_FP32, from), y(random, SOFTHALF_FP32, to),
        dy(random, random.Dtype(), to);
    const Array dx(random, SOFTHALF_FP32, from),
        indices(random.Pick({SOFTHALF_INT32, SOFTHALF_INT64}), to);
    options.indices = indices;
    ASSERT_TRUE(Ok(pooling(nullptr, SOFTHALF_MAX_POOL, x, y, options)));
    ASSERT_TRUE(Ok(pooling_backward(nullptr, SOFTHALF_MAX_POOL, dy, dx, options)));
    EXPECT_EQ(y.Get(), maxima(x.Get()));
    if (CountOf(from) > 40) return;
    ExpectGradient(
        dx.Get(), x.Get(),
        [&, arriving = dy.Get()](const Vector& v) { return Dot(maxima(v), arriving); }, 1e-5);
  });
}

TEST_AT_EACH_LEVEL(PoolingEdges, GetsRightWhatOthersGetWrong) {
  for (const bool last : {false, true}) {
    const softhalf_dtype dtype = last ? SOFTHALF_BF16 : SOFTHALF_FP16;
    const auto pooled = [&](softhalf_pooling_kind kind, const Dims& from, const Vector& values,
                            const Dims& to, const PoolingOptions& options) {
      const Array y(dtype, to, last);
      EXPECT_TRUE(Ok(pooling(nullptr, kind, Array(dtype, from, last).Set(values), y, options)));
      return y.Get();
    };
    EXPECT_EQ(pooled(SOFTHALF_ADAPTIVE_AVERAGE_POOL, {1, 1, 16, 32, 32}, {3}, {1, 1, 1, 2, 2}, {}),
              Vector(4, 3));
    EXPECT_EQ(pooled(SOFTHALF_AVERAGE_POOL, {1, 1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7},
                     {1, 1, 1, 1, 1}, {2}),
              Vector{3.5});
    PoolingOptions overhanging(3, window(2, 1));
    overhanging.flags = SOFTHALF_CEIL_MODE | SOFTHALF_COUNT_PADDING;
    EXPECT_EQ(pooled(SOFTHALF_AVERAGE_POOL, {1, 1, 4, 4}, {9}, {1, 1, 3, 3}, overhanging),
              (Vector{4, 6, 3, 6, 9, 4.5, 3, 4.5, 2.25}));
    for (const double y :
         pooled(SOFTHALF_MAX_POOL, {1, 19, 2, 2}, {1, oracle::kNaN, 2}, {1, 19, 1, 1}, {2}))
      EXPECT_TRUE(std::isnan(y));

    const Array y(dtype, {1, 1, 2});
    ASSERT_TRUE(Ok(resize(nullptr, SOFTHALF_LINEAR, Array(dtype, {1, 1, 4}).Set({0, 7, 14, 21}), y,
                          {SOFTHALF_ANTIALIAS})));
    EXPECT_EQ(y.Get(), (Vector{5, 16}));
  }
}

TEST(Pooling, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {1, 2, 4, 4}), y(SOFTHALF_BF16, {1, 2, 2, 2}),
      other(SOFTHALF_BF16, {1, 3, 2, 2});
  EXPECT_TRUE(Blames(pooling(nullptr, 0, x, y, {2}), SOFTHALF_BAD_VALUE, "kind"));
  EXPECT_TRUE(Blames(pooling(nullptr, SOFTHALF_MAX_POOL, x, y, {3}), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(pooling(nullptr, SOFTHALF_MAX_POOL, x, other, {2}), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(pooling(nullptr, SOFTHALF_MAX_POOL, x, y, {0, window()}), SOFTHALF_BAD_VALUE,
                     "kernel"));
  EXPECT_TRUE(Blames(pooling(nullptr, SOFTHALF_MAX_POOL, x, y, {2, window(4, 2)}),
                     SOFTHALF_BAD_VALUE, "window"));
  EXPECT_TRUE(Blames(pooling(nullptr, SOFTHALF_AVERAGE_POOL, x, y, {2, window(1, 0, 2)}),
                     SOFTHALF_BAD_VALUE, "window"));
  EXPECT_TRUE(Blames(pooling_backward(nullptr, SOFTHALF_MAX_POOL, y, x, {2}), SOFTHALF_BAD_DTYPE,
                     "indices"));
  EXPECT_TRUE(Blames(resize(nullptr, 0, x, y), SOFTHALF_BAD_VALUE, "interpolation"));
  EXPECT_TRUE(Blames(resize(nullptr, SOFTHALF_NEAREST, x, y, {SOFTHALF_ANTIALIAS}),
                     SOFTHALF_BAD_VALUE, "flags"));
  EXPECT_TRUE(
      Blames(resize(nullptr, SOFTHALF_LINEAR, x, y, {0, {4}}), SOFTHALF_BAD_VALUE, "spacing"));
  EXPECT_TRUE(
      Blames(resize_backward(nullptr, SOFTHALF_LINEAR, other, x), SOFTHALF_BAD_SHAPE, "dy"));
}

}  // namespace
}  // namespace test::pooling_test
