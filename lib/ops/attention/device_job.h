// The job of the attention kernels.
#ifndef SOFTHALF_OPS_ATTENTION_DEVICE_JOB_H_
#define SOFTHALF_OPS_ATTENTION_DEVICE_JOB_H_

#include "gpu/device/abi.h"

// The tensors that have heads. Their layouts have the other strides.
enum { GPU_Q, GPU_K, GPU_V, GPU_BIAS, GPU_MASK, GPU_DY, GPU_RESULT, GPU_HEADED };
// What a backward launch computes.
enum { GPU_DQ, GPU_DK, GPU_DV, GPU_DBIAS };

// A tile of scores has 4 queries for each item down, and 4 keys for each item across. Local memory
// holds the tile, and then a panel of `depth` terms for each of its sides.
typedef struct {
  spec_u32 down, across, depth;
} gpu_tiling;

#define GPU_SIDE_PITCH(items) (4 * (items) + 4)
#define GPU_SCORE_FLOATS(tiling) (4 * (tiling).down * GPU_SIDE_PITCH((tiling).across))
// A group makes this many columns of a result: two quads for each item across.
#define GPU_RESULT_COLS(tiling) (8 * (tiling).across)

typedef struct {
  spec_u64 seed, step, stream, first_index;  // of dropout
  spec_u32 heads, heads_per_key, queries, keys, width, value_width;
  spec_u32 head_strides[GPU_HEADED];
  int diagonal;  // key j is hidden from query i if j > i + diagonal
  float scale, soft_cap, inverse_cap, dropout, keep_factor;
  float room;  // for the weights that this launch multiplies by
  spec_u32 flags, goal;
  gpu_tiling tiling;
  spec_u32 shared_sequences, shared_heads, shares_rows;  // by an element of dbias
  spec_u32 bias_rows, padding;
} gpu_attention_job;

#endif  // SOFTHALF_OPS_ATTENTION_DEVICE_JOB_H_
