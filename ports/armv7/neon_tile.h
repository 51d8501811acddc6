// A 6 x 8 tile on VMLA by lane, which VFMA cannot do. VMLA rounds its product, so it serves inexact
// products too, and Cortex-A8 and A9 have it. 12 sums, 2 vectors of B and 1.5 of A fill the 16
// registers.
#ifndef SOFTHALF_PORTS_ARMV7_NEON_TILE_H_
#define SOFTHALF_PORTS_ARMV7_NEON_TILE_H_

#include <arm_neon.h>

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

static_assert(kLanes == 4, "Highway did not select NEON");

struct PortRegisters {
  // A wrapper, because GCC does not use NEON for + on the bare type: it would flush subnormals.
  using Vector = Floats;
  static constexpr size_t kRows = 6;
  static constexpr size_t kVectors = 2;

  static SOFTHALF_INLINE Vector Zero() { return Zeros(); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return LoadFloats(from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { StoreFloats(x, to); }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
#if defined(__ARM_FEATURE_FMA)
    // The panel of B comes from the second-level cache. A Cortex-A8's NEON reads that directly.
    Prefetch(b, 4 * kCacheLine);
#endif
    float32x2x3_t rows;
    float32x4x2_t columns;
#if defined(__clang__)
    rows = vld1_f32_x3(a);
    columns = vld1q_f32_x2(b);
    a += kRows;
    b += 8;
#else
    // The same two instructions. GCC has no intrinsics for them before version 14.
    asm volatile("vld1.32 %h0, [%1]!" : "=t"(rows), "+r"(a) : : "memory");
    asm volatile("vld1.32 %h0, [%1]!" : "=w"(columns), "+r"(b) : : "memory");
#endif
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; i += 2) {
      const float32x2_t pair = rows.val[i / 2];
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v].raw = vmlaq_lane_f32(sums[i][v].raw, columns.val[v], pair, 0);
        if (i + 1 < kUsedRows)
          sums[i + 1][v].raw = vmlaq_lane_f32(sums[i + 1][v].raw, columns.val[v], pair, 1);
      }
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_ARMV7_NEON_TILE_H_
