// The kernel of all operators but pow, with an item for each octet.
#ifndef SOFTHALF_OPS_POINTWISE_DEVICE_H_
#define SOFTHALF_OPS_POINTWISE_DEVICE_H_

#include "ops/activation/device_functions.h"
#include "ops/pointwise/device_job.h"
#include "spec/elementary.h"

SPEC_FUNCTION float gpu_minimum(float a, float b) { return b < a || gpu_is_nan(b) ? b : a; }
SPEC_FUNCTION float gpu_maximum(float a, float b) { return b > a || gpu_is_nan(b) ? b : a; }

// Those that are short enough to compile once for each lane.
SPEC_FUNCTION float gpu_arithmetic(spec_u32 op, float alpha, float a, float b, float c) {
  if (op == GPU_OP_ADD) return a + b;
  if (op == GPU_OP_SUBTRACT) return a - b;
  if (op == GPU_OP_MULTIPLY) return a * b;
  if (op == GPU_OP_ADD_SCALED) return a + alpha * b;
  if (op == GPU_OP_MINIMUM) return gpu_minimum(a, b);
  if (op == GPU_OP_MAXIMUM) return gpu_maximum(a, b);
  if (op == GPU_OP_CLAMP) return gpu_minimum(gpu_maximum(a, b), c);
  return c < 0.5f ? a + c * (b - a) : b + (c - 1.0f) * (b - a);
}

SPEC_FUNCTION float gpu_function(const gpu_pointwise_job* job, float a, float b) {
  const spec_u32 op = job->op;
  if (op >= GPU_OP_ACTIVATE) {
    const spec_point f = gpu_activate(job->function, job->alpha, a);
    return op == GPU_OP_ACTIVATE ? f.value : b * f.slope;
  }
  if (op >= GPU_OP_SIN) return spec_sine(a, op - GPU_OP_SIN);
  if (op == GPU_OP_LOG) return spec_log(a);
  if (op == GPU_OP_EXP) return spec_exp_any(a);
  if (op == GPU_OP_DIVIDE) return spec_divide(a, b);
  const float root = spec_sqrt(a);
  return op == GPU_OP_SQRT ? root : spec_divide(1.0f, root);
}

GPU_KERNEL gpu_pointwise(GPU_TENSOR(y), GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(c),
                         GPU_JOB(gpu_pointwise_job)) {
  const gpu_stop stop = gpu_stop_of(&job.walk, slice);
  if (stop.cols == 0) return;
  gpu_octet a = GPU_OPERAND(a, stop, 1), b = GPU_OPERAND(b, stop, 2);
  if (job.op <= GPU_OP_LERP && job.op != GPU_OP_DIVIDE) {
    const gpu_octet c = GPU_OPERAND(c, stop, 3);
    GPU_FOR_LANES (i, GPU_OCTET)
      a.at[i] = gpu_arithmetic(job.op, job.alpha, a.at[i], b.at[i], c.at[i]);
  } else {
    GPU_ROLLED
    for (spec_u32 i = 0; i < GPU_OCTET; ++i) {
      a = gpu_turn(a, gpu_function(&job, a.at[0], b.at[0]));
      b = gpu_turn(b, 0.0f);
    }
  }
  gpu_round_and_store(&job, GPU_AT(y, stop.line.of[0]), stop, a);
}

#endif  // SOFTHALF_OPS_POINTWISE_DEVICE_H_
