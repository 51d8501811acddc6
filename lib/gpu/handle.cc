// A handle's life, its flags, and its memory functions.
#include "gpu/handle.h"

#include <algorithm>
#include <new>

#include "simd/standard_fp_mode.h"

namespace softhalf::gpu {
namespace {

constexpr uint64_t kWatchedLaunchWork = uint64_t{1} << 29;
constexpr size_t kLeastLocalBytes = 1024;
constexpr uint32_t kClearState[GPU_STATE_WORDS] = {};

size_t Capped(size_t value, size_t cap) { return cap == 0 ? value : std::min(value, cap); }

softhalf_status Start(softhalf_gpu& gpu, const softhalf_gpu_options& options) {
  SOFTHALF_TRY(gpu.driver->Describe(&gpu.info, &gpu.traits));
  gpu.info.compute_units = std::max<size_t>(gpu.info.compute_units, 1);
  gpu.info.max_group_size = Capped(gpu.info.max_group_size, options.max_group_size);
  gpu.info.max_local_bytes = Capped(gpu.info.max_local_bytes, options.max_local_bytes);
  const uint64_t usual_work = gpu.traits.has_watchdog ? kWatchedLaunchWork : UINT64_MAX;
  gpu.launch_work = options.launch_work != 0 ? options.launch_work : usual_work;
  SOFTHALF_TRY(softhalf_gpu_allocate(&gpu, sizeof kClearState, &gpu.state));
  SOFTHALF_TRY(gpu.driver->Upload(kClearState, sizeof kClearState, gpu.state));
  // Only a handle can give the compiler's log, so the first call tries again and reports that.
  const softhalf_status probed = Probe(gpu);
  return probed.code == SOFTHALF_BUILD_FAILED ? kOk : probed;
}

softhalf_status CheckCopy(softhalf_gpu& gpu, const void* host, softhalf_gpu_buffer buffer,
                          size_t bytes) {
  SOFTHALF_REQUIRE(host != nullptr && buffer.memory != nullptr, SOFTHALF_NULL_POINTER,
                   "source, destination: one is null");
  const Region region = gpu.driver->Locate(buffer.memory);
  SOFTHALF_REQUIRE(region.space != nullptr, SOFTHALF_BAD_VALUE,
                   "source, destination: the buffer is not memory of this device");
  SOFTHALF_REQUIRE(buffer.offset <= region.bytes && bytes <= region.bytes - buffer.offset,
                   SOFTHALF_TOO_LARGE, "bytes: run past the end of the buffer");
  return kOk;
}

}  // namespace

softhalf_status CheckCreation(const softhalf_gpu_options*& options, softhalf_gpu** gpu) {
  static constexpr softhalf_gpu_options kDefaults = {sizeof kDefaults, 0, 0, 0, nullptr};
  SOFTHALF_REQUIRE_HANDLE(gpu);
  if (options == nullptr) options = &kDefaults;
  SOFTHALF_REQUIRE_STRUCT(options);
  SOFTHALF_REQUIRE(options->max_local_bytes == 0 || options->max_local_bytes >= kLeastLocalBytes,
                   SOFTHALF_BAD_VALUE, "max_local_bytes: must be 0, or at least 1024");
  return kOk;
}

softhalf_status CreateHandle(std::unique_ptr<Driver> driver, const softhalf_gpu_options& options,
                             softhalf_gpu** gpu) {
  std::unique_ptr<softhalf_gpu, decltype(&softhalf_gpu_destroy)> handle(
      driver != nullptr ? new (std::nothrow) softhalf_gpu{} : nullptr, softhalf_gpu_destroy);
  SOFTHALF_REQUIRE(handle != nullptr, SOFTHALF_NO_RESOURCES, "gpu: the host is out of memory");
  handle->driver = std::move(driver);
  SOFTHALF_TRY(Start(*handle, options));
  *gpu = handle.release();
  return kOk;
}

}  // namespace softhalf::gpu

using namespace softhalf;
using namespace softhalf::gpu;

const softhalf_gpu_info* softhalf_gpu_describe(const softhalf_gpu* gpu) {
  return gpu != nullptr ? &gpu->info : nullptr;
}

const char* softhalf_gpu_log(const softhalf_gpu* gpu) {
  return gpu != nullptr ? gpu->driver->log() : "";
}

softhalf_status softhalf_gpu_finish(softhalf_gpu* gpu) {
  SOFTHALF_REQUIRE_HANDLE(gpu);
  const StandardFpMode mode;
  uint32_t state[GPU_STATE_WORDS];
  SOFTHALF_TRY(gpu->driver->Download(gpu->state, sizeof state, state));
  if (state[GPU_RAISED] == 0) return kOk;
  SOFTHALF_TRY(gpu->driver->Upload(kClearState, sizeof kClearState, gpu->state));
  SOFTHALF_REQUIRE((state[GPU_RAISED] & GPU_BAD_INDEX) == 0, SOFTHALF_BAD_VALUE,
                   "indices, targets: one was out of range, so its call wrote nothing");
  return {SOFTHALF_NON_FINITE,
          SOFTHALF_TEXT("gradients: held an Inf or a NaN, so their step was skipped")};
}

void softhalf_gpu_destroy(softhalf_gpu* gpu) {
  if (gpu == nullptr) return;
  const StandardFpMode mode;
  softhalf_gpu_free(gpu, gpu->state);
  softhalf_gpu_free(gpu, gpu->scratch);
  delete gpu;
}

softhalf_status softhalf_gpu_allocate(softhalf_gpu* gpu, size_t bytes,
                                      softhalf_gpu_buffer* buffer) {
  SOFTHALF_REQUIRE_HANDLE(gpu);
  SOFTHALF_REQUIRE(buffer != nullptr, SOFTHALF_NULL_POINTER, "buffer: is null");
  SOFTHALF_REQUIRE(bytes <= gpu->info.max_buffer_bytes, SOFTHALF_TOO_LARGE,
                   "bytes: are over the device's limit for one buffer");
  const StandardFpMode mode;
  void* memory = nullptr;
  if (bytes > 0) SOFTHALF_TRY(gpu->driver->Allocate(bytes, &memory));
  *buffer = {memory, 0};
  return kOk;
}

void softhalf_gpu_free(softhalf_gpu* gpu, softhalf_gpu_buffer buffer) {
  const StandardFpMode mode;
  if (gpu != nullptr && buffer.memory != nullptr) gpu->driver->Free(buffer.memory);
}

softhalf_status softhalf_gpu_upload(softhalf_gpu* gpu, const void* source, size_t bytes,
                                    softhalf_gpu_buffer destination) {
  SOFTHALF_REQUIRE_HANDLE(gpu);
  if (bytes == 0) return kOk;
  const StandardFpMode mode;
  SOFTHALF_TRY(CheckCopy(*gpu, source, destination, bytes));
  return gpu->driver->Upload(source, bytes, destination);
}

softhalf_status softhalf_gpu_download(softhalf_gpu* gpu, softhalf_gpu_buffer source, size_t bytes,
                                      void* destination) {
  SOFTHALF_REQUIRE_HANDLE(gpu);
  if (bytes == 0) return kOk;
  const StandardFpMode mode;
  SOFTHALF_TRY(CheckCopy(*gpu, destination, source, bytes));
  return gpu->driver->Download(source, bytes, destination);
}
