#include <cerrno>

#include "support/harness.h"
#include "support/refusals.h"

namespace test::optimizer_test {
namespace {

constexpr softhalf_update kLosslessUpdates[] = {SOFTHALF_UPDATE_STOCHASTIC, SOFTHALF_UPDATE_KAHAN,
                                                SOFTHALF_UPDATE_MASTER};

softhalf_optimizer_args Args(softhalf_algorithm algorithm, softhalf_dtype dtype, size_t count,
                             softhalf_update update = SOFTHALF_UPDATE_STOCHASTIC) {
  softhalf_optimizer_args args = softhalf_optimizer_defaults(algorithm, dtype, count);
  args.update = update;
  return args;
}

// Holds just the buffers that its recipe uses.
struct State {
  softhalf_optimizer_args args;
  Tensor weights, gradients, moment1, moment2, extra;

  State(const softhalf_optimizer_args& recipe, const std::function<double()>& weight)
      : args(recipe),
        weights(Flat(args.weight_dtype, args.count)),
        gradients(Zeros(args.gradient_dtype)) {
    weights.Fill(weight);
    if (args.algorithm != SOFTHALF_SGD || args.momentum != 0) moment1 = Zeros(args.moment_dtype);
    if (args.algorithm != SOFTHALF_SGD) moment2 = Zeros(args.moment_dtype);
    if (args.update == SOFTHALF_UPDATE_KAHAN) extra = Zeros(SOFTHALF_BF16);
    if (args.update == SOFTHALF_UPDATE_MASTER) extra = Tensor(SOFTHALF_FP32, weights.Row());
  }

  Tensor Zeros(softhalf_dtype dtype) const { return Tensor::Filled(Flat(dtype, args.count), 0); }

  softhalf_status TryStep(const softhalf_context* context = nullptr) const {
    return softhalf_optimizer_step(context, &args, weights.data(), gradients.data(), moment1.data(),
                                   moment2.data(), extra.data());
  }

  void Step(int steps = 1) {
    for (int i = 0; i < steps; ++i, ++args.step) ASSERT_TRUE(Ok(TryStep()));
  }

  // With what the Kahan buffer or the master copy adds.
  double Precise(size_t i) const {
    if (args.update == SOFTHALF_UPDATE_MASTER) return extra[i];
    return weights[i] + (args.update == SOFTHALF_UPDATE_KAHAN ? extra[i] : 0);
  }

  double PreciseMean() const {
    double sum = 0;
    for (size_t i = 0; i < args.count; ++i) sum += Precise(i);
    return sum / static_cast<double>(args.count);
  }

  void ExpectSameAs(const State& expected) const {
    EXPECT_TRUE(weights.SameAs(expected.weights));
    EXPECT_TRUE(moment1.SameAs(expected.moment1));
    EXPECT_TRUE(moment2.SameAs(expected.moment2));
    EXPECT_TRUE(extra.SameAs(expected.extra));
  }
};

double One() { return 1; }

State RandomState(Random& random, size_t count) {
  const auto algorithm = random.Pick({SOFTHALF_ADAMW, SOFTHALF_ADAM, SOFTHALF_SGD});
  softhalf_optimizer_args args = Args(algorithm, random.Dtype(), count);
  if (random.OneIn(2)) {
    args.update =
        static_cast<softhalf_update>(random.Between(0, args.weight_dtype == SOFTHALF_FP32 ? 1 : 3));
    args.gradient_dtype = random.Dtype();
    args.moment_dtype = random.Pick({SOFTHALF_BF16, SOFTHALF_FP32});
  }
  args.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
  args.step = random.OneIn(3) ? 1 : (random.Bits() >> random.Between(0, 63)) | 2;
  args.learning_rate = random.Pick({0.0, 1e-5, 1e-3, 0.1});
  args.weight_decay = random.Pick({0.0, 0.1});
  args.gradient_scale = random.Pick({1.0, 1.0 / 1024, -0.3});
  args.beta1 = random.Pick({0.9, 0.0});
  args.momentum = random.Pick({0.0, 0.9, 0.9});
  args.dampening = random.Pick({0.0, 0.25});
  if (algorithm == SOFTHALF_SGD && args.momentum > 0 && args.dampening == 0) {
    args.flags |= random.MaybeFlag(SOFTHALF_NESTEROV);
  }
  State state(args,
              [&] { return random.OneIn(20) ? random.Spread(-60, 15) : random.Spread(-16, 2); });
  state.gradients.Fill([&] { return random.OneIn(8) ? 0 : random.Spread(-20, 4); });
  state.moment1.Fill([&] { return random.Spread(-20, 2); });
  state.moment2.Fill([&] { return std::abs(random.Spread(-101, 2)); });
  return state;
}

// PyTorch's documented formulas, in double.
struct ExactParameter {
  double w, m = 0, v = 0;

  void Step(const softhalf_optimizer_args& args, double gradient) {
    double g = args.gradient_scale * gradient;
    if (args.algorithm == SOFTHALF_ADAMW) {
      w *= 1 - args.learning_rate * args.weight_decay;
    } else {
      g += args.weight_decay * w;
    }
    if (args.algorithm == SOFTHALF_SGD) {
      m = args.step == 1 || args.momentum == 0 ? g : args.momentum * m + (1 - args.dampening) * g;
      w -= args.learning_rate * ((args.flags & SOFTHALF_NESTEROV) != 0 ? g + args.momentum * m : m);
      return;
    }
    m = args.beta1 * m + (1 - args.beta1) * g;
    v = args.beta2 * v + (1 - args.beta2) * g * g;
    const auto t = static_cast<double>(args.step);
    w -= args.learning_rate * (m / (1 - std::pow(args.beta1, t))) /
         (std::sqrt(v / (1 - std::pow(args.beta2, t))) + args.epsilon);
  }
};

TEST_AT_EACH_LEVEL(Optimizer, AStepMeetsItsErrorLimit) {
  Property(100, [](Random& random) {
    softhalf_optimizer_args args = RandomState(random, 1).args;
    args.count = 100;
    args.weight_dtype = args.moment_dtype = SOFTHALF_FP32;
    args.update = SOFTHALF_UPDATE_NEAREST;
    if (args.algorithm == SOFTHALF_ADAM) args.weight_decay = 0;
    State state(args, [&] { return random.Spread(-30, 2); });
    state.gradients.Fill([&] { return random.Spread(-14, 4); });
    state.moment1.Fill([&] { return random.Spread(-14, 2); });
    state.moment2.Fill([&] { return std::abs(random.Spread(-60, 2)); });
    const State before = state;
    state.Step();
    softhalf_optimizer_args positive = args;
    positive.gradient_scale = std::abs(args.gradient_scale);
    const auto at = [](const Tensor& moment, size_t i) {
      return moment.count() > 0 ? moment[i] : 0;
    };
    for (size_t i = 0; i < args.count; ++i) {
      ExactParameter exact = {before.weights[i], at(before.moment1, i), at(before.moment2, i)};
      const double size = std::abs(exact.w);
      ExactParameter magnitudes = {size, std::abs(exact.m), exact.v};
      exact.Step(args, before.gradients[i]);
      magnitudes.Step(positive, std::abs(before.gradients[i]));
      ASSERT_TRUE(
          Near(state.weights[i], exact.w, 0x1p-24 * size + 0x1p-19 * (size - magnitudes.w)));
    }
  });
}

// Weights stay within [0.25, 2) and fall by about 0.3. The bounds follow from the noise of each
// rounding, and the bound on the mean error catches a bias far below that noise.
void ExpectTracksDouble(Random& random, softhalf_optimizer_args args) {
  constexpr int kSteps = 1000;
  const bool is_nearest =
      args.update == SOFTHALF_UPDATE_NEAREST && args.weight_dtype != SOFTHALF_FP32;
  args.seed = random.Bits();
  args.gradient_scale = 1.0 / 64;
  args.weight_decay = 0.1;
  args.learning_rate = args.momentum > 0 ? 3e-5 : 3e-4;
  // Rounding to nearest tracks only steps of many ulps, so those go back and forth.
  if (is_nearest) args.learning_rate *= 100;
  State state(args, [&] { return random.Uniform(1, 1.9); });
  std::vector<ExactParameter> exact;
  for (const double w : state.weights.Row()) exact.push_back({w});
  for (int step = 0; step < kSteps; ++step) {
    state.gradients.Fill([&] { return 64 * random.Uniform(is_nearest ? -2 : 0, 2); });
    for (size_t i = 0; i < args.count; ++i) {
      if (is_nearest) exact[i].w = state.weights[i];
      exact[i].Step(state.args, state.gradients[i]);
    }
    state.Step();
    for (size_t i = 0; is_nearest && i < args.count; ++i) {
      const double slack = args.moment_dtype == SOFTHALF_FP32 ? 1e-5 : 4e-3;
      ASSERT_TRUE(NearRounded(args.weight_dtype, state.weights[i], exact[i].w, slack)) << step;
    }
  }
  if (is_nearest) return;

  const double weight_ulp = oracle::Ulp(args.weight_dtype, 1);
  const bool is_stochastic = args.update == SOFTHALF_UPDATE_STOCHASTIC;
  double deviation = 2e-6;
  if (is_stochastic) deviation += std::sqrt(kSteps * std::min(weight_ulp / 4, 4e-4) * weight_ulp);
  if (args.update == SOFTHALF_UPDATE_KAHAN) deviation += std::sqrt(kSteps) * weight_ulp / 1024;
  if (args.moment_dtype == SOFTHALF_BF16) deviation += 0.3 * 0.015;
  double mean_error = 0;
  for (size_t i = 0; i < args.count; ++i) {
    ASSERT_TRUE(Near(state.Precise(i), exact[i].w, 6 * deviation)) << i;
    ASSERT_TRUE(Near(state.weights[i], state.Precise(i), weight_ulp / 2)) << i;
    mean_error += (state.Precise(i) - exact[i].w) / static_cast<double>(args.count);
  }
  EXPECT_TRUE(
      Near(mean_error, 0, 1e-6 + 5 * deviation / std::sqrt(static_cast<double>(args.count))));
}

// At the best level only: the levels have the same bits.
TEST(OptimizerRecipes, EachTracksDoublePrecisionForAThousandSteps) {
  const struct {
    softhalf_algorithm algorithm;
    double momentum, dampening;
    softhalf_flags flags;
  } algorithms[] = {{SOFTHALF_ADAMW, 0, 0, 0},
                    {SOFTHALF_ADAM, 0, 0, 0},
                    {SOFTHALF_SGD, 0, 0, 0},
                    {SOFTHALF_SGD, 0.9, 0.1, 0},
                    {SOFTHALF_SGD, 0.9, 0, SOFTHALF_NESTEROV}};
  Property(1, [&](Random& random) {
    for (const auto& [algorithm, momentum, dampening, flags] : algorithms) {
      for (const softhalf_dtype dtype : kFloats) {
        for (softhalf_update update = 0; update < (dtype == SOFTHALF_FP32 ? 2 : 4); ++update) {
          for (const softhalf_dtype moment_dtype : {SOFTHALF_BF16, SOFTHALF_FP32}) {
            SCOPED_TRACE(testing::Message()
                         << "algorithm " << algorithm << ", momentum " << momentum << ", dtype "
                         << dtype << ", update " << update << ", moments " << moment_dtype);
            softhalf_optimizer_args args = Args(algorithm, dtype, 99, update);
            args.gradient_dtype = random.Dtype();
            args.moment_dtype = moment_dtype;
            args.momentum = momentum;
            args.dampening = dampening;
            args.flags = flags;
            ExpectTracksDouble(random, args);
          }
        }
      }
    }
  });
}

TEST_AT_EACH_LEVEL(Optimizer, Fp16AdamSurvivesZeroAndTinyGradients) {
  for (const auto& [gradient, bits] : {std::pair{0.0, 0x3C00U}, {1e-4, 0x3BFEU}}) {
    State state(Args(SOFTHALF_ADAM, SOFTHALF_FP16, 19, SOFTHALF_UPDATE_MASTER), One);
    state.gradients.Fill([value = gradient] { return value; });
    state.Step();
    for (size_t i = 0; i < 19; ++i) EXPECT_EQ(state.weights.Bits(i), bits);
  }
  State state(Args(SOFTHALF_ADAM, SOFTHALF_FP16, 19), One);
  state.Step();
  EXPECT_EQ(state.weights.Mean(), 1);
}

TEST_AT_EACH_LEVEL(Optimizer, ABf16SecondMomentDecays) {
  State state(Args(SOFTHALF_ADAM, SOFTHALF_BF16, 4099), One);
  state.moment2.Fill(One);
  state.Step(1000);
  EXPECT_TRUE(Near(state.moment2.Mean(), 0.3677, 0.002));
}

TEST_AT_EACH_LEVEL(Optimizer, SmallSgdStepsAddUp) {
  for (const softhalf_update update : kLosslessUpdates) {
    State state(Args(SOFTHALF_SGD, SOFTHALF_BF16, 4099, update), One);
    state.args.learning_rate = 0x1p-10;
    state.gradients.Fill(One);
    state.Step(256);
    EXPECT_TRUE(Near(state.weights.Mean(), 0.75, update == SOFTHALF_UPDATE_STOCHASTIC ? 0.002 : 0));
  }
}

TEST_AT_EACH_LEVEL(Optimizer, WeightDecayAloneAddsUp) {
  for (const softhalf_update update : kLosslessUpdates) {
    State state(Args(SOFTHALF_ADAMW, SOFTHALF_BF16,
                     update == SOFTHALF_UPDATE_STOCHASTIC ? 65539 : 1027, update),
                One);
    state.Step(1000);
    EXPECT_TRUE(Near(state.PreciseMean(), 0.99005, 1e-4)) << update;
  }
}

TEST_AT_EACH_LEVEL(Optimizer, MomentsEndAtZeroInsteadOfGoingSubnormal) {
  for (const softhalf_dtype dtype : {SOFTHALF_BF16, SOFTHALF_FP32}) {
    State state(Args(SOFTHALF_ADAM, dtype, 19), One);
    state.args.beta1 = state.args.beta2 = 0.5;
    state.moment1.Fill([] { return -0x1p-99; });
    state.moment2.Fill([] { return 0x1p-99; });
    state.Step();
    EXPECT_EQ(state.moment2.Mean(), 0x1p-100);
    state.Step();
    EXPECT_TRUE(state.moment1.SameAs(state.Zeros(dtype)));
    EXPECT_TRUE(state.moment2.SameAs(state.Zeros(dtype)));
  }
}

TEST_AT_EACH_LEVEL(Optimizer, ANonFiniteGradientSkipsTheWholeStep) {
  Property(60, [](Random& random) {
    State state = RandomState(random, random.Between(1, random.OneIn(10) ? 300000 : 70));
    state.args.flags |= SOFTHALF_SKIP_NON_FINITE;
    ASSERT_TRUE(Ok(state.TryStep()));
    state.gradients.Set({0, 0, random.Between(0, state.args.count - 1)},
                        random.Pick({oracle::kInf, -oracle::kInf, oracle::kNaN}));
    const State before = state;
    EXPECT_EQ(state.TryStep(softhalf::Context(random.Between(1, 3))).code, SOFTHALF_NON_FINITE);
    state.ExpectSameAs(before);
  });
}

TEST_AT_EACH_LEVEL(Optimizer, CorrectsBiasAtAnyStep) {
  for (const uint64_t step : {1ULL, 1000ULL, 7073ULL, 1ULL << 24, 1ULL << 63, ~0ULL}) {
    State state(Args(SOFTHALF_ADAM, SOFTHALF_FP32, 19), [] { return 0; });
    state.args.step = step;
    state.gradients.Fill(One);
    ExactParameter exact = {0};
    exact.Step(state.args, 1);
    errno = 0;
    const softhalf_status status = state.TryStep();
    EXPECT_EQ(errno, 0);
    ASSERT_TRUE(Ok(status));
    EXPECT_TRUE(Near(state.weights.Mean(), exact.w, 1e-6 * -exact.w)) << step;
  }
}

TEST(BiasCorrection, KnownValues) {
  errno = 0;
  const double values[] = {
      softhalf_bias_correction(0.9, 1000), softhalf_bias_correction(0.999, 1000),
      softhalf_bias_correction(0.9, 7073), softhalf_bias_correction(0.999, 7073)};
  EXPECT_EQ(errno, 0);
  EXPECT_TRUE(Near(values[0], 1, 1e-15));
  EXPECT_TRUE(Near(values[1], 0.632305, 1e-6));
  EXPECT_TRUE(Near(values[2], 1, 1e-15));
  EXPECT_TRUE(Near(values[3], 0.999155, 1e-6));
  EXPECT_EQ(softhalf_bias_correction(0, 5), 1);
  EXPECT_TRUE(std::isnan(softhalf_bias_correction(1, 5)));
}

TEST(BiasCorrection, MeetsItsLimit) {
  Property(5000, [](Random& random) {
    const double beta = 1 - std::abs(random.Spread(-52, -1));
    const uint64_t step = (random.Bits() >> random.Between(0, 63)) | 1;
    const double exact = -std::expm1(static_cast<double>(step) * std::log(beta));
    EXPECT_TRUE(Near(softhalf_bias_correction(beta, step), exact, 0x1p-46 * exact));
  });
}

TEST_F(Arguments, Optimizer) {
  struct Call {
    softhalf_optimizer_args args;
    char *weights, *gradients, *moment1, *moment2;
    softhalf_status operator()() const {
      return softhalf_optimizer_step(nullptr, &args, weights, gradients, moment1, moment2, nullptr);
    }
  };
  ExpectRefusals(
      Call{softhalf_optimizer_defaults(SOFTHALF_ADAMW, kBf16, 9), Slot(0), Slot(1), Slot(2),
           Slot(3)},
      {
          REFUSE(BAD_VALUE, "algorithm", c.args.algorithm = 0),
          REFUSE(BAD_VALUE, "update", c.args.update = 4),
          REFUSE(BAD_VALUE, "update", c.args.update = SOFTHALF_UPDATE_KAHAN,
                 c.args.weight_dtype = SOFTHALF_FP32),
          REFUSE(BAD_VALUE, "step", c.args.step = 0),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = -1e-3),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = oracle::kNaN),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = 1e39),
          REFUSE(BAD_VALUE, "weight_decay", c.args.weight_decay = -0.1),
          REFUSE(BAD_VALUE, "gradient_scale", c.args.gradient_scale = -oracle::kInf),
          REFUSE(BAD_VALUE, "beta1", c.args.beta1 = 1),
          REFUSE(BAD_VALUE, "beta2", c.args.beta2 = -0.5),
          REFUSE(BAD_VALUE, "epsilon", c.args.epsilon = -1e-8),
          REFUSE(BAD_VALUE, "flags", c.args.flags = SOFTHALF_NESTEROV),
          REFUSE(BAD_VALUE, "flags", c.args.algorithm = SOFTHALF_SGD,
                 c.args.flags = SOFTHALF_NESTEROV),
          REFUSE(BAD_VALUE, "momentum", c.args.algorithm = SOFTHALF_SGD, c.args.momentum = 9),
          REFUSE(BAD_VALUE, "dampening", c.args.algorithm = SOFTHALF_SGD, c.args.dampening = -1),
          REFUSE(BAD_DTYPE, "moment1", c.args.moment_dtype = SOFTHALF_FP16),
          REFUSE(NULL_POINTER, "extra", c.args.update = SOFTHALF_UPDATE_MASTER),
          REFUSE(TOO_LARGE, "weights", c.args.count = kHuge),
          REFUSE(OVERLAP, "weights", c.gradients = c.weights),
          REFUSE(OVERLAP, "moment1", c.moment2 = c.moment1 + 16),
      });
}

}  // namespace
}  // namespace test::optimizer_test
