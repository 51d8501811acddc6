#include "support/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace oracle {
namespace {

struct Format {
  int exponent_bits, fraction_bits;

  int MaxExponent() const { return (1 << (exponent_bits - 1)) - 1; }
  int MinExponent() const { return 1 - MaxExponent(); }
  uint32_t Sign() const { return uint32_t{1} << (exponent_bits + fraction_bits); }
  uint32_t Infinity() const { return Sign() - (uint32_t{1} << fraction_bits); }
  int ExponentOf(double x) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &x, sizeof bits);
    return std::clamp(static_cast<int>((bits >> 52) & 0x7FF) - 1023, MinExponent(),
                      MaxExponent() + 1);
  }
};

Format FormatOf(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_BF16) return {8, 7};
  return dtype == SOFTHALF_FP16 ? Format{5, 10} : Format{8, 23};
}

// Without libm, since the exhaustive tests ask billions of times.
double PowerOfTwo(int exponent) {
  const uint64_t bits = static_cast<uint64_t>(exponent + 1023) << 52;
  double power = 0;
  std::memcpy(&power, &bits, sizeof power);
  return power;
}

}  // namespace

double Largest(softhalf_dtype dtype) {
  const Format format = FormatOf(dtype);
  return (2 - PowerOfTwo(-format.fraction_bits)) * PowerOfTwo(format.MaxExponent());
}

double Ulp(softhalf_dtype dtype, double x) {
  const Format format = FormatOf(dtype);
  return PowerOfTwo(format.ExponentOf(x) - format.fraction_bits);
}

double Nearest(softhalf_dtype dtype, double x) {
  if (!std::isfinite(x)) return x;
  const double ulp = Ulp(dtype, x);
  const double rounded = std::rint(x / ulp) * ulp;
  return std::copysign(std::abs(rounded) > Largest(dtype) ? kInf : rounded, x);
}

double TowardZero(softhalf_dtype dtype, double x) {
  if (!std::isfinite(x)) return x;
  const double ulp = Ulp(dtype, x);
  return std::copysign(std::min(std::floor(std::abs(x) / ulp) * ulp, Largest(dtype)), x);
}

double Decode(softhalf_dtype dtype, uint32_t bits) {
  const Format format = FormatOf(dtype);
  const uint32_t magnitude = bits & (format.Sign() - 1);
  const double sign = (bits & format.Sign()) != 0 ? -1 : 1;
  if (magnitude >= format.Infinity()) return magnitude == format.Infinity() ? sign * kInf : kNaN;
  const int field = static_cast<int>(magnitude >> format.fraction_bits);
  const double fraction =
      (magnitude & ((1U << format.fraction_bits) - 1)) * PowerOfTwo(-format.fraction_bits);
  if (field == 0) return sign * fraction * PowerOfTwo(format.MinExponent());
  return sign * (1 + fraction) * PowerOfTwo(field - format.MaxExponent());
}

uint32_t Encode(softhalf_dtype dtype, double x) {
  const Format format = FormatOf(dtype);
  if (std::isnan(x)) return format.Infinity() | 1U << (format.fraction_bits - 1);
  const uint32_t sign = std::signbit(x) ? format.Sign() : 0;
  const double magnitude = std::abs(Nearest(dtype, x));
  if (std::isinf(magnitude)) return sign | format.Infinity();
  const auto binades = static_cast<uint32_t>(format.ExponentOf(magnitude) - format.MinExponent());
  const auto steps = static_cast<uint32_t>(magnitude / Ulp(dtype, magnitude));
  return sign | ((binades << format.fraction_bits) + steps);
}

bool Same(double a, double b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

}  // namespace oracle
