// An 8 x 12 tile, multiplied by lane: 24 sums, 2 vectors of A and 3 of B fill 29 of 32 registers.
#ifndef SOFTHALF_PORTS_ARM64_NEON_TILE_H_
#define SOFTHALF_PORTS_ARM64_NEON_TILE_H_

#include <arm_neon.h>

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

static_assert(kLanes == 4, "Highway did not select NEON");

struct PortRegisters {
  using Vector = float32x4_t;
  static constexpr size_t kRows = 8;
  static constexpr size_t kVectors = 3;

  static SOFTHALF_INLINE Vector Zero() { return vdupq_n_f32(0); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return vld1q_f32(from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { vst1q_f32(to, x); }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
    // The panel of B comes from the second-level cache, and an in-order core would wait for it.
    Prefetch(b, 8 * kCacheLine);
#if defined(__clang__) || __GNUC__ >= 9
    const float32x4x2_t rows = vld1q_f32_x2(a);
    const float32x4x3_t columns = vld1q_f32_x3(b);
#else  // It has no intrinsics for those two instructions.
    const float32x4x2_t rows = {{Load(a), Load(a + 4)}};
    const float32x4x3_t columns = {{Load(b), Load(b + 4), Load(b + 8)}};
#endif
    a += kRows;
    b += 12;
    // Hides the pointers from the optimiser, which would trade each post-increment for an add.
    asm("" : "+r"(a), "+r"(b));
    AddRows<kExact, 0>(rows.val, columns.val, sums);
  }

 private:
  template <bool kExact, size_t kRow, size_t kUsedRows>
  static SOFTHALF_INLINE void AddRows(const Vector (&rows)[2], const Vector (&columns)[kVectors],
                                      Vector (&sums)[kUsedRows][kVectors]) {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      Vector& sum = sums[kRow][v];
      if constexpr (kExact) {
        sum = vfmaq_laneq_f32(sum, columns[v], rows[kRow / 4], kRow % 4);
      } else {
        sum += vmulq_laneq_f32(columns[v], rows[kRow / 4], kRow % 4);
      }
    }
    if constexpr (kRow + 1 < kUsedRows) AddRows<kExact, kRow + 1>(rows, columns, sums);
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_ARM64_NEON_TILE_H_
