// The gradients of attention. Each has a launch of its own, whose groups compute the scores again.
// So no two groups add to one sum, and there is no need for atomics.
#ifndef SOFTHALF_OPS_ATTENTION_DEVICE_BACKWARD_H_
#define SOFTHALF_OPS_ATTENTION_DEVICE_BACKWARD_H_

#include "ops/attention/device_tiles.h"

// An item for each query of a head. It leaves a quad: the peak, 1 / sum(w), and sum(dy * y).
GPU_KERNEL gpu_attention_queries(GPU_TENSOR(y), GPU_TENSOR(dy), GPU_TENSOR(statistics),
                                 GPU_TENSOR(queries), GPU_JOB_WITH_LOCAL(gpu_attention_job)) {
  const spec_u32 items = gpu_group_size(), depth = job.tiling.depth, pitch = items + 4;
  const gpu_block block = gpu_block_of(gpu_group_of(slice), job.heads, job.queries, items, 1, 1);
  const gpu_matrix y =
      GPU_HEAD(y, GPU_RESULT, block.sequence, block.head, job.queries, job.value_width);
  const gpu_matrix dy =
      GPU_HEAD(dy, GPU_DY, block.sequence, block.head, job.queries, job.value_width);
  GPU_LOCAL float* const panels = GPU_LOCAL_MEMORY;
  float sum = 0.0f;
  spec_u32 k = 0;
  do {
    gpu_fill_turned(panels, y, block.row, items, k, depth);
    gpu_fill_turned(panels + depth * pitch, dy, block.row, items, k, depth);
    gpu_local_barrier();
    for (spec_u32 i = 0; i < gpu_min(y.cols - k, depth); ++i)
      sum += panels[(depth + i) * pitch + gpu_item()] * panels[i * pitch + gpu_item()];
    gpu_local_barrier();
    k += depth;
  } while (k < y.cols);
  if (block.row + gpu_item() >= job.queries) return;
  const spec_u32 query =
      (block.sequence * job.heads + block.head) * job.queries + block.row + gpu_item();
  GPU_GLOBAL const float* saved = GPU_ARRAY(float, statistics) + (size_t)query * 2;
  const gpu_quad words = {saved[0], spec_divide(1.0f, saved[1]), sum, 0.0f};
  GPU_ARRAY(gpu_quad, queries)[query] = words;
}

// Fills the tile with what the job's goal is a sum of: p for dv, and otherwise dz.
SPEC_FUNCTION void gpu_score_gradients(const gpu_attention_job* job, const gpu_head* head,
                                       gpu_matrix v, gpu_matrix dy,
                                       GPU_GLOBAL const gpu_quad* queries, gpu_tile tile,
                                       spec_u32 first_query, spec_u32 first_key) {
  // sum(dy * v) unless the goal is dv, and then the scores.
  gpu_quad dots[4], arriving[4];
  GPU_FOR_LANES (i, 4) dots[i] = gpu_zero_quad();
  int is_first = job->goal != GPU_DV, was_first = 0;
  do {
    GPU_FOR_LANES (i, 4) arriving[i] = dots[i];
    gpu_dot_rows(tile, is_first ? dy : head->q, first_query, is_first ? v : head->k, first_key,
                 dots);
    was_first = is_first;
    is_first = 0;
  } while (was_first);

  const spec_u32 tiny = (job->flags & GPU_FLUSH_TINY) != 0 ? SPEC_TINY_RESULT : 0;
  GPU_ROLLED
  for (spec_u32 row = 0; row < 4; ++row) {
    const spec_u32 query = first_query + tile.row + row, key = first_key + tile.col;
    gpu_octet z = gpu_attention_logits(job, head, query, key, gpu_take_row(dots));
    const gpu_octet from_v = gpu_take_row(arriving);
    const spec_u32 dropped = gpu_dropped_keys(job, head, query, key);
    const gpu_quad known =
        query < job->queries ? queries[head->first_query + query] : gpu_zero_quad();
    GPU_FOR_LANES (i, 4) {
      const int is_kept = (dropped >> i & 1) == 0;
      const float p = spec_probability(z.at[i] - known.x, known.y);
      float excess = (is_kept ? from_v.at[i] * job->keep_factor : 0.0f) - known.z;
      if (job->soft_cap != 0.0f && job->goal != GPU_DBIAS) excess *= z.at[4 + i];
      z.at[i] = job->goal != GPU_DV ? spec_logit_gradient(p, excess, tiny, job->room)
                : is_kept           ? spec_round_mantissa(p, job->room)
                                    : 0.0f;
    }
    *gpu_own_scores(tile, row) = gpu_quad_of(z, 0);
  }
}

// dq, dk or dv. A group takes a block of its rows, and goes through the keys, or else through the
// heads that share the keys and their queries.
GPU_KERNEL gpu_attention_backward(GPU_TENSOR(q), GPU_TENSOR(k), GPU_TENSOR(v), GPU_TENSOR(bias),
                                  GPU_TENSOR(mask), GPU_TENSOR(queries), GPU_TENSOR(dy),
                                  GPU_TENSOR(result), GPU_JOB_WITH_LOCAL(gpu_attention_job)) {
  const gpu_tile tile = gpu_open_tile(GPU_LOCAL_MEMORY, job.tiling);
  const int is_dq = job.goal == GPU_DQ;
  const spec_u32 side = 4 * job.tiling.down, members = is_dq ? 1 : job.heads_per_key;
  const spec_u32 rows = is_dq ? job.queries : job.keys;
  const spec_u32 cols = job.goal == GPU_DV ? job.value_width : job.width;
  const gpu_block block = gpu_block_of(gpu_group_of(slice), job.heads / members, rows, side, cols,
                                       GPU_RESULT_COLS(job.tiling));
  const int first_seer = (int)block.row - job.diagonal;
  const spec_u32 begin = is_dq || first_seer < 0 ? 0 : (spec_u32)first_seer;
  const spec_u32 end = is_dq ? gpu_keys_before(&job, block.row + side) : job.queries;

  gpu_weighted_sums sums;
  gpu_clear_sums(&sums);
  spec_u32 member = 0, other = begin;
  do {
    const spec_u32 number = block.head * members + member;
    const gpu_head head = GPU_OPEN_SCORES(block.sequence, number);
    const gpu_matrix v =
        GPU_HEAD(v, GPU_V, block.sequence, number / job.heads_per_key, job.keys, job.value_width);
    const gpu_matrix dy =
        GPU_HEAD(dy, GPU_DY, block.sequence, number, job.queries, job.value_width);
    gpu_score_gradients(&job, &head, v, dy, GPU_ARRAY(gpu_quad, queries), tile,
                        is_dq ? block.row : other, is_dq ? other : block.row);
    gpu_weigh_rows(tile, is_dq ? GPU_GRADIENTS_OF_KEYS : GPU_GRADIENTS_OF_QUERIES,
                   is_dq                ? head.k
                   : job.goal == GPU_DK ? head.q
                                        : dy,
                   other, block.col, &sums);
    other += side;
    if (other >= end) {
      other = begin;
      ++member;
    }
  } while (member < members);

  const gpu_matrix result = GPU_HEAD(result, GPU_RESULT, block.sequence, block.head, rows, cols);
  const float factor = job.goal == GPU_DV ? job.keep_factor : job.scale;
  GPU_ROLLED
  for (spec_u32 n = 0; n < 8; ++n) {
    const spec_u32 row = block.row + tile.row + n % 4;
    gpu_octet totals = gpu_take_row(sums.near);
    if (n == 3) gpu_swap_halves(&sums);
    GPU_FOR_LANES (i, 4) totals.at[i] = spec_scale_gradient(totals.at[i], factor);
    gpu_store_some(gpu_row_of(result, row), block.col + n / 4 * side + tile.col,
                   row < rows ? cols : 0, 4, job.flags, totals);
  }
}

// A group takes a tile of dbias, and goes through the sequences, heads and queries that share it.
GPU_KERNEL gpu_attention_dbias(GPU_TENSOR(q), GPU_TENSOR(k), GPU_TENSOR(v), GPU_TENSOR(bias),
                               GPU_TENSOR(mask), GPU_TENSOR(queries), GPU_TENSOR(dy),
                               GPU_TENSOR(result), GPU_JOB_WITH_LOCAL(gpu_attention_job)) {
  const gpu_tile tile = gpu_open_tile(GPU_LOCAL_MEMORY, job.tiling);
  const spec_u32 side = 4 * job.tiling.down, rows = job.bias_rows;
  const gpu_block block =
      gpu_block_of(gpu_group_of(slice), job.heads / job.shared_heads, rows, side, job.keys, side);
  gpu_quad sums[4];
  GPU_FOR_LANES (i, 4) sums[i] = gpu_zero_quad();
  spec_u32 sharer = 0, query = block.row;
  do {
    const spec_u32 sequence = block.sequence + sharer / job.shared_heads;
    const spec_u32 number = block.head + sharer % job.shared_heads;
    const gpu_head head = GPU_OPEN_SCORES(sequence, number);
    gpu_score_gradients(
        &job, &head,
        GPU_HEAD(v, GPU_V, sequence, number / job.heads_per_key, job.keys, job.value_width),
        GPU_HEAD(dy, GPU_DY, sequence, number, job.queries, job.value_width),
        GPU_ARRAY(gpu_quad, queries), tile, query, block.col);
    gpu_local_barrier();
    if (job.shares_rows == 0) {
      GPU_FOR_LANES (i, 4) sums[i] = sums[i] + *gpu_own_scores(tile, i);
    } else if (tile.row == 0) {
      for (spec_u32 i = 0; i < side; ++i) sums[0] = sums[0] + *gpu_own_scores(tile, i);
    }
    query += side;
    if (job.shares_rows == 0 || query >= job.queries) {
      query = block.row;
      ++sharer;
    }
  } while (sharer < job.shared_sequences * job.shared_heads);

  const gpu_matrix result =
      GPU_HEAD(result, GPU_RESULT, block.sequence, block.head, rows, job.keys);
  GPU_ROLLED
  for (spec_u32 row = block.row + tile.row; row < gpu_min(block.row + tile.row + 4, rows); ++row)
    gpu_store_some(gpu_row_of(result, row), block.col + tile.col, job.keys, 4, job.flags,
                   gpu_take_row(sums));
}

#endif  // SOFTHALF_OPS_ATTENTION_DEVICE_BACKWARD_H_
