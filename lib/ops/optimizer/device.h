// The optimizer kernel, with an item for each octet of weights.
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
#include "gpu/device/octet.h"

// Such that storing it rounds no more.
SPEC_FUNCTION float gpu_kept_moment(spec_u32 dtype, float x, spec_u32 random) {
  return gpu_stochastic(dtype, spec_flush_below(x, SPEC_TINY_MOMENT), random);
}

// It is Adam if there is a second moment, and otherwise SGD.
GPU_KERNEL gpu_optimizer_step(GPU_TENSOR(weights), GPU_TENSOR(gradients), GPU_TENSOR(moment1),
                              GPU_TENSOR(moment2), GPU_TENSOR(extra), GPU_TENSOR(state),
                              GPU_JOB(gpu_optimizer_job)) {
  const spec_u32 col = gpu_item_of(slice) * GPU_OCTET, count = job.count;
  if (col >= count || gpu_is_vetoed(GPU_FLAT(state))) return;
  const spec_step step = job.step;
  const spec_u32 dtype = weights_layout.dtype;
  const int is_kahan = job.update == GPU_UPDATE_KAHAN, is_master = job.update == GPU_UPDATE_MASTER;
  const gpu_octet gradients = gpu_load(GPU_FLAT(gradients), col, count);
  gpu_octet weights = gpu_load(GPU_FLAT(weights), col, is_master ? 0 : count);
  gpu_octet extra = gpu_load_or(GPU_FLAT(extra), col, count, 0.0f);
  gpu_octet moment1 = gpu_load_or(GPU_FLAT(moment1), col, count, 0.0f);
  gpu_octet moment2 = gpu_load_or(GPU_FLAT(moment2), col, count, 0.0f);

  GPU_FOR_LANES (i, GPU_OCTET) {
    const spec_u32 word = gpu_random_word(job.random, col + i);
    const float stored = is_master ? extra.at[i] : weights.at[i], carried = extra.at[i];
    const float weight = is_kahan ? stored + carried : stored;
    const float gradient = spec_step_gradient(&step, gradients.at[i], weight);
    const float m = GPU_HAS(moment1) ? spec_step_moment1(&step, moment1.at[i], gradient) : gradient;
    moment1.at[i] = gpu_kept_moment(moment1_layout.dtype, m, spec_random_for_moment1(word));
    float change = spec_sgd_change(&step, gradient, m);
    if (GPU_HAS(moment2)) {
      const float v = spec_step_moment2(&step, moment2.at[i], gradient);
      moment2.at[i] = gpu_kept_moment(moment2_layout.dtype, v, spec_random_for_moment2(word));
      change = spec_adam_change(&step, weight, m, v);
    }
    const spec_u32 random = spec_random_for_value(word);
    float result = gpu_flushed(job.flags, is_kahan ? stored + (carried - change) : stored - change);
    extra.at[i] = result;
    if (is_kahan) {
      result = gpu_widen(dtype, gpu_narrow(dtype, result));
      extra.at[i] =
          gpu_kept_moment(extra_layout.dtype, (stored - result) + (carried - change), random);
    }
    weights.at[i] =
        job.update == GPU_UPDATE_STOCHASTIC ? gpu_stochastic(dtype, result, random) : result;
  }

  gpu_store(GPU_FLAT(weights), col, count, 0, weights);
  if (GPU_HAS(extra)) gpu_store(GPU_FLAT(extra), col, count, 0, extra);
  if (GPU_HAS(moment1)) gpu_store(GPU_FLAT(moment1), col, count, 0, moment1);
  if (GPU_HAS(moment2)) gpu_store(GPU_FLAT(moment2), col, count, 0, moment2);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_OPTIMIZER_DEVICE_H_
