// A strip is a few adjacent vectors that take each step together. A branch on a dtype or an option
// then serves all of them, so one loop is fast for every mix, and long chains of steps overlap.
#ifndef SOFTHALF_SIMD_STRIPS_H_
#define SOFTHALF_SIMD_STRIPS_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

constexpr size_t kStripVectors = kLanes == 1 || SOFTHALF_COMPACT ? 1 : 4;
constexpr size_t kStrip = kStripVectors * kLanes;

// Calls body(v) for each vector of a strip.
template <class Body>
SOFTHALF_INLINE void ForEachInStrip(const Body& body) {
  SOFTHALF_UNROLL
  for (size_t v = 0; v < kStripVectors; ++v) body(v);
}

// Copies go vector by vector. GCC would move a plain struct through memory, in 16-byte pieces that
// stall the loads after them.
struct Strip {
  Strip() = default;
  SOFTHALF_INLINE Strip(const Strip& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copying to itself is harmless
  SOFTHALF_INLINE Strip& operator=(const Strip& other) {
    ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA { vectors[v] = other.vectors[v]; });
    return *this;
  }

  Floats vectors[kStripVectors];
};

// The strip whose vector v is step(x.vectors[v]...).
template <class Step, class... Strips>
SOFTHALF_INLINE Strip Map(const Step& step, const Strips&... x) {
  Strip y;
  ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA { y.vectors[v] = step(x.vectors[v]...); });
  return y;
}

SOFTHALF_INLINE Strip operator+(const Strip& x, const Strip& y) {
  return Map([](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return a + b; }, x, y);
}
SOFTHALF_INLINE Strip operator-(const Strip& x, const Strip& y) {
  return Map([](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return a - b; }, x, y);
}
SOFTHALF_INLINE Strip operator*(const Strip& x, const Strip& y) {
  return Map([](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return a * b; }, x, y);
}

SOFTHALF_INLINE Strip SplatStrip(float value) {
  return Map([&]() SOFTHALF_INLINE_LAMBDA { return Splat(value); });
}

// The first `count` elements of a strip, with the rest as +0.
inline SOFTHALF_NOINLINE void LoadPartialStrip(softhalf_dtype dtype, const void* array,
                                               size_t count, float (&to)[kStrip]) {
  __builtin_memset(to, 0, sizeof to);
  Widen(dtype, array, 1, count, to);
}

inline SOFTHALF_NOINLINE void StorePartialStrip(softhalf_dtype dtype, const float (&from)[kStrip],
                                                void* array, size_t count) {
  StoreEach(dtype, array, count, false,
            [&](size_t i, size_t) SOFTHALF_INLINE_LAMBDA { return LoadFloats(from + i); });
}

SOFTHALF_INLINE Strip LoadStrip(softhalf_dtype dtype, const void* array, size_t index,
                                size_t count) {
  Strip x;
  const auto load = [&](auto type, const void* from, size_t first) SOFTHALF_INLINE_LAMBDA {
    ForEachInStrip([&](size_t v) SOFTHALF_INLINE_LAMBDA {
      x.vectors[v] = Load(type, from, first + v * kLanes);
    });
  };
  if (kStrip == 1 || count == kStrip) {
    WithDtypes([&](auto type) SOFTHALF_INLINE_LAMBDA { load(type, array, index); }, dtype);
  } else {
    float padded[kStrip];
    LoadPartialStrip(dtype, At(dtype, array, index), count, padded);
    load(SOFTHALF_FP32, padded, 0);
  }
  return x;
}

SOFTHALF_INLINE void StoreStrip(softhalf_dtype dtype, const Strip& x, void* array, size_t index,
                                size_t count) {
  const auto store = [&](auto type, void* to, size_t first)
                         SOFTHALF_INLINE_LAMBDA { StoreVectors(type, x.vectors, to, first); };
  if (kStrip == 1 || count == kStrip) {
    WithDtypes([&](auto type) SOFTHALF_INLINE_LAMBDA { store(type, array, index); }, dtype);
  } else {
    float padded[kStrip];
    store(SOFTHALF_FP32, padded, 0);
    StorePartialStrip(dtype, padded, At(dtype, array, index), count);
  }
}

// Like ForEachVector, but calls body(index, count) for each strip.
template <class Body>
SOFTHALF_INLINE void ForEachStrip(size_t count, const Body& body) {
  const size_t whole = RoundDown(count, kStrip);
  for (size_t i = 0; i < whole; i += kStrip) body(i, kStrip);
  if (whole < count) body(whole, count % kStrip);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_STRIPS_H_
