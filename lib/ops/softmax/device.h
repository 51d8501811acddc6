// The kernels of softmax and cross-entropy, with a row group for each row.
#ifndef SOFTHALF_OPS_SOFTMAX_DEVICE_H_
#define SOFTHALF_OPS_SOFTMAX_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  spec_u32 is_log;
  float scale;
} gpu_softmax_job;

#ifdef GPU_KERNEL
#include "gpu/device/row_group.h"
#include "spec/functions.h"

#define GPU_MINUS_INFINITY spec_float(SPEC_MINUS_INFINITY)

typedef struct {
  gpu_line x, mask;
  float scale;
  spec_u32 cols;
} gpu_logits;

SPEC_FUNCTION int gpu_is_masked(gpu_line mask, spec_u32 j) {
  if (mask.dtype == GPU_NONE) return 0;
  if (mask.dtype == GPU_BOOL) return mask.data[j] == 0;
  return gpu_get(mask, j) == GPU_MINUS_INFINITY;
}

SPEC_FUNCTION float gpu_logit(gpu_logits row, spec_u32 j) {
  const float scaled = row.scale * gpu_get(row.x, j);
  if (row.mask.dtype == GPU_NONE) return scaled;
  if (row.mask.dtype == GPU_BOOL) return gpu_is_masked(row.mask, j) ? GPU_MINUS_INFINITY : scaled;
  return scaled + gpu_get(row.mask, j);
}

// The largest logit that is not NaN, or +0 if that is -Inf or a zero.
SPEC_FUNCTION float gpu_row_shift(gpu_row_group row_group, gpu_logits row) {
  float own = GPU_MINUS_INFINITY;
  GPU_FOR_EACH (row_group, j, row.cols) {
    const float logit = gpu_logit(row, j);
    if (logit > own) own = logit;
  }
  // These words order like the values.
  const spec_u32 bits = spec_bits(own);
  const spec_u32 word =
      gpu_row_combine(row_group, GPU_MAXIMUM, bits >= SPEC_SIGN ? ~bits : bits | SPEC_SIGN);
  const float largest = spec_float(word >= SPEC_SIGN ? word & SPEC_MAGNITUDE : ~word);
  return largest == GPU_MINUS_INFINITY || largest == 0.0f ? 0.0f : largest;
}

// The sum of a row's exponentials is maxima + rest.
typedef struct {
  float maxima, rest;
} gpu_exponentials;

SPEC_FUNCTION float gpu_exponential_term(float shifted, int splits, spec_u32* maxima) {
  if (!splits || shifted != 0.0f) return spec_exp(shifted, splits ? SPEC_LIFT : 0);
  ++*maxima;
  return 0.0f;
}

// If it `splits`, it counts the largest logits apart, for the sake of a logarithm near 0.
SPEC_FUNCTION gpu_exponentials gpu_row_exponentials(gpu_row_group row_group, gpu_logits row,
                                                    float shift, int splits) {
  spec_u32 maxima = 0;
  GPU_PARTIAL_SUMS(row_group, j, row.cols,
                   gpu_exponential_term(gpu_logit(row, j) - shift, splits, &maxima));
  const float sum = gpu_row_sum(row_group);
  const gpu_exponentials result = {(float)gpu_row_combine(row_group, GPU_TOTAL, maxima),
                                   splits ? spec_unlift_sum(sum) : sum};
  return result;
}

SPEC_FUNCTION float gpu_log_of(gpu_exponentials sum) {
  return spec_log1p((sum.maxima - 1.0f) + sum.rest);
}

GPU_KERNEL gpu_softmax(GPU_TENSOR(x), GPU_TENSOR(mask), GPU_TENSOR(y), gpu_slice slice,
                       gpu_softmax_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, row_group.number);
  const gpu_logits row = {GPU_ROW(x, at), GPU_ROW(mask, at), job.scale,
                          gpu_columns(row_group, job.shape)};
  const int is_log = job.is_log != 0;
  const float shift = gpu_row_shift(row_group, row);
  const gpu_exponentials sum = gpu_row_exponentials(row_group, row, shift, is_log);

  const int is_hidden = sum.maxima == 0.0f && sum.rest == 0.0f;
  const float hidden = spec_float((job.shape.flags & GPU_ZERO_MASKED_ROWS) != 0 ? 0 : SPEC_NAN);
  const float normaliser = is_log ? gpu_log_of(sum) : spec_divide(1.0f, sum.rest);
  GPU_FOR_EACH (row_group, j, row.cols) {
    const float shifted = gpu_logit(row, j) - shift;
    const float result = is_log ? shifted - normaliser : spec_exp(shifted, 0) * normaliser;
    gpu_put_result(GPU_ROW(y, at), j, job.shape.flags, is_hidden ? hidden : result);
  }
}

GPU_KERNEL gpu_softmax_backward(GPU_TENSOR(y), GPU_TENSOR(dy), GPU_TENSOR(mask), GPU_TENSOR(dx),
                                gpu_slice slice, gpu_softmax_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, row_group.number);
  const spec_u32 cols = gpu_columns(row_group, job.shape);
  const gpu_line y = GPU_ROW(y, at), dy = GPU_ROW(dy, at);
  const int is_log = job.is_log != 0;
  GPU_PARTIAL_SUMS(row_group, j, cols, is_log ? gpu_get(dy, j) : gpu_get(y, j) * gpu_get(dy, j));
  const float sum = gpu_row_sum(row_group);
  GPU_FOR_EACH (row_group, j, cols) {
    const float output = gpu_get(y, j), arriving = gpu_get(dy, j);
    const float unscaled = is_log ? arriving - spec_exp(output > 0.0f ? 0.0f : output, 0) * sum
                                  : output * (arriving - sum);
    gpu_put_result(GPU_ROW(dx, at), j, job.shape.flags,
                   gpu_is_masked(GPU_ROW(mask, at), j) ? 0.0f : job.scale * unscaled);
  }
}

SPEC_FUNCTION float gpu_loss_divisor(GPU_GLOBAL const spec_u32* state, gpu_index_job job) {
  return job.is_mean != 0 ? (float)state[GPU_COUNTED] : 1.0f;
}

// Follows gpu_check_indices.
GPU_KERNEL gpu_cross_entropy(GPU_TENSOR(logits), GPU_TENSOR(targets), GPU_TENSOR(row_losses),
                             GPU_TENSOR(gradient), GPU_TENSOR(state), gpu_slice slice,
                             gpu_index_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, row_group.number);
  const spec_u32 flags = job.shape.flags;
  const int writes = row_group.number < job.shape.all_rows && !gpu_is_vetoed(GPU_FLAT(state));
  const spec_u64 target =
      writes ? gpu_get_index(GPU_FLAT(targets), row_group.number) : job.ignore_index;
  const int counts = target != job.ignore_index;
  const gpu_line no_mask = {logits_memory, GPU_NONE, 0};
  const gpu_logits row = {GPU_ROW(logits, at), no_mask, 1.0f, counts ? job.shape.cols : 0};
  const float shift = gpu_row_shift(row_group, row);
  gpu_exponentials sum = gpu_row_exponentials(row_group, row, shift, 1);
  if (!writes) return;
  if (sum.maxima == 0.0f) sum.rest = spec_float(SPEC_NAN);

  // The item that may overwrite the target's logit is the one to read it.
  if (row_group.rank == ((spec_u32)target & (row_group.size - 1))) {
    const float loss = counts ? gpu_log_of(sum) - (gpu_logit(row, (spec_u32)target) - shift) : 0.0f;
    GPU_ARRAY(float, row_losses)[row_group.number] = gpu_flushed(flags, loss);
  }
  if (gradient_layout.dtype == GPU_NONE) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  const float factor = spec_divide(spec_divide(job.gradient_scale, divisor), sum.maxima + sum.rest);
  GPU_FOR_EACH (row_group, j, job.shape.cols) {
    float result = 0.0f;
    if (counts) {
      const float exponential = spec_exp(gpu_logit(row, j) - shift, 0);
      result = (j == target ? (exponential - sum.maxima) - sum.rest : exponential) * factor;
    }
    gpu_put_result(GPU_ROW(gradient, at), j, flags, result);
  }
}

// One row group.
GPU_KERNEL gpu_total_loss(GPU_TENSOR(row_losses), GPU_TENSOR(loss), GPU_TENSOR(state),
                          gpu_slice slice, gpu_index_job job) {
  GPU_ROW_GROUP_MEMORY(memory);
  const gpu_row_group row_group = gpu_join(memory, slice);
  const int writes = row_group.number == 0 && !gpu_is_vetoed(GPU_FLAT(state));
  GPU_PARTIAL_SUMS(row_group, i, writes ? job.shape.all_rows : 0, GPU_ARRAY(float, row_losses)[i]);
  const float sum = gpu_row_sum(row_group);
  if (!writes || row_group.rank != 0) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  *GPU_ARRAY(float, loss) = gpu_flushed(job.shape.flags, spec_divide(sum, divisor));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_SOFTMAX_DEVICE_H_
