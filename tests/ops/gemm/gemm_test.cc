#include "support/harness.h"

namespace test::gemm_test {
namespace {

constexpr size_t kRun = SOFTHALF_GEMM_RUN;

struct Problem {
  Tensor a, b, bias, c;
  float alpha = 1, beta = 0;

  softhalf_gemm_args Args() const {
    softhalf_gemm_args args = softhalf_gemm_defaults(a.layout(), b.layout(), c.layout());
    args.bias = bias.layout();
    args.alpha = alpha;
    args.beta = beta;
    return args;
  }

  Tensor Run(bool pack = false) const {
    softhalf_gemm_args args = Args();
    std::vector<char> packed;
    if (pack) {
      size_t bytes = 0;
      EXPECT_TRUE(Ok(softhalf_packed_size(&args.b, &bytes)));
      packed.resize(bytes);
      EXPECT_TRUE(Ok(softhalf_pack(nullptr, &args.b, b.data(), packed.data(), bytes)));
      args.flags |= SOFTHALF_PACKED_B;
    }
    Tensor result = c;
    EXPECT_TRUE(Ok(softhalf_gemm(nullptr, &args, a.data(), pack ? packed.data() : b.data(),
                                 bias.data(), result.data())));
    return result;
  }
};

Problem RandomProblem(Random& random, size_t m, size_t n, size_t k) {
  const auto make = [&](size_t rows, size_t cols) {
    return Tensor(softhalf_matrix(random.Dtype(), rows, cols)).Fill([&] {
      return random.OneIn(16) ? 0 : random.Spread(-8, 1);
    });
  };
  Problem problem = {make(m, k), make(k, n), random.OneIn(2) ? make(1, n) : Tensor(), make(m, n)};
  problem.alpha = random.Pick({1.0f, 1.0f, 1.0f, 1.0f, -0.3f, 1.7f, 0x1p-54f, 0.0f});
  problem.beta = random.Pick({0.0f, 0.0f, 1.0f, -0.7f});
  return problem;
}

// Each element is a0 * b0 + a1 * b1, at sizes that reach each path.
void ExpectSumOfTwo(softhalf_dtype dtype, const double (&a)[2], const double (&b)[2], double sum) {
  for (const size_t m : {1, 4, 40}) {
    for (const size_t n : {3, 70}) {
      Problem problem = {Tensor(softhalf_matrix(dtype, m, 2)),
                         Tensor(softhalf_matrix(SOFTHALF_BF16, 2, n)), Tensor(),
                         Tensor(softhalf_matrix(SOFTHALF_FP32, m, n))};
      problem.a.ForEach([&](const Position& at) { problem.a.Set(at, a[at.col]); });
      problem.b.ForEach([&](const Position& at) { problem.b.Set(at, b[at.row]); });
      for (const bool pack : {false, true})
        EXPECT_TRUE(problem.Run(pack).SameAs(Tensor::Filled(problem.c.layout(), sum))) << m;
    }
  }
}

TEST_AT_EACH_LEVEL(Gemm, RoundsAProductOnlyIfAFactorIsFp32) {
  // The second product is 2^128, which fp32 cannot hold.
  ExpectSumOfTwo(SOFTHALF_BF16, {-0x1.8p63, 0x1p64}, {0x1p64, 0x1p64}, 0x1p126);
  ExpectSumOfTwo(SOFTHALF_FP32, {-0x1.8p63, 0x1p64}, {0x1p64, 0x1p64}, oracle::kInf);
  // It is half of the least subnormal. Alone it rounds to 0, and in the sum up to even.
  ExpectSumOfTwo(SOFTHALF_BF16, {0x1p-74, 0x1p-75}, {0x1p-75, 0x1p-75}, 0x1p-148);
  ExpectSumOfTwo(SOFTHALF_FP32, {0x1p-74, 0x1p-75}, {0x1p-75, 0x1p-75}, 0x1p-149);
  // Subnormal factors count.
  ExpectSumOfTwo(SOFTHALF_BF16, {0x1p-133, 0x1p100}, {0x1p100, 0x1p-132}, 0x1.8p-32);
}

TEST_AT_EACH_LEVEL(Gemm, MeetsItsErrorBound) {
  Property(40, [](Random& random) {
    const size_t m = random.Between(1, 30), n = random.Between(1, 20), k = random.Between(1, 3000);
    Problem problem = RandomProblem(random, m, n, k);
    if (random.OneIn(2)) {  // errors of one sign add up fastest
      problem.a.Fill([&] { return random.Uniform(0.5, 1); });
      problem.b.Fill([&] { return random.Uniform(0.5, 1); });
    }
    const Tensor result = problem.Run();
    result.ForEach([&](const Position& at) {
      double total = 0, magnitude = 0;
      for (size_t i = 0; i < k; ++i) {
        const double term =
            problem.alpha * problem.a.At({0, at.row, i}) * problem.b.At({0, i, at.col});
        total += term;
        magnitude += std::abs(term);
      }
      const double old = problem.beta * problem.c.At(at);
      const double bias = problem.bias.data() != nullptr ? problem.bias.At(at) : 0;
      const double sum_bound = (kRun + static_cast<double>(k) / kRun + 1) * 0x1p-24 * magnitude;
      const double last_steps = 3 * 0x1p-24 * (std::abs(total) + std::abs(old) + std::abs(bias));
      ASSERT_TRUE(
          NearRounded(result.dtype(), result.At(at), total + old + bias, sum_bound + last_steps))
          << at;
    });
  });
}

Problem Uniform(size_t m, size_t n, size_t k, softhalf_dtype inputs, double value,
                softhalf_dtype output) {
  return {Tensor::Filled(softhalf_matrix(inputs, m, k), value),
          Tensor::Filled(softhalf_matrix(inputs, k, n), value), Tensor(),
          Tensor(softhalf_matrix(output, m, n))};
}

void ExpectAll(const Problem& problem, double value) {
  const Tensor expected = Tensor::Filled(problem.c.layout(), value);
  EXPECT_TRUE(problem.Run().SameAs(expected));
  EXPECT_TRUE(problem.Run(true).SameAs(expected));
}

TEST_AT_EACH_LEVEL(Gemm, NothingAccumulatesInSixteenBits) {
  for (const size_t size : {1, 17}) {
    ExpectAll(Uniform(size, size, 512, SOFTHALF_BF16, 1, SOFTHALF_BF16), 512);
    ExpectAll(Uniform(size, size, 4096, SOFTHALF_FP16, 1, SOFTHALF_FP16), 4096);
  }
}

TEST_AT_EACH_LEVEL(Gemm, OnlyTheOutputTypeDecidesAnOverflow) {
  for (const size_t size : {1, 17}) {
    ExpectAll(Uniform(size, size, 1, SOFTHALF_FP16, 256, SOFTHALF_FP32), 65536);
    ExpectAll(Uniform(size, size, 1, SOFTHALF_FP16, 256, SOFTHALF_BF16), 65536);
    ExpectAll(Uniform(size, size, 1, SOFTHALF_FP16, 256, SOFTHALF_FP16), oracle::kInf);
  }
}

TEST_AT_EACH_LEVEL(Gemm, DoesNotNarrowAnFp32Operand) {
  for (const size_t size : {1, 17}) {
    Problem problem = Uniform(size, size, 1, SOFTHALF_FP16, 0x1p-10, SOFTHALF_FP16);
    problem.a = Tensor::Filled(softhalf_matrix(SOFTHALF_FP32, size, 1), 0x1p17);
    ExpectAll(problem, 128);
  }
}

TEST_AT_EACH_LEVEL(Gemm, BetaZeroIgnoresNaNInC) {
  for (const softhalf_dtype dtype : kFloats) {
    Problem problem = Uniform(17, 17, 3, dtype, 1, dtype);
    problem.c.Fill([] { return oracle::kNaN; });
    ExpectAll(problem, 3);
  }
}

TEST_AT_EACH_LEVEL(Gemm, AlphaZeroOrNoDepthLeavesBetaTimesC) {
  for (const softhalf_dtype dtype : kFloats) {
    for (const size_t k : {0, 5}) {
      Problem problem = Uniform(3, 17, k, dtype, oracle::kNaN, dtype);
      problem.alpha = k == 0 ? std::numeric_limits<float>::infinity() : 0;
      ExpectAll(problem, 0);
      problem.beta = 2;
      problem.c.Fill([] { return 3; });
      ExpectAll(problem, 6);
      const softhalf_gemm_args args = problem.Args();
      EXPECT_TRUE(Ok(softhalf_gemm(nullptr, &args, nullptr, nullptr, nullptr, problem.c.data())));
      EXPECT_EQ(problem.c.Mean(), 6);
    }
  }
}

TEST_AT_EACH_LEVEL(Gemm, WritesBesideItsInputInOneMatrix) {
  Tensor whole = Tensor::Filled(softhalf_matrix(SOFTHALF_BF16, 20, 12), 1);
  const Tensor b = Tensor::Filled(softhalf_matrix(SOFTHALF_BF16, 5, 7), 2);
  softhalf_gemm_args args = softhalf_gemm_defaults(whole.layout(), b.layout(), whole.layout());
  args.a.cols = 5;
  args.c.cols = 7;
  ASSERT_TRUE(Ok(softhalf_gemm(nullptr, &args, whole.data(), b.data(), nullptr,
                               static_cast<uint16_t*>(whole.data()) + 5)));
  whole.ForEach([&](const Position& at) { ASSERT_EQ(whole.At(at), at.col < 5 ? 1 : 10) << at; });
}

}  // namespace
}  // namespace test::gemm_test
