// The tile of a port that was written for release 0.1.0. Never edit it.
#ifndef FROZEN_TILE_H_
#define FROZEN_TILE_H_

#include "port.h"
#include "simd/tile.h"
#include "simd/vector.h"

namespace softhalf {

// Lets a test see that the library still calls this tile.
inline bool frozen_tile_has_run = false;

}  // namespace softhalf

namespace softhalf::SOFTHALF_LEVEL {

struct PortRegisters {
  using Vector = Floats;
  static constexpr size_t kRows = port::kTuning.tile_rows;
  static constexpr size_t kVectors = FROZEN_TILE_VECTORS;
  static_assert(kRows == BroadcastRegisters<FROZEN_TILE_ROWS, kVectors>::kRows);

  static SOFTHALF_INLINE Vector Zero() { return Zeros(); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return LoadFloats(from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { StoreFloats(x, to); }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
    __atomic_store_n(&frozen_tile_has_run, true, __ATOMIC_RELAXED);
    Prefetch(b, 4 * kCacheLine);
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const Vector columns = hn::LoadU(FloatTag(), b + v * kLanes);
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kUsedRows; ++i)
        sums[i][v] = AddProduct<kExact>(sums[i][v], Splat(a[i]), columns);
    }
    a += kRows;
    b += kVectors * kLanes;
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // FROZEN_TILE_H_
