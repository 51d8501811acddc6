// The shapes that reach each kernel of GEMM on a device.
#include "gpu/harness.h"
#include "ops/gemm/reference.h"
#include "support/trials.h"

namespace test {
namespace {

// How A and B are stored: the sum of those that apply.
enum { kTurnedA = 1, kTurnedB = 2 };

// On dense and aligned operands, both of `dtype` if there is one.
void ExpectProduct(softhalf_gpu* gpu, Random& random, const Shape& shape, size_t k, int turned,
                   softhalf_dtype dtype = SOFTHALF_NONE) {
  const auto matrices = [&](int which, size_t rows, size_t cols) {
    const softhalf_dtype own = dtype != SOFTHALF_NONE ? dtype : random.Dtype();
    return Tensor((turned & which) != 0 ? softhalf_transposed(Dense(own, {shape.batch, cols, rows}))
                                        : Dense(own, {shape.batch, rows, cols}))
        .Fill([&] { return random.Spread(-6, 1); });
  };
  const Tensor a = matrices(kTurnedA, shape.rows, k), b = matrices(kTurnedB, k, shape.cols);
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
  ExpectProduct(Gpu(256, 1), random, {batch, 65, 36}, 17, 0);
  ExpectProduct(Gpu(256, 1), random, {batch, 9, 7}, 19, kTurnedA | kTurnedB);
  ExpectProduct(Gpu(16, 1), random, {batch, 5, 6}, 130, 0);
  ExpectProduct(Gpu(256, 1), random, {batch, 1, 9}, 515, 0);
  ExpectProduct(Gpu(), random, {batch, 5, 20}, 12, 0);
  ExpectProduct(Gpu(256, 1), random, {batch, 72, 72}, 136, kTurnedB, SOFTHALF_BF16);
  ExpectProduct(Gpu(256), random, {1, 5, 9}, 520, 0);
  ExpectProduct(Gpu(256), random, {1, 2, 16}, 264, 0, SOFTHALF_FP16);
  ExpectProduct(Gpu(256), random, {1, 2, 3}, 264, kTurnedB, SOFTHALF_BF16);
}

// Whole tiles take the vector loads throughout.
TEST(Gemm, WholeTiles) {
  Property(20, [](Random& random) {
    softhalf_gpu* const gpu = AnyGpu(random);
    const size_t m = 256 * softhalf_gpu_describe(gpu)->compute_units;
    ExpectProduct(gpu, random, {1, m, 128}, 256, static_cast<int>(random.Between(0, 3)));
  });
}

// Each variant of the kernel for large products, with edges in both directions and a last short
// run.
TEST(Gemm, WholeOctets) {
  Random random(1);
  const size_t batch = softhalf_gpu_describe(Gpu())->compute_units;
  for (int variant = 0; variant < 8; ++variant) {
    ExpectProduct(Gpu(256, variant % 3 == 0 ? 1 : 0), random, {batch, 136, 168}, 152, variant % 4,
                  variant < 4 ? SOFTHALF_BF16 : SOFTHALF_FP16);
  }
  // Ten tiles down are more than one band.
  ExpectProduct(Gpu(256), random, {batch, 1160, 136}, 8, 0, SOFTHALF_BF16);
}

TEST(Gemm, FewRowsOfWholeOctets) {
  Property(30, [](Random& random) {
    const Shape shape = {random.Between(1, 2), random.Between(1, 4), 8 * random.Between(1, 40)};
    ExpectProduct(Gpu(256), random, shape, 8 * random.Between(32, random.OneIn(4) ? 700 : 150),
                  static_cast<int>(random.Between(0, 3)),
                  random.Pick<softhalf_dtype>({SOFTHALF_NONE, SOFTHALF_BF16, SOFTHALF_FP16}));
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
