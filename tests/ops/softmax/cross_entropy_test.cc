#include "support/layers.h"
#include "support/refusals.h"

namespace test::cross_entropy_test {
namespace {

struct Result {
  Tensor row_losses, loss, gradient;

  explicit Result(const softhalf_cross_entropy_args& args)
      : row_losses(Flat(SOFTHALF_FP32, args.logits.batch * args.logits.rows)),
        loss(Flat(SOFTHALF_FP32, 1)),
        gradient(args.gradient) {}
};

struct Problem {
  Tensor logits, targets;
  softhalf_cross_entropy_args args = softhalf_cross_entropy_defaults(logits.layout());

  Result Run() const {
    Result result(args);
    EXPECT_TRUE(Ok(softhalf_cross_entropy(nullptr, &args, logits.data(), targets.data(),
                                          Floats(result.row_losses), Floats(result.loss),
                                          result.gradient.data())));
    return result;
  }
};

// Mostly small. Sometimes wider than the stack's scratch, or with enough rows for several tasks.
inline Shape RandomShape(Random& random) {
  if (random.OneIn(15)) return {1, random.Between(1, 5), random.Between(4000, 13000)};
  if (random.OneIn(15))
    return {random.Between(1, 3), random.Between(200, 500), random.Between(1, 40)};
  return {random.Between(1, 3), random.Between(1, 4), random.Between(1, 70)};
}

Problem RandomProblem(Random& random) {
  const Shape shape = RandomShape(random);
  Problem problem = {
      RandomLogits(random, shape),
      Tensor(Flat(random.OneIn(2) ? SOFTHALF_INT32 : SOFTHALF_INT64, shape.batch * shape.rows))};
  softhalf_cross_entropy_args& args = problem.args;
  args.target_dtype = problem.targets.dtype();
  args.ignore_index = random.Pick({-100, 0});
  args.reduction = random.Pick({SOFTHALF_REDUCE_MEAN, SOFTHALF_REDUCE_SUM});
  args.gradient_scale = random.Pick({1.0f, 1024.0f, -0.3f});
  args.gradient = Dense(random.Dtype(), shape);
  problem.targets.Fill([&] {
    return random.OneIn(5) ? static_cast<double>(args.ignore_index)
                           : static_cast<double>(random.Between(0, shape.cols - 1));
  });
  return problem;
}

TEST_AT_EACH_LEVEL(CrossEntropy, MeetsItsBounds) {
  Property(100, [](Random& random) {
    const Problem problem = RandomProblem(random);
    const softhalf_cross_entropy_args& args = problem.args;
    const Result result = problem.Run();
    const std::vector<double> targets = problem.targets.Row();
    const auto ignore_index = static_cast<double>(args.ignore_index);
    const auto counted = targets.size() - std::count(targets.begin(), targets.end(), ignore_index);
    if (counted == 0) return;
    const double divisor = args.reduction == SOFTHALF_REDUCE_SUM ? 1 : static_cast<double>(counted);
    double total = 0;
    for (size_t flat = 0; flat < targets.size(); ++flat) {
      const size_t matrix = flat / args.logits.rows, row = flat % args.logits.rows;
      const bool ignored = targets[flat] == ignore_index;
      const size_t target = ignored ? 0 : static_cast<size_t>(targets[flat]);
      const std::vector<double> log_p = ExactLogSoftmax(problem.logits.Row(matrix, row));
      const double loss = ignored ? 0 : -log_p[target];
      ASSERT_TRUE(Near(result.row_losses[flat], loss, 0x1p-16 * loss + 0x1p-126));
      total += loss;
      const double scale = ignored ? 0 : args.gradient_scale / divisor;
      for (size_t j = 0; j < log_p.size(); ++j) {
        ASSERT_TRUE(NearRounded(args.gradient.dtype, result.gradient.At({matrix, row, j}),
                                scale * (std::exp(log_p[j]) - (j == target ? 1 : 0)),
                                0x1p-20 * std::abs(scale)));
      }
    }
    EXPECT_TRUE(Near(result.loss[0], total / divisor, 0x1p-16 * total / divisor + 0x1p-120));
  });
}

TEST_AT_EACH_LEVEL(CrossEntropy, HasTheBitsOfLogSoftmax) {
  Property(50, [](Random& random) {
    const size_t classes = random.Between(1, 300), target = random.Between(0, classes - 1);
    const Problem problem = {RandomLogits(random, {1, 1, classes}),
                             Tensor(SOFTHALF_INT32, {static_cast<double>(target)})};
    const Tensor log_p(Flat(SOFTHALF_FP32, classes));
    softhalf_softmax_args args = softhalf_softmax_defaults(problem.logits.layout());
    args.y = log_p.layout();
    ASSERT_TRUE(
        Ok(softhalf_log_softmax(nullptr, &args, problem.logits.data(), nullptr, log_p.data())));
    EXPECT_EQ(problem.Run().loss[0], -log_p[target]);
  });
}

TEST_AT_EACH_LEVEL(CrossEntropy, IgnoredRowsMayHoldAnything) {
  Problem problem = {Tensor::Filled(softhalf_matrix(SOFTHALF_FP16, 2, 19), oracle::kNaN),
                     Tensor(SOFTHALF_INT32, {-100, -100})};
  const Result result = problem.Run();
  EXPECT_TRUE(result.gradient.SameAs(Tensor::Filled(problem.args.gradient, 0)));
  EXPECT_EQ(result.row_losses.Row(), (std::vector<double>{0, 0}));
  EXPECT_TRUE(std::isnan(result.loss[0]));
  problem.args.reduction = SOFTHALF_REDUCE_SUM;
  EXPECT_EQ(problem.Run().loss[0], 0);
}

TEST_AT_EACH_LEVEL(CrossEntropy, AnImpossibleTargetHasAnInfiniteLoss) {
  const Problem problem = {Tensor(SOFTHALF_BF16, {0, -oracle::kInf}), Tensor(SOFTHALF_INT32, {1})};
  const Result result = problem.Run();
  EXPECT_EQ(result.loss[0], oracle::kInf);
  EXPECT_EQ(result.gradient.Row(), (std::vector<double>{1, -1}));
}

TEST_F(Arguments, CrossEntropy) {
  struct Call {
    softhalf_cross_entropy_args args;
    char *logits, *row_losses, *loss, *gradient;
    int32_t targets[3] = {4, -100, 0};
    softhalf_status operator()() const {
      return softhalf_cross_entropy(nullptr, &args, logits, targets,
                                    reinterpret_cast<float*>(row_losses),
                                    reinterpret_cast<float*>(loss), gradient);
    }
  } valid = {softhalf_cross_entropy_defaults(softhalf_matrix(kBf16, 3, 5)), Slot(0), Slot(1),
             Slot(2), Slot(3)};
  ExpectRefusals(valid, {
                            REFUSE(BAD_VALUE, "targets", c.targets[2] = 5),
                            REFUSE(BAD_VALUE, "targets", c.targets[2] = -1),
                            REFUSE(BAD_DTYPE, "targets", c.args.target_dtype = kBf16),
                            REFUSE(BAD_VALUE, "reduction", c.args.reduction = 2),
                            REFUSE(BAD_VALUE, "gradient_scale", c.args.gradient_scale = INFINITY),
                            REFUSE(BAD_SHAPE, "gradient", c.args.gradient.cols = 4),
                            REFUSE(OVERLAP, "row_losses", c.loss = c.row_losses + 8),
                            REFUSE(TOO_LARGE, "targets",
                                   c.args.logits = softhalf_matrices(kBf16, kHuge, 2, 0)),
                        });
}

}  // namespace
}  // namespace test::cross_entropy_test
