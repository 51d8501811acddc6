// Convolution as an implicit GEMM: by tiles, or directly where a group has few channels.
#ifndef SOFTHALF_OPS_CONVOLUTION_DEVICE_H_
#define SOFTHALF_OPS_CONVOLUTION_DEVICE_H_

#include "gpu/device/products.h"
#include "ops/activation/device_functions.h"
#include "ops/convolution/device_job.h"
#include "spec/sums.h"

// What a row or a term adds to the offsets, and to the place in the image.
typedef struct {
  spec_u32 image, partner, residual;
  spec_u32 reach[3];
} gpu_spot;

SPEC_FUNCTION gpu_spot gpu_spot_of(const gpu_space* space, spec_u32 number) {
  gpu_spot spot = {0, 0, 0, {0, 0, 0}};
  GPU_FOR_LANES (i, GPU_DIGITS) {
    const spec_u32 digit =
        i == GPU_SAMPLE ? number : gpu_take_digit(&number, space->sizes[i % GPU_SAMPLE]);
    spot.image += digit * space->image[i];
    spot.partner += digit * space->partner[i];
    spot.residual += digit * space->residual[i];
    if (i >= GPU_X && i <= GPU_Z) spot.reach[i - GPU_X] = digit * space->reach[i - GPU_X];
  }
  return spot;
}

SPEC_FUNCTION gpu_spot gpu_row_spot(const gpu_convolution_job* job, spec_u32 row) {
  gpu_spot spot = gpu_spot_of(&job->rows, row);
  spot.image += job->origin;
  GPU_FOR_LANES (i, 3) spot.reach[i] += job->corner[i];
  return spot;
}

// Whether they meet inside the image. A place before it has wrapped around.
SPEC_FUNCTION int gpu_meet(const gpu_convolution_job* job, gpu_spot row, gpu_spot term) {
  return row.reach[0] + term.reach[0] < job->extent[0] &&
         row.reach[1] + term.reach[1] < job->extent[1] &&
         row.reach[2] + term.reach[2] < job->extent[2];
}

// An element of the result, and its number in the order in which items take them.
typedef struct {
  spec_u32 group, row, col;
} gpu_cell;

SPEC_FUNCTION spec_u32 gpu_cell_count(const gpu_convolution_job* job) {
  return job->groups.value * job->rows.count * job->cols.value;
}

SPEC_FUNCTION spec_u32 gpu_cell_number(const gpu_convolution_job* job, gpu_cell cell) {
  const spec_u32 channel = cell.group * job->cols.value + cell.col;
  return job->rows_first != 0 ? channel * job->rows.count + cell.row
                              : cell.row * job->groups.value * job->cols.value + channel;
}

// Leaves in `number` how often it holds all cells.
SPEC_FUNCTION gpu_cell gpu_take_cell(const gpu_convolution_job* job, spec_u32* number) {
  gpu_cell cell = {0, 0, 0};
  if (job->rows_first != 0) cell.row = gpu_take_digit(number, job->row_count);
  cell.col = gpu_take_digit(number, job->cols);
  cell.group = gpu_take_digit(number, job->groups);
  if (job->rows_first == 0) cell.row = gpu_take_digit(number, job->row_count);
  return cell;
}

// The lines of a row of the result, and of what is added to it.
typedef struct {
  gpu_line bias, residual, result;
} gpu_ends;

#define GPU_ENDS(group, spot)                                                  \
  {GPU_AT(bias, (group) * bias_layout.batch_stride),                           \
   GPU_AT(residual, (group) * residual_layout.batch_stride + (spot).residual), \
   GPU_AT(result, (group) * result_layout.batch_stride + (spot).partner)}

SPEC_FUNCTION void gpu_finish_cell(const gpu_convolution_job* job, gpu_ends ends, spec_u32 col,
                                   float total) {
  if (ends.bias.dtype != GPU_NONE) total += gpu_get(ends.bias, col);
  if (ends.residual.dtype != GPU_NONE) total += gpu_get(ends.residual, col);
  if (job->function != 0) total = gpu_activate(job->function, job->negative_slope, total).value;
  gpu_put_result(ends.result, col, job->flags, total);
}

// The same for four columns.
SPEC_FUNCTION void gpu_finish_cells(const gpu_convolution_job* job, gpu_ends ends, spec_u32 col,
                                    gpu_octet totals) {
  const spec_u32 cols = job->cols.value;
  if (ends.bias.dtype != GPU_NONE)
    totals = gpu_plus(totals, gpu_load_some(ends.bias, col, cols, 4));
  if (ends.residual.dtype != GPU_NONE)
    totals = gpu_plus(totals, gpu_load_some(ends.residual, col, cols, 4));
  gpu_store_some(ends.result, col, cols, 4, job->flags,
                 gpu_activate_in_turn(job->function, job->negative_slope, totals));
}

// The terms of a launch's n-th run, or all if it is not split.
typedef struct {
  spec_u32 begin, end;
} gpu_terms;

SPEC_FUNCTION gpu_terms gpu_terms_of(const gpu_convolution_job* job, spec_u32 n) {
  const spec_u32 begin = (job->first_run + n) * SPEC_GEMM_RUN, count = job->terms.count;
  const gpu_terms terms = {begin, job->runs != 0 ? gpu_min(begin + SPEC_GEMM_RUN, count) : count};
  return terms;
}

// A group takes 64 x 64 sums, and an item 4 x 4. For each 16 terms, an item gathers one term of
// four rows, and one of four columns, while it multiplies those before. Its rows are 16 apart, so
// that neighbouring items load and store neighbouring ones.
GPU_KERNEL gpu_convolution_tiles(GPU_TENSOR(image), GPU_TENSOR(factors), GPU_TENSOR(bias),
                                 GPU_TENSOR(residual), GPU_TENSOR(result), GPU_TENSOR(sums),
                                 GPU_JOB_WITH_LOCAL(gpu_convolution_job)) {
  GPU_LOCAL float* const a_panel = GPU_LOCAL_MEMORY;
  GPU_LOCAL float* const b_panel = a_panel + PATCH_DEPTH * PATCH_PITCH;
  const spec_u32 rows = job.rows.count, cols = job.cols.value;
  const spec_u32 down = (rows + PATCH_SIDE - 1) / PATCH_SIDE,
                 across = (cols + PATCH_SIDE - 1) / PATCH_SIDE;
  spec_u32 nth_run = gpu_group_of(slice) / across / down;
  const gpu_cell corner = {gpu_take_digit(&nth_run, job.groups),
                           gpu_group_of(slice) / across % down * PATCH_SIDE,
                           gpu_group_of(slice) % across * PATCH_SIDE};
  const gpu_terms terms = gpu_terms_of(&job, nth_run);
  const gpu_line image = GPU_AT(image, corner.group * image_layout.batch_stride);
  const gpu_line factors = GPU_AT(factors, corner.group * factors_layout.batch_stride);
  const int is_fused = image.dtype != GPU_FP32 && factors.dtype != GPU_FP32;

  const spec_u32 fast = gpu_item() % 16, slow = gpu_item() / 16;
  const spec_u32 a_term = job.image_along_terms != 0 ? fast : slow, a_lane = fast + slow - a_term;
  const spec_u32 b_term = job.factors_along_terms != 0 ? fast : slow, b_lane = fast + slow - b_term;
  const spec_u32 own_row = job.rows_first != 0 ? fast : slow, own_col = (fast + slow - own_row) * 4;
  const int is_inside = corner.row + own_row < rows && corner.col + own_col < cols;
  gpu_spot fed[4];
  GPU_FOR_LANES (i, 4) fed[i] = gpu_row_spot(&job, gpu_min(corner.row + a_lane + 16 * i, rows - 1));

  gpu_quad run[4], totals[4];
  GPU_FOR_LANES (i, 4) run[i] = totals[i] = gpu_zero_quad();
  // Each turn multiplies the terms before k, and brings in those from k on.
  spec_u32 k = terms.begin;
  do {
    const gpu_spot tap = gpu_spot_of(&job.terms, k + a_term);
    gpu_octet a = gpu_splat(0.0f);
    GPU_FOR_LANES (i, 4) {
      if (k + a_term < terms.end && gpu_meet(&job, fed[i], tap))
        a.at[i] = gpu_get(image, fed[i].image + tap.image);
    }
    const gpu_octet b =
        gpu_load_some(gpu_skip(factors, gpu_spot_of(&job.terms, k + b_term).partner),
                      corner.col + 4 * b_lane, k + b_term < terms.end ? cols : 0, 4);
    if (is_inside && k > terms.begin) {
      gpu_add_panels(is_fused, run, a_panel + 4 * own_row, PATCH_PITCH, b_panel + own_col,
                     PATCH_PITCH, PATCH_DEPTH);
      if (k % SPEC_GEMM_RUN == 0 || k >= terms.end) gpu_end_run(totals, run, 4);
    }
    gpu_local_barrier();
    *(GPU_LOCAL gpu_quad*)(a_panel + (a_term * PATCH_PITCH + 4 * a_lane)) = gpu_quad_of(a, 0);
    *(GPU_LOCAL gpu_quad*)(b_panel + (b_term * PATCH_PITCH + 4 * b_lane)) = gpu_quad_of(b, 0);
    gpu_local_barrier();
    k += PATCH_DEPTH;
  } while (k < terms.end + PATCH_DEPTH);

  gpu_cell cell = {corner.group, corner.row + own_row, corner.col + own_col};
  GPU_ROLLED
  for (; is_inside && cell.row < gpu_min(corner.row + PATCH_SIDE, rows); cell.row += 16) {
    if (job.runs != 0) {
      const gpu_line sums =
          GPU_AT(sums, nth_run * gpu_cell_count(&job) + gpu_cell_number(&job, cell));
      gpu_store_some(sums, 0, cols - cell.col, 4, 0, gpu_take_row(totals));
    } else {
      const gpu_spot row = gpu_spot_of(&job.rows, cell.row);
      const gpu_ends ends = GPU_ENDS(cell.group, row);
      gpu_finish_cells(&job, ends, cell.col, gpu_take_row(totals));
    }
  }
}

// An item for each sum. It needs no local memory, and serves depthwise convolutions, whose channels
// share nothing.
GPU_KERNEL gpu_convolution_direct(GPU_TENSOR(image), GPU_TENSOR(factors), GPU_TENSOR(bias),
                                  GPU_TENSOR(residual), GPU_TENSOR(result), GPU_TENSOR(sums),
                                  GPU_JOB(gpu_convolution_job)) {
  spec_u32 nth_run = gpu_item_of(slice);
  const gpu_cell cell = gpu_take_cell(&job, &nth_run);
  if (nth_run >= gpu_max(job.runs, 1)) return;
  const gpu_terms terms = gpu_terms_of(&job, nth_run);
  const gpu_spot row = gpu_row_spot(&job, cell.row);
  const gpu_line image = GPU_AT(image, cell.group * image_layout.batch_stride);
  const gpu_line factors = GPU_AT(
      factors, cell.group * factors_layout.batch_stride + cell.col * factors_layout.col_stride);
  const int is_fused = image.dtype != GPU_FP32 && factors.dtype != GPU_FP32;
  // Along the fastest digit, terms are found by additions.
  const int is_channel = job.terms.sizes[GPU_CHANNEL].value > 1;
  const gpu_divisor line = is_channel ? job.terms.sizes[GPU_CHANNEL] : job.terms.sizes[GPU_X];
  float total = 0.0f, run = 0.0f;
  for (spec_u32 k = terms.begin; k < terms.end;) {
    const spec_u32 run_end = gpu_min((k / SPEC_GEMM_RUN + 1) * SPEC_GEMM_RUN, terms.end);
    const spec_u32 end = gpu_min((gpu_divide(k, line) + 1) * line.value, run_end);
    for (gpu_spot tap = gpu_spot_of(&job.terms, k); k < end; ++k) {
      const float x = gpu_meet(&job, row, tap) ? gpu_get(image, row.image + tap.image) : 0.0f;
      run = gpu_add_term(is_fused, run, x, gpu_get(gpu_skip(factors, tap.partner), 0));
      tap.image += is_channel ? job.terms.image[GPU_CHANNEL] : job.terms.image[GPU_X];
      tap.partner += is_channel ? job.terms.partner[GPU_CHANNEL] : job.terms.partner[GPU_X];
      tap.reach[0] += is_channel ? 0 : job.terms.reach[0];
    }
    if (k < run_end) continue;
    total += run;
    run = 0.0f;
  }
  if (job.runs != 0) {
    GPU_ARRAY(float, sums)[gpu_item_of(slice)] = total;
  } else {
    const gpu_ends ends = GPU_ENDS(cell.group, row);
    gpu_finish_cell(&job, ends, cell.col, total);
  }
}

// An item for each sum of a split product. It adds a launch's runs to the total of those before.
GPU_KERNEL gpu_convolution_add_runs(GPU_TENSOR(bias), GPU_TENSOR(residual), GPU_TENSOR(result),
                                    GPU_TENSOR(sums), GPU_TENSOR(totals),
                                    GPU_JOB(gpu_convolution_job)) {
  const spec_u32 own = gpu_item_of(slice), cells = gpu_cell_count(&job);
  if (own >= cells) return;
  float total = job.first_run > 0 ? GPU_ARRAY(float, totals)[own] : 0.0f;
  for (spec_u32 n = 0; n < job.runs; ++n) total += GPU_ARRAY(float, sums)[n * cells + own];
  if (gpu_terms_of(&job, job.runs - 1).end < job.terms.count) {
    GPU_ARRAY(float, totals)[own] = total;
    return;
  }
  spec_u32 number = own;
  const gpu_cell cell = gpu_take_cell(&job, &number);
  const gpu_spot row = gpu_spot_of(&job.rows, cell.row);
  const gpu_ends ends = GPU_ENDS(cell.group, row);
  gpu_finish_cell(&job, ends, cell.col, total);
}

#endif  // SOFTHALF_OPS_CONVOLUTION_DEVICE_H_
