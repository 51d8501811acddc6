// Moves two-dimensional pieces of a tensor, with any strides, to and from rows of fp32. Kernels
// that work on such rows then serve every type and layout.
#ifndef SOFTHALF_SIMD_GRID_H_
#define SOFTHALF_SIMD_GRID_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

// Element (i, j) is at i * row_stride + j * col_stride. Its columns become the lanes of vectors.
template <class Void>
struct Grid {
  SOFTHALF_INLINE Grid From(size_t row, size_t col) const {
    return {dtype, At(dtype, data, row * row_stride + col * col_stride), row_stride, col_stride};
  }

  softhalf_dtype dtype;
  Void* data;
  size_t row_stride, col_stride;
};

// Widens into rows that are `pitch` apart. It writes whole vectors, whose spare lanes get +0 or
// copies of the last column.
void LoadGrid(const Grid<const void>& from, size_t rows, size_t cols, float* to, size_t pitch);

// Rounds to nearest. It reads whole vectors.
void StoreGrid(const float* from, size_t pitch, size_t rows, size_t cols, const Grid<void>& to);

// The fewest lines, and elements in each, that TransposeHalves takes.
constexpr size_t kTransposedLines = 8, kTransposedElements = 2 * kLanes;

// Moves element i of line j to to[offsets[i] + j]. The lines are `stride` apart. Only a level with
// vectors has it.
void TransposeHalves(const uint16_t* from, size_t stride, size_t lines, size_t count, uint16_t* to,
                     const size_t* offsets);

// Writes whole vectors of +0.
SOFTHALF_INLINE void ClearRows(size_t rows, size_t cols, float* to, size_t pitch) {
  for (; rows > 0; --rows, to += pitch) {
    for (size_t j = 0; j < cols; j += kLanes) StoreFloats(Zeros(), to + j);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_GRID_H_
