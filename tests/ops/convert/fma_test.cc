// fma against MPFR: double cannot hold a * b + c exactly.
#include <mpfr.h>

#include "support/random.h"
#include "support/scalar_oracle.h"

namespace test::fma_test {
namespace {

SOFTHALF_SUITE_IN_EACH_FORMAT(Fma);

// The exact result, rounded to odd in double, which the oracle can then round as if it were exact.
double FmaToOdd(double a, double b, double c) {
  MPFR_DECL_INIT(x, 53);
  MPFR_DECL_INIT(y, 53);
  MPFR_DECL_INIT(z, 53);
  MPFR_DECL_INIT(result, 52);
  mpfr_set_d(x, a, MPFR_RNDN);
  mpfr_set_d(y, b, MPFR_RNDN);
  mpfr_set_d(z, c, MPFR_RNDN);
  const bool inexact = mpfr_fma(result, x, y, z, MPFR_RNDZ) != 0;
  const double truncated = mpfr_get_d(result, MPFR_RNDN);
  return inexact ? std::nextafter(truncated, std::copysign(oracle::kInf, truncated)) : truncated;
}

testing::AssertionResult IsRight(const ScalarFormat& format, uint16_t a, uint16_t b, uint16_t c) {
  const std::vector<double>& values = format.values;
  if (format.Rounds(FmaToOdd(values[a], values[b], values[c]), format.fma(a, b, c))) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << values[a] << " * " << values[b] << " + " << values[c];
}

TEST_P(Fma, SpecialValues) {
  std::vector<uint16_t> specials;
  for (const double x : {0.0, format.values[1], 1.0, 1.5, oracle::Largest(format.dtype),
                         oracle::kInf, oracle::kNaN}) {
    for (const double sign : {1, -1})
      specials.push_back(static_cast<uint16_t>(oracle::Encode(format.dtype, sign * x)));
  }
  for (const uint16_t a : specials) {
    for (const uint16_t b : specials) {
      for (const uint16_t c : specials) ASSERT_TRUE(IsRight(format, a, b, c));
    }
  }
}

// Any addend, one that almost cancels the product, and a tiny one that only breaks a tie.
TEST_P(Fma, RandomTriples) {
  Property(10, [&](Random& random) {
    for (int i = 0; i < 20000; ++i) {
      const auto a = static_cast<uint16_t>(random.Bits()), b = static_cast<uint16_t>(random.Bits());
      const uint64_t cancelling = (format.mul(a, b) ^ 0x8000) + random.Between(0, 4) - 2;
      for (const uint64_t c : {random.Bits(), cancelling, random.Bits() & 0x8003}) {
        ASSERT_TRUE(IsRight(format, a, b, static_cast<uint16_t>(c)));
      }
    }
  });
}

}  // namespace
}  // namespace test::fma_test
