// The kernels of embeddings.
#ifndef SOFTHALF_OPS_EMBEDDING_DEVICE_H_
#define SOFTHALF_OPS_EMBEDDING_DEVICE_H_

#include "gpu/device/sort.h"

typedef struct {
  gpu_index_rule rule;
  gpu_shape shape;
  spec_u32 padding;
} gpu_embedding_job;

#ifdef GPU_KERNEL
#include "gpu/device/octet.h"
#include "spec/sums.h"

// An item for each octet of y. With no indices, all rows count as ignored, which clears y.
GPU_KERNEL gpu_embedding(GPU_TENSOR(table), GPU_TENSOR(indices), GPU_TENSOR(y), GPU_TENSOR(state),
                         GPU_JOB(gpu_embedding_job)) {
  const gpu_position at = gpu_octet_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows || gpu_is_vetoed(GPU_FLAT(state))) return;
  const spec_u64 index =
      GPU_HAS(indices) ? gpu_get_index(GPU_FLAT(indices), at.flat_row) : job.rule.ignore_index;
  const gpu_position entry = {0, (spec_u32)index, 0, 0};
  gpu_store(
      GPU_ROW(y, at), at.col, job.shape.cols, job.shape.flags,
      gpu_load(GPU_ROW(table, entry), at.col, index == job.rule.ignore_index ? 0 : job.shape.cols));
}

// An item for each sorted key and each octet of a row. Those of an index's first key add up its
// rows.
GPU_KERNEL gpu_embedding_backward(GPU_TENSOR(dy), GPU_TENSOR(keys), GPU_TENSOR(dtable),
                                  GPU_TENSOR(state), GPU_JOB(gpu_embedding_job)) {
  const gpu_position at = gpu_octet_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows || gpu_is_vetoed(GPU_FLAT(state))) return;
  GPU_GLOBAL const spec_u64* keys = GPU_ARRAY(spec_u64, keys);
  spec_u64 key = keys[at.flat_row];
  const spec_u32 cols = job.shape.cols, index = (spec_u32)(key >> 32);
  if (index == GPU_IGNORED_ENTRY || (at.flat_row > 0 && keys[at.flat_row - 1] >> 32 == index))
    return;
  spec_sum sums[GPU_OCTET];
  GPU_FOR_LANES (i, GPU_OCTET) sums[i].value = sums[i].error = 0.0f;
  for (spec_u32 next = at.flat_row + 1; key >> 32 == index; ++next) {
    const gpu_position row = gpu_row_position(job.shape, (spec_u32)key);
    key = next < job.shape.all_rows ? keys[next] : (spec_u64)GPU_IGNORED_ENTRY << 32;
    const gpu_octet terms = gpu_load(GPU_ROW(dy, row), at.col, cols);
    GPU_FOR_LANES (i, GPU_OCTET) sums[i] = spec_sum_add(sums[i], terms.at[i]);
  }
  const gpu_position entry = {0, index, 0, 0};
  const gpu_line y = GPU_ROW(dtable, entry);
  gpu_octet totals;
  GPU_FOR_LANES (i, GPU_OCTET) totals.at[i] = spec_sum_result(sums[i]);
  if ((job.shape.flags & GPU_ACCUMULATE) != 0) totals = gpu_biased(y, at.col, cols, totals);
  gpu_store(y, at.col, cols, job.shape.flags, totals);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_EMBEDDING_DEVICE_H_
