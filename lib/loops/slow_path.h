// Exact results on a level whose vectors flush subnormals, which is NEON on 32-bit ARM.
//
// The scalar unit there keeps them. So the build compiles the kernels a second time, with one lane,
// as the level's twin. A function runs on vectors under a Watch, and in the twin if that trips:
//
//   namespace {
//   float SumSpan(Source x, size_t count) { ... }
//   }
//   SOFTHALF_TWIN(SumSpan);
//   ... Exactly<SumSpan>(x, count)
//
// Arguments and results cross between the two builds, so they must hold no vector, nor anything
// else whose layout depends on kLanes. On all other levels, Exactly is a plain call.
#ifndef SOFTHALF_LOOPS_SLOW_PATH_H_
#define SOFTHALF_LOOPS_SLOW_PATH_H_

#include "simd/sticky_flags.h"

// Links a function to its twin, in namespace SOFTHALF_LEVEL. No two may have the same name.
#if SOFTHALF_HAS_TWIN
#define SOFTHALF_TWIN(function)         \
  namespace twin {                      \
  extern const AnyFunction k##function; \
  }                                     \
  template <>                           \
  struct Twin<function> : Elsewhere<decltype(&(function)), twin::k##function> {}
#elif SOFTHALF_IS_TWIN
#define SOFTHALF_TWIN(function)                                                   \
  extern const AnyFunction k##function = reinterpret_cast<AnyFunction>(function); \
  template <>                                                                     \
  struct Twin<function> : Itself<function> {}
#else
#define SOFTHALF_TWIN(function) \
  template <>                   \
  struct Twin<function> : Itself<function> {}
#endif

namespace softhalf::SOFTHALF_LEVEL {

using AnyFunction = void (*)();

// Get() gives the function's twin or, on a level without one, the function.
template <auto kFunction>
struct Twin {
  static constexpr bool kIsLinked = false;
};

template <auto kFunction>
struct Itself {
  static constexpr bool kIsLinked = true;
  static constexpr auto Get() { return kFunction; }
};

template <class Function, const AnyFunction& kAddress>
struct Elsewhere {
  static constexpr bool kIsLinked = true;
  static Function Get() { return reinterpret_cast<Function>(kAddress); }
};

// The function, as a pointer that the compiler cannot see through. So none of its arithmetic can
// move past a Watch.
template <auto kFunction>
SOFTHALF_INLINE auto Opaque() {
  auto function = kFunction;
  asm("" : "+r"(function));
  return function;
}

// For a function that can be run twice, because it overwrites nothing that it reads.
template <auto kFunction, class... Args>
SOFTHALF_INLINE auto Exactly(const Args&... args) {
  static_assert(Twin<kFunction>::kIsLinked, "needs SOFTHALF_TWIN");
  if constexpr (!kVectorsFlush) {
    return kFunction(args...);
  } else if constexpr (hwy::IsSame<decltype(kFunction(args...)), void>()) {
    const Watch watch(true);
    Opaque<kFunction>()(args...);
    if (HWY_UNLIKELY(watch.Tripped())) Twin<kFunction>::Get()(args...);
  } else {
    const Watch watch(true);
    const auto result = Opaque<kFunction>()(args...);
    return HWY_LIKELY(!watch.Tripped()) ? result : Twin<kFunction>::Get()(args...);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_SLOW_PATH_H_
