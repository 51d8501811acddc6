// What a softhalf_gpu holds.
#ifndef SOFTHALF_GPU_HANDLE_H_
#define SOFTHALF_GPU_HANDLE_H_

#include <optional>

#include "gpu/driver.h"

struct softhalf_gpu {
  std::unique_ptr<softhalf::gpu::Driver> driver;
  softhalf_gpu_info info;
  uint64_t launch_work;
  std::optional<softhalf::gpu::KernelLimits> limits[softhalf::gpu::kKernelCount];
  softhalf_gpu_buffer state;    // GPU_STATE_WORDS words
  softhalf_gpu_buffer scratch;  // grows to the most that a call has needed
  size_t scratch_bytes;
};

#define SOFTHALF_REQUIRE_HANDLE(gpu) \
  SOFTHALF_REQUIRE((gpu) != nullptr, SOFTHALF_NULL_POINTER, "gpu: is null")

#endif  // SOFTHALF_GPU_HANDLE_H_
