// The default GEMM tile. A port may supply its own, with the same members.
#ifndef SOFTHALF_SIMD_TILE_H_
#define SOFTHALF_SIMD_TILE_H_

#include "simd/vector.h"

namespace softhalf::SOFTHALF_LEVEL {

template <size_t kTileRows, size_t kVectors>
class DefaultTile {
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;
  static constexpr size_t kWidth = hn::MaxLanes(Tag());

 public:
  static constexpr size_t kRows = kTileRows;
  static constexpr size_t kCols = kVectors * kWidth;  // a multiple of kLanes

  // One run. For each i below kUsedRows and j below kCols, sums a[k * kRows + i] * b[k * kCols + j]
  // from +0 in the order of k, and adds that to totals[i * stride + j], or to +0 if `first`.
  // Products may be fused only if kExact. `depth` is at least 1.
  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const float* a, const float* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    const Tag tag;
    Vector sums[kUsedRows][kVectors];
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[i][v] = hn::Zero(tag);
    }
    SOFTHALF_UNROLL_BY_4
    for (const float* end = a + depth * kRows; a != end; a += kRows, b += kCols) {
      Vector columns[kVectors];
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) columns[v] = hn::LoadU(tag, b + v * kWidth);
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kUsedRows; ++i) {
        const Vector row = hn::Set(tag, a[i]);
        SOFTHALF_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          sums[i][v] = AddProduct<kExact>(sums[i][v], row, columns[v]);
        }
      }
    }
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        float* total = totals + i * stride + v * kWidth;
        hn::StoreU((first ? hn::Zero(tag) : hn::LoadU(tag, total)) + sums[i][v], tag, total);
      }
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_TILE_H_
