#include "support/layers.h"
#include "support/refusals.h"

namespace test::backward_test {
namespace {

struct Problem {
  bool is_log;
  Tensor x, y, dy;
  softhalf_softmax_backward_args args;

  Problem(Random& random, size_t cols, bool all_fp32 = false)
      : is_log(random.OneIn(2)),
        x(RandomTensor(random, {1, 1, cols}, 12)),
        y(Flat(all_fp32 ? SOFTHALF_FP32 : random.Dtype(), cols)),
        dy(RandomTensor(random, {1, 1, cols}, 2)),
        args(softhalf_softmax_backward_defaults(y.layout())) {
    args.scale = random.Pick({1.0f, 0.3f, -1.5f});
    args.dy = dy.layout();
    args.dx = Flat(all_fp32 ? SOFTHALF_FP32 : random.Dtype(), cols);
    y = Tensor(y.dtype(), Forward(x.Row()));
  }

  std::vector<double> Forward(std::vector<double> row) const {
    for (double& value : row) value *= args.scale;
    row = ExactLogSoftmax(row);
    for (double& value : row) value = is_log ? value : std::exp(value);
    return row;
  }

  Tensor Run() const {
    Tensor dx(args.dx);
    EXPECT_TRUE(Ok((is_log ? softhalf_log_softmax_backward : softhalf_softmax_backward)(
        nullptr, &args, y.data(), dy.data(), nullptr, dx.data())));
    return dx;
  }
};

TEST_AT_EACH_LEVEL(SoftmaxBackward, MeetsItsBound) {
  Property(100, [](Random& random) {
    const Problem problem(random, random.Between(1, random.OneIn(20) ? 262144 : 100));
    const std::vector<double> y = problem.y.Row(), dy = problem.dy.Row();
    double sum = 0, magnitude = 0;
    for (size_t j = 0; j < y.size(); ++j) {
      sum += problem.is_log ? dy[j] : y[j] * dy[j];
      magnitude += std::abs(problem.is_log ? dy[j] : y[j] * dy[j]);
    }
    const Tensor dx = problem.Run();
    const double scale = problem.args.scale;
    for (size_t j = 0; j < y.size(); ++j) {
      const double exact = problem.is_log ? dy[j] - std::exp(y[j]) * sum : y[j] * (dy[j] - sum);
      const double bound = problem.is_log ? 0x1p-20 * (std::abs(dy[j]) + std::exp(y[j]) * magnitude)
                                          : 0x1p-21 * y[j] * (std::abs(dy[j]) + magnitude);
      ASSERT_TRUE(NearRounded(dx.dtype(), dx[j], scale * exact, std::abs(scale) * bound)) << j;
    }
  });
}

TEST_AT_EACH_LEVEL(SoftmaxBackward, IsTheDerivativeOfTheForwardPass) {
  Property(30, [](Random& random) {
    const Problem problem(random, random.Between(1, 30), true);
    const auto loss = [&](const Vector& x) { return Dot(problem.Forward(x), problem.dy.Row()); };
    ExpectGradient(problem.Run().Row(), problem.x.Row(), loss, 2e-5);
  });
}

TEST_AT_EACH_LEVEL(SoftmaxBackward, HiddenPositionsGetNoGradient) {
  const Tensor y(SOFTHALF_FP16, {-oracle::kInf, 0}), dy(SOFTHALF_FP16, {3, 1}), dx(y.layout());
  for (const Tensor& mask :
       {Tensor(SOFTHALF_BOOL, {0, 1}), Tensor(SOFTHALF_BF16, {-oracle::kInf, 0})}) {
    softhalf_softmax_backward_args args = softhalf_softmax_backward_defaults(y.layout());
    args.mask = mask.layout();
    ASSERT_TRUE(Ok(softhalf_log_softmax_backward(nullptr, &args, y.data(), dy.data(), mask.data(),
                                                 dx.data())));
    EXPECT_EQ(dx.Row(), (std::vector<double>{0, -3}));
  }
}

TEST_F(CppArguments, SoftmaxBackwardRefusesBadArguments) {
  EXPECT_TRUE(Refused(softmax_backward(nullptr, x_, odd_, y_), SOFTHALF_BAD_SHAPE, "dy"));
  EXPECT_TRUE(Refused(log_softmax_backward(nullptr, x_, z_, row_), SOFTHALF_BAD_SHAPE, "dx"));
}

}  // namespace
}  // namespace test::backward_test
