// What several operations put into their plans.
#ifndef SOFTHALF_GPU_JOBS_H_
#define SOFTHALF_GPU_JOBS_H_

#include <algorithm>

#include "gpu/device/indices.h"
#include "gpu/device/sort.h"
#include "gpu/plan.h"
#include "spec/sums.h"

namespace softhalf::gpu {

// For Work::cost. Waiting for memory counts too.
constexpr uint64_t kLightCost = 128;  // an element in, and one out
constexpr uint64_t kHeavyCost = 512;  // with an exponential or a division

// The exponent of the least power of two that is at least `number`.
constexpr uint32_t BitsFor(uint64_t number) {
  uint32_t bits = 0;
  while (bits < 63 && uint64_t{1} << bits < number) ++bits;
  return bits;
}

// 0 counts as 1.
inline gpu_divisor DivisorOf(uint64_t number) {
  const uint64_t value = std::clamp<uint64_t>(number, 1, kMostElements), shift = BitsFor(value);
  return {Narrow(value), Narrow((((uint64_t{1} << shift) - value) << 32) / value + 1),
          Narrow(shift)};
}

inline gpu_shape ShapeOf(size_t batch, size_t rows, size_t cols, softhalf_flags flags) {
  return {Narrow(batch * rows), Narrow(cols), DivisorOf(rows), DivisorOf(DivideUp(cols, GPU_OCTET)),
          flags};
}

inline gpu_shape ShapeOf(const softhalf_layout& layout, softhalf_flags flags) {
  return ShapeOf(layout.batch, layout.rows, layout.cols, flags);
}

// The same for an elementwise kernel, to which dense tensors are one long row.
inline gpu_shape ShapeOf(const softhalf_layout& layout, softhalf_flags flags,
                         std::initializer_list<Tensor> tensors) {
  const bool is_dense = std::all_of(tensors.begin(), tensors.end(), [&](const Tensor& tensor) {
    const gpu_layout& own = tensor.layout;
    return !tensor.is_used() ||
           (own.col_stride == 1 && (layout.rows == 1 || own.row_stride == layout.cols) &&
            (layout.batch == 1 || own.batch_stride == layout.rows * layout.cols));
  });
  return is_dense ? ShapeOf(1, 1, layout.batch * layout.rows * layout.cols, flags)
                  : ShapeOf(layout, flags);
}

inline Work EachOctet(const gpu_shape& shape, uint64_t element_cost) {
  return EachItem(shape.all_rows * DivideUp(shape.cols, GPU_OCTET), GPU_OCTET * element_cost);
}

// A launch with a team for each row.
struct RowWork {
  gpu_teams teams;
  Work work;
};

// A team has an item for each octet of a row, from 16 up to a whole group. Where rows are few, the
// group is larger. `take_turns` is for rows that are not contiguous.
inline RowWork EachRow(Plan& plan, Kernel kernel, uint64_t rows, uint64_t cols,
                       uint64_t element_cost, bool take_turns = false) {
  if (rows == 0) return {};
  const uint32_t most =
      take_turns || rows < 8 * plan.device().compute_units ? kLargeGroup : kUsualGroup;
  const uint32_t wanted =
      take_turns ? SPEC_ROW_LANES
                 : 1U << std::clamp(BitsFor(DivideUp(cols, GPU_OCTET)), 4U, BitsFor(most));
  const uint64_t needed = uint64_t{wanted} << BitsFor(rows);
  const Group group =
      plan.Largest(kernel, Narrow(std::min<uint64_t>(most, needed)), [&](uint32_t items) {
        const uint32_t size = std::min(items, wanted);
        return Group{items, sizeof(float) * (items / size) * GPU_TEAM_WORDS(size, take_turns)};
      });
  const uint32_t size = std::min(group.items, wanted), count = group.items / size;
  return {{static_cast<uint8_t>(BitsFor(size)), static_cast<uint8_t>(BitsFor(count)), take_turns},
          {group, DivideUp(rows, count), (cols / size + 1) * element_cost}};
}

// One team, whose `terms` may be cut among launches.
inline RowWork OneTeam(Plan& plan, Kernel kernel, uint32_t terms, uint64_t term_cost) {
  RowWork one = EachRow(plan, kernel, 1, uint64_t{terms} * GPU_OCTET, 0);
  const Group group = one.work.group;
  one.work = {group, 1, DivideUp(term_cost, group.items), terms, group.items};
  return one;
}

// Vetoes the rest of the call if an index is bad.
inline void AddIndexCheck(Plan& plan, const gpu_index_rule& rule, const Tensor& indices,
                          uint32_t count) {
  const RowWork one = OneTeam(plan, Kernel::check_indices, count, kLightCost);
  plan.Add(Kernel::check_indices, {indices, plan.state()}, gpu_check_job{rule, one.teams, 0},
           one.work);
}

// Returns the keys of gpu_merge_keys, in order. The first pass makes runs of 64, and each later one
// merges 8, so 32,768 indices take four launches.
inline Tensor AddSort(Plan& plan, const gpu_index_rule& rule, Tensor source, uint32_t count) {
  Tensor keys[] = {plan.Scratch(SOFTHALF_INT64, count), plan.Scratch(SOFTHALF_INT64, count)};
  gpu_sort_job job = {rule, count, 0, 6, 0};
  do {
    plan.Add(Kernel::merge_keys, {source, keys[0]}, job, EachItem(count, 32 * kLightCost));
    source = keys[0];
    std::swap(keys[0], keys[1]);
    job.sorted_bits = job.merged_bits;
    job.merged_bits = std::min(job.merged_bits + 3, 31U);
  } while (job.sorted_bits < BitsFor(count));
  return source;
}

inline gpu_index_rule IndicesBelow(size_t entries, const int64_t* ignore_index = nullptr) {
  return {ignore_index != nullptr ? static_cast<uint64_t>(*ignore_index) : 0,
          ignore_index != nullptr, Narrow(std::min<size_t>(entries, UINT32_MAX))};
}

inline gpu_random RandomOf(const softhalf_counter& counter) {
  const auto key = [&](uint64_t index) {
    return spec_random_key(counter.seed, counter.step, counter.stream, index);
  };
  return {key(counter.first_index), key(counter.first_index + (uint64_t{1} << 32)),
          static_cast<uint32_t>(counter.first_index)};
}

// For the args of a conversion or an optimizer step.
template <class Args>
gpu_random RandomOf(const Args& args) {
  return RandomOf(softhalf_counter{args.seed, args.step, args.tensor, args.first_index});
}

inline bool AreFused(const Tensor& a, const Tensor& b) {
  return a.layout.dtype != GPU_FP32 && b.layout.dtype != GPU_FP32;
}

constexpr bool Agree(int device, int host) { return device == host; }

static_assert(Agree(GPU_NONE, SOFTHALF_NONE) && Agree(GPU_INT64, SOFTHALF_INT64) &&
              Agree(GPU_BF16, SOFTHALF_BF16) && Agree(GPU_FP16, SOFTHALF_FP16) &&
              Agree(GPU_FP32, SOFTHALF_FP32) && Agree(GPU_FP64, SOFTHALF_FP64) &&
              Agree(GPU_BOOL, SOFTHALF_BOOL) && Agree(GPU_INT32, SOFTHALF_INT32) &&
              Agree(GPU_UINT8, SOFTHALF_UINT8) && Agree(GPU_INT8, SOFTHALF_INT8) &&
              Agree(GPU_UINT16, SOFTHALF_UINT16) && Agree(GPU_INT16, SOFTHALF_INT16));
static_assert(Agree(GPU_RELU, SOFTHALF_RELU) && Agree(GPU_GELU, SOFTHALF_GELU) &&
              Agree(GPU_GELU_TANH, SOFTHALF_GELU_TANH) && Agree(GPU_SILU, SOFTHALF_SILU) &&
              Agree(GPU_SIGMOID, SOFTHALF_SIGMOID) && Agree(GPU_TANH, SOFTHALF_TANH) &&
              Agree(GPU_RELU6, SOFTHALF_RELU6) && Agree(GPU_LEAKY_RELU, SOFTHALF_LEAKY_RELU) &&
              Agree(GPU_HARDSIGMOID, SOFTHALF_HARDSIGMOID));
static_assert(Agree(GPU_NEAREST, SOFTHALF_ROUND_NEAREST) &&
              Agree(GPU_TOWARD_ZERO, SOFTHALF_ROUND_TOWARD_ZERO) &&
              Agree(GPU_STOCHASTIC, SOFTHALF_ROUND_STOCHASTIC));
static_assert(Agree(GPU_UPDATE_STOCHASTIC, SOFTHALF_UPDATE_STOCHASTIC) &&
              Agree(GPU_UPDATE_NEAREST, SOFTHALF_UPDATE_NEAREST) &&
              Agree(GPU_UPDATE_KAHAN, SOFTHALF_UPDATE_KAHAN) &&
              Agree(GPU_UPDATE_MASTER, SOFTHALF_UPDATE_MASTER));
static_assert(Agree(GPU_FLUSH_TINY, SOFTHALF_FLUSH_TINY) &&
              Agree(GPU_SATURATE, SOFTHALF_SATURATE) &&
              Agree(GPU_ZERO_MASKED_ROWS, SOFTHALF_ZERO_MASKED_ROWS) &&
              Agree(GPU_ACCUMULATE, SOFTHALF_ACCUMULATE));

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_JOBS_H_
