// Passes over a whole tensor: a team for each block, then one item that adds the blocks up.
#ifndef SOFTHALF_OPS_STATISTICS_DEVICE_H_
#define SOFTHALF_OPS_STATISTICS_DEVICE_H_

#include "gpu/device/abi.h"

// A pass leaves GPU_STATISTICS_WORDS words for each block: the classes of softhalf_fp16_range in
// its order, and the pattern of the largest finite magnitude. gpu_square_blocks leaves two.
enum { GPU_NON_FINITE_CLASS = 5, GPU_LARGEST, GPU_STATISTICS_WORDS };
enum {
  GPU_STATISTICS_SQUARES,
  GPU_STATISTICS_NON_FINITE,
  GPU_STATISTICS_RANGE,
  GPU_STATISTICS_VETO
};

typedef struct {
  spec_u32 count, goal;
  gpu_teams teams;
} gpu_statistics_job;

#ifdef GPU_KERNEL
#include "gpu/device/integer_float.h"
#include "gpu/device/team.h"

// The elements of the team's block, which starts at `first`.
SPEC_FUNCTION spec_u32 gpu_block_size(spec_u32 first, gpu_statistics_job job) {
  return first < job.count ? gpu_min(job.count - first, SPEC_SQUARES_BLOCK) : 0;
}

SPEC_FUNCTION gpu_octet gpu_squares(gpu_octet x) {
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] *= x.at[i];
  return x;
}

// Leaves the sum of each block's scaled squares, and its scale.
GPU_KERNEL gpu_square_blocks(GPU_TENSOR(values), GPU_TENSOR(blocks),
                             GPU_JOB_WITH_LOCAL(gpu_statistics_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const spec_u32 first = team.number * SPEC_SQUARES_BLOCK, count = gpu_block_size(first, job);
  const gpu_line values = GPU_AT(values, first);
  spec_u32 largest = 0;
  GPU_FOR_OCTETS (team, col, count) {
    const gpu_octet x = gpu_load(values, col, count);
    GPU_FOR_LANES (i, GPU_OCTET) largest = gpu_max(largest, gpu_magnitude(x.at[i]));
  }
  const float scale = spec_squares_scale((spec_u32)gpu_team_combine(team, GPU_MAXIMUM, largest));
  GPU_PARTIAL_SUMS(team, GPU_PLAIN, gpu_block_size(0, job), col, count,
                   gpu_squares(gpu_times(gpu_load(values, col, count), scale)));
  const float sum = gpu_team_sum(team, GPU_PLAIN);
  if (count == 0 || team.rank != 0) return;
  GPU_GLOBAL float* block = GPU_ARRAY(float, blocks) + (size_t)team.number * GPU_STATISTICS_WORDS;
  block[0] = sum;
  block[1] = scale;
}

// Which count of softhalf_fp16_range a magnitude belongs to.
SPEC_FUNCTION spec_u32 gpu_fp16_class(spec_u32 magnitude) {
  return (magnitude > 0 ? 1u : 0u) + (magnitude > SPEC_FP16_VANISHES ? 1u : 0u) +
         (magnitude >= SPEC_FP16_STAYS_NORMAL ? 1u : 0u) +
         (magnitude >= SPEC_FP16_OVERFLOW ? 1u : 0u) + (magnitude >= SPEC_INFINITY ? 1u : 0u);
}

GPU_KERNEL gpu_classify_blocks(GPU_TENSOR(values), GPU_TENSOR(blocks),
                               GPU_JOB_WITH_LOCAL(gpu_statistics_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const spec_u32 first = team.number * SPEC_SQUARES_BLOCK, count = gpu_block_size(first, job);
  // A block's count fits 16 bits, so `low` holds those of four classes, and `high` the rest.
  spec_u64 low = 0, high = 0;
  spec_u32 largest = 0;
  GPU_FOR_OCTETS (team, col, count) {
    const gpu_octet x = gpu_load(GPU_AT(values, first), col, count);
    GPU_FOR_LANES (i, GPU_OCTET) {
      const spec_u32 magnitude = gpu_magnitude(x.at[i]), kind = gpu_fp16_class(magnitude);
      const spec_u64 one = (spec_u64)(col + i < count ? 1 : 0) << (kind % 4 * 16);
      low += kind < 4 ? one : 0;
      high += kind < 4 ? 0 : one;
      if (kind != GPU_NON_FINITE_CLASS) largest = gpu_max(largest, magnitude);
    }
  }
  low = gpu_team_combine(team, GPU_TOTAL, low);
  high = gpu_team_combine(team, GPU_TOTAL, high);
  largest = (spec_u32)gpu_team_combine(team, GPU_MAXIMUM, largest);
  GPU_GLOBAL spec_u32* block =
      GPU_ARRAY(spec_u32, blocks) + (size_t)team.number * GPU_STATISTICS_WORDS;
  GPU_FOR_EACH (team, kind, count > 0 ? (spec_u32)GPU_STATISTICS_WORDS : 0) {
    const spec_u64 counts = kind < 4 ? low : high;
    block[kind] = kind == GPU_LARGEST ? largest : (spec_u32)(counts >> (kind % 4 * 16)) & 0xFFFFu;
  }
}

// The total of one word of the slice's blocks, or for GPU_LARGEST the maximum.
SPEC_FUNCTION spec_u32 gpu_over_blocks(GPU_GLOBAL const spec_u32* blocks, gpu_slice slice,
                                       spec_u32 kind) {
  spec_u32 result = 0;
  for (spec_u32 i = slice.begin; i < slice.end; ++i) {
    const spec_u32 word = blocks[i * GPU_STATISTICS_WORDS + kind];
    result = kind == GPU_LARGEST ? gpu_max(result, word) : result + word;
  }
  return result;
}

// One item, whose terms are the blocks. For GPU_STATISTICS_VETO, `result` is the state.
// NOLINTNEXTLINE(readability-non-const-parameter)
GPU_KERNEL gpu_finish_statistics(GPU_TENSOR(blocks), GPU_TENSOR(result),
                                 GPU_JOB(gpu_statistics_job)) {
  GPU_GLOBAL const spec_u32* blocks = GPU_ARRAY(spec_u32, blocks);
  GPU_GLOBAL spec_u64* result = GPU_ARRAY(spec_u64, result);
  if (job.goal == GPU_STATISTICS_SQUARES) {
    spec_u64 sum = *result;
    for (spec_u32 i = slice.begin; i < slice.end; ++i) {
      GPU_GLOBAL const spec_u32* block = blocks + (size_t)i * GPU_STATISTICS_WORDS;
      const int power = (int)(block[1] >> 23) - 127;
      sum = gpu_add_fp64(sum, gpu_widen_to_fp64(spec_float(block[0]), -2 * power));
    }
    *result = sum;
  } else if (job.goal == GPU_STATISTICS_RANGE) {
    for (spec_u32 kind = 0; kind < GPU_LARGEST; ++kind) {
      result[kind] += gpu_over_blocks(blocks, slice, kind);
    }
    const spec_u64 largest =
        gpu_widen_to_fp64(spec_float(gpu_over_blocks(blocks, slice, GPU_LARGEST)), 0);
    if (largest > result[GPU_LARGEST]) result[GPU_LARGEST] = largest;
  } else if (job.goal == GPU_STATISTICS_NON_FINITE) {
    *result += gpu_over_blocks(blocks, slice, GPU_NON_FINITE_CLASS);
  } else {
    GPU_GLOBAL spec_u32* state = GPU_ARRAY(spec_u32, result);
    const spec_u32 found = gpu_over_blocks(blocks, slice, GPU_NON_FINITE_CLASS);
    state[GPU_VETOED] = (slice.begin > 0 ? state[GPU_VETOED] : 0) | found;
    if (found != 0) state[GPU_RAISED] |= GPU_NON_FINITE;
  }
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_STATISTICS_DEVICE_H_
