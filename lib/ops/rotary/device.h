// The kernel of rotary embeddings. An item owns both elements of its pairs, so y may be x.
#ifndef SOFTHALF_OPS_ROTARY_DEVICE_H_
#define SOFTHALF_OPS_ROTARY_DEVICE_H_

#include "gpu/device/abi.h"

// The items of a head come first for its pairs, and then for each octet of the rest.
typedef struct {
  gpu_shape shape;
  gpu_divisor head_items, heads;
  spec_u32 pair_items, pairs, head_width, first_position;
  spec_u32 pairs_halves, is_backward;
} gpu_rotary_job;

#ifdef GPU_KERNEL
#include "gpu/device/octet.h"

SPEC_FUNCTION void gpu_rotate(float* first, float* second, float cosine, float sine,
                              int is_backward) {
  const float a = *first, b = *second;
  *first = is_backward ? a * cosine + b * sine : a * cosine - b * sine;
  *second = is_backward ? b * cosine - a * sine : b * cosine + a * sine;
}

// An item takes 8 pairs of halves, or 4 of neighbours.
GPU_KERNEL gpu_rotary(GPU_TENSOR(x), GPU_TENSOR(table), GPU_TENSOR(positions), GPU_TENSOR(y),
                      GPU_TENSOR(state), GPU_JOB(gpu_rotary_job)) {
  spec_u32 row = gpu_item_of(slice);
  const spec_u32 own = gpu_take_digit(&row, job.head_items);
  const spec_u32 head = gpu_take_digit(&row, job.heads) * job.head_width;
  if (row >= job.shape.all_rows || gpu_is_vetoed(GPU_FLAT(state))) return;
  const gpu_position at = gpu_row_position(job.shape, row);
  const spec_u32 position =
      GPU_HAS(positions) ? (spec_u32)gpu_get_index(GPU_FLAT(positions), row) : at.row;
  const gpu_line cosines = GPU_AT(table, (job.first_position + position) * table_layout.row_stride);
  const gpu_line sines = gpu_skip(cosines, job.pairs);
  const gpu_line x = gpu_skip(GPU_ROW(x, at), head), y = gpu_skip(GPU_ROW(y, at), head);

  const int turns = own < job.pair_items, takes_halves = turns && job.pairs_halves != 0;
  const spec_u32 col = turns ? own * GPU_OCTET : 2 * job.pairs + (own - job.pair_items) * GPU_OCTET;
  const spec_u32 end = takes_halves ? job.pairs : turns ? 2 * job.pairs : job.head_width;
  gpu_octet first = gpu_load(x, col, end);
  if (takes_halves) {
    gpu_octet second = gpu_load(gpu_skip(x, job.pairs), col, end);
    const gpu_octet cosine = gpu_load(cosines, col, end), sine = gpu_load(sines, col, end);
    GPU_FOR_LANES (i, GPU_OCTET)
      gpu_rotate(&first.at[i], &second.at[i], cosine.at[i], sine.at[i], job.is_backward != 0);
    gpu_store(gpu_skip(y, job.pairs), col, end, job.shape.flags, second);
  } else if (turns) {
    const gpu_octet cosine = gpu_load_some(cosines, col / 2, job.pairs, 4);
    const gpu_octet sine = gpu_load_some(sines, col / 2, job.pairs, 4);
    GPU_FOR_LANES (i, 4)
      gpu_rotate(&first.at[2 * i], &first.at[2 * i + 1], cosine.at[i], sine.at[i],
                 job.is_backward != 0);
  }
  gpu_store(y, col, end, job.shape.flags, first);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_ROTARY_DEVICE_H_
