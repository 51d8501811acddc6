// The kernels of softmax and cross-entropy, with a team for each row.
#ifndef SOFTHALF_OPS_SOFTMAX_DEVICE_H_
#define SOFTHALF_OPS_SOFTMAX_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  gpu_teams teams;
  spec_u32 is_log;
  float scale;
} gpu_softmax_job;

typedef struct {
  gpu_index_rule rule;
  gpu_shape shape;
  gpu_teams teams;
  spec_u32 is_mean;
  float gradient_scale;
} gpu_loss_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"
#include "spec/functions.h"

#define GPU_MINUS_INFINITY spec_float(SPEC_MINUS_INFINITY)

typedef struct {
  gpu_line x, mask;
  float scale;
  spec_u32 cols;
} gpu_logits;

// -Inf past the end.
SPEC_FUNCTION gpu_octet gpu_logits_at(gpu_logits row, spec_u32 col) {
  gpu_octet z = gpu_load(row.x, col, row.cols);
  GPU_FOR_LANES (i, GPU_OCTET) z.at[i] = row.scale * z.at[i];
  spec_u32 visible = (1u << gpu_min(row.cols - col, GPU_OCTET)) - 1;
  if (row.mask.dtype == GPU_BOOL) {
    visible = gpu_load_bools(row.mask, col, row.cols, GPU_OCTET);
  } else if (row.mask.dtype != GPU_NONE) {
    const gpu_octet added = gpu_load(row.mask, col, row.cols);
    GPU_FOR_LANES (i, GPU_OCTET) z.at[i] += added.at[i];
  }
  return gpu_select(visible, z, GPU_MINUS_INFINITY);
}

// The largest logit that is not NaN, or +0 if that is -Inf or a zero.
SPEC_FUNCTION float gpu_row_shift(gpu_team team, gpu_logits row) {
  float own = GPU_MINUS_INFINITY;
  GPU_FOR_OCTETS (team, col, row.cols) {
    const gpu_octet z = gpu_logits_at(row, col);
    GPU_FOR_LANES (i, GPU_OCTET) own = z.at[i] > own ? z.at[i] : own;
  }
  const float largest =
      gpu_value_of((spec_u32)gpu_team_combine(team, GPU_MAXIMUM, gpu_key_of(own)));
  return largest == GPU_MINUS_INFINITY || largest == 0.0f ? 0.0f : largest;
}

// The sum of a row's exponentials is maxima + rest.
typedef struct {
  float maxima, rest;
} gpu_exponentials;

SPEC_FUNCTION gpu_octet gpu_exponential_terms(gpu_octet z, float shift, int splits,
                                              spec_u32* maxima) {
  GPU_FOR_LANES (i, GPU_OCTET) {
    const float shifted = z.at[i] - shift;
    const int is_apart = splits && shifted == 0.0f;
    *maxima += is_apart ? 1 : 0;
    z.at[i] = is_apart ? 0.0f : spec_exp(shifted, splits ? SPEC_LIFT : 0);
  }
  return z;
}

// If it `splits`, it counts the largest logits apart, for the sake of a logarithm near 0.
SPEC_FUNCTION gpu_exponentials gpu_row_exponentials(gpu_team team, gpu_logits row, spec_u32 most,
                                                    float shift, int splits) {
  spec_u32 maxima = 0;
  GPU_PARTIAL_SUMS(team, GPU_COMPENSATED, most, col, row.cols,
                   gpu_exponential_terms(gpu_logits_at(row, col), shift, splits, &maxima));
  const float sum = gpu_team_sum(team, GPU_COMPENSATED);
  const gpu_exponentials result = {(float)(spec_u32)gpu_team_combine(team, GPU_TOTAL, maxima),
                                   splits ? spec_unlift_sum(sum) : sum};
  return result;
}

SPEC_FUNCTION float gpu_log_of(gpu_exponentials sum) {
  return spec_log1p((sum.maxima - 1.0f) + sum.rest);
}

GPU_KERNEL gpu_softmax(GPU_TENSOR(x), GPU_TENSOR(mask), GPU_TENSOR(y),
                       GPU_JOB_WITH_LOCAL(gpu_softmax_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const gpu_logits row = {GPU_ROW(x, at), GPU_ROW(mask, at), job.scale,
                          gpu_columns(team, job.shape)};
  const int is_log = job.is_log != 0;
  const float shift = gpu_row_shift(team, row);
  const gpu_exponentials sum = gpu_row_exponentials(team, row, job.shape.cols, shift, is_log);

  const int is_hidden = sum.maxima == 0.0f && sum.rest == 0.0f;
  const float hidden = spec_float((job.shape.flags & GPU_ZERO_MASKED_ROWS) != 0 ? 0 : SPEC_NAN);
  const float normaliser = is_log ? gpu_log_of(sum) : spec_divide(1.0f, sum.rest);
  GPU_FOR_OCTETS (team, col, row.cols) {
    gpu_octet z = gpu_logits_at(row, col);
    if (is_hidden) {
      z = gpu_splat(hidden);
    } else if (is_log) {
      GPU_FOR_LANES (i, GPU_OCTET) z.at[i] = (z.at[i] - shift) - normaliser;
    } else {
      GPU_FOR_LANES (i, GPU_OCTET) z.at[i] = spec_exp(z.at[i] - shift, 0) * normaliser;
    }
    gpu_store(GPU_ROW(y, at), col, row.cols, job.shape.flags, z);
  }
}

// A bit for each element that the mask does not hide.
SPEC_FUNCTION spec_u32 gpu_unmasked(gpu_line mask, spec_u32 col, spec_u32 cols) {
  if (mask.dtype == GPU_BOOL) return gpu_load_bools(mask, col, cols, GPU_OCTET);
  const gpu_octet added = gpu_load_or(mask, col, cols, 0.0f);
  spec_u32 bits = 0;
  GPU_FOR_LANES (i, GPU_OCTET) bits |= (added.at[i] != GPU_MINUS_INFINITY ? 1u : 0u) << i;
  return bits;
}

GPU_KERNEL gpu_softmax_backward(GPU_TENSOR(y), GPU_TENSOR(dy), GPU_TENSOR(mask), GPU_TENSOR(dx),
                                GPU_JOB_WITH_LOCAL(gpu_softmax_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  const gpu_line y = GPU_ROW(y, at), dy = GPU_ROW(dy, at);
  const int is_log = job.is_log != 0;
  GPU_PARTIAL_SUMS(team, GPU_COMPENSATED, job.shape.cols, col, cols,
                   gpu_weighted(is_log ? gpu_no_line(y) : y, col, cols, gpu_load(dy, col, cols)));
  const float sum = gpu_team_sum(team, GPU_COMPENSATED);
  GPU_FOR_OCTETS (team, col, cols) {
    const gpu_octet output = gpu_load(y, col, cols);
    gpu_octet g = gpu_load(dy, col, cols);
    if (is_log) {
      GPU_FOR_LANES (i, GPU_OCTET)
        g.at[i] -= spec_exp(output.at[i] > 0.0f ? 0.0f : output.at[i], 0) * sum;
    } else {
      GPU_FOR_LANES (i, GPU_OCTET) g.at[i] = output.at[i] * (g.at[i] - sum);
    }
    gpu_store(
        GPU_ROW(dx, at), col, cols, job.shape.flags,
        gpu_select(gpu_unmasked(GPU_ROW(mask, at), col, cols), gpu_times(g, job.scale), 0.0f));
  }
}

SPEC_FUNCTION float gpu_loss_divisor(GPU_GLOBAL const spec_u32* state, gpu_loss_job job) {
  return job.is_mean != 0 ? (float)state[GPU_COUNTED] : 1.0f;
}

// Follows gpu_check_indices.
GPU_KERNEL gpu_cross_entropy(GPU_TENSOR(logits), GPU_TENSOR(targets), GPU_TENSOR(row_losses),
                             GPU_TENSOR(gradient), GPU_TENSOR(state),
                             GPU_JOB_WITH_LOCAL(gpu_loss_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 flags = job.shape.flags;
  const int writes = team.number < job.shape.all_rows && !gpu_is_vetoed(GPU_FLAT(state));
  const spec_u64 index =
      writes ? gpu_get_index(GPU_FLAT(targets), team.number) : job.rule.ignore_index;
  const int counts = index != job.rule.ignore_index;
  const spec_u32 target = (spec_u32)index;
  const gpu_line x = GPU_ROW(logits, at);
  const gpu_logits row = {x, gpu_no_line(x), 1.0f, counts ? job.shape.cols : 0};
  const float shift = gpu_row_shift(team, row);
  gpu_exponentials sum = gpu_row_exponentials(team, row, job.shape.cols, shift, 1);
  if (!writes) return;
  if (sum.maxima == 0.0f) sum.rest = spec_float(SPEC_NAN);

  // The item that may overwrite the target's logit is the one to read it.
  if (team.rank == (target / GPU_OCTET & (team.size - 1))) {
    const float loss = counts ? gpu_log_of(sum) - (gpu_get(x, target) - shift) : 0.0f;
    GPU_ARRAY(float, row_losses)[team.number] = gpu_flushed(flags, loss);
  }
  if (!GPU_HAS(gradient)) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  const float factor = spec_divide(spec_divide(job.gradient_scale, divisor), sum.maxima + sum.rest);
  GPU_FOR_OCTETS (team, col, job.shape.cols) {
    gpu_octet z = gpu_splat(0.0f);
    if (counts) {
      z = gpu_load(x, col, row.cols);
      GPU_FOR_LANES (i, GPU_OCTET) {
        const float exponential = spec_exp(z.at[i] - shift, 0);
        z.at[i] =
            (col + i == target ? (exponential - sum.maxima) - sum.rest : exponential) * factor;
      }
    }
    gpu_store(GPU_ROW(gradient, at), col, job.shape.cols, flags, z);
  }
}

// One team, whose row is the losses.
GPU_KERNEL gpu_total_loss(GPU_TENSOR(row_losses), GPU_TENSOR(loss), GPU_TENSOR(state),
                          GPU_JOB_WITH_LOCAL(gpu_loss_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const int writes = !gpu_is_vetoed(GPU_FLAT(state));
  const spec_u32 count = writes ? job.shape.cols : 0;
  GPU_PARTIAL_SUMS(team, GPU_COMPENSATED, job.shape.cols, col, count,
                   gpu_load(GPU_FLAT(row_losses), col, count));
  const float sum = gpu_team_sum(team, GPU_COMPENSATED);
  if (!writes || team.rank != 0) return;
  const float divisor = gpu_loss_divisor(GPU_ARRAY(spec_u32, state), job);
  *GPU_ARRAY(float, loss) = gpu_flushed(job.shape.flags, spec_divide(sum, divisor));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_SOFTMAX_DEVICE_H_
