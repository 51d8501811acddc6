// Sampling, with a team for each row of logits. Weights are integers, so their sums need no order.
// Nothing is sorted: each threshold is found bit by bit, with one sum over the row for each.
#ifndef SOFTHALF_OPS_RANDOM_DEVICE_SAMPLE_H_
#define SOFTHALF_OPS_RANDOM_DEVICE_SAMPLE_H_

#include "gpu/device/walk.h"

typedef struct {
  gpu_pair_walk rows;
  gpu_random random, second;
  gpu_teams teams;
  spec_u32 row_count, cols;
  spec_u32 top_bit;  // the highest that a token's number may have
  spec_u32 draws;    // or else it takes the largest
  spec_u32 top_k;    // 0 if it keeps all
  float temperature, top_p;
} gpu_sample_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"
#include "spec/distributions.h"

typedef struct {
  gpu_line logits;
  spec_u32 cols;  // 0 if no draw is needed
  float largest, temperature;
  spec_u32 least;  // the key of the least logit that is kept
} gpu_candidates;

// Of the kept tokens from `begin` to `end`: their count, or their weight.
SPEC_FUNCTION spec_u64 gpu_tally(gpu_team team, gpu_candidates row, int weighs, spec_u32 begin,
                                 spec_u32 end) {
  const spec_u32 first = begin / GPU_OCTET * GPU_OCTET;
  end = gpu_min(end, row.cols);
  spec_u64 own = 0;
  GPU_FOR_OCTETS (team, place, end - gpu_min(first, end)) {
    const spec_u32 col = first + place;
    gpu_octet x = gpu_load(row.logits, col, end);
    GPU_ROLLED
    for (spec_u32 i = col; i < gpu_min(col + GPU_OCTET, end); ++i, x = gpu_turn(x, 0.0f)) {
      if (i >= begin && gpu_rank_of(x.at[0], 0, 1, 0) >> 32 >= row.least)
        own += weighs ? spec_token_weight(x.at[0], row.largest, row.temperature) : 1;
    }
  }
  return gpu_team_combine(team, GPU_TOTAL, own);
}

// Raises `least` as far as leaves a tally of `wanted`. Unless it `applies`, there is one idle turn.
SPEC_FUNCTION spec_u32 gpu_cut_off(gpu_team team, gpu_candidates row, int weighs, spec_u64 wanted,
                                   int applies) {
  const spec_u32 dtype = row.logits.dtype, floor = row.least;
  const spec_u32 last = !applies            ? SPEC_SIGN
                        : dtype == GPU_BF16 ? 1u << 16
                        : dtype == GPU_FP16 ? 1u << 13
                                            : 1;
  spec_u32 found = 0, bit = SPEC_SIGN;
  do {
    row.least = gpu_max(found | bit, floor);
    if (gpu_tally(team, row, weighs, 0, applies ? row.cols : 0) >= wanted) found |= bit;
    bit /= 2;
  } while (bit >= last);
  return applies ? gpu_max(found, floor) : floor;
}

GPU_KERNEL gpu_sample(GPU_TENSOR(logits), GPU_TENSOR(tokens), GPU_JOB_WITH_LOCAL(gpu_sample_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  const spec_u32 cols = team.number < job.row_count ? job.cols : 0;
  const gpu_line logits = GPU_AT(logits, gpu_walk_pair_to(&job.rows, team.number).of[0]);
  spec_u64 best = 0;
  GPU_FOR_OCTETS (team, col, cols) {
    const gpu_octet x = gpu_load(logits, col, cols);
    GPU_FOR_LANES (i, GPU_OCTET) {
      if (col + i < cols)
        best = gpu_combine_pair(GPU_MAXIMUM, best, gpu_rank_of(x.at[i], 0, 1, col + i));
    }
  }
  best = gpu_team_combine(team, GPU_MAXIMUM, best);
  const float largest = gpu_value_of_rank(best, 0);
  const int has_token = !gpu_is_nan(largest) && spec_bits(largest) != SPEC_MINUS_INFINITY;
  const int draws = job.draws != 0;

  gpu_candidates row = {logits, has_token && draws ? cols : 0, largest, job.temperature, 0};
  row.least = gpu_cut_off(team, row, 0, job.top_k, draws && job.top_k != 0);
  const int has_top_p = draws && job.top_p < 1.0f;
  const spec_u64 all = gpu_tally(team, row, 1, 0, has_top_p ? cols : 0);
  row.least = gpu_cut_off(team, row, 1, spec_share_of_weight(all, job.top_p), has_top_p);
  const spec_u64 total = gpu_tally(team, row, 1, 0, cols);
  const spec_u64 random = (spec_u64)gpu_random_word(job.random, team.number) << 32 |
                          gpu_random_word(job.second, team.number);
  // The last token with no more than `point` of the weight before it.
  spec_u64 point = total != 0 ? random % total : 0;
  spec_u32 token = 0, bit = draws ? job.top_bit : 0;
  do {
    const spec_u64 skipped = gpu_tally(team, row, 1, token, token + bit);
    if (skipped <= point) {
      point -= skipped;
      token += bit;
    }
    bit /= 2;
  } while (bit > 0);
  if (cols > 0 && team.rank == 0)
    gpu_put_index(GPU_FLAT(tokens), team.number,
                  !has_token ? -1 : (int)(draws ? token : gpu_index_of_rank(best)));
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_OPS_RANDOM_DEVICE_SAMPLE_H_
