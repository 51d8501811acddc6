// The optimizer kernel, with one item for each weight.
#ifndef SOFTHALF_OPS_OPTIMIZER_DEVICE_H_
#define SOFTHALF_OPS_OPTIMIZER_DEVICE_H_

#include "gpu/device/abi.h"
#include "spec/optimizer.h"

typedef struct {
  spec_u32 count, update, flags;
  gpu_random random;
  spec_step step;
} gpu_optimizer_job;

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"

SPEC_FUNCTION void gpu_put_moment(gpu_line moments, spec_u32 i, float x, spec_u32 random) {
  gpu_put(moments, i, gpu_stochastic(moments.dtype, spec_flush_below(x, SPEC_TINY_MOMENT), random));
}

// It is Adam if there is a second moment, and otherwise SGD.
GPU_KERNEL gpu_optimizer_step(GPU_TENSOR(weights), GPU_TENSOR(gradients), GPU_TENSOR(moment1),
                              GPU_TENSOR(moment2), GPU_TENSOR(extra), GPU_TENSOR(state),
                              gpu_slice slice, gpu_optimizer_job job) {
  const spec_u32 i = gpu_item_of(slice);
  if (i >= job.count || gpu_is_vetoed(GPU_FLAT(state))) return;
  const spec_step step = job.step;
  const spec_u32 dtype = weights_layout.dtype;
  const int is_kahan = job.update == GPU_UPDATE_KAHAN;
  const int is_master = job.update == GPU_UPDATE_MASTER;
  const spec_u32 word = gpu_random_word(job.random, i);

  const float stored = is_master ? gpu_get(GPU_FLAT(extra), i) : gpu_get(GPU_FLAT(weights), i);
  const float carried = is_kahan ? gpu_get(GPU_FLAT(extra), i) : 0.0f;
  const float weight = is_kahan ? stored + carried : stored;
  const float gradient = spec_step_gradient(&step, gpu_get(GPU_FLAT(gradients), i), weight);
  float m = gradient;
  if (moment1_layout.dtype != GPU_NONE) {
    m = spec_step_moment1(&step, gpu_get(GPU_FLAT(moment1), i), gradient);
    gpu_put_moment(GPU_FLAT(moment1), i, m, spec_random_for_moment1(word));
  }
  float change = spec_sgd_change(&step, gradient, m);
  if (moment2_layout.dtype != GPU_NONE) {
    const float v = spec_step_moment2(&step, gpu_get(GPU_FLAT(moment2), i), gradient);
    gpu_put_moment(GPU_FLAT(moment2), i, v, spec_random_for_moment2(word));
    change = spec_adam_change(&step, weight, m, v);
  }

  const spec_u32 random = spec_random_for_value(word);
  float result = gpu_flushed(job.flags, is_kahan ? stored + (carried - change) : stored - change);
  if (is_kahan) {
    result = gpu_widen(dtype, gpu_narrow(dtype, result));
    gpu_put_moment(GPU_FLAT(extra), i, (stored - result) + (carried - change), random);
  }
  if (is_master) gpu_put(GPU_FLAT(extra), i, result);
  if (job.update == GPU_UPDATE_STOCHASTIC) result = gpu_stochastic(dtype, result, random);
  gpu_put(GPU_FLAT(weights), i, result);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_OPTIMIZER_DEVICE_H_
