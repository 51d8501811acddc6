// The matrix product of attention, in which each sum is one chain.
//
// The GEMM tile cannot serve: it starts each sum from +0, so a chain could not pause between chunks
// of keys. This kernel borrows its shape, and reads `a` with any strides, so nothing is repacked.
#ifndef SOFTHALF_OPS_ATTENTION_CHAINS_H_
#define SOFTHALF_OPS_ATTENTION_CHAINS_H_

#include "ops/tile.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// The columns of one product.
constexpr size_t kBand = Tile::kCols;

enum class Terms {
  kRounded,
  kExact,  // may be fused
  // One factor holds weights, and the other may hold Inf or NaN. These are slow.
  kSkipWhereAIsZero,
  kSkipWhereBIsZero,
};

// kBand adjacent floats in each row.
struct Band {
  SOFTHALF_INLINE float* Row(size_t row) const { return data + row * stride; }

  float* data;
  size_t stride;
};

// Element (i, k) is at i * row_stride + k * k_stride.
struct Scalars {
  const float* data;
  size_t row_stride, k_stride;
};

constexpr Scalars AsStored(Band matrix) { return {matrix.data, matrix.stride, 1}; }
constexpr Scalars Transposed(Band matrix) { return {matrix.data, 1, matrix.stride}; }

struct Chains {
  Scalars a;    // rows x depth
  Band b;       // depth x kBand
  Band totals;  // rows x kBand
  size_t rows, depth;
  Terms terms;
  bool resumes;  // the chains go on from the totals, instead of starting from +0
};

// totals = a * b, summed in the order of k.
void Multiply(const Chains& chains);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_CHAINS_H_
