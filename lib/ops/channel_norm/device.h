// The kernels of batch and group norms. A line is one channel, of one sample in a group norm. After
// the folds, an item for each set finds the coefficients of its lines, and the rest is elementwise.
#ifndef SOFTHALF_OPS_CHANNEL_NORM_DEVICE_H_
#define SOFTHALF_OPS_CHANNEL_NORM_DEVICE_H_

#include "gpu/device/walk.h"
#include "ops/reduction/device_blocks.h"

// Each is an array with an element for each line, in `coefficients`.
//
//   y  = (x - mean) * factor + shift
//   dx = (dy * factor - shift) - ((x - mean) * inverse) * slope
enum { GPU_MEANS, GPU_FACTORS, GPU_SHIFTS, GPU_INVERSES, GPU_SLOPES, GPU_COEFFICIENTS };

typedef struct {
  gpu_fold_shape shape;
  spec_u32 channels, flags;
  float epsilon, momentum;
} gpu_channel_job;

typedef struct {
  gpu_octet_walk walk;  // through y or dx, x, dy and the coefficients
  spec_u32 is_frozen, flags;
} gpu_channel_walk_job;

#ifdef GPU_KERNEL
SPEC_FUNCTION void gpu_update_running(gpu_line running, spec_u32 channel, float momentum,
                                      float measured) {
  if (running.dtype == GPU_NONE) return;
  gpu_put(running, channel, (1.0f - momentum) * gpu_get(running, channel) + momentum * measured);
}

#define GPU_COEFFICIENT(which, line) \
  GPU_ARRAY(float, coefficients)[(which) * coefficients_layout.row_stride + (line)]

// Follows the folds of the squares. Without `measures`, the running statistics take their place.
GPU_KERNEL gpu_channel_sets(GPU_TENSOR(blocks), GPU_TENSOR(measures), GPU_TENSOR(weight),
                            GPU_TENSOR(bias), GPU_TENSOR(mean), GPU_TENSOR(variance),
                            GPU_TENSOR(statistics), GPU_TENSOR(coefficients),
                            GPU_JOB(gpu_channel_job)) {
  const spec_u32 set = gpu_item_of(slice), size = job.shape.set_size;
  if (set >= job.shape.lines / size) return;
  float mean = 0.0f, inverse = 0.0f;
  if (GPU_HAS(measures)) {
    const float scale = gpu_get(GPU_FLAT(measures), 2 * set + 1), count = gpu_set_count(job.shape);
    const float squares = gpu_sum_of_set(GPU_ARRAY(spec_u64, blocks), job.shape, set);
    mean = gpu_get(GPU_FLAT(measures), 2 * set);
    inverse =
        spec_norm_inverse(spec_norm_variance_plus_epsilon(scale, squares, count, job.epsilon)) *
        scale;
    gpu_update_running(GPU_FLAT(mean), set, job.momentum, mean);
    gpu_update_running(GPU_FLAT(variance), set, job.momentum,
                       spec_divide(spec_divide(spec_divide(squares, count - 1.0f), scale), scale));
  } else {
    mean = gpu_get(GPU_FLAT(mean), set);
    inverse = spec_running_inverse(gpu_get(GPU_FLAT(variance), set), job.epsilon);
  }
  if (GPU_HAS(statistics)) {
    GPU_ARRAY(float, statistics)[2 * set] = mean;
    GPU_ARRAY(float, statistics)[2 * set + 1] = inverse;
  }
  for (spec_u32 line = set * size; GPU_HAS(coefficients) && line < (set + 1) * size; ++line) {
    GPU_COEFFICIENT(GPU_MEANS, line) = mean;
    GPU_COEFFICIENT(GPU_FACTORS, line) =
        inverse * gpu_get_or(GPU_FLAT(weight), line % job.channels, 1.0f);
    GPU_COEFFICIENT(GPU_SHIFTS, line) =
        gpu_get_or(GPU_FLAT(bias), line % job.channels, spec_float(SPEC_SIGN));
  }
}

// The sum of a channel's lines, over the samples.
SPEC_FUNCTION void gpu_put_channel(gpu_line result, GPU_GLOBAL const spec_u64* blocks,
                                   gpu_channel_job job, spec_u32 channel) {
  if (result.dtype == GPU_NONE || channel >= job.channels) return;
  spec_sum sum = {0.0f, 0.0f};
  for (spec_u32 line = channel; line < job.shape.lines; line += job.channels)
    sum = spec_sum_add(sum, gpu_sum_of_line(blocks, job.shape, line));
  gpu_put_sum(result, channel, job.flags, spec_sum_result(sum));
}

// Follows the folds of dy, and of dy times the normalised x. Item i takes channel i and set i.
GPU_KERNEL gpu_channel_gradients(GPU_TENSOR(sums), GPU_TENSOR(products), GPU_TENSOR(statistics),
                                 GPU_TENSOR(weight), GPU_TENSOR(dweight), GPU_TENSOR(dbias),
                                 GPU_TENSOR(coefficients), GPU_JOB(gpu_channel_job)) {
  const spec_u32 own = gpu_item_of(slice), size = job.shape.set_size;
  gpu_put_channel(GPU_FLAT(dweight), GPU_ARRAY(spec_u64, products), job, own);
  gpu_put_channel(GPU_FLAT(dbias), GPU_ARRAY(spec_u64, sums), job, own);
  if (!GPU_HAS(coefficients) || own >= job.shape.lines / size) return;
  spec_sum sum_g = {0.0f, 0.0f}, sum_gn = {0.0f, 0.0f};
  for (spec_u32 line = own * size; line < (own + 1) * size; ++line) {
    const float gain = gpu_get_or(GPU_FLAT(weight), line % job.channels, 1.0f);
    sum_g = spec_sum_add(sum_g, gain * gpu_sum_of_line(GPU_ARRAY(spec_u64, sums), job.shape, line));
    sum_gn = spec_sum_add(sum_gn,
                          gain * gpu_sum_of_line(GPU_ARRAY(spec_u64, products), job.shape, line));
  }
  const float mean = GPU_ARRAY(float, statistics)[2 * own],
              inverse = GPU_ARRAY(float, statistics)[2 * own + 1];
  const float shift = inverse * spec_divide(spec_sum_result(sum_g), gpu_set_count(job.shape));
  const float slope = inverse * spec_divide(spec_sum_result(sum_gn), gpu_set_count(job.shape));
  for (spec_u32 line = own * size; line < (own + 1) * size; ++line) {
    GPU_COEFFICIENT(GPU_MEANS, line) = mean;
    GPU_COEFFICIENT(GPU_FACTORS, line) =
        gpu_get_or(GPU_FLAT(weight), line % job.channels, 1.0f) * inverse;
    GPU_COEFFICIENT(GPU_SHIFTS, line) = shift;
    GPU_COEFFICIENT(GPU_INVERSES, line) = inverse;
    GPU_COEFFICIENT(GPU_SLOPES, line) = slope;
  }
}

#define GPU_COEFFICIENTS_AT(which, stop) \
  gpu_load_broadcast(                    \
      GPU_AT(coefficients, (which) * coefficients_layout.row_stride + (stop).line.of[3]), stop)

// An item for each octet. It is the backward pass if there is a dy, and `result` is then dx.
GPU_KERNEL gpu_channel_norm(GPU_TENSOR(result), GPU_TENSOR(x), GPU_TENSOR(dy),
                            GPU_TENSOR(coefficients), GPU_JOB(gpu_channel_walk_job)) {
  const gpu_stop stop = gpu_stop_of(&job.walk, slice);
  if (stop.cols == 0) return;
  const gpu_octet factor = GPU_COEFFICIENTS_AT(GPU_FACTORS, stop);
  gpu_octet t = gpu_splat(0.0f);
  if (GPU_HAS(dy)) {
    t = gpu_load(GPU_AT(dy, stop.line.of[2]), stop.col, stop.cols);
    GPU_FOR_LANES (i, GPU_OCTET) t.at[i] *= factor.at[i];
  }
  if (!GPU_HAS(dy) || job.is_frozen == 0) {
    const gpu_octet x = gpu_load(GPU_AT(x, stop.line.of[1]), stop.col, stop.cols);
    const gpu_octet mean = GPU_COEFFICIENTS_AT(GPU_MEANS, stop),
                    shift = GPU_COEFFICIENTS_AT(GPU_SHIFTS, stop);
    if (GPU_HAS(dy)) {
      const gpu_octet inverse = GPU_COEFFICIENTS_AT(GPU_INVERSES, stop);
      const gpu_octet slope = GPU_COEFFICIENTS_AT(GPU_SLOPES, stop);
      GPU_FOR_LANES (i, GPU_OCTET)
        t.at[i] = (t.at[i] - shift.at[i]) - ((x.at[i] - mean.at[i]) * inverse.at[i]) * slope.at[i];
    } else {
      GPU_FOR_LANES (i, GPU_OCTET) t.at[i] = (x.at[i] - mean.at[i]) * factor.at[i] + shift.at[i];
    }
  }
  gpu_store(GPU_AT(result, stop.line.of[0]), stop.col, stop.cols, job.flags, t);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_CHANNEL_NORM_DEVICE_H_
