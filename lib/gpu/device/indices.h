// The check of a call's indices.
#ifndef SOFTHALF_GPU_DEVICE_INDICES_H_
#define SOFTHALF_GPU_DEVICE_INDICES_H_

#include "gpu/device/tensor.h"

// One group, whose terms are the indices. It sets the state for the kernels that follow.
GPU_KERNEL gpu_check_indices(GPU_TENSOR(indices), GPU_TENSOR(state), gpu_slice slice,
                             gpu_index_job job) {
  GPU_LOCAL_ARRAY(spec_u32, counts, 2 * GPU_MAX_GROUP);
  spec_u32 counted = 0, bad = 0;
  for (spec_u32 i = slice.begin + gpu_item(); i < slice.end; i += gpu_group_size()) {
    const spec_u64 index = gpu_get_index(GPU_FLAT(indices), i);
    if (index == job.ignore_index) continue;
    ++counted;
    if (index >= job.entries) bad = 1;
  }
  counts[gpu_item()] = counted;
  counts[GPU_MAX_GROUP + gpu_item()] = bad;
  gpu_local_barrier();
  if (gpu_item() != 0) return;
  GPU_GLOBAL spec_u32* state = GPU_ARRAY(spec_u32, state);
  for (spec_u32 i = 1; i < gpu_group_size(); ++i) {
    counted += counts[i];
    bad |= counts[GPU_MAX_GROUP + i];
  }
  state[GPU_COUNTED] = (slice.begin > 0 ? state[GPU_COUNTED] : 0) + counted;
  state[GPU_VETOED] = (slice.begin > 0 ? state[GPU_VETOED] : 0) | bad;
  if (bad != 0) state[GPU_RAISED] |= GPU_BAD_INDEX;
}

#endif  // SOFTHALF_GPU_DEVICE_INDICES_H_
