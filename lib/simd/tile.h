// The GEMM tile: a block of sums that stays in registers for a whole run.
#ifndef SOFTHALF_SIMD_TILE_H_
#define SOFTHALF_SIMD_TILE_H_

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

// The default Registers of a tile, which broadcast each value of A. A port may supply its own.
template <size_t kTileRows, size_t kTileVectors>
struct BroadcastRegisters {
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;  // floats and nothing else, with an operator +
  static constexpr size_t kRows = kTileRows;
  static constexpr size_t kVectors = kTileVectors;

  static SOFTHALF_INLINE Vector Zero() { return hn::Zero(Tag()); }
  static SOFTHALF_INLINE Vector Load(const float* from) { return LoadFloats(Tag(), from); }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { StoreFloats(x, Tag(), to); }

  // sums[i] += a[i] * b, for a row b of kVectors, fused only if kExact. Moves a and b to the next
  // k.
  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
    Vector columns[kVectors];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) columns[v] = Load(b + v * hn::MaxLanes(Tag()));
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      const Vector row = hn::Set(Tag(), a[i]);
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[i][v] = AddProduct<kExact>(sums[i][v], row, columns[v]);
    }
    a += kRows;
    b += kVectors * hn::MaxLanes(Tag());
  }
};

template <class Registers>
class RegisterTile {
  using Vector = typename Registers::Vector;
  static constexpr size_t kVectors = Registers::kVectors;
  static constexpr size_t kWidth = sizeof(Vector) / sizeof(float);

 public:
  static constexpr size_t kRows = Registers::kRows;
  static constexpr size_t kCols = kVectors * kWidth;  // a multiple of kLanes

  // One run. For each i below kUsedRows and j below kCols, sums a[k * kRows + i] * b[k * kCols + j]
  // from +0 in the order of k, and adds that to totals[i * stride + j], or to +0 if `first`.
  // Products may be fused only if kExact. `depth` is at least 1.
  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const float* a, const float* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    Vector sums[kUsedRows][kVectors];
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[i][v] = Registers::Zero();
    }
    SOFTHALF_UNROLL_BY_4
    for (; depth > 0; --depth) Registers::template Step<kExact>(a, b, sums);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i, totals += stride) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        float* total = totals + v * kWidth;
        Registers::Store((first ? Registers::Zero() : Registers::Load(total)) + sums[i][v], total);
      }
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_TILE_H_
