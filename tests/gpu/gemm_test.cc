// The shapes that reach each kernel of GEMM on a device.
#include "gpu/harness.h"
#include "ops/gemm/reference.h"
#include "support/trials.h"

namespace test {
namespace {

// On dense and aligned operands.
void ExpectProduct(softhalf_gpu* gpu, Random& random, const Shape& shape, size_t k,
                   bool is_turned) {
  const auto matrices = [&](softhalf_dtype dtype, size_t rows, size_t cols) {
    return Tensor(is_turned ? softhalf_transposed(Dense(dtype, {shape.batch, cols, rows}))
                            : Dense(dtype, {shape.batch, rows, cols}))
        .Fill([&] { return random.Spread(-6, 1); });
  };
  const Tensor a = matrices(random.Dtype(), shape.rows, k),
               b = matrices(random.Dtype(), k, shape.cols);
  const Tensor expected(Dense(random.Dtype(), shape));
  const Twin c(gpu, expected);
  const softhalf_gemm_args args = softhalf_gemm_defaults(a.layout(), b.layout(), expected.layout());
  reference::gemm(args, a.data(), b.data(), nullptr, expected.data());
  const Twin left(gpu, a), right(gpu, b);
  ASSERT_TRUE(Ok(softhalf_gpu_gemm(gpu, &args, left, right, {}, c))) << softhalf_gpu_log(gpu);
  EXPECT_TRUE(c.Download().SameAs(expected));
}

// The least that reaches the tiles for each size of group, and carries sums between launches. It is
// quick enough for a simulator.
TEST(Gemm, EachTile) {
  Random random(1);
  const size_t batch = softhalf_gpu_describe(Gpu())->compute_units;
  ExpectProduct(Gpu(256, 1), random, {batch, 65, 36}, 17, false);
  ExpectProduct(Gpu(256, 1), random, {batch, 9, 7}, 19, true);
  ExpectProduct(Gpu(16, 1), random, {batch, 5, 6}, 130, false);
  ExpectProduct(Gpu(256, 1), random, {batch, 1, 9}, 515, false);
  ExpectProduct(Gpu(), random, {batch, 5, 20}, 12, false);
}

// Whole tiles take the vector loads throughout.
TEST(Gemm, WholeTiles) {
  Property(20, [](Random& random) {
    softhalf_gpu* const gpu = AnyGpu(random);
    const size_t m = 256 * softhalf_gpu_describe(gpu)->compute_units;
    ExpectProduct(gpu, random, {1, m, 128}, 256, random.OneIn(2));
  });
}

TEST(Gemm, FewRowsAndLargeTilesWithAnyArguments) {
  for (const calls::Operation& operation : calls::Operations()) {
    if (std::string(operation.name).rfind("gemm", 0) != 0) continue;
    Property(50, [&](Random& random) {
      calls::Settings settings = OnAnyGpu(random);
      settings.compute_units = softhalf_gpu_describe(settings.gpu)->compute_units;
      ASSERT_TRUE(Passed(Try(operation, settings, random))) << softhalf_gpu_log(settings.gpu);
    });
  }
}

}  // namespace
}  // namespace test
