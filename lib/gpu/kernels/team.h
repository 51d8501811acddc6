// Row sums in the order of spec/sums.h. A team of 16 items takes a row, one partial sum each. In a
// smaller group there is one team, whose items take several.
//
// Every item of a group must reach every gpu_team_ function, so a team with nothing to do runs
// along with a row of no columns. Column j always belongs to the same item, which makes it safe to
// write a row in place.
#ifndef SOFTHALF_GPU_KERNELS_TEAM_H_
#define SOFTHALF_GPU_KERNELS_TEAM_H_

#include "gpu/kernels/tensor.h"
#include "spec/sums.h"

#define GPU_TEAM_MEMORY(name) GPU_LOCAL_ARRAY(spec_u32, name, 2 * GPU_MAX_GROUP)

typedef struct {
  GPU_LOCAL spec_u32* words;  // two for each partial sum
  spec_u32 rank, size;
  spec_u32 number;  // in the whole call
} gpu_team;

#define GPU_FOR_EACH(team, i, count) for (spec_u32 i = (team).rank; i < (count); i += (team).size)

// Sets the partial sums of `term`, an expression in `j`. gpu_team_sum then merges them.
#define GPU_PARTIAL_SUMS(team, j, count, term)                      \
  GPU_FOR_EACH (team, lane, SPEC_ROW_LANES) {                       \
    spec_sum partial = {0.0f, 0.0f};                                \
    for (spec_u32 j = lane; j < (count); j += SPEC_ROW_LANES)       \
      partial = spec_sum_add(partial, term);                        \
    (team).words[lane] = spec_bits(partial.value);                  \
    (team).words[SPEC_ROW_LANES + lane] = spec_bits(partial.error); \
  }

SPEC_FUNCTION gpu_team gpu_join(GPU_LOCAL spec_u32* memory, gpu_slice slice) {
  const spec_u32 size = gpu_min(gpu_group_size(), SPEC_ROW_LANES);
  const spec_u32 first_word = gpu_item() / SPEC_ROW_LANES * 2 * SPEC_ROW_LANES;
  const gpu_team team = {memory + first_word, gpu_item() % SPEC_ROW_LANES, size,
                         gpu_group_of(slice) * (gpu_group_size() / size) + gpu_item() / size};
  return team;
}

// The columns of the team's row.
SPEC_FUNCTION spec_u32 gpu_columns(gpu_team team, gpu_shape shape) {
  return team.number < shape.all_rows ? shape.cols : 0;
}

SPEC_FUNCTION float gpu_team_sum(gpu_team team) {
  spec_sum sums[SPEC_ROW_LANES];
  gpu_local_barrier();
  GPU_UNROLL
  for (int lane = 0; lane < SPEC_ROW_LANES; ++lane) {
    sums[lane].value = spec_float(team.words[lane]);
    sums[lane].error = spec_float(team.words[SPEC_ROW_LANES + lane]);
  }
  const float sum = spec_sum_finish(sums, SPEC_ROW_LANES);
  gpu_local_barrier();
  return sum;
}

enum { GPU_TOTAL, GPU_MAXIMUM };

// The total or the maximum of a word from each item.
SPEC_FUNCTION spec_u32 gpu_team_combine(gpu_team team, int how, spec_u32 word) {
  team.words[team.rank] = word;
  gpu_local_barrier();
  spec_u32 result = 0;
  for (spec_u32 i = 0; i < team.size; ++i) {
    result = how == GPU_TOTAL ? result + team.words[i] : gpu_max(result, team.words[i]);
  }
  gpu_local_barrier();
  return result;
}

#endif  // SOFTHALF_GPU_KERNELS_TEAM_H_
