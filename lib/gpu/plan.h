// A call is planned in full before any of it is launched, so that one which fails to compile or to
// get memory has written nothing.
#ifndef SOFTHALF_GPU_PLAN_H_
#define SOFTHALF_GPU_PLAN_H_

#include <vector>

#include "gpu/buffers.h"
#include "gpu/handle.h"

namespace softhalf::gpu {

constexpr Tensor kAbsent = {};
// Stands for the memory of Work::carried_bytes.
constexpr Tensor kCarry = {nullptr, {0, 0, UINT16_MAX, 0, 0, 1}};

// What the kernels that work on any size of group prefer.
constexpr uint32_t kUsualGroup = 128, kLargeGroup = 256;

// The shape of a group.
struct Group {
  uint32_t items;
  size_t local_bytes = 0;  // for a kernel with a GPU_JOB_WITH_LOCAL
};

// A kernel's load, from which the plan cuts launches of a bounded length.
struct Work {
  Group group;     // with no items, the plan chooses it
  uint64_t count;  // of groups, or of items if the plan chooses the group
  // About how many operations an item does: for each term, if it has any.
  uint64_t cost;
  // A kernel that reads `begin` and `end` of its slice may be cut at multiples of `granule`, and
  // then keeps carried_bytes for each group in its kCarry.
  uint32_t terms = 1, granule = 1;
  uint64_t carried_bytes = 0;
  uint64_t last_cost = 0;  // of an item, after its last term
};

constexpr Work EachItem(uint64_t count, uint64_t cost) { return {{0}, count, cost}; }

constexpr uint64_t DivideUp(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

// After a failure the other functions do nothing, and Run reports it. They throw std::bad_alloc.
class Plan {
 public:
  explicit Plan(softhalf_gpu* gpu) : gpu_(*gpu) {}

  const softhalf_gpu_info& device() const { return gpu_.info; }
  const Traits& traits() const { return gpu_.traits; }
  Tensor state() const { return {gpu_.state.memory, {0, 0, GPU_INT32, 0, 0, 1}}; }

  // Whether the device can run the kernel in such groups. One that its compiler refuses does not
  // fit, so that a simpler one can take its place.
  bool Fits(Kernel kernel, const Group& group);

  // The first that fits of group_of(most), group_of(most / 2) and so on, or else group_of(1).
  template <class GroupOf>
  Group Largest(Kernel kernel, uint32_t most, const GroupOf& group_of) {
    while (most > 1 && !Fits(kernel, group_of(most))) most /= 2;
    return group_of(most);
  }

  // Memory of the handle's, which is the call's own until it ends.
  Tensor Scratch(softhalf_dtype dtype, uint64_t count);

  void Refuse(softhalf_status status);

  template <class Job, size_t kCount>
  void Add(Kernel kernel, const Tensor (&tensors)[kCount], const Job& job, const Work& work) {
    static_assert(kCount <= Arguments::kMostTensors && sizeof job <= sizeof Arguments::job);
    AddStep(kernel, tensors, kCount, &job, sizeof job, work);
  }

  softhalf_status Run();

 private:
  struct Step {
    Kernel kernel;
    Arguments arguments;
    uint32_t group_size, groups;
    uint32_t groups_at_once, terms_at_once;
  };

  softhalf_status Prepare(Kernel kernel);
  void AddStep(Kernel kernel, const Tensor* tensors, size_t count, const void* job,
               size_t job_bytes, const Work& work);
  void Cut(const Work& work, Step& step) const;
  softhalf_status GrowScratch();
  softhalf_status Launch(Step& step);

  softhalf_gpu& gpu_;
  softhalf_status status_ = kOk;
  std::vector<Step> steps_;
  uint64_t scratch_bytes_ = 0;
};

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_PLAN_H_
