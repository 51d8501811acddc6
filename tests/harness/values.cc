#include "harness/values.h"

#include <algorithm>

namespace calls {
namespace {

struct Format {
  uint64_t Power(uint64_t biased) const { return biased << fraction_bits; }
  uint64_t Bias() const { return (uint64_t{1} << (exponent_bits - 1)) - 1; }
  uint64_t Infinity() const { return Power(2 * Bias() + 1); }
  uint64_t Sign() const { return Power(2 * Bias() + 2); }

  int exponent_bits, fraction_bits;
};

Format FormatOf(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_BF16) return {8, 7};
  if (dtype == SOFTHALF_FP16) return {5, 10};
  return dtype == SOFTHALF_FP32 ? Format{8, 23} : Format{11, 52};
}

// The fraction comes from the low bits of `random`, and each decision from the high ones.
uint64_t AnyMagnitude(const Format& format, Style style, int shift, uint64_t random) {
  const uint64_t fraction = random & (format.Power(1) - 1), infinity = format.Infinity();
  const uint64_t odds = random >> 52 & 0xFF, choice = random >> 60 & 7;
  if (style == Style::kAnyBits) {
    // Doubles stay near the range of fp32, where rounding has its cases.
    const uint64_t exponent = random * 0x9E3779B97F4A7C15 >> 40;
    const bool near = format.exponent_bits == 11 && choice != 0;
    return fraction |
           format.Power(near ? 860 + exponent % 300 : exponent % (2 * format.Bias() + 2));
  }
  if (odds < 8) return 0;
  if (odds < 10 && style >= Style::kInfinities) {
    return infinity | (choice < 6 ? 0 : choice == 6 ? 1 : format.Power(1) / 2);
  }
  if (odds < 40 && style >= Style::kSubnormals) {
    const uint64_t extremes[] = {1, fraction, format.Power(1) | fraction, infinity - 1};
    return extremes[choice % 4];
  }
  // From 2^-6 to 4. Short fractions make ties.
  const uint64_t kept = odds < 80 ? format.Power(3) / 4 : fraction;
  const auto bias = static_cast<int>(format.Bias());
  if (format.exponent_bits == 5 && shift != 5) shift = shift < 0 ? -8 + shift / 32 : shift / 10;
  const int exponent = std::min(bias - 6 + static_cast<int>(choice) + shift, 2 * bias);
  if (exponent < 1) return (format.Power(1) | (fraction & kept)) >> (1 - exponent);
  return format.Power(exponent) | (fraction & kept);
}

}  // namespace

uint64_t AnyElement(softhalf_dtype dtype, const Content& content, Style style, int shift,
                    uint64_t random) {
  if (content.kind == Content::kZeros) return 0;
  if (content.kind == Content::kIndices) {
    const bool ignores = content.ignored != nullptr && (content.limit == 0 || random >> 61 == 0);
    if (ignores) return static_cast<uint64_t>(*content.ignored);
    return content.limit == 0 ? 0 : random % content.limit;
  }
  if (dtype == SOFTHALF_BOOL) return random >> 62 == 0 ? 0 : random;
  if (dtype > SOFTHALF_BOOL) return random;
  const Format format = FormatOf(dtype);
  if (content.kind == Content::kMask && random % 5 == 0) return format.Sign() | format.Infinity();
  const uint64_t magnitude = AnyMagnitude(format, style, shift, random);
  if (content.kind == Content::kFractions) return magnitude % format.Power(format.Bias());
  const bool negative = content.kind != Content::kMagnitudes && random >> 63 != 0;
  return magnitude | (negative ? format.Sign() : 0);
}

bool IsNaN(softhalf_dtype dtype, uint64_t bits) {
  const Format format = FormatOf(dtype);
  return dtype >= SOFTHALF_BF16 && dtype <= SOFTHALF_FP64 &&
         (bits & ~format.Sign()) > format.Infinity();
}

}  // namespace calls
