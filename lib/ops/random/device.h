// The kernels of random fills and dropout, with an item for each octet.
#ifndef SOFTHALF_OPS_RANDOM_DEVICE_H_
#define SOFTHALF_OPS_RANDOM_DEVICE_H_

#include "gpu/device/walk.h"

typedef struct {
  gpu_octet_walk walk;
  gpu_random random, second;
  spec_u32 is_normal;
  float offset, spread, highest;
} gpu_fill_job;

typedef struct {
  gpu_octet_walk walk;  // through y and x
  gpu_random random;
  float probability, keep_factor;
  spec_u32 flags;
} gpu_dropout_job;

#ifdef GPU_KERNEL
#include "spec/distributions.h"

GPU_KERNEL gpu_fill_randomly(GPU_TENSOR(y), GPU_JOB(gpu_fill_job)) {
  const gpu_stop stop = gpu_stop_of(&job.walk, slice);
  if (stop.cols == 0) return;
  gpu_octet x = gpu_splat(0.0f);
  GPU_ROLLED
  for (spec_u32 i = 0; i < GPU_OCTET; ++i) {
    const spec_u32 index = gpu_index_at(&job.walk, stop, i),
                   word = gpu_random_word(job.random, index);
    const float unit = job.is_normal != 0 ? spec_normal(word, gpu_random_word(job.second, index))
                                          : spec_uniform(word);
    const float value = job.offset + job.spread * unit;
    x = gpu_turn(x, job.highest < value ? job.highest : value);
  }
  gpu_store(GPU_AT(y, stop.line.of[0]), stop.col, stop.cols, 0, x);
}

GPU_KERNEL gpu_dropout(GPU_TENSOR(y), GPU_TENSOR(x), GPU_JOB(gpu_dropout_job)) {
  const gpu_stop stop = gpu_stop_of(&job.walk, slice);
  if (stop.cols == 0) return;
  gpu_octet x = gpu_load(GPU_AT(x, stop.line.of[1]), stop.col, stop.cols);
  GPU_FOR_LANES (i, GPU_OCTET) {
    const spec_u32 word = gpu_random_word(job.random, gpu_index_at(&job.walk, stop, i));
    x.at[i] = gpu_is_dropped(word, job.probability) ? 0.0f : x.at[i] * job.keep_factor;
  }
  gpu_store(GPU_AT(y, stop.line.of[0]), stop.col, stop.cols, job.flags, x);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_RANDOM_DEVICE_H_
