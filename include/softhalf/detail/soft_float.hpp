// IEEE 754 arithmetic on bit patterns, in integers and usable in constant expressions. Not part of
// the API: use float16.hpp or scalar.h.
#ifndef SOFTHALF_DETAIL_SOFT_FLOAT_HPP_
#define SOFTHALF_DETAIL_SOFT_FLOAT_HPP_

#include <cstdint>

// Without the builtin (before GCC 11 and Clang 9), floats convert at run time only.
#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define SOFTHALF_HAS_CONSTEXPR_CAST 1
#endif
#endif
#ifndef SOFTHALF_HAS_CONSTEXPR_CAST
#define SOFTHALF_HAS_CONSTEXPR_CAST 0
#include <cstring>
#endif

namespace softhalf::detail {

template <class To, class From>
constexpr To BitCast(From from) {
#if SOFTHALF_HAS_CONSTEXPR_CAST
  return __builtin_bit_cast(To, from);
#else
  To to{};
  std::memcpy(&to, &from, sizeof to);
  return to;
#endif
}

// The number of bits up to and including the highest set one. `value` must not be 0.
constexpr int BitWidth(std::uint64_t value) {
#if defined(__GNUC__)
  return 64 - __builtin_clzll(value);
#else
  int width = 0;
  for (; value != 0; value >>= 1) ++width;
  return width;
#endif
}

// Shifts right, and sets the lowest bit if any that fell off was set.
constexpr std::uint64_t ShiftRightSticky(std::uint64_t value, int shift) {
  if (shift >= 64) return value != 0 ? 1 : 0;
  const std::uint64_t kept = value >> shift;
  return kept | ((kept << shift) != value ? 1 : 0);
}

// significand * 2^exponent. An inexact value keeps two or more bits below those that rounding will
// keep, and has its lowest bit set.
struct Unpacked {
  bool negative;
  int exponent;
  std::uint64_t significand;
};

enum class Direction {
  kNearestEven,
  kTowardZero,
  kToOdd,  // a later rounding to two or more fewer bits then equals a single one
};

template <class Storage, int kExponentWidth, int kFractionWidth>
struct Format {
  using Bits = Storage;
  static constexpr int kFractionBits = kFractionWidth;
  static constexpr int kBias = (1 << (kExponentWidth - 1)) - 1;
  static constexpr Bits kSign = Bits{1} << (kExponentWidth + kFractionBits);
  static constexpr Bits kMinNormal = Bits{1} << kFractionBits;
  static constexpr Bits kInfinity = kSign - kMinNormal;
  static constexpr Bits kNaN = kInfinity | (kMinNormal >> 1);

  static constexpr Bits Magnitude(Bits x) { return static_cast<Bits>(x & (kSign - 1)); }
  static constexpr Bits Negate(Bits x) { return static_cast<Bits>(x ^ kSign); }
  static constexpr bool IsNegative(Bits x) { return (x & kSign) != 0; }
  static constexpr bool IsZero(Bits x) { return Magnitude(x) == 0; }
  static constexpr bool IsInf(Bits x) { return Magnitude(x) == kInfinity; }
  static constexpr bool IsNaN(Bits x) { return Magnitude(x) > kInfinity; }
  static constexpr bool IsFinite(Bits x) { return Magnitude(x) < kInfinity; }
  static constexpr Bits Signed(bool negative, std::uint64_t magnitude) {
    return static_cast<Bits>(negative ? magnitude | kSign : magnitude);
  }

  // `x` must be finite.
  static constexpr Unpacked Unpack(Bits x) {
    const int field = static_cast<int>(Magnitude(x) >> kFractionBits);
    const std::uint64_t fraction = x & (kMinNormal - 1U);
    if (field == 0) return {IsNegative(x), 1 - kBias - kFractionBits, fraction};
    return {IsNegative(x), field - kBias - kFractionBits, fraction | kMinNormal};
  }

  // The one rounding routine.
  static constexpr Bits Round(Unpacked x, Direction direction = Direction::kNearestEven) {
    if (x.significand == 0) return Signed(x.negative, 0);
    const int leading = x.exponent + BitWidth(x.significand) - 1;
    if (leading > kBias) {
      return Signed(x.negative, direction == Direction::kNearestEven ? kInfinity : kInfinity - 1U);
    }
    const int field = leading + kBias < 1 ? 1 : leading + kBias;
    const int shift = field - kBias - kFractionBits - 2 - x.exponent;
    // The result's significand, then a half bit and a sticky bit: at most 55 bits in all.
    const std::uint64_t wide =  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift)
        shift > 0 ? ShiftRightSticky(x.significand, shift) : x.significand << -shift;
    std::uint64_t kept = wide >> 2;
    if (direction == Direction::kNearestEven) kept = (wide + 1 + (kept & 1)) >> 2;
    if (direction == Direction::kToOdd && (wide & 3) != 0) kept |= 1;
    // The leading bit, and a carry out of it, add to the exponent field.
    return Signed(x.negative, (static_cast<std::uint64_t>(field - 1) << kFractionBits) + kept);
  }
};

using Bf16Format = Format<std::uint16_t, 8, 7>;
using Fp16Format = Format<std::uint16_t, 5, 10>;
using Fp32Format = Format<std::uint32_t, 8, 23>;
using Fp64Format = Format<std::uint64_t, 11, 52>;

template <class To, class From>
constexpr typename To::Bits Convert(typename From::Bits x,
                                    Direction direction = Direction::kNearestEven) {
  if (From::IsFinite(x)) return To::Round(From::Unpack(x), direction);
  return To::Signed(From::IsNegative(x), From::IsInf(x) ? To::kInfinity : To::kNaN);
}

// For the 16-bit formats, whose products and quotients fit 64 bits with room to spare.
template <class F>
class Arithmetic {
 public:
  using Bits = typename F::Bits;

  static constexpr Bits Add(Bits a, Bits b) {
    if (F::IsFinite(a) && F::IsFinite(b)) return F::Round(Sum(F::Unpack(a), F::Unpack(b)));
    if (F::IsNaN(a) || F::IsNaN(b) || a == F::Negate(b)) return F::kNaN;
    return F::IsInf(a) ? a : b;
  }

  static constexpr Bits Sub(Bits a, Bits b) { return Add(a, F::Negate(b)); }

  static constexpr Bits Mul(Bits a, Bits b) {
    if (F::IsFinite(a) && F::IsFinite(b)) return F::Round(Product(a, b));
    if (F::IsNaN(a) || F::IsNaN(b) || F::IsZero(a) || F::IsZero(b)) return F::kNaN;
    return F::Signed(F::IsNegative(a) != F::IsNegative(b), F::kInfinity);
  }

  static constexpr Bits Fma(Bits a, Bits b, Bits c) {
    if (!F::IsFinite(a) || !F::IsFinite(b)) return Add(Mul(a, b), c);
    if (!F::IsFinite(c)) return F::IsNaN(c) ? F::kNaN : c;
    return F::Round(Sum(Product(a, b), F::Unpack(c)));
  }

  static constexpr Bits Div(Bits a, Bits b) {
    const bool negative = F::IsNegative(a) != F::IsNegative(b);
    if (F::IsNaN(a) || F::IsNaN(b)) return F::kNaN;
    if (F::IsInf(a)) return F::IsInf(b) ? F::kNaN : F::Signed(negative, F::kInfinity);
    if (F::IsZero(b)) return F::IsZero(a) ? F::kNaN : F::Signed(negative, F::kInfinity);
    if (F::IsInf(b) || F::IsZero(a)) return F::Signed(negative, 0);
    const Unpacked x = WithWidth(F::Unpack(a), 32);
    const Unpacked y = F::Unpack(b);
    const auto dividend = static_cast<std::uint32_t>(x.significand);
    const auto divisor = static_cast<std::uint32_t>(y.significand);
    const std::uint32_t quotient = (dividend / divisor) | (dividend % divisor != 0 ? 1U : 0U);
    return F::Round({negative, x.exponent - y.exponent, quotient});
  }

  static constexpr Bits Sqrt(Bits a) {
    if (F::IsZero(a) || a == F::kInfinity) return a;
    if (F::IsNaN(a) || F::IsNegative(a)) return F::kNaN;
    Unpacked x = WithWidth(F::Unpack(a), 31);
    if (x.exponent % 2 != 0) x = WithWidth(x, 32);
    const auto square = static_cast<std::uint32_t>(x.significand);
    std::uint32_t root = 0;
    for (std::uint32_t bit = 1U << 15; bit != 0; bit >>= 1) {
      if ((root | bit) * (root | bit) <= square) root |= bit;
    }
    return F::Round({false, x.exponent / 2, root | (root * root != square ? 1U : 0U)});
  }

 private:
  // The same nonzero value, with its significand shifted left to `width` bits.
  static constexpr Unpacked WithWidth(Unpacked x, int width) {
    const int shift = width - BitWidth(x.significand);
    return {x.negative, x.exponent - shift, x.significand << shift};
  }

  static constexpr Unpacked Product(Bits a, Bits b) {
    const Unpacked x = F::Unpack(a);
    const Unpacked y = F::Unpack(b);
    return {x.negative != y.negative, x.exponent + y.exponent, x.significand * y.significand};
  }

  static constexpr Unpacked Sum(Unpacked a, Unpacked b) {
    if (a.significand == 0 && b.significand == 0) return {a.negative && b.negative, 0, 0};
    if (a.significand == 0) return b;
    if (b.significand == 0) return a;
    a = WithWidth(a, 62);
    b = WithWidth(b, 62);
    const bool a_is_larger =
        a.exponent != b.exponent ? a.exponent > b.exponent : a.significand > b.significand;
    const Unpacked large = a_is_larger ? a : b;
    const Unpacked small = a_is_larger ? b : a;
    const std::uint64_t aligned =
        ShiftRightSticky(small.significand, large.exponent - small.exponent);
    const std::uint64_t sum =
        a.negative == b.negative ? large.significand + aligned : large.significand - aligned;
    return {large.negative && sum != 0, large.exponent, sum};
  }
};

}  // namespace softhalf::detail

#endif  // SOFTHALF_DETAIL_SOFT_FLOAT_HPP_
