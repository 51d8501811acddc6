// The steps that both passes take with a tile of scores. Each sum is one chain in the order of its
// index, so it stays in one item's register, and tiles follow each other in that order.
#ifndef SOFTHALF_OPS_ATTENTION_DEVICE_TILES_H_
#define SOFTHALF_OPS_ATTENTION_DEVICE_TILES_H_

#include "gpu/device/products.h"
#include "ops/attention/device_job.h"
#include "spec/activations.h"
#include "spec/attention.h"

// One head of a tensor.
typedef struct {
  gpu_line first_row;
  spec_u32 pitch, rows, cols;
} gpu_matrix;

SPEC_FUNCTION gpu_matrix gpu_open_head(gpu_line first_row, spec_u32 pitch, spec_u32 rows,
                                       spec_u32 cols) {
  const gpu_matrix matrix = {first_row, pitch, rows, cols};
  return matrix;
}

#define GPU_HEAD(name, which, sequence, head, rows, cols)                                       \
  gpu_open_head(                                                                                \
      GPU_AT(name, (sequence) * name##_layout.batch_stride + (head) * job.head_strides[which]), \
      name##_layout.row_stride, rows, cols)

SPEC_FUNCTION gpu_line gpu_row_of(gpu_matrix matrix, spec_u32 row) {
  return gpu_skip(matrix.first_row, row * matrix.pitch);
}

// Zeros outside the matrix.
SPEC_FUNCTION gpu_octet gpu_load_from(gpu_matrix matrix, spec_u32 row, spec_u32 col,
                                      spec_u32 count) {
  return gpu_load_some(gpu_row_of(matrix, row), col, row < matrix.rows ? matrix.cols : 0, count);
}

SPEC_FUNCTION int gpu_has_16_bits(gpu_matrix matrix) { return matrix.first_row.dtype != GPU_FP32; }

// A group's local memory, and where an item's 4 x 4 lie in the tile.
typedef struct {
  gpu_tiling tiling;
  GPU_LOCAL float *scores, *panels;
  spec_u32 pitch;  // of the scores
  spec_u32 row, col;
} gpu_tile;

SPEC_FUNCTION gpu_tile gpu_open_tile(GPU_LOCAL float* memory, gpu_tiling tiling) {
  const gpu_tile tile = {tiling,
                         memory,
                         memory + GPU_SCORE_FLOATS(tiling),
                         GPU_SIDE_PITCH(tiling.across),
                         gpu_item() / tiling.across * 4,
                         gpu_item() % tiling.across * 4};
  return tile;
}

// The item's four scores in one of its rows.
SPEC_FUNCTION GPU_LOCAL gpu_quad* gpu_own_scores(gpu_tile tile, spec_u32 row) {
  return (GPU_LOCAL gpu_quad*)(tile.scores + ((tile.row + row) * tile.pitch + tile.col));
}

// Transposes 8 or 16 columns of `extent` rows into a panel. Two items share each 32 bytes.
SPEC_FUNCTION void gpu_fill_turned(GPU_LOCAL float* panel, gpu_matrix matrix, spec_u32 first_row,
                                   spec_u32 extent, spec_u32 first_col, spec_u32 depth) {
  const spec_u32 shift = depth / (2 * GPU_OCTET), pitch = extent + 4;
  for (spec_u32 n = gpu_item(); n < extent << shift; n += gpu_group_size()) {
    const spec_u32 row = n >> shift, term = (n & shift) * GPU_OCTET;
    const gpu_octet x = gpu_load_from(matrix, first_row + row, first_col + term, GPU_OCTET);
    GPU_FOR_LANES (i, GPU_OCTET) panel[(term + i) * pitch + row] = x.at[i];
  }
}

// The item's 4 x 4 dot products of the rows of a from `first_a` on, with those of b.
SPEC_FUNCTION void gpu_dot_rows(gpu_tile tile, gpu_matrix a, spec_u32 first_a, gpu_matrix b,
                                spec_u32 first_b, gpu_quad* dots) {
  const spec_u32 depth = tile.tiling.depth, a_pitch = GPU_SIDE_PITCH(tile.tiling.down);
  GPU_LOCAL float* const b_panel = tile.panels + depth * a_pitch;
  GPU_FOR_LANES (i, 4) dots[i] = gpu_zero_quad();
  spec_u32 k = 0;
  do {
    gpu_fill_turned(tile.panels, a, first_a, 4 * tile.tiling.down, k, depth);
    gpu_fill_turned(b_panel, b, first_b, 4 * tile.tiling.across, k, depth);
    gpu_local_barrier();
    if (first_a + tile.row < a.rows && first_b + tile.col < b.rows) {
      gpu_add_panels(gpu_has_16_bits(a) && gpu_has_16_bits(b), dots, tile.panels + tile.row,
                     a_pitch, b_panel + tile.col, tile.pitch, gpu_min(a.cols - k, depth));
    }
    gpu_local_barrier();
    k += depth;
  } while (k < a.cols);
}

// All that the scores of one head are made of.
typedef struct {
  gpu_matrix q, k, bias, mask;
  spec_u32 first_query;  // counted through all heads
} gpu_head;

#define GPU_OPEN_SCORES(sequence, head)                                           \
  {GPU_HEAD(q, GPU_Q, sequence, head, job.queries, job.width),                    \
   GPU_HEAD(k, GPU_K, sequence, (head) / job.heads_per_key, job.keys, job.width), \
   GPU_HEAD(bias, GPU_BIAS, sequence, head, job.queries, job.keys),               \
   GPU_HEAD(mask, GPU_MASK, sequence, head, job.queries, job.keys),               \
   ((sequence) * job.heads + (head)) * job.queries}

// How many keys the queries before `end` can see at most.
SPEC_FUNCTION spec_u32 gpu_keys_before(const gpu_attention_job* job, spec_u32 end) {
  const int seen = (int)gpu_min(end, job->queries) + job->diagonal;
  return seen < 0 ? 0 : gpu_min((spec_u32)seen, job->keys);
}

// From the dot products of a query with four keys to their logits. Those of hidden keys, and those
// outside the head, are -Inf. Elements 4 to 7 become the slopes of the soft cap.
SPEC_FUNCTION gpu_octet gpu_attention_logits(const gpu_attention_job* job, const gpu_head* head,
                                             spec_u32 query, spec_u32 key, gpu_octet z) {
  const spec_u32 keys = query < job->queries ? gpu_keys_before(job, query + 1) : 0;
  if (key >= keys) return gpu_splat(spec_float(SPEC_HIDDEN));
  spec_u32 visible = (1u << gpu_min(keys - key, 4)) - 1;
  if (head->mask.first_row.dtype != GPU_NONE)
    visible &= gpu_load_bools(gpu_row_of(head->mask, query), key, job->keys, 4);
  GPU_FOR_LANES (i, 4) z.at[i] = job->scale * z.at[i];
  if (job->soft_cap != 0.0f) {
    GPU_FOR_LANES (i, 4) {
      const spec_point capped = spec_tanh(z.at[i] * job->inverse_cap);
      z.at[i] = job->soft_cap * capped.value;
      z.at[4 + i] = capped.slope;
    }
  }
  if (head->bias.first_row.dtype != GPU_NONE) {
    const gpu_octet bias = gpu_load_from(head->bias, query, key, 4);
    GPU_FOR_LANES (i, 4) z.at[i] = spec_add_bias(z.at[i], bias.at[i]);
  }
  return gpu_select(visible | 0xF0, z, spec_float(SPEC_HIDDEN));
}

// A bit for each of four keys that dropout drops.
SPEC_FUNCTION spec_u32 gpu_dropped_keys(const gpu_attention_job* job, const gpu_head* head,
                                        spec_u32 query, spec_u32 key) {
  if (job->dropout == 0.0f) return 0;
  const spec_u64 first = job->first_index + (spec_u64)(head->first_query + query) * job->keys + key;
  const gpu_random random = {
      spec_random_key(job->seed, job->step, job->stream, first),
      spec_random_key(job->seed, job->step, job->stream, first + ((spec_u64)1 << 32)),
      (spec_u32)first};
  spec_u32 dropped = 0;
  GPU_FOR_LANES (i, 4)
    dropped |= (gpu_is_dropped(gpu_random_word(random, i), job->dropout) ? 1u : 0u) << i;
  return dropped;
}

// How a tile's scores weigh the rows of a matrix. In the forward pass they are summed too, and one
// that dropout drops has its sign flipped, so that it counts for that sum alone.
enum { GPU_WEIGHTS_OF_KEYS, GPU_GRADIENTS_OF_KEYS, GPU_GRADIENTS_OF_QUERIES };

// An item's part of a result: 4 rows, by a quad in each half of the group's columns.
typedef struct {
  gpu_quad near[4], far[4];
  gpu_octet weights;  // their sum, for each row
} gpu_weighted_sums;

SPEC_FUNCTION void gpu_clear_sums(gpu_weighted_sums* sums) {
  GPU_FOR_LANES (i, 4) sums->near[i] = sums->far[i] = gpu_zero_quad();
  sums->weights = gpu_splat(0.0f);
}

SPEC_FUNCTION void gpu_swap_halves(gpu_weighted_sums* sums) {
  GPU_FOR_LANES (i, 4) {
    const gpu_quad near = sums->near[i];
    sums->near[i] = sums->far[i];
    sums->far[i] = near;
  }
}

// Adds one term to each row. A weight of 0 leaves out whatever the factors hold.
SPEC_FUNCTION void gpu_add_weighted(int kind, int is_fused, gpu_quad* sums, gpu_quad weights,
                                    gpu_quad factors) {
  const gpu_octet w = gpu_join_quads(weights, weights);
  GPU_FOR_LANES (row, 4) {
    if (kind == GPU_WEIGHTS_OF_KEYS ? !(w.at[row] <= 0.0f) : w.at[row] != 0.0f)
      sums[row] = gpu_add_terms(is_fused, sums[row], w.at[row], factors);
  }
}

// Adds terms `first` to `first + 3` of the tile, whose factors start at `panel`.
SPEC_FUNCTION void gpu_add_four_weighted(gpu_tile tile, int kind, int is_fused, int counts,
                                         spec_u32 first, GPU_LOCAL const float* panel,
                                         gpu_weighted_sums* sums) {
  const int is_turned = kind != GPU_GRADIENTS_OF_QUERIES;
  const spec_u32 corner = is_turned ? tile.row * tile.pitch + first : first * tile.pitch + tile.row;
  gpu_quad weights[4], factors[4];
  GPU_FOR_LANES (i, 4) {
    weights[i] = *(GPU_LOCAL const gpu_quad*)(tile.scores + (corner + i * tile.pitch));
    factors[i] = *(GPU_LOCAL const gpu_quad*)(panel + i * tile.pitch);
  }
  if (is_turned) gpu_transpose(weights);
  if (is_fused) {
    GPU_FOR_LANES (i, 4) gpu_add_weighted(kind, 1, sums->near, weights[i], factors[i]);
  } else {
    GPU_FOR_LANES (i, 4) gpu_add_weighted(kind, 0, sums->near, weights[i], factors[i]);
  }
  if (!counts) return;
  GPU_FOR_LANES (i, 4) {
    const gpu_octet w = gpu_join_quads(weights[i], weights[i]);
    GPU_FOR_LANES (row, 4) sums->weights.at[row] += spec_float(gpu_magnitude(w.at[row]));
  }
}

// Adds the tile's scores times the rows of `factors` from `first_row` on, in the group's columns.
// The tile is square if its rows are queries.
SPEC_FUNCTION void gpu_weigh_rows(gpu_tile tile, int kind, gpu_matrix factors, spec_u32 first_row,
                                  spec_u32 first_col, gpu_weighted_sums* sums) {
  const spec_u32 side = 4 * tile.tiling.across, depth = gpu_min(tile.tiling.depth, side);
  const spec_u32 terms = gpu_min(factors.rows - gpu_min(first_row, factors.rows), side);
  const int has_two_halves = first_col + side < factors.cols;
  spec_u32 col = first_col;
  do {
    const int is_inside = col + tile.col < factors.cols;
    spec_u32 term = 0;
    do {
      for (spec_u32 row = tile.row / 4; is_inside && row < depth; row += tile.tiling.down) {
        *(GPU_LOCAL gpu_quad*)(tile.panels + (row * tile.pitch + tile.col)) =
            gpu_quad_of(gpu_load_from(factors, first_row + term + row, col + tile.col, 4), 0);
      }
      gpu_local_barrier();
      for (spec_u32 i = 0; is_inside && i < depth; i += 4) {
        gpu_add_four_weighted(tile, kind, gpu_has_16_bits(factors),
                              kind == GPU_WEIGHTS_OF_KEYS && col == first_col, term + i,
                              tile.panels + (i * tile.pitch + tile.col), sums);
      }
      gpu_local_barrier();
      term += depth;
    } while (term < terms);
    if (has_two_halves) gpu_swap_halves(sums);
    col += side;
  } while (has_two_halves && col == first_col + side);
}

// What a group makes: a block of rows and columns, in one head.
typedef struct {
  spec_u32 sequence, head, row, col;
} gpu_block;

SPEC_FUNCTION gpu_block gpu_block_of(spec_u32 number, spec_u32 heads, spec_u32 rows,
                                     spec_u32 block_rows, spec_u32 cols, spec_u32 block_cols) {
  const spec_u32 down = (rows + block_rows - 1) / block_rows;
  const spec_u32 across = (cols + block_cols - 1) / block_cols, matrix = number / across / down;
  const gpu_block block = {matrix / heads, matrix % heads, number / across % down * block_rows,
                           number % across * block_cols};
  return block;
}

#endif  // SOFTHALF_OPS_ATTENTION_DEVICE_TILES_H_
