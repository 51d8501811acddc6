// The matrix product of attention, in which each sum is one chain.
//
// The GEMM tile cannot serve: it starts each sum from +0, so a chain could not pause between chunks
// of keys. This kernel borrows its shape, and reads `a` with any strides, so nothing is repacked.
#ifndef SOFTHALF_OPS_ATTENTION_MATMUL_H_
#define SOFTHALF_OPS_ATTENTION_MATMUL_H_

#include "simd/level_tile.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// The columns of one product.
constexpr size_t kPanelWidth = Tile::kCols;

enum class Terms {
  kRounded,
  kExact,  // they have at most 24 significant bits, and may be fused
};

// kPanelWidth adjacent floats in each row.
struct Panel {
  SOFTHALF_INLINE float* Row(size_t row) const { return data + row * stride; }

  float* data;
  size_t stride;
};

// Element (i, k) is at i * row_stride + k * k_stride.
struct Scalars {
  const float* data;
  size_t row_stride, k_stride;
};

constexpr Scalars AsStored(Panel matrix) { return {matrix.data, matrix.stride, 1}; }
constexpr Scalars Transposed(Panel matrix) { return {matrix.data, 1, matrix.stride}; }

struct SequentialMatmul {
  Scalars a;     // rows x depth
  Panel b;       // depth x kPanelWidth
  Panel totals;  // rows x kPanelWidth
  size_t rows, depth;
  Terms terms;
  bool resumes;  // the chains go on from the totals, instead of starting from +0
};

// totals = a * b, summed in the order of k.
void DefaultMatmul(const SequentialMatmul& matmul);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_MATMUL_H_
