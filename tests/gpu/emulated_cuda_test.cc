// What the CUDA port does with devices, streams and errors.
#include "gpu/emulated_cuda.h"

#include "gpu/harness.h"
#include "softhalf/cuda.h"

namespace test {
namespace {

softhalf_status Double(softhalf_gpu* gpu, softhalf_gpu_buffer x) {
  const softhalf_scale_args args = softhalf_scale_defaults(Flat(SOFTHALF_FP32, 1), 2);
  return softhalf_gpu_scale(gpu, &args, x, x);
}

class EmulatedCuda : public testing::Test {
 protected:
  void TearDown() override { emulated::settings = {}; }
};

TEST_F(EmulatedCuda, UsesItsOwnDeviceAndStream) {
  char stream = 0;
  emulated::record = {};
  softhalf_gpu* created = nullptr;
  EXPECT_TRUE(Refused(softhalf_cuda_create(emulated::kDevices, nullptr, nullptr, &created),
                      SOFTHALF_NO_DEVICE, "device:"));
  ASSERT_TRUE(
      Ok(softhalf_cuda_create(1, reinterpret_cast<CUstream_st*>(&stream), nullptr, &created)));
  const devices::Handle gpu(created, softhalf_gpu_destroy);
  const Twin x(gpu.get(), Tensor(SOFTHALF_FP32, {3}));
  EXPECT_TRUE(Ok(Double(gpu.get(), x)));
  EXPECT_EQ(emulated::record.last_stream, &stream);
  EXPECT_EQ(x.Download()[0], 6);
  EXPECT_TRUE(emulated::record.has_context[1]);
  EXPECT_FALSE(emulated::record.has_context[0]);
}

TEST_F(EmulatedCuda, RefusesTheHostsMemory) {
  float x = 1;
  EXPECT_TRUE(
      Refused(Double(Gpu(), softhalf_gpu_at(&x, 0)), SOFTHALF_BAD_VALUE, "x: is not memory"));
}

TEST_F(EmulatedCuda, ReportsRunningOutOfMemory) {
  softhalf_gpu_buffer buffer = {};
  EXPECT_TRUE(Refused(softhalf_gpu_allocate(Gpu(), emulated::kMemoryBytes, &buffer),
                      SOFTHALF_NO_RESOURCES, "gpu:"));
  EXPECT_STREQ(softhalf_gpu_log(Gpu()), "cudaMalloc: an emulated error");
}

TEST_F(EmulatedCuda, ReportsABuildForAnotherCard) {
  emulated::settings.has_kernel_images = false;
  const devices::Handle gpu = OpenDevice();
  const Twin x(gpu.get(), Tensor(SOFTHALF_FP32, {3}));
  EXPECT_TRUE(Refused(Double(gpu.get(), x), SOFTHALF_BUILD_FAILED, "gpu: no kernel was compiled"));
}

// If the driver cannot tell, the kernel strays, and the emulator sees that.
TEST_F(EmulatedCuda, KnowsWhereAllocationsEnd) {
  const Twin x(Gpu(), Tensor(SOFTHALF_FP32, {3}));
  const softhalf_gpu_buffer late = softhalf_gpu_at(softhalf_gpu_buffer(x).memory, 4);
  EXPECT_TRUE(Refused(Double(Gpu(), late), SOFTHALF_TOO_LARGE, "x: runs past the end"));
  emulated::settings.knows_ranges = false;
  EXPECT_TRUE(Refused(Double(Gpu(), late), SOFTHALF_DEVICE_ERROR, "gpu:"));
  EXPECT_STREQ(emulated::record.fault, "an access is out of bounds");
}

TEST_F(EmulatedCuda, SeesRaces) {
  const Tensor row = Tensor::Filled(Flat(SOFTHALF_BF16, 1000), 1);
  const Twin x(Gpu(), row);
  const softhalf_softmax_args args = softhalf_softmax_defaults(row.layout());
  emulated::settings.obeys_barriers = false;
  EXPECT_TRUE(Refused(softhalf_gpu_softmax(Gpu(), &args, x, {}, x), SOFTHALF_DEVICE_ERROR, "gpu:"));
  EXPECT_STREQ(emulated::record.fault, "threads race");
}

// A graph that was captured before may launch on the old scratch memory again.
TEST_F(EmulatedCuda, GrowsItsScratchDuringACaptureAndKeepsTheOld) {
  devices::Handle gpu = OpenDevice();
  {
    const Twin x(gpu.get(), Tensor::Filled(Flat(SOFTHALF_BF16, 100000), 1));
    const Twin sum(gpu.get(), Tensor(SOFTHALF_FP64, {0}));
    emulated::record = {};
    emulated::settings.is_capturing = true;
    for (const size_t count : {1, 100000})
      EXPECT_TRUE(Ok(softhalf_gpu_sum_squares(gpu.get(), SOFTHALF_BF16, count, x, sum)));
    emulated::settings.is_capturing = false;
    EXPECT_EQ(emulated::record.frees, 0U);
    EXPECT_EQ(sum.Download()[0], 100001);
  }
  emulated::record = {};
  gpu.reset();
  EXPECT_EQ(emulated::record.frees, 3U);  // the state, and both scratch buffers
}

TEST_F(EmulatedCuda, CutsWorkOnlyForAWatchdog) {
  const Tensor ones = Tensor::Filled(Flat(SOFTHALF_BF16, 1 << 21), 1);
  const softhalf_activation_args args = softhalf_activation_defaults(SOFTHALF_RELU, ones.layout());
  for (const bool has_watchdog : {true, false}) {
    emulated::settings.has_watchdog = has_watchdog;
    const devices::Handle gpu = OpenDevice();
    const Twin x(gpu.get(), ones);
    EXPECT_TRUE(Ok(softhalf_gpu_activation(gpu.get(), &args, x, {}, x)));
    EXPECT_EQ(softhalf_gpu_describe(gpu.get())->launches > 1, has_watchdog);
  }
}

}  // namespace
}  // namespace test
