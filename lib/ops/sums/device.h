// The kernels of sums along rows and columns.
#ifndef SOFTHALF_OPS_SUMS_DEVICE_H_
#define SOFTHALF_OPS_SUMS_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  spec_u32 sums;  // the batch of y
} gpu_column_sums_job;

#ifdef GPU_KERNEL
#include "gpu/device/row_group.h"
#include "ops/norm/device_statistics.h"

GPU_KERNEL gpu_row_sums(GPU_TENSOR(x), GPU_TENSOR(y), gpu_slice slice, gpu_shape shape) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(shape, row_group.number);
  GPU_PARTIAL_SUMS(row_group, j, gpu_columns(row_group, shape), gpu_get(GPU_ROW(x, at), j));
  const float sum = gpu_row_sum(row_group);
  if (row_group.number < shape.all_rows && row_group.rank == 0) {
    gpu_put_sum(GPU_ROW(y, at), 0, shape.flags, sum);
  }
}

// One item for each element of y. With statistics, each term is
// multiplied by the normalised x, which gives a norm's dweight.
GPU_KERNEL gpu_column_sums(GPU_TENSOR(terms), GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(y),
                           GPU_TENSOR(carry), gpu_slice slice, gpu_column_sums_job job) {
  const gpu_position sum_at = {gpu_item_of(slice) / job.shape.cols, 0,
                               gpu_item_of(slice) % job.shape.cols, 0};
  if (sum_at.matrix >= job.sums) return;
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
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_SUMS_DEVICE_H_
