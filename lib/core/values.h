// Checks of the numbers among the arguments, and of indices among the data.
#ifndef SOFTHALF_CORE_VALUES_H_
#define SOFTHALF_CORE_VALUES_H_

#include "softhalf/layout.h"

namespace softhalf {

// Whether x is within [low, high], for limits that are not negative. NaN is not.
//
// It compares bit patterns: that raises no exception, and needs no soft-float routine.
static inline bool InRange(double x, double low, double high) {
  const auto pattern = [](double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  };
  const auto rank = [](uint64_t bits) { return bits << 1 == 0 ? 0 : bits; };
  uint64_t bits = pattern(x);
  asm("" : "+r"(bits));  // or Clang tests for zero with a floating-point comparison after all
  return rank(bits) >= rank(pattern(low)) && rank(bits) <= rank(pattern(high));
}

constexpr double kFloatMax = 0x1.fffffep127;
constexpr double kDoubleMax = 0x1.fffffffffffffp1023;
constexpr double kBelowOne = 0x1.fffffffffffffp-1;

static inline bool IsFinite(float x) {
  uint32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits << 1 < 0xFF000000U;
}

static inline int64_t IndexAt(softhalf_dtype dtype, const void* indices, size_t i) {
  if (dtype == SOFTHALF_INT32) return static_cast<const int32_t*>(indices)[i];
  return static_cast<const int64_t*>(indices)[i];
}

static inline void PutIndex(softhalf_dtype dtype, void* indices, size_t i, int64_t index) {
  if (dtype == SOFTHALF_INT32) {
    static_cast<int32_t*>(indices)[i] = static_cast<int32_t>(index);
  } else {
    static_cast<int64_t*>(indices)[i] = index;
  }
}

static inline bool IsIndexBelow(int64_t index, size_t end) {
  return index >= 0 && static_cast<uint64_t>(index) < end;
}

}  // namespace softhalf

#endif  // SOFTHALF_CORE_VALUES_H_
