// What a softhalf_gpu holds.
#ifndef SOFTHALF_GPU_HANDLE_H_
#define SOFTHALF_GPU_HANDLE_H_

#include <optional>

#include "gpu/driver.h"

namespace softhalf::gpu {

struct PreparedKernel {
  std::optional<KernelLimits> limits;  // once it is compiled
  bool was_refused;                    // by the compiler
};

// Finds out what the device's arithmetic is really like, has the driver work round what it can, and
// notes the rest in the handle's info. Refuses a device that still fuses.
softhalf_status Probe(softhalf_gpu& gpu);

}  // namespace softhalf::gpu

struct softhalf_gpu {
  std::unique_ptr<softhalf::gpu::Driver> driver;
  softhalf_gpu_info info;
  softhalf::gpu::Traits traits;
  uint64_t launch_work;
  bool is_probed;  // no kernel runs before that
  softhalf::gpu::PreparedKernel kernels[softhalf::gpu::kKernelCount];
  softhalf_gpu_buffer state;    // GPU_STATE_WORDS words
  softhalf_gpu_buffer scratch;  // grows to the most that a call has needed
  size_t scratch_bytes;
};

#define SOFTHALF_REQUIRE_HANDLE(gpu) \
  SOFTHALF_REQUIRE((gpu) != nullptr, SOFTHALF_NULL_POINTER, "gpu: is null")

#endif  // SOFTHALF_GPU_HANDLE_H_
