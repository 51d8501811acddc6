// Softmax and cross-entropy, with a team for each row.
#ifndef SOFTHALF_GPU_KERNELS_SOFTMAX_H_
#define SOFTHALF_GPU_KERNELS_SOFTMAX_H_

#include "gpu/kernels/team.h"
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
SPEC_FUNCTION float gpu_team_shift(gpu_team team, gpu_logits row) {
  float own = GPU_MINUS_INFINITY;
  GPU_FOR_EACH (team, j, row.cols) {
    const float logit = gpu_logit(row, j);
    if (logit > own) own = logit;
  }
  // These words order like the values.
  const spec_u32 bits = spec_bits(own);
  const spec_u32 word =
      gpu_team_combine(team, GPU_MAXIMUM, bits >= SPEC_SIGN ? ~bits : bits | SPEC_SIGN);
  const float largest = spec_float(word >= SPEC_SIGN ? word & SPEC_MAGNITUDE : ~word);
  return largest == GPU_MINUS_INFINITY || largest == 0.0f ? 0.0f : largest;
}

// The sum of a row's exponentials is peaks + rest.
typedef struct {
  float peaks, rest;
} gpu_exponentials;

SPEC_FUNCTION float gpu_exponential_term(float shifted, int splits, spec_u32* peaks) {
  if (!splits || shifted != 0.0f) return spec_exp(shifted, splits ? SPEC_LIFT : 0);
  ++*peaks;
  return 0.0f;
}

// If it `splits`, it counts the largest logits apart, for the sake of a logarithm near 0.
SPEC_FUNCTION gpu_exponentials gpu_team_exponentials(gpu_team team, gpu_logits row, float shift,
                                                     int splits) {
  spec_u32 peaks = 0;
  GPU_PARTIAL_SUMS(team, j, row.cols,
                   gpu_exponential_term(gpu_logit(row, j) - shift, splits, &peaks));
  const float sum = gpu_team_sum(team);
  const gpu_exponentials result = {(float)gpu_team_combine(team, GPU_TOTAL, peaks),
                                   splits ? spec_unlift_sum(sum) : sum};
  return result;
}

SPEC_FUNCTION float gpu_log_of(gpu_exponentials sum) {
  return spec_log1p((sum.peaks - 1.0f) + sum.rest);
}

// The variant is 1 for log-softmax, and the parameter is the scale.
GPU_KERNEL gpu_softmax(GPU_TENSOR(x), GPU_TENSOR(mask), GPU_TENSOR(y), gpu_slice slice,
                       gpu_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const gpu_logits row = {GPU_ROW(x, at), GPU_ROW(mask, at), job.parameter,
                          gpu_columns(team, job.shape)};
  const int is_log = job.variant != 0;
  const float shift = gpu_team_shift(team, row);
  const gpu_exponentials sum = gpu_team_exponentials(team, row, shift, is_log);

  const int is_hidden = sum.peaks == 0.0f && sum.rest == 0.0f;
  const float hidden = spec_float((job.shape.flags & GPU_ZERO_MASKED_ROWS) != 0 ? 0 : SPEC_NAN);
  const float normaliser = is_log ? gpu_log_of(sum) : spec_divide(1.0f, sum.rest);
  GPU_FOR_EACH (team, j, row.cols) {
    const float shifted = gpu_logit(row, j) - shift;
    const float result = is_log ? shifted - normaliser : spec_exp(shifted, 0) * normaliser;
    gpu_put_result(GPU_ROW(y, at), j, job.shape.flags, is_hidden ? hidden : result);
  }
}

// Its job is that of gpu_softmax.
GPU_KERNEL gpu_softmax_backward(GPU_TENSOR(y), GPU_TENSOR(dy), GPU_TENSOR(mask), GPU_TENSOR(dx),
                                gpu_slice slice, gpu_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const gpu_line y = GPU_ROW(y, at), dy = GPU_ROW(dy, at);
  const int is_log = job.variant != 0;
  GPU_PARTIAL_SUMS(team, j, cols, is_log ? gpu_get(dy, j) : gpu_get(y, j) * gpu_get(dy, j));
  const float sum = gpu_team_sum(team);
  GPU_FOR_EACH (team, j, cols) {
    const float output = gpu_get(y, j), arriving = gpu_get(dy, j);
    const float unscaled = is_log ? arriving - spec_exp(output > 0.0f ? 0.0f : output, 0) * sum
                                  : output * (arriving - sum);
    gpu_put_result(GPU_ROW(dx, at), j, job.shape.flags,
                   gpu_is_masked(GPU_ROW(mask, at), j) ? 0.0f : job.parameter * unscaled);
  }
}

SPEC_FUNCTION float gpu_loss_divisor(GPU_GLOBAL const spec_u32* state, gpu_index_job job) {
  return job.is_mean != 0 ? (float)state[GPU_COUNTED] : 1.0f;
}

// Follows gpu_check_indices.
GPU_KERNEL gpu_cross_entropy(GPU_TENSOR(logits), GPU_TENSOR(targets), GPU_TENSOR(row_losses),
                             GPU_TENSOR(gradient), GPU_TENSOR(state), gpu_slice slice,
                             gpu_index_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 flags = job.shape.flags;
  const int writes = team.number < job.shape.all_rows && !gpu_is_vetoed(GPU_FLAT(state));
  const spec_u64 target = writes ? gpu_get_index(GPU_FLAT(targets), team.number) : job.ignore_index;
  const int counts = target != job.ignore_index;
  const gpu_line no_mask = {logits_memory, GPU_NONE, 0};
  const gpu_logits row = {GPU_ROW(logits, at), no_mask, 1.0f, counts ? job.shape.cols : 0};
  const float shift = gpu_team_shift(team, row);
  gpu_exponentials sum = gpu_team_exponentials(team, row, shift, 1);
  if (!writes) return;
  if (sum.peaks == 0.0f) sum.rest = spec_float(SPEC_NAN);

  // The item that may overwrite the target's logit is the one to read it.
  if (team.rank == ((spec_u32)target & (team.size - 1))) {
    const float loss = counts ? gpu_log_of(sum) - (gpu_logit(row, (spec_u32)target) - shift) : 0.0f;
    GPU_ARRAY(float, row_losses)[team.number] = gpu_flushed(flags, loss);
  }
  if (gradient_layout.dtype == GPU_NONE) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  const float factor = spec_divide(spec_divide(job.gradient_scale, divisor), sum.peaks + sum.rest);
  GPU_FOR_EACH (team, j, job.shape.cols) {
    float result = 0.0f;
    if (counts) {
      const float exponential = spec_exp(gpu_logit(row, j) - shift, 0);
      result = (j == target ? (exponential - sum.peaks) - sum.rest : exponential) * factor;
    }
    gpu_put_result(GPU_ROW(gradient, at), j, flags, result);
  }
}

// One team.
GPU_KERNEL gpu_total_loss(GPU_TENSOR(row_losses), GPU_TENSOR(loss), GPU_TENSOR(state),
                          gpu_slice slice, gpu_index_job job) {
  GPU_TEAM_MEMORY(memory);
  const gpu_team team = gpu_join(memory, slice);
  const int writes = team.number == 0 && !gpu_is_vetoed(GPU_FLAT(state));
  GPU_PARTIAL_SUMS(team, i, writes ? job.shape.all_rows : 0, GPU_ARRAY(float, row_losses)[i]);
  const float sum = gpu_team_sum(team);
  if (!writes || team.rank != 0) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  *GPU_ARRAY(float, loss) = gpu_flushed(job.shape.flags, spec_divide(sum, divisor));
}

#endif  // SOFTHALF_GPU_KERNELS_SOFTMAX_H_
