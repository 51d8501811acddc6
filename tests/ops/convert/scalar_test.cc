#include "softhalf/float16.hpp"
#include "support/random.h"
#include "support/scalar_oracle.h"

namespace test::scalar_test {
namespace {

using softhalf::bf16;
using softhalf::fp16;

SOFTHALF_SUITE_IN_EACH_FORMAT(Scalar);

TEST_P(Scalar, EveryValueWidensNarrowsAndHasItsRoot) {
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    const auto a = static_cast<uint16_t>(bits);
    const double x = format.values[a];
    ASSERT_TRUE(oracle::Same(format.to_float(a), x)) << bits;
    ASSERT_TRUE(format.Rounds(std::sqrt(x), format.sqrt(a))) << bits;
    const double tie =
        std::isfinite(x) ? x + std::copysign(oracle::Ulp(format.dtype, x) / 2, x) : x;
    for (const double wide :
         {x, tie, tie * (1 - 0x1p-52), tie * (1 + 0x1p-52), tie * 0x1p300, tie * 0x1p-900}) {
      ASSERT_TRUE(format.Rounds(wide, format.from_double(wide))) << wide;
      const auto narrow = static_cast<float>(oracle::Nearest(SOFTHALF_FP32, wide));
      ASSERT_TRUE(format.Rounds(narrow, format.from_float(narrow))) << narrow;
    }
  }
}

TEST_P(Scalar, EveryValueWithEachSpecialOne) {
  const double largest = oracle::Largest(format.dtype), least = format.values[1];
  for (const double special :
       {0.0, -0.0, 1.0, -3.0, least, -largest, oracle::kInf, -oracle::kInf, oracle::kNaN}) {
    const auto b = static_cast<uint16_t>(oracle::Encode(format.dtype, special));
    for (uint32_t bits = 0; bits < 65536; ++bits) {
      const auto a = static_cast<uint16_t>(bits);
      ASSERT_TRUE(format.IsRightFor(a, b) && format.IsRightFor(b, a)) << bits << ", " << special;
    }
  }
}

TEST_P(Scalar, RandomPairs) {
  Property(10, [&](Random& random) {
    for (int i = 0; i < 50000; ++i) {
      const auto a = static_cast<uint16_t>(random.Bits());
      const auto b = static_cast<uint16_t>(a ^ (random.Bits() >> random.Between(48, 63)));
      ASSERT_TRUE(format.IsRightFor(a, b)) << a << ", " << b;
    }
  });
}

static_assert(sizeof(bf16) == 2 && std::is_trivial_v<bf16> && std::is_standard_layout_v<fp16>);
static_assert(!std::is_convertible_v<float, fp16> && !std::is_convertible_v<bf16, fp16>);
static_assert(bf16(1.0f).bits() == 0x3F80 && fp16(-2).bits() == 0xC000);
static_assert(fp16(1 + 0x1p-11 + 0x1p-30).bits() == 0x3C01);
static_assert(bf16((1LL << 60) + (1LL << 52) + 1).bits() == 0x5D81);
static_assert(bf16(INT64_MIN).bits() == 0xDF00 && isinf(fp16(65520U)) && isinf(fp16(bf16(1e6))));
static_assert(static_cast<double>((fp16(1) + fp16(2)) * fp16(3) / fp16(2) - fp16(0.5)) == 4);
static_assert(sqrt(bf16(9)) == bf16(3) && fma(bf16(2), bf16(3), bf16(1)) == abs(-bf16(7)));
static_assert(signbit(fp16(-0.0)) && !isfinite(fp16(1) / fp16(0)) && isnan(bf16(0) / bf16(0)));

using Bf16Limits = std::numeric_limits<bf16>;
using Fp16Limits = std::numeric_limits<fp16>;
static_assert(Bf16Limits::max().bits() == 0x7F7F && Fp16Limits::lowest() == fp16(-65504));
static_assert(Bf16Limits::min() == bf16(0x1p-126) && Fp16Limits::denorm_min() == fp16(0x1p-24));
static_assert(Bf16Limits::epsilon() == bf16(0x1p-7) && Fp16Limits::epsilon() == fp16(0x1p-10));
static_assert(isnan(Bf16Limits::signaling_NaN()) && isnan(Fp16Limits::quiet_NaN()));
static_assert(Bf16Limits::digits == 8 && Bf16Limits::digits10 == 2 &&
              Bf16Limits::max_digits10 == 4);
static_assert(Fp16Limits::digits == 11 && Fp16Limits::digits10 == 3 &&
              Fp16Limits::max_digits10 == 5);
static_assert(Bf16Limits::min_exponent == -125 && Bf16Limits::max_exponent == 128);
static_assert(Bf16Limits::min_exponent10 == -37 && Bf16Limits::max_exponent10 == 38);
static_assert(Fp16Limits::min_exponent == -13 && Fp16Limits::max_exponent == 16);
static_assert(Fp16Limits::min_exponent10 == -4 && Fp16Limits::max_exponent10 == 4);

template <class T>
void ExpectOrderedLikeDoubles(softhalf_dtype dtype) {
  const std::vector<double>& values = ScalarFormatOf(dtype).values;
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    for (const uint32_t other : {bits, bits ^ 0x8000, bits ^ 1, bits * 40503 % 65536}) {
      const T a = T::from_bits(static_cast<uint16_t>(bits)),
              b = T::from_bits(static_cast<uint16_t>(other));
      const double x = values[bits], y = values[other];
      ASSERT_TRUE((a == b) == (x == y) && (a != b) == (x != y) && (a < b) == (x < y) &&
                  (a <= b) == (x <= y) && (a > b) == (x > y) && (a >= b) == (x >= y))
          << bits << ", " << other;
    }
  }
}

TEST(ValueTypes, CompareAsIeeeSays) {
  ExpectOrderedLikeDoubles<bf16>(SOFTHALF_BF16);
  ExpectOrderedLikeDoubles<fp16>(SOFTHALF_FP16);
}

TEST(ValueTypes, AssignInPlace) {
  fp16 x(3);
  (((x += fp16(5)) *= fp16(3)) -= fp16(4)) /= fp16(8);
  EXPECT_EQ(static_cast<float>(x), 2.5f);
}

}  // namespace
}  // namespace test::scalar_test
