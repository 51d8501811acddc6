#include "support/layers.h"

namespace test {
namespace {

SOFTHALF_SUITE_AT_EACH_LEVEL(Elementwise);

size_t OneOr(Random& random, size_t size) { return random.OneIn(3) ? 1 : size; }

TEST_P(Elementwise, AddAndMultiplyMatchTheReference) {
  Property(150, [](Random& random) {
    Operands make(random);
    const Shape shape = LayerShape(random);
    const Tensor a = make.Wild(shape);
    const Tensor b = make.Wild(
        {OneOr(random, shape.batch), OneOr(random, shape.rows), OneOr(random, shape.cols)});
    const Tensor* const whole_b = b.count() == a.count() ? &b : nullptr;
    const Tensor blank = make.Blank(shape);
    const Result y(blank, random.Pick<const Tensor*>({nullptr, &a, whole_b}));
    softhalf_binary_args args = softhalf_binary_defaults(a.layout(), b.layout());
    args.y = y.layout();
    args.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
    const bool is_product = random.OneIn(2);
    reference::Binary(args, is_product, a.data(), b.data(), y.expected());
    ASSERT_TRUE(Ok((is_product ? softhalf_multiply : softhalf_add)(AnyContext(random), &args,
                                                                   a.data(), b.data(), y.data())));
    EXPECT_TRUE(y.Matches());
  });
}

TEST_P(Elementwise, OneDtypeIsCorrectlyRounded) {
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

TEST_P(Elementwise, ScaleMatchesTheReference) {
  Property(50, [](Random& random) {
    Operands make(random);
    const Shape shape = RandomShape(random);
    const Tensor x = make.Wild(shape), blank = make.Blank(shape);
    const Result y(blank, random.OneIn(2) ? &x : nullptr);
    softhalf_scale_args args =
        softhalf_scale_defaults(x.layout(), random.Pick({0.0f, 0.3f, -7e4f}));
    args.y = y.layout();
    args.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
    reference::Scale(args, x.data(), y.expected());
    ASSERT_TRUE(Ok(softhalf_scale(AnyContext(random), &args, x.data(), y.data())));
    EXPECT_TRUE(y.Matches());
  });
}

TEST_P(Elementwise, SumsMatchTheReference) {
  Property(200, [](Random& random) {
    Operands make(random);
    Shape shape = LayerShape(random);
    if (random.OneIn(10)) *random.Pick({&shape.batch, &shape.rows, &shape.cols}) = 0;
    const bool of_rows = random.OneIn(3);
    const Tensor x = make.Wild(shape);
    const Result y(make.Wild(of_rows ? Shape{shape.batch, shape.rows, 1}
                                     : Shape{OneOr(random, shape.batch), 1, shape.cols}));
    softhalf_sums_args args = softhalf_sums_defaults(x.layout(), y.layout());
    args.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
    args.flags |= random.MaybeFlag(SOFTHALF_ACCUMULATE);
    (of_rows ? reference::RowSums : reference::ColumnSums)(args, x.data(), y.expected());
    ASSERT_TRUE(Ok((of_rows ? softhalf_row_sums : softhalf_column_sums)(AnyContext(random), &args,
                                                                        x.data(), y.data())));
    EXPECT_TRUE(y.Matches());
  });
}

TEST_P(Elementwise, SumsMeetTheirBound) {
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

TEST_P(Elementwise, SumsAreTheBackwardPassOfBroadcasting) {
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

}  // namespace
}  // namespace test
