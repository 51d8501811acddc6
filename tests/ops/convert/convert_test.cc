#include <algorithm>
#include <numeric>

#include "support/harness.h"
#include "support/refusals.h"

namespace test::convert_test {
namespace {

softhalf_convert_args Args(const Tensor& source, softhalf_dtype to,
                           softhalf_rounding rounding = SOFTHALF_ROUND_NEAREST) {
  softhalf_convert_args args = softhalf_convert_defaults(source.dtype(), to, source.count());
  args.rounding = rounding;
  return args;
}

Tensor Converted(const Tensor& source, const softhalf_convert_args& args) {
  Tensor result(Flat(args.to, args.count));
  EXPECT_TRUE(Ok(softhalf_convert(nullptr, &args, source.data(), result.data())));
  return result;
}

// Both in whole vectors and in the tail after them.
void ExpectNarrows(softhalf_dtype from, double value, softhalf_dtype to, uint32_t bits) {
  const Tensor source = Tensor::Filled(Flat(from, 19), value);
  const Tensor result = Converted(source, Args(source, to));
  for (size_t i = 0; i < result.count(); ++i) EXPECT_EQ(result.Bits(i), bits) << value;
}

void ExpectNarrows(uint32_t fp32_bits, softhalf_dtype to, uint32_t bits) {
  ExpectNarrows(SOFTHALF_FP32, oracle::Decode(SOFTHALF_FP32, fp32_bits), to, bits);
}

Tensor AllPatterns(softhalf_dtype dtype) {
  std::vector<uint32_t> bits(65536);
  std::iota(bits.begin(), bits.end(), 0);
  return Tensor::FromBits(dtype, bits);
}

double Expected(double x, const softhalf_convert_args& args) {
  const double largest =
      args.to == SOFTHALF_FP64 ? std::numeric_limits<double>::max() : oracle::Largest(args.to);
  if ((args.flags & SOFTHALF_SATURATE) != 0 && std::abs(x) > largest) x = std::copysign(largest, x);
  if (args.to == SOFTHALF_FP64) return x;
  return args.rounding == SOFTHALF_ROUND_NEAREST ? oracle::Nearest(args.to, x)
                                                 : oracle::TowardZero(args.to, x);
}

void ExpectOracleInEachMode(const Tensor& source, softhalf_dtype to) {
  for (const softhalf_rounding rounding : {SOFTHALF_ROUND_NEAREST, SOFTHALF_ROUND_TOWARD_ZERO}) {
    for (const softhalf_flags flags : {0, static_cast<int>(SOFTHALF_SATURATE)}) {
      softhalf_convert_args args = Args(source, to, rounding);
      args.flags = flags;
      const Tensor result = Converted(source, args);
      for (size_t i = 0; i < source.count(); ++i) {
        ASSERT_TRUE(oracle::Same(result[i], Expected(source[i], args)))
            << source[i] << " gave " << result[i] << " as dtype " << to << ", rounding " << rounding
            << ", flags " << flags;
      }
    }
  }
}

TEST_AT_EACH_LEVEL(Convert, AllSixteenBitValuesToEveryType) {
  for (const softhalf_dtype from : kHalves) {
    const Tensor source = AllPatterns(from);
    for (const softhalf_dtype to : {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32, SOFTHALF_FP64}) {
      ExpectOracleInEachMode(source, to);
    }
  }
}

TEST_AT_EACH_LEVEL(Convert, AtAndBesideEveryValueAndEveryTie) {
  for (const softhalf_dtype to : kHalves) {
    for (const softhalf_dtype from : {SOFTHALF_FP32, SOFTHALF_FP64}) {
      std::vector<double> values;
      for (uint32_t bits = 0; std::isfinite(oracle::Decode(to, bits)); ++bits) {
        const double value = oracle::Decode(to, bits);
        const double sign = bits % 3 == 0 ? -1 : 1;
        for (const double x : {value, value + oracle::Ulp(to, value) / 2}) {
          const double step = oracle::Ulp(SOFTHALF_FP32, x) * (from == SOFTHALF_FP64 ? 0x1p-29 : 1);
          values.insert(values.end(), {sign * (x - step), sign * x, sign * (x + step)});
        }
      }
      ExpectOracleInEachMode(Tensor(from, values), to);
    }
  }
}

TEST_AT_EACH_LEVEL(Convert, DoublesOfAnyMagnitude) {
  Property(4, [](Random& random) {
    Tensor source(Flat(SOFTHALF_FP64, 3001));
    source.Fill([&] {
      if (random.OneIn(50)) return random.Pick({oracle::kInf, -oracle::kInf, oracle::kNaN, -0.0});
      return random.OneIn(8) ? random.Spread(-1074, 1023) : random.Spread(-155, 130);
    });
    for (const softhalf_dtype to : {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32, SOFTHALF_FP64}) {
      ExpectOracleInEachMode(source, to);
    }
  });
}

TEST_AT_EACH_LEVEL(Convert, NaNStaysNaNInEveryMode) {
  for (const uint32_t bits : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU, 0xFF801000U}) {
    const Tensor source = Tensor::FromBits(SOFTHALF_FP32, std::vector<uint32_t>(19, bits));
    for (const softhalf_dtype to : kHalves) {
      for (softhalf_rounding rounding = 0; rounding <= SOFTHALF_ROUND_STOCHASTIC; ++rounding) {
        for (const double x : Converted(source, Args(source, to, rounding)).Row()) {
          EXPECT_TRUE(std::isnan(x)) << std::hex << bits;
        }
      }
    }
  }
}

TEST_AT_EACH_LEVEL(Convert, KnownRoundings) {
  ExpectNarrows(0x3F80C000, SOFTHALF_BF16, 0x3F81);
  ExpectNarrows(0x3F808000, SOFTHALF_BF16, 0x3F80);
  ExpectNarrows(0x3F818000, SOFTHALF_BF16, 0x3F82);
  ExpectNarrows(0x7F7FFFFF, SOFTHALF_BF16, 0x7F80);
  ExpectNarrows(0x33000000, SOFTHALF_FP16, 0x0000);
  ExpectNarrows(0x33000001, SOFTHALF_FP16, 0x0001);
  ExpectNarrows(0x387FE000, SOFTHALF_FP16, 0x0400);
  ExpectNarrows(SOFTHALF_FP32, -1e-10, SOFTHALF_FP16, 0x8000);
  ExpectNarrows(SOFTHALF_FP32, 65519, SOFTHALF_FP16, 0x7BFF);
  ExpectNarrows(SOFTHALF_FP32, 65520, SOFTHALF_FP16, 0x7C00);
  ExpectNarrows(SOFTHALF_FP64, 1 + 0x1p-11 + 0x1p-30, SOFTHALF_FP16, 0x3C01);
}

TEST_AT_EACH_LEVEL(Convert, Fp16InfinityAndNaNWiden) {
  for (const double value : {oracle::kInf, oracle::kNaN}) {
    const Tensor source = Tensor::Filled(Flat(SOFTHALF_FP16, 19), value);
    EXPECT_EQ(source.Bits(0), std::isnan(value) ? 0x7E00U : 0x7C00U);
    EXPECT_TRUE(Converted(source, Args(source, SOFTHALF_FP32))
                    .SameAs(Tensor::Filled(Flat(SOFTHALF_FP32, 19), value)));
  }
}

Tensor Stochastic(softhalf_dtype from, double value, size_t count, softhalf_dtype to,
                  uint64_t step = 0, uint64_t first_index = 0) {
  const Tensor source = Tensor::Filled(Flat(from, count), value);
  softhalf_convert_args args = Args(source, to, SOFTHALF_ROUND_STOCHASTIC);
  args.step = step;
  args.first_index = first_index;
  return Converted(source, args);
}

TEST_AT_EACH_LEVEL(Convert, StochasticPicksANeighbourWithoutBias) {
  Property(60, [](Random& random) {
    constexpr size_t kCount = 10001;
    const softhalf_dtype to = random.Half();
    const double value = to == SOFTHALF_FP16 ? random.Spread(-28, 14) : random.Spread(-135, 126);
    const softhalf_dtype from = random.OneIn(3) ? SOFTHALF_FP64 : SOFTHALF_FP32;
    const Tensor result = Stochastic(from, value, kCount, to, random.Bits());
    const double ulp = oracle::Ulp(to, value);
    const double inner = oracle::TowardZero(to, value);
    for (const double x : result.Row()) {
      ASSERT_TRUE(oracle::Same(x, inner) || x == inner + std::copysign(ulp, value)) << value;
    }
    EXPECT_TRUE(Near(result.Mean(), value, 5 * 0.5 * ulp / std::sqrt(kCount)));
  });
}

TEST_AT_EACH_LEVEL(Convert, StochasticKeepsEveryExactValue) {
  for (const softhalf_dtype dtype : kHalves) {
    const Tensor source = AllPatterns(dtype);
    EXPECT_TRUE(Converted(source, Args(source, dtype, SOFTHALF_ROUND_STOCHASTIC)).SameAs(source));
  }
}

TEST_AT_EACH_LEVEL(Convert, StochasticShardsAgreeWithTheWhole) {
  const auto round = [](size_t count, uint64_t step, uint64_t first_index) {
    return Stochastic(SOFTHALF_FP32, 1 + 0x1p-8, count, SOFTHALF_BF16, step, first_index).Row();
  };
  const std::vector<double> whole = round(4096, 1, 0);
  std::vector<double> shards = round(1001, 1, 0);
  for (const double x : round(3095, 1, 1001)) shards.push_back(x);
  EXPECT_EQ(whole, shards);
  const auto ups = std::count(whole.begin(), whole.end(), oracle::Decode(SOFTHALF_BF16, 0x3F81));
  EXPECT_TRUE(Near(static_cast<double>(ups), 2048, 160));
  EXPECT_NE(whole, round(4096, 2, 0));
}

TEST_AT_EACH_LEVEL(Convert, StochasticAtTheEndsOfFp16) {
  EXPECT_TRUE(Near(Stochastic(SOFTHALF_FP32, 0.3 * 0x1p-24, 100003, SOFTHALF_FP16).Mean() * 0x1p24,
                   0.3, 0.007));
  EXPECT_EQ(Stochastic(SOFTHALF_FP32, 65505, 100003, SOFTHALF_FP16).Mean(), 65504);
  EXPECT_EQ(Stochastic(SOFTHALF_FP32, -65519, 1003, SOFTHALF_FP16).Mean(), -65504);
  for (const double x : Stochastic(SOFTHALF_FP32, 65520, 1003, SOFTHALF_FP16).Row()) {
    ASSERT_EQ(x, oracle::kInf);
  }
}

// Coin flips must agree half of the time, whichever part of the key differs and at any small lag.
TEST_AT_EACH_LEVEL(Convert, StochasticDrawsAreUncorrelated) {
  constexpr size_t kCount = 1 << 15;
  const Tensor source = Tensor::Filled(Flat(SOFTHALF_FP32, kCount), 1 + 0x1p-8);
  const softhalf_convert_args base = Args(source, SOFTHALF_BF16, SOFTHALF_ROUND_STOCHASTIC);
  const Tensor first = Converted(source, base);
  for (const auto field : {&softhalf_convert_args::seed, &softhalf_convert_args::step,
                           &softhalf_convert_args::tensor, &softhalf_convert_args::first_index}) {
    for (const uint64_t change : {1ULL, 2ULL, 16ULL, 4096ULL, 1ULL << 32, 1ULL << 63}) {
      softhalf_convert_args args = base;
      args.*field = change;
      const Tensor second = Converted(source, args);
      for (const size_t lag : {0, 3}) {
        double agreeing = 0;
        for (size_t i = 0; i < kCount; ++i) {
          agreeing += first.Bits((i + lag) % kCount) == second.Bits(i) ? 1 : 0;
        }
        EXPECT_TRUE(Near(agreeing / kCount, 0.5, 5 * 0.5 / std::sqrt(kCount))) << change;
      }
    }
  }
}

TEST_F(Arguments, Convert) {
  struct Call {
    softhalf_convert_args args;
    char *source, *destination;
    softhalf_status operator()() const {
      return softhalf_convert(nullptr, &args, source, destination);
    }
  };
  ExpectRefusals(
      Call{softhalf_convert_defaults(kBf16, SOFTHALF_FP32, 9), Slot(0), Slot(1)},
      {
          REFUSE(BAD_DTYPE, "destination", c.args.to = SOFTHALF_INT32),
          REFUSE(BAD_VALUE, "rounding", c.args.rounding = 3),
          REFUSE(BAD_VALUE, "rounding", c.args.rounding = SOFTHALF_ROUND_STOCHASTIC),
          REFUSE(TOO_LARGE, "source", c.args.count = kHuge),
          REFUSE(OVERLAP, "destination", c.destination = c.source),
          REFUSE(OVERLAP, "destination", c.args.to = SOFTHALF_FP16, c.destination = c.source + 2),
      });
}

}  // namespace
}  // namespace test::convert_test
