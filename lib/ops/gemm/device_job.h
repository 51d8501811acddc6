// The job of the GEMM kernels, and the shapes of their tiles. The host describes B transposed, so
// that k is the column of both operands.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_JOB_H_
#define SOFTHALF_OPS_GEMM_DEVICE_JOB_H_

#include "gpu/device/abi.h"

typedef struct {
  spec_u32 rows, cols, depth;
  float alpha, beta;
  spec_u32 flags, function;
  spec_u32 runs_at_once;  // with few rows, those that the items of a group share: a power of two
  spec_u32 items_across;  // in a group of gpu_gemm_direct
} gpu_gemm_job;

// device_large.h. A variant is the sum of those of these that apply.
enum { LARGE_A_ALONG_K = 1, LARGE_B_ALONG_K = 2, LARGE_FP16 = 4 };
#define LARGE_SIDE 128
#define LARGE_ITEMS 256
#define LARGE_DEPTH 16
#define LARGE_PANEL (LARGE_SIDE * LARGE_DEPTH)

// device_tiles.h: 128 x 64, or else 32 x 32.
enum { TILE_FUSED = 1, TILE_SMALL = 2 };
#define TILE_SIDE(variant) (((variant) & TILE_SMALL) != 0 ? 8u : 16u)  // in items
#define TILE_ITEM_ROWS(variant) (((variant) & TILE_SMALL) != 0 ? 4u : 8u)
#define TILE_DEPTH 16
#define TILE_PITCH(extent) ((extent) + 4)  // the gap spreads a transposing store over the banks

// device_thin.h. Local memory holds the totals, then a stage of A or the runs' sums, then one of B.
#define THIN_ROWS 4
#define THIN_ITEMS 128
#define THIN_STAGE 32    // terms of each run
#define THIN_A_PITCH 36  // floats
#define THIN_B_PITCH 5   // octets
#define THIN_COLS(along_k, runs) (THIN_ITEMS / (runs) * ((along_k) ? 1 : GPU_OCTET))
#define THIN_A_FLOATS(along_k) \
  (((along_k) ? 8 : 32) * THIN_A_PITCH)  // for each row, at the most runs

// device_rows.h and device_direct.h: the columns that an item takes.
#define GPU_QUAD 4

// device_cpu_tiles.h. Its variant says whether it fuses.
#define CPU_ITEMS 512
#define CPU_ROWS 256
#define CPU_COLS 128
#define CPU_WIDTH 16
#define CPU_PITCH(extent) ((extent) + CPU_WIDTH)

#endif  // SOFTHALF_OPS_GEMM_DEVICE_JOB_H_
