// The default micro-kernel for any input. It is scalar code, which keeps subnormals on every CPU.
#ifndef SOFTHALF_OPS_GEMM_SLOW_TILE_H_
#define SOFTHALF_OPS_GEMM_SLOW_TILE_H_

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

// For kWidth columns of the tile, whose sums then fit the scalar registers.
template <bool kFuses, size_t kRows, size_t kCols, size_t kWidth>
SOFTHALF_NOINLINE void AddColumnsSlowly(const float* a, const float* b, size_t depth,
                                        const float* before, float* after) {
  float sums[kRows * kWidth] = {};
  for (; depth > 0; --depth, a += kRows, b += kCols) {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kWidth; ++s) {
      const float x = a[s / kWidth], y = b[s % kWidth];
      sums[s] = kFuses ? AddFused(sums[s], x, y) : sums[s] + x * y;
    }
  }
  SOFTHALF_UNROLL_ALWAYS
  for (size_t s = 0; s < kRows * kWidth; ++s) {
    const size_t at = s / kWidth * kCols + s % kWidth;
    after[at] = before[at] + sums[s];
  }
}

// after = before + one run of two fp32 panels, on dense kRows x kCols tiles.
template <size_t kRows, size_t kCols>
SOFTHALF_INLINE void AddRunSlowly(bool fuses, const float* a, const float* b, size_t depth,
                                  const float* before, float* after) {
  constexpr size_t kWidth = kCols % 4 == 0 ? 4 : 1;
  const auto add = fuses ? AddColumnsSlowly<true, kRows, kCols, kWidth>
                         : AddColumnsSlowly<false, kRows, kCols, kWidth>;
  for (size_t j = 0; j < kCols; j += kWidth) add(a, b + j, depth, before + j, after + j);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_SLOW_TILE_H_
