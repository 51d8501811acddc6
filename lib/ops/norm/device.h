// The kernels of RMSNorm and LayerNorm, with a team for each row.
#ifndef SOFTHALF_OPS_NORM_DEVICE_H_
#define SOFTHALF_OPS_NORM_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  gpu_teams teams;
  spec_u32 is_layer;
  float epsilon;
} gpu_norm_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"
#include "ops/norm/device_statistics.h"

enum { GPU_DISTANCE, GPU_SQUARE, GPU_G, GPU_G_TIMES_N };

// All that the terms of a norm's sums are made of.
typedef struct {
  gpu_line x, dy, weight;
  spec_norm norm;
  float first;
  spec_u32 cols;
} gpu_norm_row;

// +0 past the end.
SPEC_FUNCTION gpu_octet gpu_norm_terms(gpu_norm_row row, int term, spec_u32 col) {
  gpu_octet t = gpu_splat(0.0f);
  if (term >= GPU_G) t = gpu_weighted(row.weight, col, row.cols, gpu_load(row.dy, col, row.cols));
  if (term == GPU_G) return t;
  const gpu_octet x = gpu_load(row.x, col, row.cols);
  GPU_FOR_LANES (i, GPU_OCTET) {
    const float deviation = spec_norm_deviation(row.norm, x.at[i]);
    if (term == GPU_DISTANCE) t.at[i] = x.at[i] * row.norm.scale - row.first * row.norm.scale;
    if (term == GPU_SQUARE) t.at[i] = deviation * deviation;
    if (term == GPU_G_TIMES_N) t.at[i] *= deviation * row.norm.inverse;
    if (col + i >= row.cols) t.at[i] = 0.0f;
  }
  return t;
}

// `most` is as in GPU_PARTIAL_SUMS. If it is 0, so is the sum.
SPEC_FUNCTION float gpu_norm_sum(gpu_team team, gpu_norm_row row, int term, spec_u32 most) {
  const spec_u32 cols = gpu_min(row.cols, most);
  GPU_PARTIAL_SUMS(team, GPU_FOLDED, most, col, cols, gpu_norm_terms(row, term, col));
  return gpu_team_sum(team, GPU_FOLDED);
}

// The row's statistics at its `scale`, with the variance plus epsilon in place of the inverse.
SPEC_FUNCTION spec_norm gpu_row_measure(gpu_team team, gpu_norm_row row, gpu_norm_job job) {
  const float scale = row.norm.scale, count = (float)job.shape.cols;
  const float distances =
      gpu_norm_sum(team, row, GPU_DISTANCE, job.is_layer != 0 ? job.shape.cols : 0);
  if (job.is_layer != 0) row.norm = spec_norm_centre(scale, row.first * scale, distances, count);
  const float squares = gpu_norm_sum(team, row, GPU_SQUARE, job.shape.cols);
  row.norm.inverse = spec_norm_variance_plus_epsilon(scale, squares, count, job.epsilon);
  return row.norm;
}

// A residual has been added already.
GPU_KERNEL gpu_norm(GPU_TENSOR(x), GPU_TENSOR(weight), GPU_TENSOR(bias), GPU_TENSOR(y),
                    GPU_TENSOR(statistics), GPU_JOB_WITH_LOCAL(gpu_norm_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const gpu_line x = GPU_ROW(x, at);
  spec_norm norm = {1.0f, 0.0f, 0.0f, 0.0f};
  gpu_norm_row row = {x, x, GPU_FLAT(weight), norm, 0.0f, cols};
  if (job.is_layer != 0 && cols > 0) row.first = gpu_get(x, 0);
  gpu_barrier();  // y may be x

  // A row that leaves the range is measured again, while the others keep no columns.
  int is_first = 1;
  do {
    const spec_norm measured = gpu_row_measure(team, row, job);
    if (row.cols > 0) norm = measured;
    if (!is_first || spec_norm_in_range(norm.inverse)) row.cols = 0;
    is_first = 0;
    spec_u32 largest = 0;
    GPU_FOR_EACH (team, j, row.cols)
      largest = gpu_max(largest, gpu_magnitude(gpu_get(x, j) - row.first));
    row.norm.scale =
        spec_norm_rescale((spec_u32)gpu_team_combine(team, GPU_MAXIMUM, largest), job.epsilon);
  } while (gpu_any_team(GPU_LOCAL_MEMORY, job.teams, team, row.cols > 0));
  norm.inverse = spec_norm_inverse(norm.inverse);

  if (GPU_HAS(statistics) && cols > 0 && team.rank == 0) {
    const gpu_octet saved = {{norm.scale, norm.mean, norm.mean_error, norm.inverse, 0, 0, 0, 0}};
    gpu_store_some(GPU_AT(statistics, team.number * 4), 0, 4, 4, 0, saved);
  }
  GPU_FOR_OCTETS (team, col, cols) {
    const gpu_octet n = gpu_normalised(norm, gpu_load(x, col, cols));
    gpu_store(GPU_ROW(y, at), col, cols, job.shape.flags,
              gpu_biased(GPU_FLAT(bias), col, cols, gpu_weighted(row.weight, col, cols, n)));
  }
}

// dx alone.
GPU_KERNEL gpu_norm_backward(GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(weight),
                             GPU_TENSOR(dy), GPU_TENSOR(dsum), GPU_TENSOR(dx),
                             GPU_JOB_WITH_LOCAL(gpu_norm_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const spec_norm norm = gpu_saved_norm(GPU_FLAT(statistics), cols > 0 ? team.number : 0);
  const gpu_norm_row row = {GPU_ROW(x, at), GPU_ROW(dy, at), GPU_FLAT(weight), norm, 0.0f, cols};
  const float sum_g = gpu_norm_sum(team, row, GPU_G, job.is_layer != 0 ? job.shape.cols : 0);
  const float sum_gn = gpu_norm_sum(team, row, GPU_G_TIMES_N, job.shape.cols);
  const float mean_g = spec_divide(sum_g, (float)cols), mean_gn = spec_divide(sum_gn, (float)cols);
  GPU_FOR_OCTETS (team, col, cols) {
    const gpu_octet n = gpu_normalised(norm, gpu_load(row.x, col, cols));
    gpu_octet g = gpu_norm_terms(row, GPU_G, col);
    GPU_FOR_LANES (i, GPU_OCTET)
      g.at[i] = spec_norm_gradient(norm, g.at[i], n.at[i], mean_g, mean_gn);
    gpu_store(GPU_ROW(dx, at), col, cols, job.shape.flags,
              gpu_biased(GPU_ROW(dsum, at), col, cols, g));
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_NORM_DEVICE_H_
