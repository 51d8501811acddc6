// The kernels of pooling and resizing, with an item for each element of the result. A backward pass
// gathers from the outputs whose windows hold the input, so nothing is scattered.
#ifndef SOFTHALF_OPS_POOLING_DEVICE_H_
#define SOFTHALF_OPS_POOLING_DEVICE_H_

#include "gpu/device/walk.h"
#include "spec/resize.h"

// One spatial axis. An image with fewer has them with one input and one output.
typedef struct {
  spec_u32 inputs, outputs;
  spec_u32 source_stride, index_stride;
  gpu_divisor stride;
  spec_u32 span, dilation, pad_before, pad_after;
  spec_ruler ruler;
} gpu_image_axis;

typedef struct {
  // Through the result; the source's samples and channels; the indices, of which a backward pass
  // also takes just those; and the result's positions.
  gpu_walk walk;
  gpu_image_axis x, y, z;
  gpu_divisor width, height;  // of the result
  spec_u32 count, flags;
  spec_u32 is_backward, adapts, is_maximum, counts_padding;
} gpu_image_job;

#ifdef GPU_KERNEL
#include "spec/sums.h"

// An item's element of the result.
typedef struct {
  gpu_offsets offsets;
  spec_u32 x, y, z;
} gpu_pixel;

SPEC_FUNCTION gpu_pixel gpu_pixel_of(const gpu_image_job* job, spec_u32 number) {
  gpu_pixel pixel = {gpu_walk_to(&job->walk, number), 0, 0, 0};
  pixel.z = pixel.offsets.of[3];
  pixel.x = gpu_take_digit(&pixel.z, job->width);
  pixel.y = gpu_take_digit(&pixel.z, job->height);
  return pixel;
}

// Indices of the source along one axis.
typedef struct {
  spec_u32 begin, end;
} gpu_taps;

// Adds weight(axis, own index, tap) times `value`, an expression in the taps x, y and z, over the
// taps. Each row is summed in runs, and the runs in order.
#define GPU_ADD_BOX(total, pixel, taps, weight, value)                                           \
  const gpu_taps along_x = taps(&job, job.x, (pixel).x), along_y = taps(&job, job.y, (pixel).y), \
                 along_z = taps(&job, job.z, (pixel).z);                                         \
  for (spec_u32 z = along_z.begin; z < along_z.end; ++z) {                                       \
    const float plane_weight = weight(&job, job.z, (pixel).z, z);                                \
    for (spec_u32 y = along_y.begin; y < along_y.end; ++y) {                                     \
      const float row_weight = plane_weight * weight(&job, job.y, (pixel).y, y);                 \
      float run = 0.0f;                                                                          \
      for (spec_u32 x = along_x.begin; x < along_x.end; ++x) {                                   \
        const spec_u32 place = (x - along_x.begin) % SPEC_CHAIN_RUN;                             \
        const float term = weight(&job, job.x, (pixel).x, x) * (value);                          \
        run = place == 0 ? term : run + term;                                                    \
        if (place + 1 == SPEC_CHAIN_RUN || x + 1 == along_x.end) (total) += row_weight * run;    \
      }                                                                                          \
    }                                                                                            \
  }

SPEC_FUNCTION float gpu_get_source(const gpu_image_job* job, gpu_line source, spec_u32 x,
                                   spec_u32 y, spec_u32 z) {
  return gpu_get(source,
                 x * job->x.source_stride + y * job->y.source_stride + z * job->z.source_stride);
}

// The share of `to` indices that index i of `from` covers.
SPEC_FUNCTION gpu_taps gpu_adaptive_taps(spec_u32 i, spec_u32 from, spec_u32 to) {
  const gpu_taps taps = {(spec_u32)((spec_u64)i * to / from),
                         (spec_u32)(((spec_u64)(i + 1) * to + from - 1) / from)};
  return taps;
}

// The inputs from the first tap of an output's window to its last.
SPEC_FUNCTION gpu_taps gpu_window(const gpu_image_job* job, gpu_image_axis axis, spec_u32 output) {
  if (job->adapts != 0) return gpu_adaptive_taps(output, axis.outputs, axis.inputs);
  const spec_u32 start = output * axis.stride.value;
  const spec_u32 hidden = axis.pad_before - gpu_min(start, axis.pad_before);
  const spec_u32 skipped =
      axis.dilation == 1 ? hidden : (hidden + axis.dilation - 1) / axis.dilation * axis.dilation;
  const gpu_taps taps = {start + skipped - axis.pad_before,
                         gpu_min(start + axis.span - axis.pad_before, axis.inputs)};
  return taps;
}

// What an average is divided by.
SPEC_FUNCTION float gpu_window_count(const gpu_image_job* job, gpu_image_axis axis,
                                     spec_u32 output) {
  if (job->counts_padding != 0) {
    const spec_u32 padded = axis.pad_before + axis.inputs + axis.pad_after;
    return (float)gpu_min(axis.span, padded - output * axis.stride.value);
  }
  const gpu_taps taps = gpu_window(job, axis, output);
  return (float)(taps.end - taps.begin);
}

SPEC_FUNCTION gpu_taps gpu_pooling_taps(const gpu_image_job* job, gpu_image_axis axis,
                                        spec_u32 own) {
  if (job->is_backward == 0) return gpu_window(job, axis, own);
  if (job->adapts != 0) return gpu_adaptive_taps(own, axis.inputs, axis.outputs);
  const spec_u32 place = own + axis.pad_before;
  const gpu_taps taps = {place < axis.span ? 0 : gpu_divide(place - axis.span, axis.stride) + 1,
                         gpu_min(gpu_divide(place, axis.stride) + 1, axis.outputs)};
  return taps;
}

SPEC_FUNCTION float gpu_pooling_weight(const gpu_image_job* job, gpu_image_axis axis, spec_u32 own,
                                       spec_u32 tap) {
  (void)own;
  if (job->is_backward == 0 || job->is_maximum != 0) return 1.0f;
  return spec_divide(1.0f, gpu_window_count(job, axis, tap));
}

// Whether the output's maximum was the item's input. Without indices, every output counts.
SPEC_FUNCTION int gpu_was_taken(const gpu_image_job* job, gpu_line indices, gpu_pixel pixel,
                                spec_u32 x, spec_u32 y, spec_u32 z) {
  const spec_u32 at = pixel.offsets.of[2] + x * job->x.index_stride + y * job->y.index_stride +
                      z * job->z.index_stride;
  return indices.dtype == GPU_NONE || (spec_u32)gpu_get_index(indices, at) == pixel.offsets.of[3];
}

// An average, or either kind's backward pass.
GPU_KERNEL gpu_pooling_sum(GPU_TENSOR(source), GPU_TENSOR(indices), GPU_TENSOR(result),
                           GPU_JOB(gpu_image_job)) {
  if (gpu_item_of(slice) >= job.count) return;
  const gpu_pixel pixel = gpu_pixel_of(&job, gpu_item_of(slice));
  const gpu_line source = GPU_AT(source, pixel.offsets.of[1]);
  float total = 0.0f;
  GPU_ADD_BOX(total, pixel, gpu_pooling_taps, gpu_pooling_weight,
              gpu_was_taken(&job, GPU_FLAT(indices), pixel, x, y, z)
                  ? gpu_get_source(&job, source, x, y, z)
                  : 0.0f)
  if (job.is_backward == 0) {
    total = spec_divide(total, gpu_window_count(&job, job.z, pixel.z) *
                                   gpu_window_count(&job, job.y, pixel.y) *
                                   gpu_window_count(&job, job.x, pixel.x));
  }
  gpu_put_result(GPU_FLAT(result), pixel.offsets.of[0], job.flags, total);
}

// The first maximum, or the last NaN.
GPU_KERNEL gpu_pooling_maximum(GPU_TENSOR(source), GPU_TENSOR(indices), GPU_TENSOR(result),
                               GPU_JOB(gpu_image_job)) {
  if (gpu_item_of(slice) >= job.count) return;
  const gpu_pixel pixel = gpu_pixel_of(&job, gpu_item_of(slice));
  const gpu_line source = GPU_AT(source, pixel.offsets.of[1]);
  const gpu_taps along_x = gpu_window(&job, job.x, pixel.x),
                 along_y = gpu_window(&job, job.y, pixel.y),
                 along_z = gpu_window(&job, job.z, pixel.z);
  float best = spec_float(SPEC_MINUS_INFINITY);
  int position = -1;
  for (spec_u32 z = along_z.begin; z < along_z.end; z += job.z.dilation) {
    for (spec_u32 y = along_y.begin; y < along_y.end; y += job.y.dilation) {
      for (spec_u32 x = along_x.begin; x < along_x.end; x += job.x.dilation) {
        const float value = gpu_get_source(&job, source, x, y, z);
        if (position >= 0 && !(value > best) && !gpu_is_nan(value)) continue;
        best = value;
        position = (int)((z * job.y.inputs + y) * job.x.inputs + x);
      }
    }
  }
  gpu_put_result(GPU_FLAT(result), pixel.offsets.of[0], job.flags, best);
  if (GPU_HAS(indices)) gpu_put_index(GPU_FLAT(indices), pixel.offsets.of[2], position);
}

// How many outputs have footprints that end by `input`, or else that begin by it.
SPEC_FUNCTION spec_u32 gpu_outputs_by(gpu_image_axis axis, int by_end, spec_u32 input) {
  spec_u32 low = 0, high = axis.outputs;
  while (low < high) {
    const spec_u32 middle = (low + high) / 2;
    const spec_footprint footprint = spec_footprint_of(axis.ruler, (int)middle);
    if ((by_end ? footprint.end : footprint.begin) <= (int)input) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

SPEC_FUNCTION gpu_taps gpu_resize_taps(const gpu_image_job* job, gpu_image_axis axis,
                                       spec_u32 own) {
  if (job->is_backward != 0) {
    const gpu_taps outputs = {gpu_outputs_by(axis, 1, own), gpu_outputs_by(axis, 0, own)};
    return outputs;
  }
  const spec_footprint footprint = spec_footprint_of(axis.ruler, (int)own);
  const gpu_taps inputs = {(spec_u32)footprint.begin, (spec_u32)footprint.end};
  return inputs;
}

SPEC_FUNCTION float gpu_resize_weight(const gpu_image_job* job, gpu_image_axis axis, spec_u32 own,
                                      spec_u32 tap) {
  const spec_footprint footprint =
      spec_footprint_of(axis.ruler, (int)(job->is_backward != 0 ? tap : own));
  const float raw =
      spec_raw_weight(axis.ruler, footprint, (int)(job->is_backward != 0 ? own : tap));
  return axis.ruler.antialiases ? spec_divide(raw, spec_weight_total(axis.ruler, footprint)) : raw;
}

GPU_KERNEL gpu_resize(GPU_TENSOR(source), GPU_TENSOR(result), GPU_JOB(gpu_image_job)) {
  if (gpu_item_of(slice) >= job.count) return;
  const gpu_pixel pixel = gpu_pixel_of(&job, gpu_item_of(slice));
  const gpu_line source = GPU_AT(source, pixel.offsets.of[1]);
  // The nearest input keeps the sign of its zero.
  float total =
      spec_float(job.is_backward == 0 && job.x.ruler.interpolation < SPEC_LINEAR ? SPEC_SIGN : 0);
  GPU_ADD_BOX(total, pixel, gpu_resize_taps, gpu_resize_weight,
              gpu_get_source(&job, source, x, y, z))
  gpu_put_result(GPU_FLAT(result), pixel.offsets.of[0], job.flags, total);
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_POOLING_DEVICE_H_
