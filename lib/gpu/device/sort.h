// A stable sort of indices, so that what shares one can be summed in order.
#ifndef SOFTHALF_GPU_DEVICE_SORT_H_
#define SOFTHALF_GPU_DEVICE_SORT_H_

#include "gpu/device/abi.h"

typedef struct {
  gpu_index_rule rule;
  spec_u32 count;
  spec_u32 sorted_bits, merged_bits;  // logarithms of a run's length, before and after
  spec_u32 padding;
} gpu_sort_job;

#ifdef GPU_KERNEL
#include "gpu/device/tensor.h"

// A key is an index in its upper half, and its place in the lower. No two are equal.
#define GPU_IGNORED_ENTRY 0xFFFFFFFFu

// `source` is the indices while the runs have length 1, and otherwise keys.
SPEC_FUNCTION spec_u64 gpu_sort_key(gpu_line source, gpu_sort_job job, spec_u32 i) {
  const spec_u64 value = gpu_get_index(source, i);
  if (job.sorted_bits > 0) return value;
  return (job.rule.ignores != 0 && value == job.rule.ignore_index ? GPU_IGNORED_ENTRY : value)
             << 32 |
         i;
}

// One pass of a merge sort that needs neither atomics nor barriers. An item for each key counts the
// smaller ones in each run by bisection, and so knows its place.
GPU_KERNEL gpu_merge_keys(GPU_TENSOR(source), GPU_TENSOR(keys), GPU_JOB(gpu_sort_job)) {
  const spec_u32 own = gpu_item_of(slice), length = 1u << job.sorted_bits;
  if (own >= job.count) return;
  const spec_u64 key = gpu_sort_key(GPU_FLAT(source), job, own);
  const spec_u32 first = own >> job.merged_bits << job.merged_bits;
  const spec_u32 end = first + gpu_min(job.count - first, 1u << job.merged_bits);
  spec_u32 place = first;
  for (spec_u32 run = first; run < end; run += length) {
    spec_u32 low = run, high = gpu_min(run + length, end);
    while (low < high) {
      const spec_u32 middle = (low + high) / 2;
      if (gpu_sort_key(GPU_FLAT(source), job, middle) < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place += low - run;
  }
  GPU_ARRAY(spec_u64, keys)[place] = key;
}
#endif  // GPU_KERNEL

#endif  // SOFTHALF_GPU_DEVICE_SORT_H_
