#include "support/layers.h"
#include "support/refusals.h"

namespace test::elementwise_test {
namespace {

TEST_AT_EACH_LEVEL(Elementwise, OneDtypeIsCorrectlyRounded) {
  Property(30, [](Random& random) {
    const softhalf_layout layout = Flat(random.Dtype(), 501);
    Tensor a(layout), b(layout), sum(layout), product(layout);
    a.Fill([&] { return random.Spread(-14, 14); });
    b.Fill([&] { return random.Spread(-14, 14); });
    const softhalf_binary_args args = softhalf_binary_defaults(layout, layout);
    ASSERT_TRUE(Ok(softhalf_add(nullptr, &args, a.data(), b.data(), sum.data())));
    ASSERT_TRUE(Ok(softhalf_multiply(nullptr, &args, a.data(), b.data(), product.data())));
    for (size_t j = 0; j < a.count(); ++j) {
      ASSERT_EQ(sum[j], oracle::Nearest(a.dtype(), a[j] + b[j]));
      ASSERT_EQ(product[j], oracle::Nearest(a.dtype(), a[j] * b[j]));
    }
  });
}

TEST_F(CppArguments, ElementwiseRefusesBadArguments) {
  EXPECT_TRUE(Refused(add(nullptr, x_, odd_, y_), SOFTHALF_BAD_SHAPE, "b"));
  EXPECT_TRUE(Refused(multiply(nullptr, x_, row_, odd_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(add(nullptr, x_, y_.block(0, 0, 1, 4), y_), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Refused(add(nullptr, x_, z_, y_, SOFTHALF_ACCUMULATE), SOFTHALF_BAD_VALUE, "flags"));
  EXPECT_TRUE(Refused(add(nullptr, x_.transposed(), z_, y_), SOFTHALF_BAD_STRIDE, "a"));
  EXPECT_TRUE(Refused(scale(nullptr, x_, INFINITY, y_), SOFTHALF_BAD_VALUE, "scale"));
}

}  // namespace
}  // namespace test::elementwise_test
