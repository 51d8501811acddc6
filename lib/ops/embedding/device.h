// The kernels of embeddings. Their job is a gpu_index_job.
#ifndef SOFTHALF_OPS_EMBEDDING_DEVICE_H_
#define SOFTHALF_OPS_EMBEDDING_DEVICE_H_

#include "gpu/device/abi.h"

// The columns that gpu_embedding_backward finishes for all rows before it goes on.
#define GPU_COLUMN_BLOCK 32

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"
#include "spec/sums.h"

// One item for each element of y. With no indices, all rows count as ignored, which clears y.
GPU_KERNEL gpu_embedding(GPU_TENSOR(table), GPU_TENSOR(indices), GPU_TENSOR(y), GPU_TENSOR(state),
                         gpu_slice slice, gpu_index_job job) {
  const gpu_position at = gpu_element_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows || gpu_is_vetoed(GPU_FLAT(state))) return;
  const spec_u64 index = indices_layout.dtype != GPU_NONE
                             ? gpu_get_index(GPU_FLAT(indices), at.flat_row)
                             : job.ignore_index;
  const gpu_position entry = {0, (spec_u32)index, 0, 0};
  gpu_put_result(GPU_ROW(y, at), at.col, job.shape.flags,
                 index == job.ignore_index ? 0.0f : gpu_get(GPU_ROW(table, entry), at.col));
}

// A link is the next row with the same index, or all_rows. The first row of each list is marked.
#define GPU_FIRST_LINK 0x80000000u

// One item for each row. Searches stop at the nearest match, so with n rows and d different indices
// they take at most 2 n d steps in all.
GPU_KERNEL gpu_link_rows(GPU_TENSOR(indices), GPU_TENSOR(links), gpu_slice slice,
                         gpu_index_job job) {
  const spec_u32 row = gpu_item_of(slice);
  if (row >= job.shape.all_rows) return;
  const gpu_line indices = GPU_FLAT(indices);
  const spec_u64 index = gpu_get_index(indices, row);
  spec_u32 next = row + 1, start = row;
  if (index != job.ignore_index) {
    while (next < job.shape.all_rows && gpu_get_index(indices, next) != index) ++next;
    while (start > 0 && gpu_get_index(indices, start - 1) != index) --start;
    if (start == 0) next |= GPU_FIRST_LINK;
  }
  GPU_ARRAY(spec_u32, links)[row] = next;
}

// One item for each element of dy. Those of a list's first row add it up in order, so there is no
// need for atomics. Lists differ in length, but blocks of columns all take the same time.
// NOLINTNEXTLINE(readability-non-const-parameter)
GPU_KERNEL gpu_embedding_backward(GPU_TENSOR(dy), GPU_TENSOR(indices), GPU_TENSOR(links),
                                  GPU_TENSOR(dtable), GPU_TENSOR(state), gpu_slice slice,
                                  gpu_index_job job) {
  const spec_u32 block = gpu_min(job.shape.cols, GPU_COLUMN_BLOCK),
                 line = gpu_item_of(slice) / block;
  const gpu_position at = {0, 0, line / job.shape.all_rows * block + gpu_item_of(slice) % block,
                           line % job.shape.all_rows};
  if (at.col >= job.shape.cols || gpu_is_vetoed(GPU_FLAT(state))) return;
  GPU_GLOBAL const spec_u32* links = GPU_ARRAY(spec_u32, links);
  if ((links[at.flat_row] & GPU_FIRST_LINK) == 0) return;
  spec_sum sum = {0.0f, 0.0f};
  for (spec_u32 row = at.flat_row; row < job.shape.all_rows; row = links[row] & ~GPU_FIRST_LINK) {
    const gpu_position term = gpu_row_position(job.shape, row);
    sum = spec_sum_add(sum, gpu_get(GPU_ROW(dy, term), at.col));
  }
  const gpu_position entry = {0, (spec_u32)gpu_get_index(GPU_FLAT(indices), at.flat_row), 0, 0};
  gpu_put_sum(GPU_ROW(dtable, entry), at.col, job.shape.flags, spec_sum_result(sum));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_EMBEDDING_DEVICE_H_
