// The vector types of the level being compiled, and loops over them.
//
// Each level is compiled with its own flags, so no inline function may be shared between two: the
// linker would keep either copy. Hence all such code lives in namespace SOFTHALF_LEVEL, uses no
// standard library template, and sees Highway in a namespace renamed by the build.
#ifndef SOFTHALF_SIMD_VECTOR_H_
#define SOFTHALF_SIMD_VECTOR_H_

#include <hwy/highway.h>
#include <stddef.h>
#include <stdint.h>

#include "simd/compiler.h"
#include "spec/formats.h"

#define SOFTHALF_ONE_LANE (HWY_TARGET == HWY_SCALAR)

#ifdef SOFTHALF_EXPECTED_TARGET
static_assert(HWY_TARGET == SOFTHALF_EXPECTED_TARGET, "the level's flags select another target");
#endif
static_assert(__FLT_EVAL_METHOD__ % 16 == 0, "floats keep excess precision; on x86, use SSE2");
static_assert(!HWY_HAVE_SCALABLE, "vectors are kept in arrays, so their size must be fixed");

// A port may define the namespace hn itself, with the operations of Highway that the kernels use.
#ifdef SOFTHALF_PORT_VECTORS
#include SOFTHALF_PORT_VECTORS
#endif

namespace softhalf::SOFTHALF_LEVEL {

#ifdef SOFTHALF_PORT_VECTORS
constexpr bool kHasVectorFma = hn::kMulAddFuses;
#else
namespace hn = hwy::HWY_NAMESPACE;
constexpr bool kHasVectorFma = HWY_NATIVE_FMA != 0;
#endif

// Wider vectors pay only in long stretches of arithmetic: the GEMM tiles, which have their own
// types, and exponentials.
using WideTag = hn::CappedTag<float, 16>;
using FloatTag = hn::CappedTag<float, 8>;
using BitsTag = hn::RebindToUnsigned<FloatTag>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Bits = hn::Vec<BitsTag>;
using Ints = hn::Vec<IntTag>;
using Mask = hn::Mask<FloatTag>;

constexpr size_t kLanes = hn::MaxLanes(FloatTag());

constexpr size_t Min(size_t a, size_t b) { return a < b ? a : b; }
constexpr size_t Max(size_t a, size_t b) { return a > b ? a : b; }
constexpr size_t DivideUp(size_t a, size_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr size_t RoundUp(size_t a, size_t b) { return DivideUp(a, b) * b; }
constexpr size_t RoundDown(size_t a, size_t b) { return a - a % b; }

SOFTHALF_INLINE Floats Zeros() { return hn::Zero(FloatTag()); }
SOFTHALF_INLINE Floats Splat(float value) { return hn::Set(FloatTag(), value); }
SOFTHALF_INLINE Bits SplatBits(uint32_t bits) { return hn::Set(BitsTag(), bits); }
SOFTHALF_INLINE Bits AsBits(Floats x) { return hn::BitCast(BitsTag(), x); }
SOFTHALF_INLINE Floats AsFloats(Bits x) { return hn::BitCast(FloatTag(), x); }
SOFTHALF_INLINE Floats Pattern(uint32_t bits) { return AsFloats(SplatBits(bits)); }

// As hn::LoadU and hn::StoreU, for floats. With one lane those copy bytes, which on ARM takes each
// value through an integer register.
using AnyFloat __attribute__((may_alias)) = float;

template <class Tag>
SOFTHALF_INLINE hn::Vec<Tag> LoadFloats(Tag tag, const AnyFloat* from) {
  return kLanes == 1 ? hn::Set(tag, *from) : hn::LoadU(tag, from);
}
template <class Tag>
SOFTHALF_INLINE void StoreFloats(hn::Vec<Tag> x, Tag tag, AnyFloat* to) {
  if constexpr (kLanes == 1) {
    *to = hn::GetLane(x);
  } else {
    hn::StoreU(x, tag, to);
  }
}

SOFTHALF_INLINE Floats LoadFloats(const float* from) { return LoadFloats(FloatTag(), from); }
SOFTHALF_INLINE void StoreFloats(Floats x, float* to) { StoreFloats(x, FloatTag(), to); }

SOFTHALF_INLINE Ints Magnitude(Floats x) {
  return hn::BitCast(IntTag(), AsBits(x) & SplatBits(SPEC_MAGNITUDE));
}

// These compare bit patterns, so NaN is above everything, and subnormals count on every CPU.
SOFTHALF_INLINE Mask MagnitudeAbove(Floats x, uint32_t limit) {
  return hn::RebindMask(FloatTag(), Magnitude(x) > hn::Set(IntTag(), static_cast<int32_t>(limit)));
}
SOFTHALF_INLINE Mask MagnitudeBelow(Floats x, uint32_t limit) {
  return hn::RebindMask(FloatTag(), Magnitude(x) < hn::Set(IntTag(), static_cast<int32_t>(limit)));
}

// hn::IfThenElse. With one lane, that chooses between two addresses.
template <class AnyMask, class Vector>
SOFTHALF_INLINE Vector Select(AnyMask mask, Vector yes, Vector no) {
  if constexpr (kLanes == 1) {
    const auto first = hn::GetLane(yes), second = hn::GetLane(no);
    return hn::Set(hn::DFromV<Vector>(), hn::AllTrue(hn::DFromV<Vector>(), mask) ? first : second);
  } else {
    return hn::IfThenElse(mask, yes, no);
  }
}

// spec_flush_below.
SOFTHALF_INLINE Floats FlushBelow(Floats x, uint32_t limit) {
  return hn::IfThenZeroElse(MagnitudeBelow(x, limit), x);
}

// Whether vector arithmetic flushes subnormals, whatever the floating-point mode.
#if SOFTHALF_HAS_TWIN && (defined(__ARM_NEON) || !defined(__arm__))
constexpr bool kVectorsFlush = true;
#else
constexpr bool kVectorsFlush = false;
#endif

#if defined(__FP_FAST_FMAF) || defined(__ARM_FEATURE_FMA) || defined(__FMA__) || \
    defined(__riscv_flen)
constexpr bool kHasScalarFma = true;
#else
constexpr bool kHasScalarFma = false;
#endif

// A fused sum + a * b on any CPU, for a product of at most 24 significant bits. Such a product is
// exact in double, which then has bits enough that rounding twice does no harm.
SOFTHALF_INLINE float AddFused(float sum, float a, float b) {
  if (kHasScalarFma) return __builtin_fmaf(a, b, sum);
  return static_cast<float>(static_cast<double>(a) * b + sum);
}

// The same, with doubles only near the ends of the range. Beside soft float, the test is cheap.
inline SOFTHALF_NOINLINE float AddFusedIfNeeded(float sum, float a, float b) {
  const float product = a * b;
  const uint32_t exponent = spec_bits(product) << 1 >> 24;
  if (exponent - 2 < 253 || spec_bits(a) << 1 == 0 || spec_bits(b) << 1 == 0) return sum + product;
  return AddFused(sum, a, b);
}

// Whether AddProduct<true> fuses.
constexpr bool kHasFma = kLanes == 1 ? kHasScalarFma || SOFTHALF_COMPACT : kHasVectorFma;

// sum + a * b. With kExact, the product has at most 24 significant bits, and the right result is
// the fused one. Rounding the product changes that only if it overflows or underflows.
template <bool kExact, class Vector>
SOFTHALF_INLINE Vector AddProduct(Vector sum, Vector a, Vector b) {
  if constexpr (!kExact || !kHasFma) {
    return sum + a * b;
  } else if constexpr (kLanes > 1) {
    return hn::MulAdd(a, b, sum);
  } else {
    const float x = hn::GetLane(sum), y = hn::GetLane(a), z = hn::GetLane(b);
    return Splat(kHasScalarFma ? AddFused(x, y, z) : AddFusedIfNeeded(x, y, z));
  }
}

// a + b and a - b, for loops that would fill a CPU's adders and leave its multipliers idle.
SOFTHALF_INLINE Floats AddOnMultiplier(Floats a, Floats b) {
  return kHasFma && kLanes == 8 ? hn::MulAdd(b, Splat(1), a) : a + b;
}
SOFTHALF_INLINE Floats SubtractOnMultiplier(Floats a, Floats b) {
  return kHasFma && kLanes == 8 ? hn::NegMulAdd(b, Splat(1), a) : a - b;
}

// AddProduct for the slow path, where it fuses on every level.
template <bool kExact>
SOFTHALF_INLINE Floats AddProductSlowly(Floats sum, Floats a, Floats b) {
  if constexpr (!kExact || kHasFma) {
    return AddProduct<kExact>(sum, a, b);
  } else {
    float sums[kLanes], as[kLanes], bs[kLanes];
    StoreFloats(sum, sums);
    StoreFloats(a, as);
    StoreFloats(b, bs);
    for (size_t i = 0; i < kLanes; ++i) sums[i] = AddFused(sums[i], as[i], bs[i]);
    return LoadFloats(sums);
  }
}

// Correctly rounded.
SOFTHALF_INLINE Floats Divide(Floats a, Floats b) {
#if SOFTHALF_SCALAR_DIVIDE
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kLanes; ++i) a.raw[i] = spec_divide(a.raw[i], b.raw[i]);
  return a;
#else
  return a / b;
#endif
}

SOFTHALF_INLINE Floats SquareRoot(Floats a) {
#if SOFTHALF_SCALAR_DIVIDE
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kLanes; ++i) a.raw[i] = spec_sqrt(a.raw[i]);
  return a;
#else
  // Without an FPU this is libm's sqrtf, which would set errno.
  if (kLanes == 1 && hn::GetLane(a) < 0) return Pattern(SPEC_NAN);
  return hn::Sqrt(a);
#endif
}

// Any address will do: a prefetch never faults.
SOFTHALF_INLINE void Prefetch(const void* base, size_t byte_offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(  // NOLINT(performance-no-int-to-ptr)
      reinterpret_cast<uintptr_t>(base) + byte_offset));
}

constexpr size_t kCacheLine = 64;

// Calls body(index, lanes) for each vector of `count` elements. `lanes` is the constant kLanes
// except in the last call, so code for partial vectors drops out of the main loop.
template <class Body>
SOFTHALF_INLINE void ForEachVector(size_t count, const Body& body) {
  const size_t whole = RoundDown(count, kLanes);
  for (size_t i = 0; i < whole; i += kLanes) body(i, kLanes);
  if (whole < count) body(whole, count - whole);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_VECTOR_H_
