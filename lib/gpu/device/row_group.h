// Row sums in the order of spec/sums.h. A row group of 16 items takes a row, one partial sum each.
// In a smaller group there is one row group, whose items take several.
//
// Every item of a group must reach every gpu_row_ function, so a row group with nothing to do runs
// along with a row of no columns. Column j always belongs to the same item, which makes it safe to
// write a row in place.
#ifndef SOFTHALF_GPU_DEVICE_ROW_GROUP_H_
#define SOFTHALF_GPU_DEVICE_ROW_GROUP_H_

#include "gpu/device/tensor.h"
#include "spec/sums.h"

#define GPU_ROW_GROUP_MEMORY(name) GPU_LOCAL_ARRAY(spec_u32, name, 2 * GPU_MAX_GROUP)

typedef struct {
  GPU_LOCAL spec_u32* words;  // two for each partial sum
  spec_u32 rank, size;
  spec_u32 number;  // in the whole call
} gpu_row_group;

#define GPU_FOR_EACH(row_group, i, count) \
  for (spec_u32 i = (row_group).rank; i < (count); i += (row_group).size)

// Sets the partial sums of `term`, an expression in `j`. gpu_row_sum then merges them.
#define GPU_PARTIAL_SUMS(row_group, j, count, term)                      \
  GPU_FOR_EACH (row_group, lane, SPEC_ROW_LANES) {                       \
    spec_sum partial = {0.0f, 0.0f};                                     \
    for (spec_u32 j = lane; j < (count); j += SPEC_ROW_LANES)            \
      partial = spec_sum_add(partial, term);                             \
    (row_group).words[lane] = spec_bits(partial.value);                  \
    (row_group).words[SPEC_ROW_LANES + lane] = spec_bits(partial.error); \
  }

SPEC_FUNCTION gpu_row_group gpu_join(GPU_LOCAL spec_u32* memory, gpu_slice slice) {
  const spec_u32 size = gpu_min(gpu_group_size(), SPEC_ROW_LANES);
  const spec_u32 first_word = gpu_item() / SPEC_ROW_LANES * 2 * SPEC_ROW_LANES;
  const gpu_row_group row_group = {
      memory + first_word, gpu_item() % SPEC_ROW_LANES, size,
      gpu_group_of(slice) * (gpu_group_size() / size) + gpu_item() / size};
  return row_group;
}

// The columns of the row group's row.
SPEC_FUNCTION spec_u32 gpu_columns(gpu_row_group row_group, gpu_shape shape) {
  return row_group.number < shape.all_rows ? shape.cols : 0;
}

SPEC_FUNCTION float gpu_row_sum(gpu_row_group row_group) {
  spec_sum sums[SPEC_ROW_LANES];
  gpu_local_barrier();
  GPU_UNROLL
  for (int lane = 0; lane < SPEC_ROW_LANES; ++lane) {
    sums[lane].value = spec_float(row_group.words[lane]);
    sums[lane].error = spec_float(row_group.words[SPEC_ROW_LANES + lane]);
  }
  const float sum = spec_sum_finish(sums, SPEC_ROW_LANES);
  gpu_local_barrier();
  return sum;
}

enum { GPU_TOTAL, GPU_MAXIMUM };

// The total or the maximum of a word from each item.
SPEC_FUNCTION spec_u32 gpu_row_combine(gpu_row_group row_group, int how, spec_u32 word) {
  row_group.words[row_group.rank] = word;
  gpu_local_barrier();
  spec_u32 result = 0;
  for (spec_u32 i = 0; i < row_group.size; ++i) {
    result = how == GPU_TOTAL ? result + row_group.words[i] : gpu_max(result, row_group.words[i]);
  }
  gpu_local_barrier();
  return result;
}

#endif  // SOFTHALF_GPU_DEVICE_ROW_GROUP_H_
