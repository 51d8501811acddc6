// Sandy Bridge and Ivy Bridge have 256-bit floats but no 256-bit integers, so Highway gives them
// only SSE4. The tile needs no integers. They have no FMA either.
#ifndef SOFTHALF_PORTS_X86_AVX_TILE_H_
#define SOFTHALF_PORTS_X86_AVX_TILE_H_

#include <immintrin.h>

#include "port.h"

namespace softhalf::SOFTHALF_LEVEL {

struct PortRegisters {
  using Vector = __m256;
  static constexpr size_t kRows = port::kTuning.tile_rows;
  static constexpr size_t kVectors = 2;

  static SOFTHALF_INLINE Vector Zero() { return _mm256_setzero_ps(); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return _mm256_loadu_ps(from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { _mm256_storeu_ps(to, x); }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
    const Vector left = Load(b);
    const Vector right = Load(b + 8);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      const Vector row = _mm256_set1_ps(a[i]);
      sums[i][0] += row * left;
      sums[i][1] += row * right;
    }
    a += kRows;
    b += 16;
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_X86_AVX_TILE_H_
