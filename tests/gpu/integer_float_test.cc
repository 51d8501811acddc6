// The arithmetic that kernels do in integers, compiled for the host and held to its hardware.
#include <gtest/gtest.h>
#include <math.h>

#include <cstring>

#include "support/random.h"

#define SOFTHALF_PERTURB_ULP 3
#include "../../ports/opencl/exact.h"

namespace test {
namespace {

template <class To, class From>
To Cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Float>
bool Same(Float a, Float b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

// Any exponent, with more than their share of the extremes, and often a long run of equal bits.
template <int kExponentBits, int kFractionBits>
uint64_t AnyPattern(Random& random) {
  constexpr uint64_t kTop = (1 << kExponentBits) - 1,
                     kFraction = (uint64_t{1} << kFractionBits) - 1;
  const uint64_t exponent = random.OneIn(4)
                                ? random.Pick<uint64_t>({0, 1, kTop / 2, kTop - 1, kTop})
                                : random.Between(0, kTop);
  const uint64_t bits = (random.Bits() & kFraction) >> random.Between(0, kFractionBits);
  const uint64_t shifted = random.OneIn(2) ? bits : bits << random.Between(0, kFractionBits);
  const uint64_t fraction = (random.OneIn(2) ? shifted : ~shifted) & kFraction;
  return (random.Between(0, 1) << kExponentBits | exponent) << kFractionBits | fraction;
}

float AnyFloat(Random& random) {
  return spec_float(static_cast<uint32_t>(AnyPattern<8, 23>(random)));
}

TEST(IntegerFloat, DivideAndSquareRoot) {
  Property(100, [](Random& random) {
    for (int i = 0; i < 10000; ++i) {
      const float a = AnyFloat(random), b = AnyFloat(random);
      ASSERT_TRUE(Same(exact_divide(a, b), a / b)) << std::hexfloat << a << " / " << b;
      ASSERT_TRUE(Same(exact_sqrt(a), std::sqrt(a))) << std::hexfloat << a;
    }
  });
}

TEST(IntegerFloat, SquareRootOfEverySignificand) {
  for (uint32_t bits = spec_bits(1); bits < spec_bits(4); ++bits) {
    const float a = spec_float(bits);
    if (exact_sqrt(a) != std::sqrt(a)) FAIL() << std::hexfloat << a;
  }
}

TEST(IntegerFloat, Fp64) {
  Property(100, [](Random& random) {
    for (int i = 0; i < 5000; ++i) {
      const uint64_t a = AnyPattern<11, 52>(random), other = AnyPattern<11, 52>(random);
      constexpr uint64_t kUpperExponent = uint64_t{0x7C0} << 52;
      const uint64_t b = random.OneIn(4) ? other : (other & ~kUpperExponent) | (a & kUpperExponent);
      const auto x = Cast<double>(a), y = Cast<double>(b);
      ASSERT_TRUE(Same(Cast<double>(gpu_add_fp64(a, b)), x + y))
          << std::hexfloat << x << " + " << y;
      ASSERT_TRUE(Same(gpu_narrow_fp64(a, GPU_PACK_NEAREST), static_cast<float>(x)))
          << std::hexfloat << x;
      const float narrow = AnyFloat(random);
      ASSERT_TRUE(Same(Cast<double>(gpu_widen_to_fp64(narrow, -176)), narrow * 0x1p-176))
          << std::hexfloat << narrow;
    }
  });
}

TEST(IntegerFloat, Fp64ProductsAndQuotients) {
  Property(100, [](Random& random) {
    // Zero, or with an exponent of 8 bits, so that every result is normal.
    const auto any = [&] {
      const uint64_t bits = AnyPattern<8, 52>(random), magnitude = bits % (uint64_t{1} << 60);
      return bits >> 60 << 63 | (magnitude == 0 ? 0 : magnitude + (uint64_t{896} << 52));
    };
    for (int i = 0; i < 5000; ++i) {
      const uint64_t a = any(), b = any();
      const auto x = Cast<double>(a), y = Cast<double>(b);
      ASSERT_TRUE(Same(Cast<double>(gpu_multiply_fp64(a, b)), x * y))
          << std::hexfloat << x << " * " << y;
      ASSERT_TRUE(y == 0 || Same(Cast<double>(gpu_divide_fp64(a, b)), x / y))
          << std::hexfloat << x << " / " << y;
    }
  });
}

}  // namespace
}  // namespace test
