#include <algorithm>

#include "ops/softmax/reference.h"
#include "spec/functions.h"
#include "support/logits.h"
#include "support/refusals.h"

namespace test::softmax_test {
namespace {

using oracle::kInf;
using oracle::kNaN;

struct Problem {
  Tensor x;
  Tensor mask = Tensor();
  softhalf_layout y = x.layout();
  float scale = 1;
  softhalf_flags flags = 0;

  softhalf_softmax_args Args() const {
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout());
    args.y = y;
    args.mask = mask.layout();
    args.scale = scale;
    args.flags = flags;
    return args;
  }

  Tensor Run(bool is_log) const {
    const softhalf_softmax_args args = Args();
    Tensor result(y);
    EXPECT_TRUE(Ok((is_log ? softhalf_log_softmax : softhalf_softmax)(nullptr, &args, x.data(),
                                                                      mask.data(), result.data())));
    return result;
  }

  std::vector<double> Logits(size_t matrix, size_t row) const {
    std::vector<double> z = x.Row(matrix, row);
    for (size_t j = 0; j < z.size(); ++j) {
      z[j] = oracle::Nearest(SOFTHALF_FP32, scale * z[j]);
      if (mask.dtype() == SOFTHALF_BOOL) {
        if (mask.At({matrix, row, j}) == 0) z[j] = -kInf;
      } else if (mask.dtype() != SOFTHALF_NONE) {
        z[j] = oracle::Nearest(SOFTHALF_FP32, z[j] + mask.At({matrix, row, j}));
      }
    }
    return z;
  }
};

Problem RandomProblem(Random& random, const Shape& shape) {
  Problem problem = {RandomLogits(random, shape)};
  problem.mask = RandomMask(random, shape);
  problem.y = Dense(random.Dtype(), shape);
  problem.scale = random.Pick({1.0f, 0.125f, 0.7f, -1.3f});
  return problem;
}

void ExpectWithinLimit(const Problem& problem) {
  const Tensor plain = problem.Run(false);
  const Tensor log = problem.Run(true);
  const softhalf_dtype dtype = problem.y.dtype;
  const auto within_limit = [&](double actual, double exact, double fp32_relative) {
    if (std::isinf(oracle::Nearest(dtype, exact))) return Near(actual, -kInf, 0);
    if (std::abs(exact) < 0x1p-126) return Near(actual, exact, 0x1p-126);
    return Near(
        actual, exact,
        dtype == SOFTHALF_FP32 ? fp32_relative * std::abs(exact) : oracle::Ulp(dtype, exact));
  };
  for (size_t flat = 0; flat < problem.y.batch * problem.y.rows; ++flat) {
    const size_t matrix = flat / problem.y.rows, row = flat % problem.y.rows;
    const std::vector<double> z = problem.Logits(matrix, row);
    const double largest = *std::max_element(z.begin(), z.end());
    if (largest == -kInf) continue;
    const std::vector<double> exact = ExactLogSoftmax(z);
    for (size_t j = 0; j < z.size(); ++j) {
      const Position at = {matrix, row, j};
      const double relative = (16 + largest - z[j]) * 0x1p-24;
      ASSERT_TRUE(within_limit(plain.At(at), std::exp(exact[j]), relative)) << at;
      ASSERT_TRUE(within_limit(log.At(at), exact[j], 0x1p-16)) << "log " << at;
    }
  }
}

// The error terms make almost any order round alike. Only a sum very close to a tie tells them
// apart.
TEST_AT_EACH_LEVEL(Softmax, ASumNextToATieShowsItsOrder) {
  Property(60, [](Random& random) {
    std::vector<float> logits(random.Between(300, 700));
    for (float& logit : logits) logit = static_cast<float>(random.Uniform(-20, 0));
    logits[0] = 0;
    double sum = 0;
    for (const float logit : logits) sum += spec_exp(logit, 0);
    const double tie = oracle::Nearest(SOFTHALF_FP32, sum) + 1.5 * oracle::Ulp(SOFTHALF_FP32, sum);
    for (int i = 0; i < 3 && sum < tie; ++i) {
      logits.push_back(static_cast<float>(std::log(tie - sum) - 0x1p-14));
      sum += spec_exp(logits.back(), 0);
    }
    Problem problem = {Tensor(Flat(SOFTHALF_FP32, logits.size()))};
    std::copy(logits.begin(), logits.end(), static_cast<float*>(problem.x.data()));
    const Tensor expected(problem.y);
    reference::Softmax(problem.Args(), false, problem.x.data(), nullptr, expected.data());
    EXPECT_TRUE(problem.Run(false).SameAs(expected));
  });
}

TEST_AT_EACH_LEVEL(Softmax, MeetsItsLimitAtEveryWidth) {
  Property(1, [](Random& random) {
    for (size_t width = 1; width <= 262144; width = width < 70 ? width + 1 : width * 3 / 2) {
      ExpectWithinLimit(RandomProblem(random, {1, width < 1000 ? 6U : 1U, width}));
    }
    for (const softhalf_dtype dtype : kFloats) {
      Problem problem = RandomProblem(random, {1, 1, 262144});
      problem.y.dtype = dtype;
      ExpectWithinLimit(problem);
    }
  });
}

// Many equal small terms round the same way, again and again.
TEST_AT_EACH_LEVEL(Softmax, MeetsItsLimitWithOnePeakOverALongFloor) {
  const struct {
    softhalf_dtype dtype;
    double floor;
  } cases[] = {
      {SOFTHALF_FP16, -16.64}, {SOFTHALF_BF16, -17}, {SOFTHALF_FP32, -12.3}, {SOFTHALF_BF16, -92}};
  for (const auto& [dtype, floor] : cases) {
    Problem problem = {Tensor::Filled(Flat(dtype, 262144), floor)};
    problem.x.Set({0, 0, 0}, 0);
    ExpectWithinLimit(problem);
  }
}

TEST_AT_EACH_LEVEL(Softmax, PaddingOnEitherSideChangesNoBit) {
  Property(100, [](Random& random) {
    const Problem bare = {RandomLogits(random, {1, 1, random.Between(1, 200)})};
    const size_t left = random.Between(0, 40);
    std::vector<double> values = bare.x.Row();
    values.insert(values.begin(), left, -kInf);
    values.insert(values.end(), random.Between(0, 40), -kInf);
    const Problem padded = {Tensor(bare.x.dtype(), values)};
    for (const bool is_log : {false, true}) {
      const Tensor expected = bare.Run(is_log), result = padded.Run(is_log);
      for (size_t j = 0; j < expected.count(); ++j)
        ASSERT_EQ(result.Bits(left + j), expected.Bits(j));
    }
  });
}

TEST_AT_EACH_LEVEL(Softmax, NaNOrInfinityMakesTheWholeRowNaN) {
  for (const softhalf_dtype dtype : kFloats) {
    for (const size_t width : {2, 19}) {
      for (const auto& [odd, rest] :
           {std::pair{kInf, 0.0}, {kNaN, 0.0}, {-kInf, -kInf}, {kNaN, -kInf}}) {
        for (size_t place = 0; place < width; ++place) {
          Problem problem = {Tensor::Filled(Flat(dtype, width), rest)};
          problem.x.Set({0, 0, place}, odd);
          for (const bool is_log : {false, true}) {
            problem.flags = 0;
            EXPECT_TRUE(problem.Run(is_log).SameAs(Tensor::Filled(problem.y, kNaN)));
            problem.flags = SOFTHALF_ZERO_MASKED_ROWS;
            EXPECT_TRUE(
                problem.Run(is_log).SameAs(Tensor::Filled(problem.y, odd == -kInf ? 0 : kNaN)));
          }
        }
      }
    }
  }
}

TEST_AT_EACH_LEVEL(Softmax, ABooleanMaskHidesAnyValue) {
  const Problem problem = {Tensor(SOFTHALF_BF16, {kNaN, 3, kInf, 3}),
                           Tensor(SOFTHALF_BOOL, {0, 1, 0, 255})};
  EXPECT_EQ(problem.Run(false).Row(), (std::vector<double>{0, 0.5, 0, 0.5}));
}

TEST_AT_EACH_LEVEL(Softmax, AddsTheMaskInFp32) {
  const Problem problem = {Tensor(SOFTHALF_FP16, {-33, -32}),
                           Tensor(SOFTHALF_FP16, {-65504, -65504})};
  EXPECT_TRUE(problem.Run(false).SameAs(Tensor::FromBits(SOFTHALF_FP16, {0x344E, 0x39D9})));
}

TEST_AT_EACH_LEVEL(Softmax, SumsLongRowsInFp32) {
  const Problem plain = {Tensor::Filled(Flat(SOFTHALF_FP16, 4096), 0)};
  EXPECT_TRUE(plain.Run(false).SameAs(
      Tensor::FromBits(SOFTHALF_FP16, std::vector<uint32_t>(4096, 0x0C00))));
  const Problem log = {Tensor::Filled(Flat(SOFTHALF_FP16, 65536), 0)};
  EXPECT_TRUE(
      log.Run(true).SameAs(Tensor::FromBits(SOFTHALF_FP16, std::vector<uint32_t>(65536, 0xC98C))));
}

TEST_AT_EACH_LEVEL(Softmax, LogKeepsTheTinyResultOfADominantLogit) {
  EXPECT_EQ(Problem{Tensor(SOFTHALF_BF16, {0, -20})}.Run(true).Bits(0), 0xB10EU);
  ExpectWithinLimit({Tensor(SOFTHALF_BF16, {0, -87, -88})});
}

TEST_F(Arguments, Softmax) {
  struct Call {
    softhalf_softmax_args args;
    char *x, *mask, *y;
    softhalf_status operator()() const { return softhalf_softmax(nullptr, &args, x, mask, y); }
  } valid = {softhalf_softmax_defaults(softhalf_matrix(kBf16, 3, 5)), Slot(0), Slot(1), Slot(2)};
  valid.args.mask = softhalf_matrix(kBf16, 3, 5);
  ExpectRefusals(valid, {
                            REFUSE(BAD_VALUE, "scale", c.args.scale = NAN),
                            REFUSE(BAD_SHAPE, "y", c.args.y.rows = 2),
                            REFUSE(BAD_SHAPE, "mask", c.args.mask.rows = 2),
                            REFUSE(BAD_SHAPE, "mask", c.args.mask.cols = 1),
                            REFUSE(BAD_STRIDE, "x",
                                   c.args.x = softhalf_transposed(softhalf_matrix(kBf16, 5, 3))),
                            REFUSE(BAD_STRIDE, "y", c.args.y.row_stride = 4),
                            REFUSE(OVERLAP, "y", c.y = c.mask),
                            REFUSE(OVERLAP, "y", c.y = c.x + 2),
                            REFUSE(OVERLAP, "y", c.y = c.x, c.args.y.row_stride = 6),
                            REFUSE(OVERLAP, "y", c.y = c.x, c.args.y.dtype = SOFTHALF_FP32),
                        });
}

}  // namespace
}  // namespace test::softmax_test
