// From the number of an element to its offsets in several N-d tensors. gpu/axes.h makes the walks.
#ifndef SOFTHALF_GPU_DEVICE_WALK_H_
#define SOFTHALF_GPU_DEVICE_WALK_H_

#include "gpu/device/abi.h"

#define GPU_MOST_AXES 8
#define GPU_WALKERS 5

// The first axis is the fastest.
typedef struct {
  spec_u32 rank;
  gpu_divisor sizes[GPU_MOST_AXES];
  spec_u32 strides[GPU_MOST_AXES][GPU_WALKERS];
} gpu_walk;

// The same for two tensors.
typedef struct {
  spec_u32 rank;
  gpu_divisor sizes[GPU_MOST_AXES];
  spec_u32 strides[GPU_MOST_AXES][2];
} gpu_pair_walk;

// Lines along the fastest axis, for a launch with an item for each octet. The tensors' layouts have
// the strides along that axis.
typedef struct {
  gpu_walk lines;
  gpu_divisor octets;  // in a line
  spec_u32 line_count, cols;
  spec_u32 index_step;  // the last walker counts elements for the random generator
} gpu_octet_walk;

#ifdef GPU_KERNEL
#include "gpu/device/octet.h"

typedef struct {
  spec_u32 of[GPU_WALKERS];
} gpu_offsets;

#define GPU_DEFINE_WALK(name, type, walkers)                                      \
  SPEC_FUNCTION gpu_offsets name(const type* walk, spec_u32 number) {             \
    gpu_offsets offsets = {{0, 0, 0, 0, 0}};                                      \
    GPU_FOR_LANES (axis, GPU_MOST_AXES) {                                         \
      if (axis >= walk->rank) break;                                              \
      const spec_u32 index = gpu_take_digit(&number, walk->sizes[axis]);          \
      GPU_FOR_LANES (i, walkers) offsets.of[i] += index * walk->strides[axis][i]; \
    }                                                                             \
    return offsets;                                                               \
  }

GPU_DEFINE_WALK(gpu_walk_to, gpu_walk, GPU_WALKERS)
GPU_DEFINE_WALK(gpu_walk_pair_to, gpu_pair_walk, 2)

// An item's octet. Past the end, `cols` is 0.
typedef struct {
  gpu_offsets line;
  spec_u32 col, cols;
} gpu_stop;

SPEC_FUNCTION gpu_stop gpu_stop_of(const gpu_octet_walk* walk, gpu_slice slice) {
  spec_u32 line = gpu_item_of(slice);
  const spec_u32 octet = gpu_take_digit(&line, walk->octets);
  const gpu_stop stop = {gpu_walk_to(&walk->lines, line), octet * GPU_OCTET,
                         line < walk->line_count ? walk->cols : 0};
  return stop;
}

// An operand's octet. One that is broadcast along the line is loaded once.
SPEC_FUNCTION gpu_octet gpu_load_broadcast(gpu_line line, gpu_stop stop) {
  if (line.step == 0) return gpu_splat(gpu_get(line, 0));
  return gpu_load(line, stop.col, stop.cols);
}

// The logical index of an element of the octet.
SPEC_FUNCTION spec_u32 gpu_index_at(const gpu_octet_walk* walk, gpu_stop stop, spec_u32 lane) {
  return stop.line.of[GPU_WALKERS - 1] + (stop.col + lane) * walk->index_step;
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_GPU_DEVICE_WALK_H_
