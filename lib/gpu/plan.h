// A call is planned in full before any of it is launched, so that one which fails to compile or to
// get memory has written nothing.
#ifndef SOFTHALF_GPU_PLAN_H_
#define SOFTHALF_GPU_PLAN_H_

#include <initializer_list>

#include "gpu/buffers.h"
#include "gpu/handle.h"

namespace softhalf::gpu {

constexpr Tensor kAbsent = {};
// Memory of the handle's: see Plan::NeedScratch, and Work::carried_bytes.
constexpr Tensor kScratch = {nullptr, {0, GPU_INT32, 0, 0, 1}};

// A kernel's load, from which the plan cuts launches of a bounded length.
struct Work {
  enum Unit { kItems, kRowGroups, kGroups };

  Unit unit;
  uint64_t count;
  // About how many operations an item does: for each term, if it has any.
  uint64_t cost;
  // A kernel that reads `begin` and `end` of its slice may be cut at multiples of `granule`, and
  // then keeps carried_bytes for each item in the scratch memory.
  uint32_t terms = 1, granule = 1;
  uint64_t carried_bytes = 0;
  uint64_t last_cost = 0;  // of an item, after its last term
};

constexpr uint64_t DivideUp(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

// After a failure the other functions do nothing, and Run reports it.
class Plan {
 public:
  explicit Plan(softhalf_gpu* gpu) : gpu_(*gpu) {}

  const softhalf_gpu_info& device() const { return gpu_.info; }
  Tensor state() const { return {gpu_.state.memory, kScratch.layout}; }

  // Compiles the kernel if need be. 0 if it does not fit the device.
  uint32_t GroupSize(Kernel kernel);

  void NeedScratch(uint64_t bytes);

  template <class Job>
  void Add(Kernel kernel, std::initializer_list<Tensor> tensors, const Job& job, const Work& work) {
    static_assert(sizeof job <= sizeof Arguments::job);
    AddStep(kernel, tensors, &job, sizeof job, work);
  }

  softhalf_status Run();

 private:
  struct Step {
    Kernel kernel;
    Arguments arguments;
    uint32_t group_size, groups;
    uint32_t groups_at_once, terms_at_once;
  };

  void AddStep(Kernel kernel, std::initializer_list<Tensor> tensors, const void* job,
               size_t job_bytes, const Work& work);
  softhalf_status GrowScratch();
  softhalf_status Launch(Step& step);

  softhalf_gpu& gpu_;
  softhalf_status status_ = kOk;
  Step steps_[4];
  size_t step_count_ = 0;
  uint64_t scratch_bytes_ = 0;
};

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_PLAN_H_
