// The kernels that end a reduction, and those of cumulative sums and scatter-add.
#ifndef SOFTHALF_OPS_REDUCTION_DEVICE_H_
#define SOFTHALF_OPS_REDUCTION_DEVICE_H_

#include "gpu/device/walk.h"
#include "ops/reduction/device_blocks.h"

enum {
  GPU_SUM = 1,
  GPU_MEAN,
  GPU_VARIANCE,
  GPU_NORM,
  GPU_MAX,
  GPU_MIN,
  GPU_ARGMAX,
  GPU_ARGMIN,
  GPU_LOGSUMEXP
};

// In all three, the walks are through x and then y.

typedef struct {
  gpu_pair_walk lines;
  gpu_fold_shape shape;
  spec_u32 reducer, flags;
  float correction;
} gpu_reduce_job;

typedef struct {
  gpu_pair_walk lines;
  spec_u32 line_count, terms, runs;
  spec_u32 runs_first;  // whether neighbouring items take neighbouring runs, or else lines
  spec_u32 flags;
} gpu_cumulative_job;

// The walk through x stands still in y along the axis.
typedef struct {
  gpu_pair_walk through_x, through_y;
  spec_u32 x_count, y_count;
  spec_u32 axis_stride;  // of y
  spec_u32 flags;
} gpu_scatter_job;

#ifdef GPU_KERNEL
#include "spec/functions.h"

// An item for each line.
GPU_KERNEL gpu_reduce(GPU_TENSOR(blocks), GPU_TENSOR(measures), GPU_TENSOR(y),
                      GPU_JOB(gpu_reduce_job)) {
  const spec_u32 line = gpu_item_of(slice), reducer = job.reducer;
  if (line >= job.shape.lines) return;
  const spec_u32 at = gpu_walk_pair_to(&job.lines, line).of[1];
  if (reducer >= GPU_MAX && reducer <= GPU_ARGMIN) {
    const spec_u64 best = gpu_best_of_line(GPU_ARRAY(spec_u64, blocks), job.shape, line);
    if (reducer >= GPU_ARGMAX) gpu_put_index(GPU_FLAT(y), at, (int)gpu_index_of_rank(best));
    if (reducer <= GPU_MIN)
      gpu_put_sum(GPU_FLAT(y), at, job.flags, gpu_value_of_rank(best, reducer == GPU_MIN));
    return;
  }
  const float count = gpu_set_count(job.shape);
  const float centre = gpu_get_or(GPU_FLAT(measures), 2 * line, 0.0f);
  const float scale = gpu_get_or(GPU_FLAT(measures), 2 * line + 1, 1.0f);
  float result = gpu_sum_of_line(GPU_ARRAY(spec_u64, blocks), job.shape, line);
  if (reducer == GPU_MEAN) result = spec_divide(result, count);
  if (reducer == GPU_NORM) result = spec_divide(spec_sqrt(result), scale);
  if (reducer == GPU_VARIANCE) {
    result = spec_divide(spec_divide(spec_divide(result, count - job.correction), scale), scale);
    if (count <= job.correction) result = spec_float(SPEC_NAN);
  }
  if (reducer == GPU_LOGSUMEXP)
    result = gpu_magnitude(centre) < SPEC_INFINITY ? centre + spec_log1p(result - 1.0f) : centre;
  gpu_put_sum(GPU_FLAT(y), at, job.flags, result);
}

// An item for each run of each line. Without y, it leaves the run's sum in `runs`. With y, that
// holds the sum of the earlier runs, or is absent if there are none.
GPU_KERNEL gpu_cumulate_runs(GPU_TENSOR(x), GPU_TENSOR(runs), GPU_TENSOR(y),
                             GPU_JOB(gpu_cumulative_job)) {
  const spec_u32 item = gpu_item_of(slice);
  if (item >= job.line_count * job.runs) return;
  const spec_u32 line = job.runs_first != 0 ? item / job.runs : item % job.line_count;
  const spec_u32 run = job.runs_first != 0 ? item % job.runs : item / job.line_count;
  const spec_u32 own = run * job.line_count + line,
                 end = gpu_min((run + 1) * SPEC_CHAIN_RUN, job.terms);
  const gpu_offsets start = gpu_walk_pair_to(&job.lines, line);
  const float earlier = GPU_HAS(y) ? gpu_get_or(GPU_FLAT(runs), own, 0.0f) : 0.0f;
  float sum = 0.0f;
  for (spec_u32 col = run * SPEC_CHAIN_RUN; col < end; col += GPU_OCTET) {
    gpu_octet t = gpu_load(GPU_AT(x, start.of[0]), col, end);
    GPU_FOR_LANES (i, GPU_OCTET) {
      sum += t.at[i];
      t.at[i] = earlier + sum;
    }
    if (GPU_HAS(y)) gpu_store(GPU_AT(y, start.of[1]), col, end, job.flags, t);
  }
  if (!GPU_HAS(y)) GPU_ARRAY(float, runs)[own] = sum;
}

// An item for each line. It replaces the sum of each run by that of the earlier ones.
GPU_KERNEL gpu_scan_runs(GPU_TENSOR(runs), GPU_JOB(gpu_cumulative_job)) {
  if (gpu_item_of(slice) >= job.line_count) return;
  spec_sum earlier = {0.0f, 0.0f};
  for (spec_u32 run = 0; run < job.runs; ++run) {
    GPU_GLOBAL float* own = GPU_ARRAY(float, runs) + (run * job.line_count + gpu_item_of(slice));
    const float sum = *own;
    *own = spec_sum_result(earlier);
    earlier = spec_sum_add(earlier, sum);
  }
}

// An item for each element of x. It turns the element's index into the offset in y that it goes to.
GPU_KERNEL gpu_aim_scatter(GPU_TENSOR(indices), GPU_JOB(gpu_scatter_job)) {
  const spec_u32 own = gpu_item_of(slice);
  if (own >= job.x_count) return;
  const spec_u32 index = (spec_u32)gpu_get_index(GPU_FLAT(indices), own);
  const spec_u32 offset = gpu_walk_pair_to(&job.through_x, own).of[1] + index * job.axis_stride;
  gpu_put_index(GPU_FLAT(indices), own, (int)(offset & SPEC_MAGNITUDE));
}

// An item for each element of y. It finds its terms among the sorted keys of those offsets.
GPU_KERNEL gpu_scatter_add(GPU_TENSOR(x), GPU_TENSOR(keys), GPU_TENSOR(y), GPU_TENSOR(state),
                           GPU_JOB(gpu_scatter_job)) {
  if (gpu_item_of(slice) >= job.y_count || gpu_is_vetoed(GPU_FLAT(state))) return;
  const spec_u32 at = gpu_walk_pair_to(&job.through_y, gpu_item_of(slice)).of[1];
  GPU_GLOBAL const spec_u64* keys = GPU_ARRAY(spec_u64, keys);
  spec_u32 n = 0;
  for (spec_u32 bit = 1u << 30; bit > 0; bit /= 2) {
    if (n + bit <= job.x_count && keys[n + bit - 1] >> 32 < at) n += bit;
  }
  spec_sum sum = {0.0f, 0.0f};
  for (; n < job.x_count && keys[n] >> 32 == at; ++n)
    sum = spec_sum_add(
        sum, gpu_get(GPU_FLAT(x), gpu_walk_pair_to(&job.through_x, (spec_u32)keys[n]).of[0]));
  gpu_put_sum(GPU_FLAT(y), at, job.flags, spec_sum_result(sum));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_REDUCTION_DEVICE_H_
