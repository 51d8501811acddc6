#include "support/harness.h"
#include "support/logits.h"
#include "support/refusals.h"

namespace test {
namespace {

struct Problem {
  bool is_log;
  Tensor x, y, dy, mask;
  softhalf_softmax_backward_args args;

  Problem(Random& random, const Shape& shape, bool all_fp32 = false)
      : is_log(random.OneIn(2)),
        x(RandomTensor(random, shape, 12)),
        y(RowMajor(random, all_fp32 ? SOFTHALF_FP32 : random.Dtype(), shape)),
        dy(RandomTensor(random, shape, 2)),
        args(softhalf_softmax_backward_defaults(y.layout())) {
    args.scale = random.Pick({1.0f, 0.3f, -1.5f});
    args.dy = dy.layout();
    args.dx = RowMajor(random, all_fp32 ? SOFTHALF_FP32 : random.Dtype(), shape);
    for (size_t flat = 0; flat < shape.batch * shape.rows; ++flat) {
      const size_t matrix = flat / shape.rows, row = flat % shape.rows;
      const std::vector<double> forward = Forward(x.Row(matrix, row));
      for (size_t j = 0; j < shape.cols; ++j) y.Set({matrix, row, j}, forward[j]);
    }
  }

  std::vector<double> Forward(std::vector<double> row) const {
    for (double& value : row) value *= args.scale;
    row = ExactLogSoftmax(row);
    for (double& value : row) value = is_log ? value : std::exp(value);
    return row;
  }

  void RunInto(const softhalf_context* context, const Tensor& dx) const {
    EXPECT_TRUE(Ok((is_log ? softhalf_log_softmax_backward : softhalf_softmax_backward)(
        context, &args, y.data(), dy.data(), mask.data(), dx.data())));
  }

  Tensor Run(const softhalf_context* context = nullptr) const {
    Tensor dx(args.dx);
    RunInto(context, dx);
    return dx;
  }
};

TEST_AT_EACH_LEVEL(SoftmaxBackward, MeetsItsBound) {
  Property(100, [](Random& random) {
    const Problem problem(random, {1, 1, random.Between(1, random.OneIn(20) ? 262144 : 100)});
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
    const Problem problem(random, {1, 1, random.Between(1, 30)}, true);
    const Tensor dx = problem.Run();
    for (size_t j = 0; j < dx.count(); ++j) {
      const auto objective = [&](double nudge) {
        std::vector<double> x = problem.x.Row();
        x[j] += nudge;
        const std::vector<double> y = problem.Forward(x);
        double sum = 0;
        for (size_t i = 0; i < y.size(); ++i) sum += y[i] * problem.dy[i];
        return sum;
      };
      ASSERT_TRUE(Near(dx[j], (objective(1e-5) - objective(-1e-5)) / 2e-5, 2e-5)) << j;
    }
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

TEST_F(Arguments, SoftmaxBackward) {
  struct Call {
    softhalf_softmax_backward_args args;
    char *y, *dy, *dx;
    softhalf_status operator()() const {
      return softhalf_log_softmax_backward(nullptr, &args, y, dy, nullptr, dx);
    }
  };
  ExpectRefusals(Call{softhalf_softmax_backward_defaults(softhalf_matrix(kBf16, 3, 5)), Slot(0),
                      Slot(1), Slot(2)},
                 {
                     REFUSE(BAD_SHAPE, "dy", c.args.dy.cols = 4),
                     REFUSE(BAD_SHAPE, "dx", c.args.dx.batch = 2),
                     REFUSE(OVERLAP, "dx", c.dx = c.dy + 10),
                 });
}

}  // namespace
}  // namespace test
