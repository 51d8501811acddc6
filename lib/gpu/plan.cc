#include "gpu/plan.h"

#include <algorithm>

#include "spec/sums.h"

namespace softhalf::gpu {
namespace {

// The oldest devices count groups in 16 bits.
constexpr uint64_t kMostGroupsAtOnce = 65535;
// A compute unit needs a few groups at a time to hide its latencies.
constexpr uint64_t kGroupsInFlight = 4;

uint64_t GroupsFor(const Work& work, uint32_t group_size) {
  if (work.unit == Work::kGroups) return work.count;
  return DivideUp(work.count, work.unit == Work::kRowGroups ? DivideUp(group_size, SPEC_ROW_LANES)
                                                            : group_size);
}

}  // namespace

uint32_t Plan::GroupSize(Kernel kernel) {
  std::optional<KernelLimits>& limits = gpu_.limits[IndexOf(kernel)];
  if (status_.code != SOFTHALF_OK) return 0;
  if (!limits.has_value()) {
    KernelLimits found = {};
    status_ = gpu_.driver->Prepare(kernel, &found);
    if (status_.code != SOFTHALF_OK) return 0;
    limits = found;
  }
  if (limits->local_bytes > device().max_local_bytes) return 0;
  const size_t most = std::min(limits->max_group_size, device().max_group_size);
  if (IsTile(kernel)) return ShapeOf(kernel).items() <= most ? ShapeOf(kernel).items() : 0;
  uint32_t size = kernel == Kernel::gemm_rows ? GPU_MAX_ROWS_GROUP : GPU_MAX_GROUP;
  while (size > most) size /= 2;
  return size;
}

void Plan::NeedScratch(uint64_t bytes) { scratch_bytes_ = std::max(scratch_bytes_, bytes); }

void Plan::AddStep(Kernel kernel, std::initializer_list<Tensor> tensors, const void* job,
                   size_t job_bytes, const Work& work) {
  if (work.count == 0) return;
  const uint32_t group_size = GroupSize(kernel);
  if (group_size == 0) {
    if (status_.code != SOFTHALF_OK) return;
    status_ = {SOFTHALF_UNSUPPORTED, SOFTHALF_TEXT("gpu: has too little local memory")};
    return;
  }
  // A group that is too small to fill a compute unit takes as long as one that does.
  const uint64_t width = std::max<uint32_t>(group_size, GPU_MAX_GROUP);
  const uint64_t term_cost = work.cost * width;
  const uint64_t granules = gpu_.launch_work / kGroupsInFlight / term_cost / work.granule;
  const uint64_t terms_at_once =
      std::min<uint64_t>(std::max<uint64_t>(granules, 1) * work.granule, std::max(work.terms, 1U));
  const uint64_t group_cost = terms_at_once * term_cost + work.last_cost * width;
  const uint64_t groups_per_unit =
      std::clamp<uint64_t>(gpu_.launch_work / group_cost, 1, kMostGroupsAtOnce);
  const uint64_t groups = GroupsFor(work, group_size);
  const uint64_t groups_at_once =
      std::min({groups_per_unit * device().compute_units, kMostGroupsAtOnce, groups});
  if (terms_at_once < work.terms) NeedScratch(groups_at_once * group_size * work.carried_bytes);

  Step& step = steps_[step_count_++];
  step = {kernel, {}, group_size, Narrow(groups), Narrow(groups_at_once), Narrow(terms_at_once)};
  std::copy(tensors.begin(), tensors.end(), step.arguments.tensors);
  step.arguments.tensor_count = tensors.size();
  step.arguments.slice.length = work.terms;
  memcpy(step.arguments.job, job, job_bytes);
  step.arguments.job_bytes = job_bytes;
}

softhalf_status Plan::GrowScratch() {
  if (scratch_bytes_ <= gpu_.scratch_bytes) return kOk;
  SOFTHALF_REQUIRE(scratch_bytes_ <= std::min<uint64_t>(device().max_buffer_bytes, SIZE_MAX),
                   SOFTHALF_TOO_LARGE, "gpu: the call needs a buffer over the device's limit");
  const auto bytes = static_cast<size_t>(scratch_bytes_);
  softhalf_gpu_buffer larger = {};
  SOFTHALF_TRY(softhalf_gpu_allocate(&gpu_, bytes, &larger));
  softhalf_gpu_free(&gpu_, gpu_.scratch);
  gpu_.scratch = larger;
  gpu_.scratch_bytes = bytes;
  return kOk;
}

softhalf_status Plan::Launch(Step& step) {
  for (Tensor& tensor : step.arguments.tensors) {
    if (tensor.layout.dtype == GPU_NONE) tensor.memory = nullptr;
    if (tensor.memory == nullptr && tensor.layout.dtype != GPU_NONE)
      tensor.memory = gpu_.scratch.memory;
    // Some drivers refuse a null buffer, even one that is never read.
    if (tensor.memory == nullptr) tensor.memory = gpu_.state.memory;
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
  for (size_t i = 0; i < step_count_; ++i) SOFTHALF_TRY(Launch(steps_[i]));
  return kOk;
}

}  // namespace softhalf::gpu
