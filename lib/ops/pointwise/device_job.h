// The job of the pointwise kernels, and their first and last steps.
#ifndef SOFTHALF_OPS_POINTWISE_DEVICE_JOB_H_
#define SOFTHALF_OPS_POINTWISE_DEVICE_JOB_H_

#include "gpu/device/walk.h"

enum {
  GPU_OP_ADD = 1,
  GPU_OP_SUBTRACT,
  GPU_OP_MULTIPLY,
  GPU_OP_DIVIDE,
  GPU_OP_MINIMUM,
  GPU_OP_MAXIMUM,
  GPU_OP_ADD_SCALED,
  GPU_OP_CLAMP,
  GPU_OP_LERP,
  GPU_OP_POW,
  GPU_OP_SQRT,
  GPU_OP_RSQRT,
  GPU_OP_EXP,
  GPU_OP_LOG,
  GPU_OP_SIN,
  GPU_OP_COS,
  GPU_OP_ACTIVATE,
  GPU_OP_ACTIVATE_BACKWARD
};

typedef struct {
  gpu_octet_walk walk;  // through y, a, b and c
  gpu_random random;
  spec_u32 op, function, rounding, flags;
  float alpha;
} gpu_pointwise_job;

#ifdef GPU_KERNEL
// Zeros if it is absent.
#define GPU_OPERAND(name, stop, walker) \
  (GPU_HAS(name) ? gpu_load_broadcast(GPU_AT(name, (stop).line.of[walker]), stop) : gpu_splat(0.0f))

SPEC_FUNCTION void gpu_round_and_store(const gpu_pointwise_job* job, gpu_line y, gpu_stop stop,
                                       gpu_octet x) {
  if (job->rounding == GPU_STOCHASTIC) {
    GPU_FOR_LANES (i, GPU_OCTET) {
      const spec_u32 word = gpu_random_word(job->random, gpu_index_at(&job->walk, stop, i));
      x.at[i] =
          gpu_stochastic(y.dtype, gpu_flushed(job->flags, x.at[i]), spec_random_for_value(word));
    }
  }
  gpu_store(y, stop.col, stop.cols, job->flags, x);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_POINTWISE_DEVICE_JOB_H_
