// spec/functions.h on vectors.
#ifndef SOFTHALF_SIMD_FUNCTIONS_H_
#define SOFTHALF_SIMD_FUNCTIONS_H_

#include "simd/memory.h"
#include "spec/functions.h"

namespace softhalf::SOFTHALF_LEVEL {

// slope * x + offset, never fused.
SOFTHALF_INLINE Floats Linear(float slope, Floats x, float offset) {
  return Splat(slope) * x + Splat(offset);
}

// SSE's minimum and maximum give their second operand unless the first one wins.
constexpr bool kHasSseExtremes = HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128 && kLanes > 1;

// The larger of the two, or x if that is NaN, which is what the maximum of SSE or of NEON gives.
template <class Vector>
SOFTHALF_INLINE Vector NotBelow(Vector x, Vector least) {
  if constexpr (kVectorsFlush || kHasSseExtremes) {
    return hn::Max(least, x);
  } else {
    return Select(x < least, least, x);
  }
}

// The smaller of the two, or x if that is NaN or they are equal.
SOFTHALF_INLINE Floats NotAbove(Floats x, Floats most) {
  if constexpr (kHasSseExtremes) {
    return hn::Min(most, x);
  } else {
    return Select(x > most, most, x);
  }
}

// Replaces each x by exp(x) * 2^lift, or by +0 if it is below `floor`, which is at least
// spec_exp_floor. One vector's chain of steps is longer than a CPU looks ahead, so several vectors
// take each step together. With kQuiet, lanes below the floor, as a mask makes them, trip no Watch.
template <bool kQuiet = false, class Vector, size_t kCount>
SOFTHALF_INLINE void ExpEach(Vector (&x)[kCount], float floor, int lift = 0) {
  using Tag = hn::DFromV<Vector>;
  const auto splat = [](float value) SOFTHALF_INLINE_LAMBDA { return hn::Set(Tag(), value); };
  const auto each = [](const auto& step) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kCount; ++v) step(v);
  };
  if constexpr (kLanes == 1) {
    return each([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      x[v] = hn::GetLane(x[v]) < floor ? splat(0) : splat(spec_exp(hn::GetLane(x[v]), lift));
    });
  }
  const Vector magic = splat(SPEC_TO_INTEGER + static_cast<float>(127 + lift));
  Vector shifted[kCount], r[kCount], polynomial[kCount];
  each([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    r[v] = kQuiet ? NotBelow(x[v], splat(floor)) : x[v];
    shifted[v] = r[v] * splat(SPEC_LOG2_E) + magic;
  });
  each([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const Vector n = shifted[v] - magic;
    r[v] = AddProduct<true>(r[v], n, splat(-SPEC_LN2_HIGH)) - n * splat(SPEC_LN2_LOW);
  });
  each([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const Vector r2 = r[v] * r[v];
    const Vector high = (splat(SPEC_EXP_C5) * r[v] + splat(SPEC_EXP_C4)) * r2 +
                        (splat(SPEC_EXP_C3) * r[v] + splat(SPEC_EXP_C2));
    polynomial[v] = high * r2 + splat(SPEC_EXP_C1) * r[v];
  });
  each([&](size_t v) SOFTHALF_INLINE_LAMBDA {
    const Vector power =
        hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted[v])));
    // Both forms round once, since the result is normal.
    const Vector y =
        kHasFma ? hn::MulAdd(polynomial[v], power, power) : (polynomial[v] + splat(1)) * power;
    x[v] = hn::IfThenZeroElse(x[v] < splat(floor), y);
  });
}

template <bool kQuiet = false>
SOFTHALF_INLINE Floats Exp(Floats x, int lift = 0) {
  Floats one[] = {x};
  ExpEach<kQuiet>(one, spec_exp_floor(lift), lift);
  return one[0];
}

// Replaces each of `count` floats by ExpEach of change(vector, index). Works on whole vectors.
template <bool kQuiet = false, size_t kTogether = kLanes == 1 ? 1 : 4, class Change>
SOFTHALF_INLINE void ExpInPlace(float* values, size_t count, float floor, int lift,
                                const Change& change) {
  const auto run = [&](size_t first, auto vectors) SOFTHALF_INLINE_LAMBDA {
    constexpr size_t kCount = decltype(vectors)();
    Floats x[kCount];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kCount; ++v)
      x[v] = change(LoadFloats(values + first + v * kLanes), first + v * kLanes);
    ExpEach<kQuiet>(x, floor, lift);
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kCount; ++v) StoreFloats(x[v], values + first + v * kLanes);
  };
  size_t i = 0;
  for (; i + kTogether * kLanes <= count; i += kTogether * kLanes) run(i, Constant<kTogether>());
  for (; kTogether > 1 && i < count; i += kLanes) run(i, Constant<1>());
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_FUNCTIONS_H_
