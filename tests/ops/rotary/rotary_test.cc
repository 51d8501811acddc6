#include "support/layers.h"
#include "support/refusals.h"

namespace test::rotary_test {
namespace {

double Frequency(double base, size_t pair, size_t pairs) {
  return std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
}

TEST_AT_EACH_LEVEL(Rotary, TableMatchesLibm) {
  Property(60, [](Random& random) {
    const size_t pairs = random.Between(1, 40), rows = random.Between(1, random.OneIn(5) ? 300 : 9);
    softhalf_rotary_table_args args = softhalf_rotary_table_defaults(rows, 2 * pairs);
    const Tensor table(args.table);
    args.base = random.Pick({1.0, 1.999, 1e4, 5e5, 0x1p64});
    args.first_position = random.Pick<uint32_t>({0, 0, 131000, 1 << 24, UINT32_MAX - 300});
    Vector own(random.OneIn(3) ? pairs : 0);
    for (double& frequency : own) frequency = random.Uniform(0, 1);
    const double* const frequencies = own.empty() ? nullptr : own.data();
    ASSERT_TRUE(Ok(softhalf_rotary_table(nullptr, &args, frequencies, Floats(table))));
    table.ForEach([&](const Position& at) {
      const double position = args.first_position + static_cast<double>(at.row);
      const size_t pair = at.col % pairs;
      const double angle = position * (own.empty() ? Frequency(args.base, pair, pairs) : own[pair]);
      ASSERT_TRUE(Near(table.At(at), at.col < pairs ? std::cos(angle) : std::sin(angle),
                       0x1p-25 + (position + 1) * 0x1p-49))
          << at;
    });
  });
}

struct Problem {
  Shape shape;
  Tensor x, table, positions;
  softhalf_rotary_args args;

  Problem(Random& random, Operands& make, size_t rows) {
    const size_t width = 2 * random.Between(1, 36);
    const size_t head_width = width + (random.OneIn(2) ? 0 : random.Between(1, 20));
    shape = {random.Between(1, 3), rows, random.Between(1, 3) * head_width};
    x = make.Uniform(shape);
    const size_t first = random.Between(0, 5);
    const softhalf_rotary_table_args fill = softhalf_rotary_table_defaults(first + rows, width);
    table = Tensor(fill.table);
    EXPECT_TRUE(Ok(softhalf_rotary_table(nullptr, &fill, nullptr, Floats(table))));
    args = softhalf_rotary_defaults(x.layout(), table.layout());
    args.head_width = head_width;
    args.first_position = first;
    args.pairing = random.OneIn(2) ? SOFTHALF_PAIR_HALVES : SOFTHALF_PAIR_NEIGHBOURS;
    args.position_dtype = random.Pick({SOFTHALF_NONE, SOFTHALF_INT32, SOFTHALF_INT64});
    if (args.position_dtype == SOFTHALF_NONE) return;
    positions = Tensor(Flat(args.position_dtype, shape.batch * rows));
    positions.Fill([&] { return static_cast<double>(random.Between(0, rows - 1)); });
  }

  void Run(bool is_backward, const Tensor& y) {
    args.y = y.layout();
    EXPECT_TRUE(Ok((is_backward ? softhalf_rotary_backward : softhalf_rotary)(
        nullptr, &args, x.data(), Floats(table), positions.data(), y.data())));
  }

  // Calls visit(a, b, angle) for each pair, with its places among all elements.
  void ForEachPair(const std::function<void(size_t, size_t, double)>& visit) const {
    const size_t pairs = table.layout().cols / 2;
    const bool halves = args.pairing == SOFTHALF_PAIR_HALVES;
    for (size_t head = 0; head < x.count(); head += args.head_width) {
      const size_t row = head / shape.cols;
      const double position =
          static_cast<double>(args.first_position) +
          (positions.count() > 0 ? positions[row] : static_cast<double>(row % shape.rows));
      for (size_t i = 0; i < pairs; ++i) {
        const size_t a = head + (halves ? i : 2 * i);
        visit(a, a + (halves ? pairs : 1), position * Frequency(10000, i, pairs));
      }
    }
  }

  Vector Exact(const Vector& from) const {
    Vector to = from;
    ForEachPair([&](size_t a, size_t b, double angle) {
      to[a] = from[a] * std::cos(angle) - from[b] * std::sin(angle);
      to[b] = from[b] * std::cos(angle) + from[a] * std::sin(angle);
    });
    return to;
  }
};

TEST_AT_EACH_LEVEL(Rotary, MeetsItsBound) {
  Property(60, [](Random& random) {
    Operands make(random);
    Problem problem(random, make, random.Between(1, 6));
    const Tensor y = make.Blank(problem.shape);
    problem.Run(false, y);
    const Vector x = Values(problem.x), exact = problem.Exact(x), actual = Values(y);
    Vector bounds(x.size(), 0);
    problem.ForEachPair([&](size_t a, size_t b, double) {
      bounds[a] = bounds[b] = 0x1p-22 * (std::abs(x[a]) + std::abs(x[b]));
    });
    for (size_t i = 0; i < x.size(); ++i) {
      ASSERT_TRUE(NearRounded(y.dtype(), actual[i], exact[i], bounds[i])) << i;
    }
  });
}

TEST_AT_EACH_LEVEL(Rotary, BackwardIsTheDerivativeOfTheForwardPass) {
  Property(8, [](Random& random) {
    Operands make(random, SOFTHALF_FP32);
    Problem problem(random, make, 2);
    const Tensor dx = make.Blank(problem.shape);
    problem.Run(true, dx);
    const Vector dy = Values(problem.x);
    const auto loss = [&](const Vector& x) { return Dot(problem.Exact(x), dy); };
    ExpectGradient(Values(dx), Values(make.Uniform(problem.shape)), loss, 2e-6);
  });
}

TEST_F(CppArguments, RotaryRefusesBadArguments) {
  const int32_t negative[] = {0, -1};
  const int64_t last[] = {0, 2}, huge[] = {0, int64_t{1} << 32};
  const double frequencies[] = {1, NAN};
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {negative}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {huge}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {last, 1}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {{}, 2}), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {last, SIZE_MAX}), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {{}, 0, 2}), SOFTHALF_BAD_SHAPE, "head_width"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {{}, 0, 4, 2}), SOFTHALF_BAD_VALUE, "pairing"));
  EXPECT_TRUE(Refused(rotary_backward(nullptr, x_, odd_, y_), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(Refused(rotary_table(nullptr, table_, {0.5}), SOFTHALF_BAD_VALUE, "base"));
  EXPECT_TRUE(
      Refused(rotary_table(nullptr, table_, {1, frequencies}), SOFTHALF_BAD_VALUE, "frequencies"));
  EXPECT_TRUE(Refused(rotary_table(nullptr, table_, {1, nullptr, UINT32_MAX}), SOFTHALF_BAD_VALUE,
                      "first_position"));
}

}  // namespace
}  // namespace test::rotary_test
