// Runs a call on a device and on the CPU, whose own tests hold it to the references.
//
// The device is the one that SOFTHALF_DEVICE names, or else the first.
#ifndef SOFTHALF_TESTS_GPU_HARNESS_H_
#define SOFTHALF_TESTS_GPU_HARNESS_H_

#include <map>

#include "devices.h"
#include "support/harness.h"

namespace test {

devices::Handle OpenDevice(const softhalf_gpu_options& options = softhalf_gpu_options_defaults());

// Stays open. The defaults are the device's own limits.
softhalf_gpu* Gpu(size_t max_group_size = 0, uint64_t launch_work = 0);
// With the limits of some smaller device, and maybe with launches as short as they can be.
softhalf_gpu* AnyGpu(Random& random);

// Whether it has this code, and a message that starts so.
testing::AssertionResult Refused(softhalf_status status, softhalf_code code,
                                 std::string_view start);

// A copy of a tensor on a device. It ends where its buffer does, and may have bytes before it.
class Twin {
 public:
  Twin(softhalf_gpu* gpu, const Tensor& tensor, size_t elements_before = 0);
  ~Twin() { softhalf_gpu_free(gpu_, buffer_); }
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  operator softhalf_gpu_buffer() const { return buffer_; }
  // Also expects that the bytes before it are untouched.
  Tensor Download() const;

 private:
  softhalf_gpu* gpu_;
  softhalf_layout layout_;
  softhalf_gpu_buffer buffer_ = {};
};

// Converts to the pointer that a function of the CPU takes.
struct HostAddress {
  template <class T>
  operator T*() const {
    return static_cast<T*>(address);
  }

  void* address;
};

// Expects `code` from both, and then the same bits in every tensor. One that is named twice is one
// buffer. `on_gpu` takes a handle and buffers, and `on_cpu` takes pointers.
template <class OnGpu, class OnCpu, class... Tensors>
void ExpectSameOn(softhalf_gpu* gpu, Random& random, softhalf_code code, OnGpu on_gpu, OnCpu on_cpu,
                  Tensors&... tensors) {
  std::map<const Tensor*, Twin> twins;
  (twins.try_emplace(&tensors, gpu, tensors, random.OneIn(2) ? 0 : random.Between(1, 9)), ...);
  ASSERT_TRUE(Ok(on_gpu(gpu, twins.at(&tensors)...))) << softhalf_gpu_log(gpu);
  ASSERT_EQ(softhalf_gpu_finish(gpu).code, code) << softhalf_gpu_log(gpu);
  ASSERT_EQ(on_cpu(HostAddress{tensors.data()}...).code, code);
  int number = 0;
  for (const Tensor* tensor : {&tensors...}) {
    ++number;
    EXPECT_TRUE(twins.at(tensor).Download().SameAs(*tensor)) << "in buffer " << number;
  }
}

template <class... Rest>
void ExpectSame(Random& random, Rest&&... rest) {
  ExpectSameOn(AnyGpu(random), random, rest...);
}

// `on_gpu` and `on_cpu` for an operation, given its parameters that are not buffers.
#define ON_BOTH(operation, ...)                                       \
  [&](softhalf_gpu* handle, const auto&... buffers) {                 \
    return softhalf_gpu_##operation(handle, __VA_ARGS__, buffers...); \
  },                                                                  \
      [&](auto... addresses) { return softhalf_##operation(nullptr, __VA_ARGS__, addresses...); }

struct Shape {
  size_t batch, rows, cols;
};

// Moderate values, which stay clear of fp32 subnormals. A few tensors also have zeros, Inf and NaN.
Tensor Values(Random& random, const softhalf_layout& layout);
// Row-major, of any type.
Tensor Values(Random& random, const Shape& shape);
}  // namespace test

#endif  // SOFTHALF_TESTS_GPU_HARNESS_H_
