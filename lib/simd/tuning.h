// The sizes that a port may choose. None of them changes a result.
#ifndef SOFTHALF_SIMD_TUNING_H_
#define SOFTHALF_SIMD_TUNING_H_

#include <stddef.h>

namespace softhalf {

struct Tuning {
  // The default GEMM tile holds tile_rows x tile_vectors sums in registers.
  size_t tile_rows = 4;
  size_t tile_vectors = 4;
  // Large GEMMs keep a block_depth x block_cols piece of B, in fp32, in the second-level cache.
  // block_depth is a multiple of the run length.
  size_t block_depth = 256;
  size_t block_cols = 128;
  // The rows of A that a GEMV kernel takes in one pass over a row-major and a column-major B.
  size_t sweep_rows = 4;
  size_t transposing_sweep_rows = 4;
  // Up to this many rows of A, [N,K] weights stream past them without being transposed. That takes
  // FMA, free broadcasts, cheap widening, and a tile of two vectors by 6 or 12 rows.
  size_t streamed_rows = 0;
  // The fp32 values that a task keeps on its stack, for calls with little or no workspace.
  // Operations on softhalf_tensor heed less than 1024 only on a scalar level.
  size_t stack_floats = 4096;
  // Convolution's tile, which broadcasts from rows that are not interleaved. 0 for GEMM's sizes.
  size_t convolution_rows = 0;
  size_t convolution_vectors = 0;
  // The floats in a vector of that tile, on a level without FMA whose vectors are wider than
  // Highway's. Otherwise 0.
  size_t convolution_lanes = 0;
};

}  // namespace softhalf

#endif  // SOFTHALF_SIMD_TUNING_H_
