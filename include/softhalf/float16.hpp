// The value types softhalf::bf16 and softhalf::fp16. Header-only.
#ifndef SOFTHALF_FLOAT16_HPP_
#define SOFTHALF_FLOAT16_HPP_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "softhalf/detail/soft_float.hpp"

namespace softhalf {

// A 16-bit IEEE value: two bytes, trivially copyable, and uninitialised by default like a float.
//
// Every conversion and operation is rounded once, in integer arithmetic, with the results and the
// special values of scalar.h. Conversions in both directions are explicit, so an expression never
// changes format unseen.
template <class Format>
class Float16 {
  using Math = detail::Arithmetic<Format>;

 public:
  Float16() = default;
  constexpr explicit Float16(float value)
      : bits_(detail::Convert<Format, detail::Fp32Format>(detail::BitCast<std::uint32_t>(value))) {}
  constexpr explicit Float16(double value)
      : bits_(detail::Convert<Format, detail::Fp64Format>(detail::BitCast<std::uint64_t>(value))) {}
  template <class Integer,
            std::enable_if_t<std::is_integral_v<Integer> && sizeof(Integer) <= 8, int> = 0>
  constexpr explicit Float16(Integer value) : bits_(Format::Round(UnpackInteger(value))) {}
  template <class Other>
  constexpr explicit Float16(Float16<Other> value)
      : bits_(detail::Convert<Format, Other>(value.bits())) {}

  static constexpr Float16 from_bits(std::uint16_t bits) {
    Float16 value{};
    value.bits_ = bits;
    return value;
  }
  constexpr std::uint16_t bits() const { return bits_; }

  constexpr explicit operator float() const {
    return detail::BitCast<float>(detail::Convert<detail::Fp32Format, Format>(bits_));
  }
  constexpr explicit operator double() const {
    return detail::BitCast<double>(detail::Convert<detail::Fp64Format, Format>(bits_));
  }

  friend constexpr Float16 operator+(Float16 a) { return a; }
  friend constexpr Float16 operator-(Float16 a) { return from_bits(Format::Negate(a.bits_)); }
  friend constexpr Float16 operator+(Float16 a, Float16 b) {
    return from_bits(Math::Add(a.bits_, b.bits_));
  }
  friend constexpr Float16 operator-(Float16 a, Float16 b) {
    return from_bits(Math::Sub(a.bits_, b.bits_));
  }
  friend constexpr Float16 operator*(Float16 a, Float16 b) {
    return from_bits(Math::Mul(a.bits_, b.bits_));
  }
  friend constexpr Float16 operator/(Float16 a, Float16 b) {
    return from_bits(Math::Div(a.bits_, b.bits_));
  }
  constexpr Float16& operator+=(Float16 other) { return *this = *this + other; }
  constexpr Float16& operator-=(Float16 other) { return *this = *this - other; }
  constexpr Float16& operator*=(Float16 other) { return *this = *this * other; }
  constexpr Float16& operator/=(Float16 other) { return *this = *this / other; }

  // As in IEEE 754, -0 equals +0, and only != is true of a NaN.
  friend constexpr bool operator==(Float16 a, Float16 b) {
    return AreOrdered(a, b) && a.Rank() == b.Rank();
  }
  friend constexpr bool operator<(Float16 a, Float16 b) {
    return AreOrdered(a, b) && a.Rank() < b.Rank();
  }
  friend constexpr bool operator<=(Float16 a, Float16 b) {
    return AreOrdered(a, b) && a.Rank() <= b.Rank();
  }
  friend constexpr bool operator!=(Float16 a, Float16 b) { return !(a == b); }
  friend constexpr bool operator>(Float16 a, Float16 b) { return b < a; }
  friend constexpr bool operator>=(Float16 a, Float16 b) { return b <= a; }

 private:
  template <class Integer>
  static constexpr detail::Unpacked UnpackInteger(Integer value) {
    if constexpr (std::is_signed_v<Integer>) {
      if (value < 0) return {true, 0, 0 - static_cast<std::uint64_t>(value)};
    }
    return {false, 0, static_cast<std::uint64_t>(value)};
  }
  static constexpr bool AreOrdered(Float16 a, Float16 b) {
    return !Format::IsNaN(a.bits_) && !Format::IsNaN(b.bits_);
  }
  constexpr int Rank() const {
    const int magnitude = Format::Magnitude(bits_);
    return Format::IsNegative(bits_) ? -magnitude : magnitude;
  }

  std::uint16_t bits_;
};

using bf16 = Float16<detail::Bf16Format>;
using fp16 = Float16<detail::Fp16Format>;

// As in <cmath>, but constexpr, and found by argument-dependent lookup.
template <class F>
constexpr Float16<F> sqrt(Float16<F> a) {
  return Float16<F>::from_bits(detail::Arithmetic<F>::Sqrt(a.bits()));
}
// a * b + c, rounded once.
template <class F>
constexpr Float16<F> fma(Float16<F> a, Float16<F> b, Float16<F> c) {
  return Float16<F>::from_bits(detail::Arithmetic<F>::Fma(a.bits(), b.bits(), c.bits()));
}
template <class F>
constexpr Float16<F> abs(Float16<F> a) {
  return Float16<F>::from_bits(F::Magnitude(a.bits()));
}
template <class F>
constexpr bool isnan(Float16<F> a) {
  return F::IsNaN(a.bits());
}
template <class F>
constexpr bool isinf(Float16<F> a) {
  return F::IsInf(a.bits());
}
template <class F>
constexpr bool isfinite(Float16<F> a) {
  return F::IsFinite(a.bits());
}
template <class F>
constexpr bool signbit(Float16<F> a) {
  return F::IsNegative(a.bits());
}

}  // namespace softhalf

namespace std {

template <class F>
class numeric_limits<softhalf::Float16<F>> {
  using T = softhalf::Float16<F>;
  static constexpr T PowerOfTwo(int exponent) {
    return T::from_bits(F::Round({false, exponent, 1}));
  }
  // floor(n * log10(2)), for n >= 0.
  static constexpr int Decimal(int n) { return n * 30103 / 100000; }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = false;
  static constexpr bool is_iec559 = is_same_v<T, softhalf::fp16>;  // bf16 is not in IEEE 754
  static constexpr bool has_infinity = true;
  static constexpr bool has_quiet_NaN = true;
  static constexpr bool has_signaling_NaN = true;
  static constexpr float_denorm_style has_denorm = denorm_present;
  static constexpr bool has_denorm_loss = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr float_round_style round_style = round_to_nearest;
  static constexpr int radix = 2;
  static constexpr int digits = F::kFractionBits + 1;
  static constexpr int digits10 = Decimal(digits - 1);
  static constexpr int max_digits10 = Decimal(digits) + 2;
  static constexpr int min_exponent = 2 - F::kBias;
  static constexpr int max_exponent = F::kBias + 1;
  static constexpr int min_exponent10 = -Decimal(1 - min_exponent);
  static constexpr int max_exponent10 = Decimal(max_exponent);

  static constexpr T min() noexcept { return T::from_bits(F::kMinNormal); }
  static constexpr T max() noexcept { return T::from_bits(F::kInfinity - 1); }
  static constexpr T lowest() noexcept { return -max(); }
  static constexpr T epsilon() noexcept { return PowerOfTwo(-F::kFractionBits); }
  static constexpr T round_error() noexcept { return PowerOfTwo(-1); }
  static constexpr T infinity() noexcept { return T::from_bits(F::kInfinity); }
  static constexpr T quiet_NaN() noexcept { return T::from_bits(F::kNaN); }
  static constexpr T signaling_NaN() noexcept { return T::from_bits(F::kInfinity + 1); }
  static constexpr T denorm_min() noexcept { return T::from_bits(1); }
};

}  // namespace std

#endif  // SOFTHALF_FLOAT16_HPP_
