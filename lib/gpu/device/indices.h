// The check of a call's indices.
#ifndef SOFTHALF_GPU_DEVICE_INDICES_H_
#define SOFTHALF_GPU_DEVICE_INDICES_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_index_rule rule;
  gpu_teams teams;
  spec_u32 padding;
} gpu_check_job;

#ifdef GPU_KERNEL
#include "gpu/device/team.h"

// One team, whose terms are the indices. It sets the state for the kernels that follow.
GPU_KERNEL gpu_check_indices(GPU_TENSOR(indices), GPU_TENSOR(state),
                             GPU_JOB_WITH_LOCAL(gpu_check_job)) {
  const gpu_team team = gpu_join(GPU_LOCAL_MEMORY, job.teams, slice);
  spec_u64 counts = 0;  // of the bad ones in the upper half, and of the good in the lower
  GPU_FOR_EACH (team, i, slice.end - slice.begin) {
    const spec_u64 index = gpu_get_index(GPU_FLAT(indices), slice.begin + i);
    if (job.rule.ignores == 0 || index != job.rule.ignore_index)
      counts += index < job.rule.entries ? 1 : (spec_u64)1 << 32;
  }
  counts = gpu_team_combine(team, GPU_TOTAL, counts);
  if (team.rank != 0) return;
  const spec_u32 counted = (spec_u32)counts, bad = (spec_u32)(counts >> 32);
  GPU_GLOBAL spec_u32* state = GPU_ARRAY(spec_u32, state);
  state[GPU_COUNTED] = (slice.begin > 0 ? state[GPU_COUNTED] : 0) + counted;
  state[GPU_VETOED] = (slice.begin > 0 ? state[GPU_VETOED] : 0) | bad;
  if (bad != 0) state[GPU_RAISED] |= GPU_BAD_INDEX;
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_GPU_DEVICE_INDICES_H_
