// What a fold leaves for each block of a line: the pattern of a sum, or the rank of an extreme.
// Those of one block of all lines lie together.
#ifndef SOFTHALF_OPS_REDUCTION_DEVICE_BLOCKS_H_
#define SOFTHALF_OPS_REDUCTION_DEVICE_BLOCKS_H_

#include "gpu/device/abi.h"

typedef struct {
  spec_u32 lines, terms, blocks;  // the last two in each line
  spec_u32 set_size;              // in lines
} gpu_fold_shape;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"

SPEC_FUNCTION float gpu_set_count(gpu_fold_shape shape) {
  return (float)(shape.set_size * shape.terms);
}

SPEC_FUNCTION float gpu_sum_of_line(GPU_GLOBAL const spec_u64* blocks, gpu_fold_shape shape,
                                    spec_u32 line) {
  spec_sum sum = {0.0f, 0.0f};
  for (spec_u32 i = 0; i < shape.blocks; ++i)
    sum = spec_sum_add(sum, spec_float((spec_u32)blocks[i * shape.lines + line]));
  return spec_sum_result(sum);
}

SPEC_FUNCTION float gpu_sum_of_set(GPU_GLOBAL const spec_u64* blocks, gpu_fold_shape shape,
                                   spec_u32 set) {
  spec_sum sum = {0.0f, 0.0f};
  for (spec_u32 i = 0; i < shape.set_size; ++i)
    sum = spec_sum_add(sum, gpu_sum_of_line(blocks, shape, set * shape.set_size + i));
  return spec_sum_result(sum);
}

// That of -Inf if the line is empty.
SPEC_FUNCTION spec_u64 gpu_best_of_line(GPU_GLOBAL const spec_u64* blocks, gpu_fold_shape shape,
                                        spec_u32 line) {
  spec_u64 best = (spec_u64)gpu_key_of(spec_float(SPEC_MINUS_INFINITY)) << 32;
  for (spec_u32 i = 0; i < shape.blocks; ++i)
    best = gpu_combine_pair(GPU_MAXIMUM, best, blocks[i * shape.lines + line]);
  return best;
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_REDUCTION_DEVICE_BLOCKS_H_
