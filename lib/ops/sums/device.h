// The kernels of sums along rows and columns.
#ifndef SOFTHALF_OPS_SUMS_DEVICE_H_
#define SOFTHALF_OPS_SUMS_DEVICE_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_shape shape;
  gpu_teams teams;
} gpu_sums_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"
#include "ops/norm/device_statistics.h"

GPU_KERNEL gpu_row_sums(GPU_TENSOR(x), GPU_TENSOR(y), GPU_JOB_WITH_LOCAL(gpu_sums_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const gpu_position at = gpu_row_position(job.shape, team.number);
  const spec_u32 cols = gpu_columns(team, job.shape);
  GPU_PARTIAL_SUMS(team, GPU_COMPENSATED, job.shape.cols, col, cols,
                   gpu_load(GPU_ROW(x, at), col, cols));
  const float sum = gpu_team_sum(team, GPU_COMPENSATED);
  if (team.number < job.shape.all_rows && team.rank == 0)
    gpu_put_sum(GPU_ROW(y, at), 0, job.shape.flags, sum);
}

// A column is one chain. A group is one team, which takes a strip of 16 columns: all its items load
// a tile of rows, and its chains are the columns.
//
// With statistics, each term is multiplied by the normalised x, which gives a norm's dweight.
GPU_KERNEL gpu_column_sums(GPU_TENSOR(terms), GPU_TENSOR(x), GPU_TENSOR(statistics), GPU_TENSOR(y),
                           GPU_TENSOR(carry), GPU_JOB_WITH_LOCAL(gpu_sums_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const spec_u32 cols = job.shape.cols, strips = (cols + SPEC_ROW_LANES - 1) / SPEC_ROW_LANES;
  const gpu_position strip = {team.number / strips, 0, team.number % strips * SPEC_ROW_LANES, 0};
  GPU_GLOBAL spec_sum* carried = GPU_ARRAY(spec_sum, carry) + (size_t)gpu_group() * SPEC_ROW_LANES;
  GPU_FOR_EACH (team, lane, SPEC_ROW_LANES) {
    const spec_sum none = {0.0f, 0.0f};
    team.chains[lane] = none;
    if (slice.begin > 0) team.chains[lane] = carried[lane];
  }
  spec_u32 first = slice.begin;
  do {
    const spec_u32 count = gpu_min(slice.end - first, team.chunk / SPEC_ROW_LANES) * SPEC_ROW_LANES;
    GPU_FOR_OCTETS (team, place, count) {
      const spec_u32 row = first + place / SPEC_ROW_LANES, col = strip.col + place % SPEC_ROW_LANES;
      const gpu_position at = gpu_row_position(job.shape, strip.matrix * slice.length + row);
      gpu_octet t = gpu_load(GPU_ROW(terms, at), col, cols);
      if (GPU_HAS(statistics)) {
        const gpu_octet n = gpu_normalised(gpu_saved_norm(GPU_FLAT(statistics), row),
                                           gpu_load(GPU_ROW(x, at), col, cols));
        GPU_FOR_LANES (i, GPU_OCTET) t.at[i] *= n.at[i];
      }
      gpu_set_local(team.terms + place, t);
    }
    gpu_add_chunk(team, GPU_COMPENSATED, count, 1);
    first += team.chunk / SPEC_ROW_LANES;
  } while (first < slice.end);
  GPU_FOR_EACH (team, lane, SPEC_ROW_LANES) {
    if (slice.end < slice.length) {
      carried[lane] = team.chains[lane];
    } else if (strip.col + lane < cols) {
      gpu_put_sum(GPU_ROW(y, strip), strip.col + lane, job.shape.flags,
                  spec_sum_result(team.chains[lane]));
    }
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_SUMS_DEVICE_H_
