// The slow tier: every fp32 value, and every pair of 16-bit ones.
#include "support/harness.h"
#include "support/scalar_oracle.h"

namespace test::exhaustive_test {

SOFTHALF_SUITE_IN_EACH_FORMAT(Exhaustive);

TEST_P(Exhaustive, EveryPairOfOperands) {
  for (uint64_t pair = 0; pair >> 32 == 0; ++pair) {
    if (!format.IsRightFor(static_cast<uint16_t>(pair >> 16), static_cast<uint16_t>(pair))) {
      FAIL() << std::hex << pair;
    }
  }
}

// Both modes at every level, and the scalar function.
TEST_P(Exhaustive, EveryNarrowing) {
  constexpr size_t kChunk = 1 << 20;
  std::vector<float> source(kChunk);
  std::vector<uint16_t> first(kChunk), other(kChunk);
  softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP32, format.dtype, kChunk);
  for (uint64_t start = 0; start >> 32 == 0; start += kChunk) {
    for (size_t i = 0; i < kChunk; ++i) {
      const auto bits = static_cast<uint32_t>(start + i);
      memcpy(&source[i], &bits, sizeof bits);
    }
    for (const softhalf_rounding rounding : {SOFTHALF_ROUND_NEAREST, SOFTHALF_ROUND_TOWARD_ZERO}) {
      args.rounding = rounding;
      softhalf_cap_level(nullptr);
      ASSERT_TRUE(Ok(softhalf_convert(nullptr, &args, source.data(), first.data())));
      for (size_t i = 0; i < kChunk; ++i) {
        const double result = format.values[first[i]];
        const bool right =
            rounding == SOFTHALF_ROUND_TOWARD_ZERO
                ? oracle::Same(result, oracle::TowardZero(format.dtype, source[i]))
                : format.Rounds(source[i], first[i]) &&
                      oracle::Same(result, format.values[format.from_float(source[i])]);
        if (!right) FAIL() << std::hex << start + i << ", rounding " << rounding;
      }
      for (const std::string& level : LevelsFor(__FILE__)) {
        ASSERT_TRUE(Ok(softhalf_cap_level(level.c_str())));
        ASSERT_TRUE(Ok(softhalf_convert(nullptr, &args, source.data(), other.data())));
        ASSERT_TRUE(first == other) << level << " differs from " << std::hex << start << " on";
      }
    }
  }
}

}  // namespace test::exhaustive_test
