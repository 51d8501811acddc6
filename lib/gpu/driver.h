// All that a GPU port provides: memory, and launches of the listed kernels, on one in-order queue.
#ifndef SOFTHALF_GPU_DRIVER_H_
#define SOFTHALF_GPU_DRIVER_H_

#include <stdio.h>

#include <memory>

#include "core/status.h"
#include "gpu/device/abi.h"
#include "gpu/kernel_list.h"
#include "softhalf/gpu.h"

namespace softhalf::gpu {

// Where a caller's `memory` lies. Two can overlap only if they have the same `space`.
struct Region {
  const void* space;     // null if the device cannot use it
  uintptr_t start;       // not 0, and aligned like the address that a kernel gets
  size_t bytes;          // from there on; SIZE_MAX if the driver cannot tell
  bool is_part = false;  // of its space, like a sub-buffer
  bool forbids_reads = false, forbids_writes = false;  // by kernels
};

// What plans must know of a device, and callers need not.
struct Traits {
  bool has_watchdog = true;
  bool has_local_memory = true;  // that is faster than its cache of global memory
  size_t max_parameter_bytes = SIZE_MAX;
  uint32_t max_groups = 65535;  // in a launch: the oldest devices count them in 16 bits
};

// What a compiled kernel can be launched with, and what it takes.
struct KernelLimits {
  size_t max_group_size, local_bytes;
};

struct Tensor {
  bool is_used() const { return layout.dtype != GPU_NONE; }

  // The same, from this many bytes further on.
  Tensor At(uint64_t bytes) const {
    const uint64_t offset = (uint64_t{layout.high_offset} << 32 | layout.offset) + bytes;
    Tensor moved = *this;
    moved.layout.offset = static_cast<uint32_t>(offset);
    moved.layout.high_offset = static_cast<uint16_t>(offset >> 32);
    return moved;
  }
  Tensor WithStep(uint64_t col_stride) const {
    Tensor stepped = *this;
    stepped.layout.col_stride = static_cast<uint32_t>(col_stride);
    return stepped;
  }
  Tensor Skip(uint64_t elements) const { return At(elements * softhalf_dtype_size(layout.dtype)); }

  void* memory;  // null in the scratch memory
  gpu_layout layout;
  bool is_aligned = false;  // its operand starts at a multiple of 16 bytes
};

// A kernel's parameters, in the order of abi.h.
struct Arguments {
  static constexpr size_t kMostTensors = 10;

  Tensor tensors[kMostTensors];
  size_t tensor_count;
  gpu_slice slice;
  alignas(8) char job[640];
  size_t job_bytes;
  size_t local_bytes;  // 0 if it takes none
};

// Only Describe throws, and only std::bad_alloc.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual softhalf_status Describe(softhalf_gpu_info* info, Traits* traits) = 0;
  // Compiles kernels differently from now on, if that may mend one of the probe's faults.
  virtual bool WorkAround(uint32_t /*faults*/) { return false; }

  virtual softhalf_status Allocate(size_t bytes, void** memory) = 0;
  // Enqueued work that uses it still completes.
  virtual void Free(void* memory) = 0;
  // Frees scratch memory that has been outgrown, once no launch can use it again.
  virtual void Retire(void* memory) { Free(memory); }
  virtual Region Locate(void* memory) = 0;
  // Both wait.
  virtual softhalf_status Upload(const void* source, size_t bytes, softhalf_gpu_buffer to) = 0;
  virtual softhalf_status Download(softhalf_gpu_buffer from, size_t bytes, void* destination) = 0;

  // Is called before a kernel's first launch, and again only after WorkAround or a failure.
  virtual softhalf_status Prepare(Kernel kernel, KernelLimits* limits) = 0;
  virtual softhalf_status Launch(Kernel kernel, size_t groups, size_t group_size,
                                 Arguments& arguments) = 0;
  // Hands the launches so far to the device, so that a watchdog does not time them with the next.
  virtual softhalf_status Flush() = 0;

  const char* log() const { return log_; }

 protected:
  // Logs a failed function of the driver's API.
  softhalf_status Failure(const char* function, const char* error, bool is_out_of_memory) {
    snprintf(log_, sizeof log_, "%s: %s", function, error);
    SOFTHALF_REQUIRE(!is_out_of_memory, SOFTHALF_NO_RESOURCES,
                     "gpu: is out of memory or resources; see softhalf_gpu_log");
    return {SOFTHALF_DEVICE_ERROR, SOFTHALF_TEXT("gpu: its driver failed; see softhalf_gpu_log")};
  }

  char log_[16384] = "";
};

// What a port's create function checks first. It replaces null options with the defaults.
softhalf_status CheckCreation(const softhalf_gpu_options*& options, softhalf_gpu** gpu);

// A null driver is one that there was no memory for.
softhalf_status CreateHandle(std::unique_ptr<Driver> driver, const softhalf_gpu_options& options,
                             softhalf_gpu** gpu);

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_DRIVER_H_
