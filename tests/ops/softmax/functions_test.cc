// The error limits of lib/spec/functions.h. The other tests show that the kernels have their bits.
#include "spec/functions.h"

#include <gtest/gtest.h>

#include <cmath>

namespace {

// Tries every `stride`th fp32 value from `first` to `last`, which have one sign.
template <class Function, class Exact>
void ExpectWithin(double limit, float first, float last, uint32_t stride, Function function,
                  Exact exact) {
  double worst = 0;
  float worst_input = first;
  for (uint32_t bits = spec_bits(first); bits <= spec_bits(last); bits += stride) {
    const float x = spec_float(bits);
    const double error = std::abs(function(x) / exact(double{x}) - 1) * 0x1p24;
    ASSERT_FALSE(std::isnan(error)) << x;
    if (error > worst) {
      worst = error;
      worst_input = x;
    }
  }
  std::printf("worst relative error %.3f * 2^-24, at %a\n", worst, worst_input);
  EXPECT_LT(worst, limit);
}

void ExpectLimits(uint32_t stride) {
  for (const int lift : {0, SPEC_LIFT}) {
    ExpectWithin(
        4, -0x1p-40f, spec_exp_floor(lift), stride, [&](float x) { return spec_exp(x, lift); },
        [&](double x) { return std::ldexp(std::exp(x), lift); });
  }
  ExpectWithin(4, 0x1p-126f, 0x1p100f, stride, spec_log1p, [](double t) { return std::log1p(t); });
}

TEST(Functions, MeetTheirLimits) { ExpectLimits(1009); }
TEST(ExhaustiveFunctions, MeetTheirLimitsOnEveryInput) { ExpectLimits(1); }

TEST(Functions, SpecialValues) {
  EXPECT_EQ(spec_exp(0, 0), 1);
  EXPECT_EQ(spec_exp(-INFINITY, 0), 0);
  EXPECT_EQ(spec_log1p(0), 0);
  EXPECT_TRUE(std::isnan(spec_exp(NAN, 0)) && std::isnan(spec_log1p(NAN)));
  for (const int lift : {0, SPEC_LIFT})
    EXPECT_TRUE(std::isnormal(spec_exp(spec_exp_floor(lift), lift)));
}

}  // namespace
