#include "gpu/harness.h"

namespace test {
namespace {

// Each size is kept, or is 1.
Shape Broadcast(Random& random, const Shape& shape) {
  const auto size = [&](size_t full) { return random.OneIn(2) ? 1 : full; };
  return {size(shape.batch), size(shape.rows), size(shape.cols)};
}

softhalf_layout Dense(softhalf_dtype dtype, const Shape& shape, bool is_column_major) {
  softhalf_layout layout = softhalf_matrices(dtype, shape.batch, shape.rows, shape.cols);
  if (is_column_major) {
    layout.row_stride = 1;
    layout.col_stride = shape.rows;
  }
  return layout;
}

void ExpectSameProduct(Random& random, size_t batch, size_t m, size_t n, size_t k) {
  const auto matrices = [&](const Shape& shape) {
    return Values(random, EitherMajor(random, random.Dtype(), shape.batch, shape.rows, shape.cols));
  };
  Tensor a = matrices({random.OneIn(3) ? 1 : batch, m, k});
  Tensor b = matrices({random.OneIn(3) ? 1 : batch, k, n});
  Tensor bias = random.OneIn(2) ? Tensor() : matrices(Broadcast(random, {batch, m, n}));
  Tensor c = Values(
      random, EitherMajor(random, random.OneIn(3) ? random.Half() : SOFTHALF_FP32, batch, m, n));
  softhalf_gemm_args args = softhalf_gemm_defaults(a.layout(), b.layout(), c.layout());
  args.bias = bias.layout();
  args.alpha = random.Pick({1.0f, 1.0f, 1.0f, -0.03f, 0.07f, 0.0f});
  args.beta = random.Pick({0.0f, 0.0f, 1.0f, -1.3f});
  args.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
  if (random.OneIn(4)) {
    const auto function =
        static_cast<softhalf_function>(random.Between(SOFTHALF_RELU, SOFTHALF_TANH));
    args.flags = SOFTHALF_FLUSH_TINY;
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(gemm_activation, &args, function), a, b, bias, c);
  } else {
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(gemm, &args), a, b, bias, c);
  }
}

TEST(Gemm, FewRowsOrColumns) {
  Property(60, [](Random& random) {
    size_t m = random.Between(1, 4), n = random.Between(1, 70);
    if (random.OneIn(3)) std::swap(m, n);
    const size_t k = random.Between(1, 1400);
    ExpectSameProduct(random, random.Between(1, 2), m, n, k);
  });
}

// The least that reaches the tiles for each size of group, and carries sums between launches. It is
// quick enough for a simulator.
TEST(Gemm, EachTile) {
  Random random(1);
  const size_t batch = softhalf_gpu_describe(Gpu())->compute_units;
  const auto expect = [&](softhalf_gpu* gpu, size_t m, size_t n, size_t k, bool is_turned) {
    const auto matrices = [&](softhalf_dtype dtype, size_t rows, size_t cols) {
      return Values(random, Dense(dtype, {batch, rows, cols}, is_turned));
    };
    Tensor a = matrices(SOFTHALF_BF16, m, k),
           b = matrices(is_turned ? SOFTHALF_FP32 : SOFTHALF_FP16, k, n);
    Tensor c(softhalf_matrices(SOFTHALF_BF16, batch, m, n)), none;
    const softhalf_gemm_args args = softhalf_gemm_defaults(a.layout(), b.layout(), c.layout());
    ExpectSameOn(gpu, random, SOFTHALF_OK, ON_BOTH(gemm, &args), a, b, none, c);
  };
  expect(Gpu(256, 1), 65, 36, 17, false);
  expect(Gpu(256, 1), 9, 7, 19, true);
  expect(Gpu(16, 1), 5, 6, 130, false);
  expect(Gpu(256, 1), 1, 9, 515, false);
  expect(Gpu(), 5, 20, 12, false);
}

// The largest tiles need one for each compute unit.
TEST(Gemm, LargeTiles) {
  Property(40, [](Random& random) {
    const size_t batch = softhalf_gpu_describe(Gpu())->compute_units;
    const size_t m = random.Between(65, 280), n = random.Between(65, 150);
    ExpectSameProduct(random, batch, m, n, random.Between(1, 300));
  });
}

// Aligned operands with whole tiles take the vector loads throughout.
TEST(Gemm, WholeTiles) {
  Property(20, [](Random& random) {
    const auto matrix = [&](size_t rows, size_t cols) {
      const softhalf_dtype dtype = random.Dtype();
      return Values(random, Dense(dtype, {1, rows, cols}, random.OneIn(2)));
    };
    const size_t m = 256 * softhalf_gpu_describe(Gpu())->compute_units;
    Tensor a = matrix(m, 256), b = matrix(256, 128), c = matrix(m, 128), none;
    const softhalf_gemm_args args = softhalf_gemm_defaults(a.layout(), b.layout(), c.layout());
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(gemm, &args), a, b, none, c);
  });
}

}  // namespace
}  // namespace test
