// Attention, without the matrix of scores. A group takes a block of queries through the keys twice,
// as the CPU does: an online softmax would make the bits depend on where the tiles end.
#ifndef SOFTHALF_OPS_ATTENTION_DEVICE_FORWARD_H_
#define SOFTHALF_OPS_ATTENTION_DEVICE_FORWARD_H_

#include "ops/attention/device_tiles.h"

// The gap after each row of the tile holds the row's largest logit.
SPEC_FUNCTION GPU_LOCAL float* gpu_peak_of(gpu_tile tile, spec_u32 row) {
  return tile.scores + ((tile.row + row + 1) * tile.pitch - 1);
}

// The first pass. Each item keeps the peaks of its own keys in the tile, until they are merged.
SPEC_FUNCTION void gpu_find_peaks(const gpu_attention_job* job, const gpu_head* head, gpu_tile tile,
                                  spec_u32 first_query, spec_u32 keys) {
  spec_u32 key = 0;
  do {
    gpu_quad dots[4];
    gpu_dot_rows(tile, head->q, first_query, head->k, key, dots);
    GPU_ROLLED
    for (spec_u32 row = 0; row < 4; ++row) {
      const gpu_octet z = gpu_attention_logits(job, head, first_query + tile.row + row,
                                               key + tile.col, gpu_take_row(dots));
      GPU_LOCAL float* own = (GPU_LOCAL float*)gpu_own_scores(tile, row);
      float peak = key > 0 ? *own : spec_float(SPEC_LEAST_ROW_MAX);
      GPU_FOR_LANES (i, 4) peak = z.at[i] > peak ? z.at[i] : peak;
      *own = peak;
    }
    key += 4 * tile.tiling.across;
  } while (key < keys);
  gpu_local_barrier();
  for (spec_u32 row = tile.col / 4; row < 4; row += tile.tiling.across) {
    float peak = spec_float(SPEC_LEAST_ROW_MAX);
    for (spec_u32 i = 0; i < tile.tiling.across; ++i) {
      const float other = tile.scores[(tile.row + row) * tile.pitch + 4 * i];
      peak = other > peak ? other : peak;
    }
    *gpu_peak_of(tile, row) = peak;
  }
}

GPU_KERNEL gpu_attention(GPU_TENSOR(q), GPU_TENSOR(k), GPU_TENSOR(v), GPU_TENSOR(bias),
                         GPU_TENSOR(mask), GPU_TENSOR(y), GPU_TENSOR(statistics),
                         GPU_JOB_WITH_LOCAL(gpu_attention_job)) {
  const gpu_tile tile = gpu_open_tile(GPU_LOCAL_MEMORY, job.tiling);
  const gpu_block block =
      gpu_block_of(gpu_group_of(slice), job.heads, job.queries, 4 * job.tiling.down,
                   job.value_width, GPU_RESULT_COLS(job.tiling));
  const gpu_head head = GPU_OPEN_SCORES(block.sequence, block.head);
  const gpu_matrix v =
      GPU_HEAD(v, GPU_V, block.sequence, block.head / job.heads_per_key, job.keys, job.value_width);
  const spec_u32 keys = gpu_keys_before(&job, block.row + 4 * job.tiling.down);
  gpu_find_peaks(&job, &head, tile, block.row, keys);

  gpu_weighted_sums sums;
  gpu_clear_sums(&sums);
  spec_u32 key = 0;
  do {
    gpu_quad dots[4];
    gpu_dot_rows(tile, head.q, block.row, head.k, key, dots);
    GPU_ROLLED
    for (spec_u32 row = 0; row < 4; ++row) {
      const spec_u32 query = block.row + tile.row + row;
      gpu_octet w = gpu_attention_logits(&job, &head, query, key + tile.col, gpu_take_row(dots));
      const spec_u32 dropped = gpu_dropped_keys(&job, &head, query, key + tile.col);
      const float peak = *gpu_peak_of(tile, row);
      GPU_FOR_LANES (i, 4)
        w.at[i] = spec_float(spec_bits(spec_weight(w.at[i] - peak, job.room)) | dropped >> i << 31);
      *gpu_own_scores(tile, row) = gpu_quad_of(w, 0);
    }
    gpu_weigh_rows(tile, GPU_WEIGHTS_OF_KEYS, v, key, block.col, &sums);
    key += 4 * job.tiling.across;
  } while (key < keys);

  const gpu_matrix y =
      GPU_HEAD(y, GPU_RESULT, block.sequence, block.head, job.queries, job.value_width);
  GPU_ROLLED
  for (spec_u32 n = 0; n < 8; ++n) {
    const spec_u32 row = n % 4, query = block.row + tile.row + row;
    const spec_u32 col = block.col + n / 4 * 4 * job.tiling.across + tile.col;
    const float sum = sums.weights.at[0];
    gpu_octet totals = gpu_take_row(sums.near);
    sums.weights.at[4] = sum;
    sums.weights = gpu_turn(sums.weights, 0.0f);
    if (row == 3) gpu_swap_halves(&sums);
    if (query >= y.rows || col >= y.cols) continue;
    GPU_FOR_LANES (i, 4) totals.at[i] = spec_weighted_mean(totals.at[i], sum) * job.keep_factor;
    gpu_store_some(gpu_row_of(y, query), col, y.cols, 4, job.flags, totals);
    if (!GPU_HAS(statistics) || col > 0) continue;
    GPU_GLOBAL float* saved = GPU_ARRAY(float, statistics) + (size_t)(head.first_query + query) * 2;
    saved[0] = spec_saved_row_max(*gpu_peak_of(tile, row), sum);
    saved[1] = sum;
  }
}

#endif  // SOFTHALF_OPS_ATTENTION_DEVICE_FORWARD_H_
