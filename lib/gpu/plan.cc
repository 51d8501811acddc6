#include "gpu/plan.h"

#include <algorithm>

namespace softhalf::gpu {
namespace {

// A compute unit needs a few groups at a time to hide its latencies.
constexpr uint64_t kGroupsInFlight = 4;
// A cache line, and so enough for any access.
constexpr uint64_t kScratchAlignment = 128;

// As a 64-bit device counts them.
size_t ParameterBytes(const Arguments& arguments) {
  return arguments.tensor_count * (sizeof(uint64_t) + sizeof(gpu_layout)) + sizeof(gpu_slice) +
         arguments.job_bytes + (arguments.local_bytes > 0 ? sizeof(uint64_t) : 0);
}

}  // namespace

softhalf_status Plan::Prepare(Kernel kernel) {
  PreparedKernel& prepared = gpu_.kernels[IndexOf(kernel)];
  if (prepared.limits.has_value()) return kOk;
  if (!gpu_.is_probed) SOFTHALF_TRY(Probe(gpu_));
  KernelLimits limits = {};
  const softhalf_status status = gpu_.driver->Prepare(kernel, &limits);
  prepared.was_refused = status.code == SOFTHALF_BUILD_FAILED;
  if (status.code == SOFTHALF_OK) prepared.limits = limits;
  return status;
}

bool Plan::Fits(Kernel kernel, const Group& group) {
  const PreparedKernel& prepared = gpu_.kernels[IndexOf(kernel)];
  // What cannot fit is not even compiled.
  if (status_.code != SOFTHALF_OK || prepared.was_refused ||
      group.items > device().max_group_size || group.local_bytes > device().max_local_bytes) {
    return false;
  }
  const softhalf_status status = Prepare(kernel);
  if (status.code != SOFTHALF_BUILD_FAILED) Refuse(status);
  return prepared.limits.has_value() && group.items <= prepared.limits->max_group_size &&
         group.local_bytes + prepared.limits->local_bytes <= device().max_local_bytes;
}

Tensor Plan::Scratch(softhalf_dtype dtype, uint64_t count) {
  const Tensor start = {nullptr, {0, 0, static_cast<uint16_t>(dtype), 0, 0, 1}};
  const uint64_t offset = scratch_bytes_;
  scratch_bytes_ +=
      DivideUp(count * softhalf_dtype_size(dtype), kScratchAlignment) * kScratchAlignment;
  if (count > kMostElements) Refuse(kTooManyElements);
  return start.At(offset);
}

void Plan::Refuse(softhalf_status status) {
  if (status_.code == SOFTHALF_OK) status_ = status;
}

void Plan::Cut(const Work& work, Step& step) const {
  // A group that is too small to fill a compute unit takes as long as one that does.
  const uint64_t width = std::max(step.group_size, kUsualGroup);
  const uint64_t term_cost = std::max<uint64_t>(work.cost, 1) * width;
  const uint64_t granules = gpu_.launch_work / kGroupsInFlight / term_cost / work.granule;
  const uint64_t terms =
      std::min<uint64_t>(std::max<uint64_t>(granules, 1) * work.granule, std::max(work.terms, 1U));
  const uint64_t most = traits().max_groups;
  uint64_t per_unit = std::clamp<uint64_t>(
      gpu_.launch_work / (terms * term_cost + work.last_cost * width), 1, most);
  if (per_unit > kGroupsInFlight) per_unit -= per_unit % kGroupsInFlight;  // whole waves
  step.terms_at_once = Narrow(terms);
  step.groups_at_once =
      Narrow(std::min<uint64_t>({per_unit * device().compute_units, most, step.groups}));
}

void Plan::AddStep(Kernel kernel, const Tensor* tensors, size_t count, const void* job,
                   size_t job_bytes, const Work& work) {
  if (work.count == 0 || status_.code != SOFTHALF_OK) return;
  if (work.count > kMostElements) return Refuse(kTooManyElements);
  Refuse(Prepare(kernel));
  const bool chooses = work.group.items == 0;
  const Group group =
      chooses ? Largest(kernel, kUsualGroup, [](uint32_t items) { return Group{items}; })
              : work.group;
  if (!Fits(kernel, group))
    return Refuse({SOFTHALF_UNSUPPORTED, SOFTHALF_TEXT("gpu: has too little local memory")});

  const uint64_t groups = chooses ? DivideUp(work.count, group.items) : work.count;
  Step step = {kernel, {}, group.items, Narrow(groups), 0, 0};
  Cut(work, step);
  Arguments& arguments = step.arguments;
  std::transform(tensors, tensors + count, arguments.tensors, [&](const Tensor& tensor) {
    if (tensor.layout.dtype != kCarry.layout.dtype) return tensor;
    return step.terms_at_once < work.terms
               ? Scratch(SOFTHALF_FP32, step.groups_at_once * work.carried_bytes / sizeof(float))
               : kAbsent;
  });
  arguments.tensor_count = count;
  arguments.slice.length = work.terms;
  memcpy(arguments.job, job, job_bytes);
  arguments.job_bytes = job_bytes;
  arguments.local_bytes = group.local_bytes;
  if (ParameterBytes(arguments) > traits().max_parameter_bytes) {
    Refuse({SOFTHALF_UNSUPPORTED,
            SOFTHALF_TEXT("gpu: its kernels take too few bytes of parameters for this operation")});
  }
  steps_.push_back(step);
}

softhalf_status Plan::GrowScratch() {
  if (scratch_bytes_ <= gpu_.scratch_bytes) return kOk;
  const uint64_t limit = std::min<uint64_t>(device().max_buffer_bytes, SIZE_MAX);
  SOFTHALF_REQUIRE(scratch_bytes_ <= limit, SOFTHALF_TOO_LARGE,
                   "gpu: the call needs a buffer over the device's limit");
  // Doubling keeps what a driver retires below what is in use.
  const auto bytes = static_cast<size_t>(
      std::clamp<uint64_t>(uint64_t{2} * gpu_.scratch_bytes, scratch_bytes_, limit));
  softhalf_gpu_buffer larger = {};
  SOFTHALF_TRY(softhalf_gpu_allocate(&gpu_, bytes, &larger));
  if (gpu_.scratch.memory != nullptr) gpu_.driver->Retire(gpu_.scratch.memory);
  gpu_.scratch = larger;
  gpu_.scratch_bytes = bytes;
  return kOk;
}

softhalf_status Plan::Launch(Step& step) {
  for (Tensor& tensor : step.arguments.tensors) {
    if (tensor.memory == nullptr) tensor.memory = gpu_.scratch.memory;
    // Some drivers refuse a null buffer, even one that is never read.
    if (tensor.memory == nullptr || !tensor.is_used()) tensor.memory = gpu_.state.memory;
  }
  gpu_slice& slice = step.arguments.slice;
  const bool is_split = step.groups_at_once < step.groups || step.terms_at_once < slice.length;
  for (; slice.first_group < step.groups; slice.first_group += step.groups_at_once) {
    const uint32_t groups = std::min(step.groups_at_once, step.groups - slice.first_group);
    slice.end = 0;
    do {
      slice.begin = slice.end;
      slice.end = std::min(slice.begin + step.terms_at_once, slice.length);
      SOFTHALF_TRY(gpu_.driver->Launch(step.kernel, groups, step.group_size, step.arguments));
      ++gpu_.info.launches;
      if (is_split) SOFTHALF_TRY(gpu_.driver->Flush());
    } while (slice.end < slice.length);
  }
  return kOk;
}

softhalf_status Plan::Run() {
  SOFTHALF_TRY(status_);
  SOFTHALF_TRY(GrowScratch());
  for (Step& step : steps_) SOFTHALF_TRY(Launch(step));
  return kOk;
}

}  // namespace softhalf::gpu
