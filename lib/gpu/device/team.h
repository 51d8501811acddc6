// A team is the items of a group that share a row: all of them if it is long. They take its octets
// in turn, so that an element always belongs to the same item and a row can be written in place.
//
// The order of spec/sums.h has only 16 chains. So the whole team computes a chunk of terms into
// local memory, and one item for each chain then adds them up.
//
// Every item of a group must reach every function that takes a team. A team with nothing to do runs
// along with a row of no columns.
#ifndef SOFTHALF_GPU_DEVICE_TEAM_H_
#define SOFTHALF_GPU_DEVICE_TEAM_H_

#include "gpu/device/octet.h"
#include "spec/norm.h"

typedef struct {
  GPU_LOCAL float* terms;      // of a chunk
  GPU_LOCAL spec_sum* chains;  // SPEC_ROW_LANES of them
  spec_u32 rank, size;
  spec_u32 chunk;   // a multiple of 128
  spec_u32 number;  // in the whole call
} gpu_team;

SPEC_FUNCTION gpu_team gpu_join(GPU_LOCAL float* memory, gpu_teams teams, gpu_slice slice) {
  const spec_u32 size = 1u << teams.size_bits, count = 1u << teams.count_bits;
  const spec_u32 own = teams.take_turns ? gpu_item() & (count - 1) : gpu_item() >> teams.size_bits;
  GPU_LOCAL float* terms = memory + own * GPU_TEAM_WORDS(size, teams.take_turns);
  const gpu_team team = {
      terms,
      (GPU_LOCAL spec_sum*)(terms + GPU_TEAM_CHUNK(size)),
      teams.take_turns ? gpu_item() >> teams.count_bits : gpu_item() & (size - 1),
      size,
      GPU_TEAM_CHUNK(size),
      gpu_group_of(slice) * count + own};
  return team;
}

// The columns of the team's row.
SPEC_FUNCTION spec_u32 gpu_columns(gpu_team team, gpu_shape shape) {
  return team.number < shape.all_rows ? shape.cols : 0;
}

#define GPU_FOR_EACH(team, i, count) for (spec_u32 i = (team).rank; i < (count); i += (team).size)

// `col` is where each of the item's octets starts.
#define GPU_FOR_OCTETS(team, col, cols) \
  for (spec_u32 col = (team).rank * GPU_OCTET; col < (cols); col += (team).size * GPU_OCTET)

// How the chains take terms: as spec_sum_add does, the same after a norm's fold, by plain
// additions, or the same in a reduction's rounds.
enum { GPU_COMPENSATED, GPU_FOLDED, GPU_PLAIN, GPU_ROUNDS };

// Adds `count` staged terms to their chains, which start from +0 unless this chunk `continues`.
SPEC_FUNCTION void gpu_add_chunk(gpu_team team, int order, spec_u32 count, int continues) {
  gpu_local_barrier();
  GPU_FOR_EACH (team, lane, SPEC_ROW_LANES) {
    spec_sum sum = {0.0f, 0.0f};
    if (continues) sum = team.chains[lane];
    if (order == GPU_FOLDED) {
      for (spec_u32 block = 0; block < count; block += 4 * SPEC_NORM_FOLD) {
        GPU_FOR_LANES (i, SPEC_NORM_FOLD / SPEC_ROW_LANES) {
          GPU_LOCAL const float* t = team.terms + (block + i * SPEC_ROW_LANES + lane);
          sum = spec_sum_add(sum, (t[0] + t[32]) + (t[64] + t[96]));
        }
      }
    } else if (order == GPU_ROUNDS) {
      for (spec_u32 i = lane; i < count; i += SPEC_REDUCE_ROUND) {
        GPU_LOCAL const float* t = team.terms + i;
        sum.value += (t[0] + t[16]) + (t[32] + t[48]);
      }
    } else {
      for (spec_u32 i = lane; i < count; i += SPEC_ROW_LANES) {
        if (order == GPU_PLAIN) sum.value += team.terms[i];
        if (order == GPU_COMPENSATED) sum = spec_sum_add(sum, team.terms[i]);
      }
    }
    team.chains[lane] = sum;
  }
  gpu_local_barrier();
}

// Leaves a row's partial sums in the chains. `octet` gives the terms at `col`, with +0 from `cols`
// on if they are folded or in rounds. `most` is the same for the whole group, and no less than any
// team's `cols`.
//
// The loop runs at least once: a barrier that may be skipped costs some compilers dearly.
#define GPU_PARTIAL_SUMS(team, order, most, col, cols, octet)                                    \
  {                                                                                              \
    spec_u32 done = 0;                                                                           \
    do {                                                                                         \
      GPU_FOR_OCTETS (team, place, (team).chunk) {                                               \
        const spec_u32 col = done + place;                                                       \
        gpu_octet staged = gpu_splat(0.0f);                                                      \
        if (col < (cols)) staged = (octet);                                                      \
        gpu_set_local((team).terms + place, staged);                                             \
      }                                                                                          \
      gpu_add_chunk(team, order, gpu_min((cols) - gpu_min(done, cols), (team).chunk), done > 0); \
      done += (team).chunk;                                                                      \
    } while (done < (most));                                                                     \
  }

// Merges the chains by halving, and gives every item the result.
SPEC_FUNCTION float gpu_team_sum(gpu_team team, int order) {
  if (team.rank == 0) {
    spec_sum sums[SPEC_ROW_LANES];
    GPU_FOR_LANES (lane, SPEC_ROW_LANES) sums[lane] = team.chains[lane];
    GPU_FOR_LANES (step, 4) {
      const spec_u32 width = SPEC_ROW_LANES / 2 >> step;
      GPU_FOR_LANES (j, SPEC_ROW_LANES / 2) {
        if (j < width && order == GPU_PLAIN) sums[j].value += sums[j + width].value;
        if (j < width && order != GPU_PLAIN) sums[j] = spec_sum_merge(sums[j], sums[j + width]);
      }
    }
    team.chains[0].value = order == GPU_PLAIN ? sums[0].value : spec_sum_result(sums[0]);
  }
  gpu_local_barrier();
  // The chains are next written after a barrier.
  return team.chains[0].value;
}

enum { GPU_TOTAL, GPU_MAXIMUM };

SPEC_FUNCTION spec_u64 gpu_combine_pair(int how, spec_u64 a, spec_u64 b) {
  return how == GPU_TOTAL ? a + b : a > b ? a : b;
}

// The total or the maximum of a number from each item, by a tree of two levels.
SPEC_FUNCTION spec_u64 gpu_team_combine(gpu_team team, int how, spec_u64 own) {
  GPU_LOCAL spec_u64* numbers = (GPU_LOCAL spec_u64*)team.terms;
  GPU_LOCAL spec_u64* branches = (GPU_LOCAL spec_u64*)team.chains;
  numbers[team.rank] = own;
  gpu_local_barrier();
  if (team.rank < SPEC_ROW_LANES) {
    for (spec_u32 i = team.rank + SPEC_ROW_LANES; i < team.size; i += SPEC_ROW_LANES)
      own = gpu_combine_pair(how, own, numbers[i]);
    branches[team.rank] = own;
  }
  gpu_local_barrier();
  spec_u64 result = 0;
  for (spec_u32 i = 0; i < gpu_min(team.size, SPEC_ROW_LANES); ++i)
    result = gpu_combine_pair(how, result, branches[i]);
  return result;
}

// Whether any team of the group says so. Each answers in the gap after its chains.
SPEC_FUNCTION int gpu_any_team(GPU_LOCAL const float* memory, gpu_teams teams, gpu_team team,
                               int answer) {
  const spec_u32 gap = team.chunk + 2 * SPEC_ROW_LANES;
  if (team.rank == 0) team.terms[gap] = answer ? 1.0f : 0.0f;
  gpu_local_barrier();
  int any = 0;
  for (spec_u32 i = 0; i < 1u << teams.count_bits; ++i)
    any |= memory[i * GPU_TEAM_WORDS(team.size, teams.take_turns) + gap] != 0.0f;
  return any;
}

// Words that order like the values, from -Inf to +Inf.
SPEC_FUNCTION spec_u32 gpu_key_of(float x) { return spec_order_key(x) + SPEC_KEY_OFFSET; }
SPEC_FUNCTION float gpu_value_of(spec_u32 key) { return spec_value_of_key(key - SPEC_KEY_OFFSET); }

// The best element has the highest rank: a NaN, or else the largest or the least, and of those the
// first.
SPEC_FUNCTION spec_u64 gpu_rank_of(float x, int is_least, int zeros_are_equal, spec_u32 index) {
  const spec_u32 bits = spec_bits(x) ^ (is_least ? SPEC_SIGN : 0);
  const spec_u32 key = gpu_key_of(spec_float(zeros_are_equal && bits == SPEC_SIGN ? 0 : bits));
  return (spec_u64)(gpu_is_nan(x) ? 0xFFFFFFFFu : key) << 32 | ~index;
}

SPEC_FUNCTION float gpu_value_of_rank(spec_u64 rank, int is_least) {
  return spec_float(spec_bits(gpu_value_of((spec_u32)(rank >> 32))) ^ (is_least ? SPEC_SIGN : 0));
}

SPEC_FUNCTION spec_u32 gpu_index_of_rank(spec_u64 rank) { return ~(spec_u32)rank; }

#endif  // SOFTHALF_GPU_DEVICE_TEAM_H_
