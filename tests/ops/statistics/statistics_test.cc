#include "ops/statistics/reference.h"
#include "support/harness.h"

namespace test::statistics_test {
namespace {

double SumSquares(const Tensor& tensor, double sum = 0) {
  EXPECT_TRUE(
      Ok(softhalf_sum_squares(nullptr, tensor.dtype(), tensor.count(), tensor.data(), &sum)));
  return sum;
}

Tensor RandomValues(Random& random, int low, int high) {
  const size_t count =
      random.Between(1, random.OneIn(25) ? 600000 : random.Pick<size_t>({40, 9000}));
  return Tensor(Flat(random.Dtype(), count)).Fill([&] {
    return random.OneIn(10) ? 0 : random.Spread(low, high);
  });
}

TEST_AT_EACH_LEVEL(Statistics, SumOfSquaresIsRightAtAnyMagnitude) {
  Property(150, [](Random& random) {
    const int top = random.Pick({-110, -70, -33, -32, -3, 14, 47, 48, 126});
    const Tensor tensor = RandomValues(random, top - 12, top);
    double exact = 0;
    for (const double x : tensor.Row()) exact += x * x;
    const double sum = SumSquares(tensor);
    EXPECT_TRUE(Near(sum, exact, std::isinf(exact) ? 0 : 0x1p-15 * exact));
    double expected = 0;
    reference::sum_squares(tensor.dtype(), tensor.count(), tensor.data(), &expected);
    EXPECT_EQ(sum, expected);
  });
}

TEST_AT_EACH_LEVEL(Statistics, SumOfSquaresSpansTensorsAndRounds) {
  const Tensor first(SOFTHALF_FP16, {3, 4}), second(SOFTHALF_BF16, {12});
  EXPECT_EQ(SumSquares(second, SumSquares(first)), 169);
  const std::vector<uint16_t> twos(9000001, 0x4000);
  double sum = 0;
  ASSERT_TRUE(Ok(softhalf_sum_squares(nullptr, SOFTHALF_BF16, twos.size(), twos.data(), &sum)));
  EXPECT_EQ(sum, 36000004);
}

TEST_AT_EACH_LEVEL(Statistics, FindsOneNonFiniteValueAnywhere) {
  Property(150, [](Random& random) {
    Tensor tensor = RandomValues(random, -10, 10);
    uint64_t found = 7;
    const auto count = [&] {
      EXPECT_TRUE(Ok(softhalf_count_non_finite(nullptr, tensor.dtype(), tensor.count(),
                                               tensor.data(), &found)));
      return found;
    };
    EXPECT_EQ(count(), 7U);
    const size_t place =
        random.OneIn(2) ? tensor.count() - 1 : random.Between(0, tensor.count() - 1);
    tensor.Set({0, 0, place}, random.Pick({oracle::kInf, -oracle::kInf, oracle::kNaN}));
    EXPECT_EQ(count(), 8U);
    EXPECT_FALSE(std::isfinite(SumSquares(tensor)));
  });
}

TEST_AT_EACH_LEVEL(Statistics, Fp16RangeAgreesWithRounding) {
  Property(60, [](Random& random) {
    Tensor tensor = RandomValues(random, -30, 18);
    for (const double edge : {0x1p-25, 0x1.000002p-25, 0x1.ffcp-15, 0x1.ffbffep-15, 65519.996,
                              65520.0, 1e-42, -oracle::kInf, oracle::kNaN}) {
      tensor.Set({0, 0, random.Between(0, tensor.count() - 1)}, edge);
    }
    std::vector<uint64_t> expected(6);
    double largest = 0;
    for (const double x : tensor.Row()) {
      const double half = std::abs(oracle::Nearest(SOFTHALF_FP16, x));
      const bool kinds[] = {x == 0,           half == 0, half < 0x1p-14, std::isfinite(half),
                            std::isfinite(x), true};
      ++expected[std::find(kinds, kinds + 6, true) - kinds];
      if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
    }
    softhalf_fp16_range range = {};
    ASSERT_TRUE(Ok(
        softhalf_scan_fp16_range(nullptr, tensor.dtype(), tensor.count(), tensor.data(), &range)));
    EXPECT_EQ((std::vector{range.zero, range.vanishing, range.subnormal, range.normal,
                           range.overflowing, range.non_finite}),
              expected);
    EXPECT_EQ(range.largest, largest);
  });
}

TEST(StatisticsArguments, RefuseBooleans) {
  const bool value = true;
  double sum = 0;
  EXPECT_TRUE(Refused(softhalf_sum_squares(nullptr, SOFTHALF_BOOL, 1, &value, &sum),
                      SOFTHALF_BAD_DTYPE, "values: "));
}

}  // namespace
}  // namespace test::statistics_test
