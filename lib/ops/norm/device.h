// The kernels of RMSNorm and LayerNorm, with a row group for each row.
#ifndef SOFTHALF_OPS_NORM_DEVICE_H_
#define SOFTHALF_OPS_NORM_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  spec_u32 is_layer;
  float epsilon;
} gpu_norm_job;

#ifdef GPU_KERNEL
#include "gpu/device/row_group.h"
#include "ops/norm/device_statistics.h"

enum { GPU_DISTANCE, GPU_SQUARE, GPU_G, GPU_G_TIMES_N };

// All that the terms of a norm's sums are made of.
typedef struct {
  gpu_line x, dy, weight;
  spec_norm norm;
  float first;
  spec_u32 cols;
} gpu_norm_row;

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
SPEC_FUNCTION float gpu_row_folded_sum(gpu_row_group row_group, gpu_norm_row row, int term,
                                       int wanted) {
  const spec_u32 blocks = (row.cols + 4 * SPEC_NORM_FOLD - 1) / (4 * SPEC_NORM_FOLD);
  GPU_PARTIAL_SUMS(row_group, i, wanted ? blocks * SPEC_NORM_FOLD : 0,
                   gpu_folded_term(row, term, i));
  return gpu_row_sum(row_group);
}

// The row's statistics at its `scale`, with the variance plus epsilon in place of the inverse.
SPEC_FUNCTION spec_norm gpu_row_measure(gpu_row_group row_group, gpu_norm_row row, int is_layer,
                                        float epsilon, int wanted) {
  const float scale = row.norm.scale, count = (float)row.cols;
  const float distances = gpu_row_folded_sum(row_group, row, GPU_DISTANCE, wanted && is_layer);
  if (is_layer) row.norm = spec_norm_centre(scale, row.first * scale, distances, count);
  const float squares = gpu_row_folded_sum(row_group, row, GPU_SQUARE, wanted);
  row.norm.inverse = spec_norm_variance_plus_epsilon(scale, squares, count, epsilon);
  return row.norm;
}

// A residual has been added already.
GPU_KERNEL gpu_norm(GPU_TENSOR(x), GPU_TENSOR(weight), GPU_TENSOR(bias), GPU_TENSOR(y),
                    GPU_TENSOR(statistics), gpu_slice slice, gpu_norm_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, row_group.number);
  const spec_u32 cols = gpu_columns(row_group, job.shape);
  const int is_layer = job.is_layer != 0;
  const gpu_line x = GPU_ROW(x, at);
  const spec_norm unscaled = {1.0f, 0.0f, 0.0f, 0.0f};
  gpu_norm_row row = {x, x, GPU_FLAT(weight), unscaled, 0.0f, cols};
  if (is_layer && cols > 0) row.first = gpu_get(x, 0);
  gpu_barrier();  // y may be x

  spec_norm norm = gpu_row_measure(row_group, row, is_layer, job.epsilon, 1);
  const int again = !spec_norm_in_range(norm.inverse);
  spec_u32 max_deviation = 0;
  GPU_FOR_EACH (row_group, j, again ? cols : 0) {
    max_deviation = gpu_max(max_deviation, gpu_magnitude(gpu_get(x, j) - row.first));
  }
  row.norm.scale =
      spec_norm_rescale(gpu_row_combine(row_group, GPU_MAXIMUM, max_deviation), job.epsilon);
  const spec_norm rescaled = gpu_row_measure(row_group, row, is_layer, job.epsilon, again);
  if (again) norm = rescaled;
  norm.inverse = spec_norm_inverse(norm.inverse);

  if (statistics_layout.dtype != GPU_NONE && cols > 0 && row_group.rank == 0) {
    GPU_GLOBAL float* saved = GPU_ARRAY(float, statistics) + (size_t)row_group.number * 4;
    saved[0] = norm.scale;
    saved[1] = norm.mean;
    saved[2] = norm.mean_error;
    saved[3] = norm.inverse;
  }
  GPU_FOR_EACH (row_group, j, cols) {
    const float result = gpu_weighted(row.weight, j, gpu_normalised(norm, gpu_get(x, j)));
    gpu_put_result(GPU_ROW(y, at), j, job.shape.flags,
                   bias_layout.dtype != GPU_NONE ? result + gpu_get(GPU_FLAT(bias), j) : result);
  }
}

// dx alone.
GPU_KERNEL gpu_norm_backward(GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(weight),
                             GPU_TENSOR(dy), GPU_TENSOR(dsum), GPU_TENSOR(dx), gpu_slice slice,
                             gpu_norm_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, row_group.number);
  const spec_u32 cols = gpu_columns(row_group, job.shape);
  const spec_norm norm =
      gpu_saved_norm(GPU_ARRAY(float, statistics), cols > 0 ? row_group.number : 0);
  const gpu_norm_row row = {GPU_ROW(x, at), GPU_ROW(dy, at), GPU_FLAT(weight), norm, 0.0f, cols};
  const float sum_g = gpu_row_folded_sum(row_group, row, GPU_G, job.is_layer != 0);
  const float sum_gn = gpu_row_folded_sum(row_group, row, GPU_G_TIMES_N, 1);
  const float mean_g = spec_divide(sum_g, (float)cols), mean_gn = spec_divide(sum_gn, (float)cols);
  GPU_FOR_EACH (row_group, j, cols) {
    const float own = spec_norm_gradient(norm, gpu_norm_term(row, GPU_G, j),
                                         gpu_normalised(norm, gpu_get(row.x, j)), mean_g, mean_gn);
    gpu_put_result(GPU_ROW(dx, at), j, job.shape.flags,
                   dsum_layout.dtype != GPU_NONE ? own + gpu_get(GPU_ROW(dsum, at), j) : own);
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_NORM_DEVICE_H_
