// RMSNorm and LayerNorm with a team for each row, and the sums along rows and columns.
#ifndef SOFTHALF_GPU_KERNELS_NORM_H_
#define SOFTHALF_GPU_KERNELS_NORM_H_

#include "gpu/kernels/team.h"
#include "spec/norm.h"

enum { GPU_DISTANCE, GPU_SQUARE, GPU_G, GPU_G_TIMES_N };

// All that the terms of a norm's sums are made of.
typedef struct {
  gpu_line x, dy, weight;
  spec_norm norm;
  float first;
  spec_u32 cols;
} gpu_norm_row;

SPEC_FUNCTION spec_norm gpu_saved_norm(GPU_GLOBAL const float* statistics, spec_u32 row) {
  GPU_GLOBAL const float* saved = statistics + (size_t)row * 4;
  const spec_norm norm = {saved[0], saved[1], saved[2], saved[3]};
  return norm;
}

SPEC_FUNCTION float gpu_normalised(spec_norm norm, float x) {
  return spec_norm_deviation(norm, x) * norm.inverse;
}

SPEC_FUNCTION float gpu_weighted(gpu_line weight, spec_u32 j, float x) {
  return weight.dtype != GPU_NONE ? x * gpu_get(weight, j) : x;
}

SPEC_FUNCTION float gpu_norm_term(gpu_norm_row row, int term, spec_u32 j) {
  if (j >= row.cols) return 0.0f;
  if (term == GPU_G) return gpu_weighted(row.weight, j, gpu_get(row.dy, j));
  const float x = gpu_get(row.x, j);
  if (term == GPU_DISTANCE) return x * row.norm.scale - row.first * row.norm.scale;
  if (term == GPU_SQUARE)
    return spec_norm_deviation(row.norm, x) * spec_norm_deviation(row.norm, x);
  return gpu_weighted(row.weight, j, gpu_get(row.dy, j)) * gpu_normalised(row.norm, x);
}

SPEC_FUNCTION float gpu_folded_term(gpu_norm_row row, int term, spec_u32 folded) {
  const spec_u32 j = folded / SPEC_NORM_FOLD * 4 * SPEC_NORM_FOLD + folded % SPEC_NORM_FOLD;
  return (gpu_norm_term(row, term, j) + gpu_norm_term(row, term, j + SPEC_NORM_FOLD)) +
         (gpu_norm_term(row, term, j + 2 * SPEC_NORM_FOLD) +
          gpu_norm_term(row, term, j + 3 * SPEC_NORM_FOLD));
}

// +0 unless it is `wanted`.
SPEC_FUNCTION float gpu_team_folded_sum(gpu_team team, gpu_norm_row row, int term, int wanted) {
  const spec_u32 blocks = (row.cols + 4 * SPEC_NORM_FOLD - 1) / (4 * SPEC_NORM_FOLD);
  GPU_PARTIAL_SUMS(team, i, wanted ? blocks * SPEC_NORM_FOLD : 0, gpu_folded_term(row, term, i));
  return gpu_team_sum(team);
}

// The row's statistics at its `scale`, with the radicand in place of the inverse.
SPEC_FUNCTION spec_norm gpu_team_measure(gpu_team team, gpu_norm_row row, int is_layer,
                                         float epsilon, int wanted) {
  const float scale = row.norm.scale, count = (float)row.cols;
  const float distances = gpu_team_folded_sum(team, row, GPU_DISTANCE, wanted && is_layer);
  if (is_layer) row.norm = spec_norm_centre(scale, row.first * scale, distances, count);
  const float squares = gpu_team_folded_sum(team, row, GPU_SQUARE, wanted);
  row.norm.inverse = spec_norm_radicand(scale, squares, count, epsilon);
  return row.norm;
}

// The variant is 1 for LayerNorm, and the parameter is epsilon. A residual has been added already.
GPU_KERNEL gpu_norm(GPU_TENSOR(x), GPU_TENSOR(weight), GPU_TENSOR(bias), GPU_TENSOR(y),
                    GPU_TENSOR(statistics), gpu_slice slice, gpu_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const int is_layer = job.variant != 0;
  const gpu_line x = GPU_ROW(x, at);
  const spec_norm unscaled = {1.0f, 0.0f, 0.0f, 0.0f};
  gpu_norm_row row = {x, x, GPU_FLAT(weight), unscaled, 0.0f, cols};
  if (is_layer && cols > 0) row.first = gpu_get(x, 0);
  gpu_barrier();  // y may be x

  spec_norm norm = gpu_team_measure(team, row, is_layer, job.parameter, 1);
  const int again = !spec_norm_in_range(norm.inverse);
  spec_u32 reach = 0;
  GPU_FOR_EACH (team, j, again ? cols : 0) {
    reach = gpu_max(reach, gpu_magnitude(gpu_get(x, j) - row.first));
  }
  row.norm.scale = spec_norm_rescale(gpu_team_combine(team, GPU_MAXIMUM, reach), job.parameter);
  const spec_norm rescaled = gpu_team_measure(team, row, is_layer, job.parameter, again);
  if (again) norm = rescaled;
  norm.inverse = spec_norm_inverse(norm.inverse);

  if (statistics_layout.dtype != GPU_NONE && cols > 0 && team.rank == 0) {
    GPU_GLOBAL float* saved = GPU_ARRAY(float, statistics) + (size_t)team.number * 4;
    saved[0] = norm.scale;
    saved[1] = norm.mean;
    saved[2] = norm.mean_error;
    saved[3] = norm.inverse;
  }
  GPU_FOR_EACH (team, j, cols) {
    const float result = gpu_weighted(row.weight, j, gpu_normalised(norm, gpu_get(x, j)));
    gpu_put_result(GPU_ROW(y, at), j, job.shape.flags,
                   bias_layout.dtype != GPU_NONE ? result + gpu_get(GPU_FLAT(bias), j) : result);
  }
}

// dx alone. The variant is 1 for LayerNorm.
GPU_KERNEL gpu_norm_backward(GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(weight),
                             GPU_TENSOR(dy), GPU_TENSOR(dsum), GPU_TENSOR(dx), gpu_slice slice,
                             gpu_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const spec_norm norm = gpu_saved_norm(GPU_ARRAY(float, statistics), cols > 0 ? team.number : 0);
  const gpu_norm_row row = {GPU_ROW(x, at), GPU_ROW(dy, at), GPU_FLAT(weight), norm, 0.0f, cols};
  const float sum_g = gpu_team_folded_sum(team, row, GPU_G, job.variant != 0);
  const float sum_gn = gpu_team_folded_sum(team, row, GPU_G_TIMES_N, 1);
  const float mean_g = spec_divide(sum_g, (float)cols), mean_gn = spec_divide(sum_gn, (float)cols);
  GPU_FOR_EACH (team, j, cols) {
    const float own = spec_norm_gradient(norm, gpu_norm_term(row, GPU_G, j),
                                         gpu_normalised(norm, gpu_get(row.x, j)), mean_g, mean_gn);
    gpu_put_result(GPU_ROW(dx, at), j, job.shape.flags,
                   dsum_layout.dtype != GPU_NONE ? own + gpu_get(GPU_ROW(dsum, at), j) : own);
  }
}

GPU_KERNEL gpu_row_sums(GPU_TENSOR(x), GPU_TENSOR(y), gpu_slice slice, gpu_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  GPU_PARTIAL_SUMS(team, j, gpu_columns(team, job.shape), gpu_get(GPU_ROW(x, at), j));
  const float sum = gpu_team_sum(team);
  if (team.number < job.shape.all_rows && team.rank == 0) {
    gpu_put_sum(GPU_ROW(y, at), 0, job.shape.flags, sum);
  }
}

// One item for each element of y, whose batch is the variant. With statistics, each term is
// multiplied by the normalised x, which gives a norm's dweight.
GPU_KERNEL gpu_column_sums(GPU_TENSOR(terms), GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(y),
                           GPU_TENSOR(carry), gpu_slice slice, gpu_job job) {
  const gpu_position sum_at = {gpu_item_of(slice) / job.shape.cols, 0,
                               gpu_item_of(slice) % job.shape.cols, 0};
  if (sum_at.matrix >= job.variant) return;
  GPU_GLOBAL spec_sum* carried =
      GPU_ARRAY(spec_sum, carry) + (gpu_group() * gpu_group_size() + gpu_item());
  spec_sum sum = {0.0f, 0.0f};
  if (slice.begin > 0) sum = *carried;
  gpu_position at = gpu_row_position(job.shape, sum_at.matrix * slice.length + slice.begin);
  for (spec_u32 i = slice.begin; i < slice.end; ++i) {
    float term = gpu_get(GPU_ROW(terms, at), sum_at.col);
    if (statistics_layout.dtype != GPU_NONE) {
      term *= gpu_normalised(gpu_saved_norm(GPU_ARRAY(float, statistics), i),
                             gpu_get(GPU_ROW(x, at), sum_at.col));
    }
    sum = spec_sum_add(sum, term);
    if (++at.row == job.shape.rows) {
      at.row = 0;
      ++at.matrix;
    }
  }
  if (slice.end < slice.length) {
    *carried = sum;
  } else {
    gpu_put_sum(GPU_ROW(y, sum_at), sum_at.col, job.shape.flags, spec_sum_result(sum));
  }
}

#endif  // SOFTHALF_GPU_KERNELS_NORM_H_
