#include "support/layers.h"
#include "support/refusals.h"

namespace test::sums_test {
namespace {

TEST_AT_EACH_LEVEL(Sums, MeetTheirBound) {
  Property(40, [](Random& random) {
    const size_t count = random.Between(1, 3000);
    Tensor x(Flat(random.Dtype(), count));
    const double centre = random.Pick({0.0, 3.0});
    x.Fill([&] { return centre + random.Spread(-8, 1); });
    double exact = 0, magnitude = 0;
    for (const double term : x.Row()) {
      exact += term;
      magnitude += std::abs(term);
    }
    const double bound =
        0x1p-24 * std::abs(exact) + std::pow(static_cast<double>(count) * 0x1p-24, 2) * magnitude;
    const Tensor y(Flat(random.Dtype(), 1));
    softhalf_sums_args args = softhalf_sums_defaults(x.layout(), y.layout());
    ASSERT_TRUE(Ok(softhalf_row_sums(nullptr, &args, x.data(), y.data())));
    EXPECT_TRUE(NearRounded(y.dtype(), y[0], exact, bound));
    args.x = softhalf_transposed(args.x);
    ASSERT_TRUE(Ok(softhalf_column_sums(nullptr, &args, x.data(), y.data())));
    EXPECT_TRUE(NearRounded(y.dtype(), y[0], exact, bound));
  });
}

TEST_AT_EACH_LEVEL(Sums, AreTheBackwardPassOfBroadcasting) {
  Property(10, [](Random& random) {
    Operands make(random, SOFTHALF_FP32);
    const bool of_rows = random.OneIn(2);
    const Shape shape = {2, 3, 11}, b_shape = of_rows ? Shape{2, 3, 1} : Shape{1, 1, 11};
    const Tensor dy = make.Uniform(shape), b = make.Uniform(b_shape), db = make.Blank(b_shape);
    const softhalf_sums_args args = softhalf_sums_defaults(dy.layout(), db.layout());
    ASSERT_TRUE(Ok((of_rows ? softhalf_row_sums : softhalf_column_sums)(nullptr, &args, dy.data(),
                                                                        db.data())));
    const auto loss = [&](const Vector& added) {
      Vector y(dy.count());
      for (size_t i = 0; i < y.size(); ++i) y[i] = added[of_rows ? i / 11 : i % 11];
      return Dot(y, Values(dy));
    };
    ExpectGradient(Values(db), Values(b), loss, 2e-6);
  });
}

TEST_F(CppArguments, SumsRefuseBadArguments) {
  EXPECT_TRUE(Refused(row_sums(nullptr, x_, row_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(column_sums(nullptr, x_, y_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(column_sums(nullptr, row_, row_), SOFTHALF_OVERLAP, "y"));
}

}  // namespace
}  // namespace test::sums_test
