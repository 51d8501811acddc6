// Devices and their buffers, for tests.
//
// The device is the one that SOFTHALF_DEVICE names, or else the first.
#ifndef SOFTHALF_TESTS_GPU_HARNESS_H_
#define SOFTHALF_TESTS_GPU_HARNESS_H_

#include <map>

#include "devices.h"
#include "harness/calls.h"
#include "support/harness.h"

namespace test {

devices::Handle OpenDevice(const softhalf_gpu_options& options = softhalf_gpu_options_defaults());

// Stays open. The defaults are the device's own limits.
softhalf_gpu* Gpu(size_t max_group_size = 0, uint64_t launch_work = 0);
// With the limits of some smaller device, and maybe with launches as short as they can be.
softhalf_gpu* AnyGpu(Random& random);
calls::Settings OnAnyGpu(Random& random);

// A copy of a tensor on a device.
class Twin {
 public:
  Twin(softhalf_gpu* gpu, const Tensor& tensor);
  ~Twin() { softhalf_gpu_free(gpu_, buffer_); }
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  operator softhalf_gpu_buffer() const { return buffer_; }
  Tensor Download() const;

 private:
  softhalf_gpu* gpu_;
  softhalf_layout layout_;
  softhalf_gpu_buffer buffer_ = {};
};

}  // namespace test

#endif  // SOFTHALF_TESTS_GPU_HARNESS_H_
