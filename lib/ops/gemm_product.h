// One matrix product, as the GEMM paths see it. Each path computes the same totals in its own way,
// and hands them to Finish.
#ifndef SOFTHALF_OPS_GEMM_PRODUCT_H_
#define SOFTHALF_OPS_GEMM_PRODUCT_H_

#include "ops/tasks.h"
#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {

// A stride of 0 repeats a row or a column.
template <class Void>
struct Matrix {
  SOFTHALF_INLINE auto* Element(size_t row, size_t col) const {
    return At(dtype, data, row * row_stride + col * col_stride);
  }

  Void* data;
  softhalf_dtype dtype;
  size_t row_stride, col_stride;
};

struct Product {
  size_t m, n, k;  // k is 0 if alpha is
  Factor a, b;
  Matrix<void> c;
  Matrix<const void> bias;  // its data may be null
  float alpha, beta;
  bool fused;  // products are exact, and the level has FMA
  bool packed;
  bool flush_tiny;
};

struct Block {
  size_t row, rows, col, cols;
};

// Writes a block of C from its totals, whose rows are `stride` apart and padded to whole vectors.
// If k is 0 they are not read.
void Finish(const Product& product, const Block& block, const float* totals, size_t stride);

// Many rows: both factors are widened, block by block, into panels for a register tile. Returns
// false, with nothing done, if the scratch is too small for that to pay.
bool MultiplyBlocked(const Product& product, Scratch scratch);
size_t BlockedScratchFloats(const Product& product);

// Few rows, small matrices, or little scratch: B is read where it lies and widened in registers.
void MultiplyDirect(const Product& product, Scratch scratch);
size_t DirectScratchFloats(const Product& product);

// In a compact build, this takes the place of both.
void MultiplyCompact(const Product& product);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_PRODUCT_H_
