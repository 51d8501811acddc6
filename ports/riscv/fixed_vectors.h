// The operations of Highway that the kernels use, on Clang's own vectors of up to 128 bits.
//
// Highway's RVV vectors have no size, so they cannot be kept in arrays, and Clang turns most of its
// portable ones into scalar code. These become RVV instructions with a fixed length, which any
// register of the V extension holds. Each has the contract of Highway's operation of that name.
// simd/vector.h includes it after Highway, whose type traits it uses.
#ifndef SOFTHALF_PORTS_RISCV_FIXED_VECTORS_H_
#define SOFTHALF_PORTS_RISCV_FIXED_VECTORS_H_

#include <type_traits>
#include <utility>

#include "simd/compiler.h"

namespace softhalf::SOFTHALF_LEVEL::hn {

constexpr bool kMulAddFuses = true;

template <class T, size_t kCount>
struct Simd {
  using Lane = T;
  using Raw __attribute__((vector_size(kCount * sizeof(T)))) = T;
  static constexpr size_t kSize = kCount;
};

template <class D>
using TFromD = typename D::Lane;
template <class T, size_t kMost>
using CappedTag = Simd<T, HWY_MIN(kMost, 16 / sizeof(T))>;
template <class T>
using ScalableTag = CappedTag<T, 16>;
template <class T, class D>
using Rebind = Simd<T, D::kSize>;
template <class D>
using RebindToSigned = Rebind<hwy::MakeSigned<TFromD<D> >, D>;
template <class D>
using RebindToUnsigned = Rebind<hwy::MakeUnsigned<TFromD<D> >, D>;
template <class T, class D>
using Repartition = Simd<T, D::kSize * sizeof(TFromD<D>) / sizeof(T)>;
template <class D>
using Half = Simd<TFromD<D>, D::kSize / 2>;

template <class D>
constexpr size_t MaxLanes(D /*tag*/) {
  return D::kSize;
}

// The ABI passes a small struct that is trivial to copy in integer registers, and Clang keeps those
// moves even when it inlines the call. A copy constructor prevents that.
template <class D, bool kIsMask>
struct Register {
  using Tag = D;
  using Raw = typename std::conditional_t<kIsMask, RebindToSigned<D>, D>::Raw;

  Register() = default;
  SOFTHALF_INLINE Register(const Raw& lanes) : raw(lanes) {}
  SOFTHALF_INLINE Register(const Register& other) : raw(other.raw) {}
  SOFTHALF_INLINE Register& operator=(const Register& other) {
    raw = other.raw;
    return *this;
  }

  Raw raw;
};

template <class D>
using Vec = Register<D, false>;
// Each lane is -1 or 0.
template <class D>
using Mask = Register<D, true>;

template <class V>
using DFromV = typename V::Tag;

#define SOFTHALF_FOR_ANY_TAG \
  template <class D>         \
  SOFTHALF_INLINE

// Making vectors, and changing their type.

SOFTHALF_FOR_ANY_TAG Vec<D> Zero(D /*tag*/) { return {typename D::Raw{}}; }
SOFTHALF_FOR_ANY_TAG Vec<D> Set(D /*tag*/, TFromD<D> value) {
  return {value - typename D::Raw{}};  // a sum would lose the sign of -0
}
SOFTHALF_FOR_ANY_TAG Vec<D> Iota(D tag, TFromD<D> first) {
  Vec<D> indices = Zero(tag);
  SOFTHALF_UNROLL
  for (size_t i = 0; i < D::kSize; ++i) indices.raw[i] = static_cast<TFromD<D> >(i);
  return Set(tag, first) + indices;
}

template <class D, class From>
SOFTHALF_INLINE Vec<D> BitCast(D /*tag*/, Vec<From> x) {
  return {reinterpret_cast<typename D::Raw>(x.raw)};
}
template <class D, class From>
SOFTHALF_INLINE Vec<D> PromoteTo(D /*tag*/, Vec<From> x) {
  return {__builtin_convertvector(x.raw, typename D::Raw)};
}

// Memory and single lanes.

SOFTHALF_FOR_ANY_TAG Vec<D> LoadU(D /*tag*/, const TFromD<D>* from) {
  typename D::Raw raw;
  __builtin_memcpy(&raw, from, sizeof raw);
  return {raw};
}
SOFTHALF_FOR_ANY_TAG void StoreU(Vec<D> x, D /*tag*/, TFromD<D>* to) {
  const typename D::Raw raw = x.raw;
  __builtin_memcpy(to, &raw, sizeof raw);
}
SOFTHALF_FOR_ANY_TAG TFromD<D> GetLane(Vec<D> x) { return x.raw[0]; }
SOFTHALF_FOR_ANY_TAG TFromD<D> ExtractLane(Vec<D> x, size_t i) { return x.raw[i]; }
SOFTHALF_FOR_ANY_TAG Vec<D> InsertLane(Vec<D> x, size_t i, TFromD<D> value) {
  x.raw[i] = value;
  return x;
}

// Operators. Integers wrap around, so their arithmetic is unsigned.

SOFTHALF_FOR_ANY_TAG auto Unsigned(Vec<D> x) { return BitCast(RebindToUnsigned<D>(), x); }

#define SOFTHALF_BITWISE(op)                                                        \
  SOFTHALF_FOR_ANY_TAG Vec<D> operator op(Vec<D> a, Vec<D> b) {                     \
    return {reinterpret_cast<typename D::Raw>(Unsigned(a).raw op Unsigned(b).raw)}; \
  }
#define SOFTHALF_ARITHMETIC(op)                                                       \
  SOFTHALF_FOR_ANY_TAG Vec<D> operator op(Vec<D> a, Vec<D> b) {                       \
    if constexpr (hwy::IsFloat<TFromD<D> >()) {                                       \
      return {a.raw op b.raw};                                                        \
    } else {                                                                          \
      return {reinterpret_cast<typename D::Raw>(Unsigned(a).raw op Unsigned(b).raw)}; \
    }                                                                                 \
  }
#define SOFTHALF_COMPARISON(op) \
  SOFTHALF_FOR_ANY_TAG Mask<D> operator op(Vec<D> a, Vec<D> b) { return {a.raw op b.raw}; }
#define SOFTHALF_ASSIGNMENT(op) \
  SOFTHALF_FOR_ANY_TAG void operator op##=(Vec<D>& a, Vec<D> b) { a = a op b; }

// clang-format off
SOFTHALF_BITWISE(&) SOFTHALF_BITWISE(|) SOFTHALF_BITWISE(^)
SOFTHALF_ARITHMETIC(+) SOFTHALF_ARITHMETIC(-) SOFTHALF_ARITHMETIC(*)
SOFTHALF_COMPARISON(==) SOFTHALF_COMPARISON(!=) SOFTHALF_COMPARISON(<) SOFTHALF_COMPARISON(<=)
SOFTHALF_COMPARISON(>) SOFTHALF_COMPARISON(>=)
SOFTHALF_ASSIGNMENT(&) SOFTHALF_ASSIGNMENT(|) SOFTHALF_ASSIGNMENT(^)
SOFTHALF_ASSIGNMENT(+) SOFTHALF_ASSIGNMENT(-) SOFTHALF_ASSIGNMENT(*)

template <size_t kCount>
SOFTHALF_INLINE Vec<Simd<float, kCount> > operator/(Vec<Simd<float, kCount> > a,
                                                    Vec<Simd<float, kCount> > b) {
  return {a.raw / b.raw};
}
// clang-format on

SOFTHALF_FOR_ANY_TAG Vec<D> And(Vec<D> a, Vec<D> b) { return a & b; }
SOFTHALF_FOR_ANY_TAG Vec<D> Or(Vec<D> a, Vec<D> b) { return a | b; }
SOFTHALF_FOR_ANY_TAG Vec<D> Not(Vec<D> x) {
  return {reinterpret_cast<typename D::Raw>(~Unsigned(x).raw)};
}
template <int kBits, class D>
SOFTHALF_INLINE Vec<D> ShiftLeft(Vec<D> x) {
  return {reinterpret_cast<typename D::Raw>(Unsigned(x).raw << kBits)};
}
template <int kBits, class D>
SOFTHALF_INLINE Vec<D> ShiftRight(Vec<D> x) {
  return {x.raw >> kBits};
}

// Masks.

SOFTHALF_FOR_ANY_TAG Mask<D> And(Mask<D> a, Mask<D> b) { return {a.raw & b.raw}; }
SOFTHALF_FOR_ANY_TAG Mask<D> Or(Mask<D> a, Mask<D> b) { return {a.raw | b.raw}; }
SOFTHALF_FOR_ANY_TAG Mask<D> AndNot(Mask<D> a, Mask<D> b) { return {~a.raw & b.raw}; }
SOFTHALF_FOR_ANY_TAG Mask<D> IsNaN(Vec<D> x) { return {x.raw != x.raw}; }
SOFTHALF_FOR_ANY_TAG Mask<D> TestBit(Vec<D> x, Vec<D> bit) { return (x & bit) == bit; }
SOFTHALF_FOR_ANY_TAG Mask<D> FirstN(D /*tag*/, size_t count) {
  const RebindToSigned<D> tag;
  const auto limit = static_cast<TFromD<RebindToSigned<D> > >(HWY_MIN(count, D::kSize));
  return {(Iota(tag, 0) < Set(tag, limit)).raw};
}
template <class D, class From>
SOFTHALF_INLINE Mask<D> RebindMask(D /*tag*/, Mask<From> mask) {
  return {mask.raw};
}
SOFTHALF_FOR_ANY_TAG Vec<D> VecFromMask(D /*tag*/, Mask<D> mask) {
  return {reinterpret_cast<typename D::Raw>(mask.raw)};
}
SOFTHALF_FOR_ANY_TAG bool AllTrue(D /*tag*/, Mask<D> mask) {
  return __builtin_reduce_and(mask.raw) != 0;
}
SOFTHALF_FOR_ANY_TAG bool AllFalse(D /*tag*/, Mask<D> mask) {
  return __builtin_reduce_or(mask.raw) == 0;
}
SOFTHALF_FOR_ANY_TAG Vec<D> IfThenElse(Mask<D> mask, Vec<D> yes, Vec<D> no) {
  return {mask.raw ? yes.raw : no.raw};
}
SOFTHALF_FOR_ANY_TAG Vec<D> IfThenElseZero(Mask<D> mask, Vec<D> yes) {
  return IfThenElse(mask, yes, Zero(D()));
}
SOFTHALF_FOR_ANY_TAG Vec<D> IfThenZeroElse(Mask<D> mask, Vec<D> no) {
  return IfThenElse(mask, Zero(D()), no);
}

// Arithmetic. For NaN and for zeros, Min and Max act as SSE's do.

SOFTHALF_FOR_ANY_TAG Vec<D> Min(Vec<D> a, Vec<D> b) { return IfThenElse(a < b, a, b); }
SOFTHALF_FOR_ANY_TAG Vec<D> Max(Vec<D> a, Vec<D> b) { return IfThenElse(a > b, a, b); }
SOFTHALF_FOR_ANY_TAG Vec<D> Abs(Vec<D> x) { return {__builtin_elementwise_abs(x.raw)}; }
SOFTHALF_FOR_ANY_TAG Vec<D> Sqrt(Vec<D> x) { return {__builtin_elementwise_sqrt(x.raw)}; }
SOFTHALF_FOR_ANY_TAG Vec<D> MulAdd(Vec<D> a, Vec<D> b, Vec<D> sum) {
  return {__builtin_elementwise_fma(a.raw, b.raw, sum.raw)};
}
SOFTHALF_FOR_ANY_TAG Vec<D> NegMulAdd(Vec<D> a, Vec<D> b, Vec<D> sum) {
  return MulAdd(Vec<D>{-a.raw}, b, sum);
}

// Conversions that saturate.

template <class D, class From>
SOFTHALF_INLINE Vec<D> DemoteTo(D tag, Vec<From> x) {
  const Vec<From> least = Set(From(), hwy::LimitsMin<TFromD<D> >());
  return PromoteTo(tag, Min(Max(x, least), Set(From(), hwy::LimitsMax<TFromD<D> >())));
}
template <class D, class From>
SOFTHALF_INLINE Vec<D> ConvertTo(D tag, Vec<From> x) {
  if constexpr (hwy::IsFloat<TFromD<D> >()) {
    return PromoteTo(tag, x);
  } else {
    const Vec<D> limit = ShiftRight<31>(BitCast(tag, x)) ^ Set(tag, hwy::LimitsMax<int32_t>());
    return IfThenElse(RebindMask(tag, Abs(x) < Set(From(), 0x1p31f)), PromoteTo(tag, x), limit);
  }
}

// Shuffles.

// Lane i of the result is lane pick(i) of `low` and `high` side by side.
template <class D, class From, class Pick, size_t... kIndex>
SOFTHALF_INLINE Vec<D> Shuffle(Vec<From> low, Vec<From> high, Pick pick,
                               std::index_sequence<kIndex...> /*lanes*/) {
  return {__builtin_shufflevector(low.raw, high.raw, pick(kIndex)...)};
}
#define SOFTHALF_SHUFFLE(low, high, lane) \
  Shuffle<D>(low, high, [](size_t i) { return (lane); }, std::make_index_sequence<D::kSize>())

template <class D, class From>
SOFTHALF_INLINE Vec<D> LowerHalf(D /*tag*/, Vec<From> x) {
  return SOFTHALF_SHUFFLE(x, x, i);
}
template <class D, class From>
SOFTHALF_INLINE Vec<D> UpperHalf(D /*tag*/, Vec<From> x) {
  return SOFTHALF_SHUFFLE(x, x, i + D::kSize);
}
SOFTHALF_FOR_ANY_TAG Vec<D> Combine(D /*tag*/, Vec<Half<D> > high, Vec<Half<D> > low) {
  return SOFTHALF_SHUFFLE(low, high, i);
}
SOFTHALF_FOR_ANY_TAG Vec<D> ZeroExtendVector(D tag, Vec<Half<D> > low) {
  return Combine(tag, Zero(Half<D>()), low);
}
SOFTHALF_FOR_ANY_TAG Vec<D> ConcatEven(D /*tag*/, Vec<D> high, Vec<D> low) {
  return SOFTHALF_SHUFFLE(low, high, 2 * i);
}
SOFTHALF_FOR_ANY_TAG Vec<D> ConcatOdd(D /*tag*/, Vec<D> high, Vec<D> low) {
  return SOFTHALF_SHUFFLE(low, high, 2 * i + 1);
}
SOFTHALF_FOR_ANY_TAG Vec<D> ConcatLowerLower(D tag, Vec<D> high, Vec<D> low) {
  return Combine(tag, LowerHalf(Half<D>(), high), LowerHalf(Half<D>(), low));
}
SOFTHALF_FOR_ANY_TAG Vec<D> ConcatUpperUpper(D tag, Vec<D> high, Vec<D> low) {
  return Combine(tag, UpperHalf(Half<D>(), high), UpperHalf(Half<D>(), low));
}
SOFTHALF_FOR_ANY_TAG Vec<D> InterleaveLower(D /*tag*/, Vec<D> even, Vec<D> odd) {
  return SOFTHALF_SHUFFLE(even, odd, i / 2 + i % 2 * D::kSize);
}
SOFTHALF_FOR_ANY_TAG Vec<D> InterleaveUpper(D /*tag*/, Vec<D> even, Vec<D> odd) {
  return SOFTHALF_SHUFFLE(even, odd, (i + D::kSize) / 2 + i % 2 * D::kSize);
}
SOFTHALF_FOR_ANY_TAG Vec<D> Shuffle1032(Vec<D> x) { return SOFTHALF_SHUFFLE(x, x, i ^ 2); }
SOFTHALF_FOR_ANY_TAG Vec<D> Shuffle2301(Vec<D> x) { return SOFTHALF_SHUFFLE(x, x, i ^ 1); }
SOFTHALF_FOR_ANY_TAG Vec<D> OddEven(Vec<D> odd, Vec<D> even) {
  return SOFTHALF_SHUFFLE(even, odd, i + i % 2 * D::kSize);
}

SOFTHALF_FOR_ANY_TAG void LoadInterleaved2(D tag, const TFromD<D>* from, Vec<D>& even,
                                           Vec<D>& odd) {
  const Vec<D> low = LoadU(tag, from), high = LoadU(tag, from + D::kSize);
  even = ConcatEven(tag, high, low);
  odd = ConcatOdd(tag, high, low);
}
SOFTHALF_FOR_ANY_TAG void StoreInterleaved2(Vec<D> even, Vec<D> odd, D /*tag*/, TFromD<D>* to) {
  using Both = Simd<TFromD<D>, 2 * D::kSize>;
  const auto pick = [](size_t i) { return i / 2 + i % 2 * D::kSize; };
  StoreU(Shuffle<Both>(even, odd, pick, std::make_index_sequence<Both::kSize>()), Both(), to);
}

// The kernels name these only for wider vectors.
template <class... Args>
void Load(Args...) = delete;
template <class... Args>
void LoadDup128(Args...) = delete;
template <class... Args>
void TableLookupBytesOr0(Args...) = delete;

#undef SOFTHALF_FOR_ANY_TAG
#undef SOFTHALF_BITWISE
#undef SOFTHALF_ARITHMETIC
#undef SOFTHALF_COMPARISON
#undef SOFTHALF_ASSIGNMENT
#undef SOFTHALF_SHUFFLE

}  // namespace softhalf::SOFTHALF_LEVEL::hn

#endif  // SOFTHALF_PORTS_RISCV_FIXED_VECTORS_H_
