// What the CUDA port does with devices, streams and errors.
#include "gpu/emulated_cuda.h"

#include <cuda_runtime_api.h>

#include "gpu/harness.h"
#include "softhalf/cuda.h"

namespace test {
namespace {

softhalf_status Double(softhalf_gpu* gpu, softhalf_gpu_buffer x) {
  const softhalf_scale_args args = softhalf_scale_defaults(Flat(SOFTHALF_FP32, 1), 2);
  return softhalf_gpu_scale(gpu, &args, x, x);
}

TEST(EmulatedCuda, UsesItsOwnDeviceAndStream) {
  char stream = 0;
  softhalf_gpu* created = nullptr;
  EXPECT_TRUE(Refused(softhalf_cuda_create(emulated::kDevices, nullptr, nullptr, &created),
                      SOFTHALF_NO_DEVICE, "device:"));
  ASSERT_TRUE(
      Ok(softhalf_cuda_create(1, reinterpret_cast<cudaStream_t>(&stream), nullptr, &created)));
  const devices::Handle gpu(created, softhalf_gpu_destroy);
  const Twin x(gpu.get(), Tensor(SOFTHALF_FP32, {3}));
  EXPECT_TRUE(Ok(Double(gpu.get(), x)));
  EXPECT_EQ(emulated::last_stream, &stream);
  EXPECT_EQ(x.Download()[0], 6);
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 0);
}

TEST(EmulatedCuda, RefusesTheHostsMemory) {
  float x = 1;
  EXPECT_TRUE(
      Refused(Double(Gpu(), softhalf_gpu_at(&x, 0)), SOFTHALF_BAD_VALUE, "x: is not memory"));
}

TEST(EmulatedCuda, ReportsRunningOutOfMemory) {
  softhalf_gpu_buffer buffer = {};
  EXPECT_TRUE(Refused(softhalf_gpu_allocate(Gpu(), emulated::kMemoryBytes, &buffer),
                      SOFTHALF_NO_RESOURCES, "gpu:"));
  EXPECT_STREQ(softhalf_gpu_log(Gpu()), "cudaMalloc: an emulated error");
}

TEST(EmulatedCuda, ReportsABuildForAnotherCard) {
  const devices::Handle gpu = OpenDevice();
  const Twin x(gpu.get(), Tensor(SOFTHALF_FP32, {3}));
  emulated::has_kernel_images = false;
  EXPECT_TRUE(Refused(Double(gpu.get(), x), SOFTHALF_BUILD_FAILED, "gpu: no kernel was compiled"));
  emulated::has_kernel_images = true;
}

}  // namespace
}  // namespace test
