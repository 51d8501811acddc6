// The kernels with one item for each element.
#ifndef SOFTHALF_GPU_KERNELS_ELEMENTWISE_H_
#define SOFTHALF_GPU_KERNELS_ELEMENTWISE_H_

#include "gpu/kernels/activate.h"
#include "gpu/kernels/integer_float.h"
#include "gpu/kernels/tensor.h"

SPEC_FUNCTION float gpu_saturate(spec_u32 dtype, float x) {
  const spec_u32 largest_half = dtype == GPU_BF16 ? SPEC_BF16_MAX : SPEC_FP16_MAX;
  const spec_u32 largest = dtype == GPU_FP32 ? SPEC_FP32_MAX : largest_half;
  if (gpu_magnitude(x) <= largest || gpu_magnitude(x) > SPEC_INFINITY) return x;
  return spec_float((spec_bits(x) & SPEC_SIGN) | largest);
}

// The 16-bit neighbour on the side of zero.
SPEC_FUNCTION float gpu_truncate(spec_u32 dtype, float x) {
  if (dtype == GPU_FP32 || gpu_magnitude(x) >= SPEC_INFINITY) return x;
  const spec_u32 nearest = gpu_narrow(dtype, x);
  const int grew = gpu_magnitude(gpu_widen(dtype, nearest)) > gpu_magnitude(x);
  return gpu_widen(dtype, grew ? nearest - 1 : nearest);
}

GPU_KERNEL gpu_convert(GPU_TENSOR(source), GPU_TENSOR(destination), gpu_slice slice,
                       gpu_convert_job job) {
  const spec_u32 i = gpu_item_of(slice);
  if (i >= job.count) return;
  const spec_u32 to = destination_layout.dtype;
  const int is_wide = source_layout.dtype == GPU_FP64;
  const int saturates = (job.flags & GPU_SATURATE) != 0;
  const spec_u64 wide = is_wide ? GPU_ARRAY(spec_u64, source)[i] : 0;
  float x = is_wide ? 0.0f : gpu_get(GPU_FLAT(source), i);
  if (to == GPU_FP64) {
    const spec_u64 result = is_wide ? wide : gpu_widen_to_fp64(x, 0);
    const int clamps = saturates && (result & ~GPU_FP64_SIGN) == GPU_FP64_INFINITY;
    GPU_ARRAY(spec_u64, destination)[i] = clamps ? result - 1 : result;
    return;
  }
  if (is_wide) {
    // After rounding to odd, a second rounding gives what a single one would.
    const int last = job.rounding == GPU_NEAREST ? GPU_PACK_NEAREST : GPU_PACK_TRUNCATED;
    x = gpu_narrow_fp64(wide, to == GPU_FP32 ? last : (int)GPU_PACK_ODD);
  }
  if (saturates) x = gpu_saturate(to, x);
  if (job.rounding == GPU_TOWARD_ZERO) x = gpu_truncate(to, x);
  if (job.rounding == GPU_STOCHASTIC) {
    x = gpu_stochastic(to, x, spec_random_for_value(gpu_random_word(job.random, i)));
  }
  gpu_put(GPU_FLAT(destination), i, x);
}

// The variant is GPU_ADD, GPU_MULTIPLY, or GPU_SCALE with the parameter in place of b.
GPU_KERNEL gpu_binary(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(y), gpu_slice slice, gpu_job job) {
  const gpu_position at = gpu_element_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  const float left = gpu_get(GPU_ROW(a, at), at.col);
  const float right = job.variant == GPU_SCALE ? job.parameter : gpu_get(GPU_ROW(b, at), at.col);
  gpu_put_result(GPU_ROW(y, at), at.col, job.shape.flags,
                 job.variant == GPU_ADD ? left + right : left * right);
}

// The variant is the function. It is the backward pass if there is a dy, and `result` is then dx.
GPU_KERNEL gpu_activation(GPU_TENSOR(x), GPU_TENSOR(up), GPU_TENSOR(dy), GPU_TENSOR(result),
                          GPU_TENSOR(dup), gpu_slice slice, gpu_job job) {
  const gpu_position at = gpu_element_position(job.shape, slice);
  if (at.flat_row >= job.shape.all_rows) return;
  const spec_point f = gpu_activate(job.variant, gpu_get(GPU_ROW(x, at), at.col));
  const int is_gated = up_layout.dtype != GPU_NONE;
  const int is_backward = dy_layout.dtype != GPU_NONE;
  const float arriving = is_backward ? gpu_get(GPU_ROW(dy, at), at.col) : f.value;
  const float gated = is_gated ? arriving * gpu_get(GPU_ROW(up, at), at.col) : arriving;
  gpu_put_result(GPU_ROW(result, at), at.col, job.shape.flags,
                 is_backward ? gated * f.slope : gated);
  if (is_gated && is_backward) {
    gpu_put_result(GPU_ROW(dup, at), at.col, job.shape.flags, arriving * f.value);
  }
}

SPEC_FUNCTION void gpu_put_moment(gpu_line moments, spec_u32 i, float x, spec_u32 random) {
  gpu_put(moments, i, gpu_stochastic(moments.dtype, spec_cut(x, SPEC_TINY_MOMENT), random));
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

#endif  // SOFTHALF_GPU_KERNELS_ELEMENTWISE_H_
