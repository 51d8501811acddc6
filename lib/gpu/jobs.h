// What several operations put into their plans.
#ifndef SOFTHALF_GPU_JOBS_H_
#define SOFTHALF_GPU_JOBS_H_

#include <algorithm>

#include "gpu/plan.h"
#include "spec/sums.h"

namespace softhalf::gpu {

// For Work::cost. Waiting for memory counts too.
constexpr uint64_t kLightCost = 128;  // an element in, and one out
constexpr uint64_t kHeavyCost = 512;  // with an exponential or a division

// Kernels divide by `rows`, so it is never 0.
inline gpu_shape ShapeOf(const softhalf_layout& layout, softhalf_flags flags) {
  return {Narrow(layout.batch * layout.rows), std::max(Narrow(layout.rows), 1U),
          Narrow(layout.cols), flags};
}

inline Work EachElement(const gpu_shape& shape, uint64_t cost) {
  return {Work::kItems, uint64_t{shape.all_rows} * shape.cols, cost};
}

inline Work EachRow(const gpu_shape& shape, uint64_t element_cost) {
  return {Work::kRowGroups, shape.all_rows, (shape.cols / SPEC_ROW_LANES + 1) * element_cost};
}

// Vetoes the rest of the call if an index is bad.
inline void AddIndexCheck(Plan& plan, const gpu_index_job& job, const Tensor& indices) {
  plan.Add(Kernel::check_indices, {indices, plan.state()}, job,
           {Work::kGroups, 1, kLightCost / 16, job.shape.all_rows, GPU_MAX_GROUP});
}

// For the args of a conversion or an optimizer step.
template <class Args>
gpu_random RandomOf(const Args& args) {
  const auto key = [&](uint64_t index) {
    return spec_random_key(args.seed, args.step, args.tensor, index);
  };
  return {key(args.first_index), key(args.first_index + (uint64_t{1} << 32)),
          static_cast<uint32_t>(args.first_index)};
}

constexpr bool Agree(int device, int host) { return device == host; }

static_assert(Agree(GPU_NONE, SOFTHALF_NONE) && Agree(GPU_INT64, SOFTHALF_INT64) &&
              Agree(GPU_BF16, SOFTHALF_BF16) && Agree(GPU_FP16, SOFTHALF_FP16) &&
              Agree(GPU_FP32, SOFTHALF_FP32) && Agree(GPU_FP64, SOFTHALF_FP64) &&
              Agree(GPU_BOOL, SOFTHALF_BOOL) && Agree(GPU_INT32, SOFTHALF_INT32));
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
