// The caller's own OpenCL objects, and drivers that fail. The linker's --wrap puts the functions at
// the end of this file between the port and the real driver.
#include "softhalf/opencl.h"

#include "../../ports/opencl/api.h"
#include "gpu/harness.h"

namespace test {
namespace {

using softhalf::opencl::Owned;

struct Interference {
  cl_int allocation_error = CL_SUCCESS, launch_error = CL_SUCCESS;
  size_t kernel_group_limit = SIZE_MAX;
  int builds = 0;
  size_t last_group_size = 0;
} driver;

// Has a context and a queue of its own, on the first device.
class OpenCl : public testing::Test {
 protected:
  void SetUp() override {
    driver = {};
    cl_platform_id platform = nullptr;
    ASSERT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
    ASSERT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr), CL_SUCCESS);
    context_.reset(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, nullptr));
    queue_.reset(clCreateCommandQueue(context_.get(), device_, 0, nullptr));
  }

  devices::Handle Create(const char* build_options = nullptr) const {
    softhalf_gpu_options options = softhalf_gpu_options_defaults();
    options.build_options = build_options;
    softhalf_gpu* gpu = nullptr;
    devices::Require(softhalf_opencl_create(queue_.get(), &options, &gpu));
    return {gpu, softhalf_gpu_destroy};
  }

  static softhalf_status Double(const devices::Handle& gpu, softhalf_gpu_buffer x,
                                softhalf_gpu_buffer y) {
    const softhalf_scale_args args = softhalf_scale_defaults(Flat(SOFTHALF_FP32, 2), 2);
    return softhalf_gpu_scale(gpu.get(), &args, x, y);
  }

  const Tensor pair_ = Tensor(SOFTHALF_FP32, {1, 2}), doubled_ = Tensor(SOFTHALF_FP32, {2, 4});
  cl_device_id device_ = nullptr;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
};

TEST_F(OpenCl, SaysWhetherItFlushesSubnormals) {
  cl_device_fp_config arithmetic = 0;
  clGetDeviceInfo(device_, CL_DEVICE_SINGLE_FP_CONFIG, sizeof arithmetic, &arithmetic, nullptr);
  EXPECT_EQ(softhalf_gpu_describe(Create().get())->flushes_subnormals,
            (arithmetic & CL_FP_DENORM) == 0);
  EXPECT_TRUE(softhalf_gpu_describe(Create("-cl-denorms-are-zero").get())->flushes_subnormals);
}

// If the call waited for the queue, this would hang.
TEST_F(OpenCl, ACallOnlyEnqueues) {
  const devices::Handle gpu = Create();
  const Twin x(gpu.get(), pair_);
  EXPECT_EQ(softhalf_opencl_queue(gpu.get()), queue_.get());
  cl_event gate = clCreateUserEvent(context_.get(), nullptr);
  float first = 0;
  auto* const buffer = static_cast<cl_mem>(softhalf_gpu_buffer(x).memory);
  ASSERT_EQ(clEnqueueReadBuffer(queue_.get(), buffer, CL_FALSE, 0, sizeof first, &first, 1, &gate,
                                nullptr),
            CL_SUCCESS);
  EXPECT_TRUE(Ok(Double(gpu, x, x)));
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_TRUE(x.Download().SameAs(doubled_));
  EXPECT_EQ(first, 1);
  clReleaseEvent(gate);
}

TEST_F(OpenCl, HandlesCompileEachSourceOnce) {
  const devices::Handle first = Create(), second = Create();
  const Twin x(first.get(), pair_);
  EXPECT_EQ(driver.builds, 0);
  for (const devices::Handle* gpu : {&first, &second, &first}) EXPECT_TRUE(Ok(Double(*gpu, x, x)));
  EXPECT_EQ(driver.builds, 1);
  EXPECT_EQ(x.Download()[1], 16);
}

TEST_F(OpenCl, KnowsWhereBuffersEnd) {
  const devices::Handle gpu = Create();
  const Twin x(gpu.get(), pair_);
  const softhalf_gpu_buffer late = softhalf_gpu_at(softhalf_gpu_buffer(x).memory, 4);
  float host[2] = {};
  EXPECT_TRUE(Refused(Double(gpu, late, late), SOFTHALF_TOO_LARGE, "x: runs past the end"));
  EXPECT_TRUE(Refused(softhalf_gpu_upload(gpu.get(), host, sizeof host, late), SOFTHALF_TOO_LARGE,
                      "bytes:"));
  EXPECT_TRUE(
      Refused(Double(gpu, x, Twin(Gpu(), pair_)), SOFTHALF_BAD_VALUE, "y: is not memory of"));
}

TEST_F(OpenCl, SeesASubBufferInItsParent) {
  const devices::Handle gpu = Create();
  const Twin whole(gpu.get(), Tensor::Filled(Flat(SOFTHALF_FP32, 2048), 1));
  auto* const parent = static_cast<cl_mem>(softhalf_gpu_buffer(whole).memory);
  const cl_buffer_region region = {4096, 8};
  cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  EXPECT_TRUE(Refused(Double(gpu, {parent, 4100}, {part, 0}), SOFTHALF_OVERLAP, "y:"));
  EXPECT_TRUE(Ok(Double(gpu, {part, 0}, {part, 0})));
  EXPECT_EQ(whole.Download()[1025], 2);
  clReleaseMemObject(part);
}

TEST_F(OpenCl, RefusesAQueueThatIsOutOfOrder) {
  softhalf_gpu* gpu = nullptr;
  EXPECT_TRUE(
      Refused(softhalf_opencl_create(nullptr, nullptr, &gpu), SOFTHALF_NULL_POINTER, "queue:"));
  EXPECT_TRUE(Refused(softhalf_opencl_open(999, nullptr, &gpu), SOFTHALF_NO_DEVICE, "device:"));
  queue_.reset(clCreateCommandQueue(context_.get(), device_, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                    nullptr));
  if (queue_ == nullptr) GTEST_SKIP() << "this device has no such queues";
  EXPECT_TRUE(
      Refused(softhalf_opencl_create(queue_.get(), nullptr, &gpu), SOFTHALF_BAD_VALUE, "queue:"));
  EXPECT_EQ(gpu, nullptr);
}

// The sum's kernel compiles and the norm's does not, and still the sum is not written.
TEST_F(OpenCl, AFailedBuildGivesItsLogAndWritesNothing) {
  const devices::Handle gpu = Create("-Dgpu_norm_row=");
  const Twin x(gpu.get(), pair_), sum(gpu.get(), pair_), y(gpu.get(), pair_);
  softhalf_norm_args args = softhalf_norm_defaults(pair_.layout());
  args.residual = args.sum = pair_.layout();
  EXPECT_TRUE(Refused(softhalf_gpu_rms_norm(gpu.get(), &args, x, x, {}, {}, sum, y, {}),
                      SOFTHALF_BUILD_FAILED, "gpu:"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "lib/ops/norm/device.h", softhalf_gpu_log(gpu.get()));
  EXPECT_TRUE(sum.Download().SameAs(pair_));
  EXPECT_TRUE(Ok(Double(gpu, x, y)));
}

TEST_F(OpenCl, SurvivesRunningOutOfMemory) {
  const devices::Handle gpu = Create();
  const Twin x(gpu.get(), pair_), sum(gpu.get(), Tensor(SOFTHALF_FP64, {0}));
  const auto add_squares = [&] {
    return softhalf_gpu_sum_squares(gpu.get(), SOFTHALF_FP32, 2, x, sum);
  };
  driver.allocation_error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  EXPECT_TRUE(Refused(add_squares(), SOFTHALF_NO_RESOURCES, "gpu:"));
  EXPECT_STREQ(softhalf_gpu_log(gpu.get()), "clCreateBuffer: error -4");
  EXPECT_THROW(Create(), std::runtime_error);
  driver = {};
  // Most drivers find memory only when a buffer is first used.
  driver.launch_error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  EXPECT_TRUE(Refused(add_squares(), SOFTHALF_NO_RESOURCES, "gpu:"));
  driver.launch_error = CL_INVALID_COMMAND_QUEUE;
  EXPECT_TRUE(Refused(add_squares(), SOFTHALF_DEVICE_ERROR, "gpu:"));
  driver = {};
  EXPECT_TRUE(Ok(add_squares()));
  EXPECT_EQ(sum.Download()[0], 5);
}

// As when a kernel needs so many registers that only a few items fit.
TEST_F(OpenCl, KeepsToTheLimitOfACompiledKernel) {
  const softhalf_layout square = softhalf_matrix(SOFTHALF_BF16, 96, 96);
  const softhalf_gemm_args args = softhalf_gemm_defaults(square, square, square);
  for (const size_t limit : {63, 7}) {
    driver.kernel_group_limit = limit;
    const devices::Handle gpu = Create();
    const Twin a(gpu.get(), Tensor::Filled(square, 1)), c(gpu.get(), Tensor(square));
    ASSERT_TRUE(Ok(softhalf_gpu_gemm(gpu.get(), &args, a, a, {}, c)));
    EXPECT_LE(driver.last_group_size, limit);
    EXPECT_TRUE(c.Download().SameAs(Tensor::Filled(square, 96)));
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)
extern "C" {

decltype(clCreateBuffer) __real_clCreateBuffer;
decltype(clBuildProgram) __real_clBuildProgram;
decltype(clGetKernelWorkGroupInfo) __real_clGetKernelWorkGroupInfo;
decltype(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                             cl_int* error) {
  if (driver.allocation_error == CL_SUCCESS)
    return __real_clCreateBuffer(context, flags, bytes, host, error);
  *error = driver.allocation_error;
  return nullptr;
}

cl_int __wrap_clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                             const char* options, void (*notify)(cl_program, void*), void* data) {
  ++driver.builds;
  return __real_clBuildProgram(program, count, devices, options, notify, data);
}

cl_int __wrap_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info name, size_t bytes, void* value,
                                       size_t* written) {
  const cl_int error = __real_clGetKernelWorkGroupInfo(kernel, device, name, bytes, value, written);
  auto* const size = static_cast<size_t*>(value);
  if (name == CL_KERNEL_WORK_GROUP_SIZE) *size = std::min(*size, driver.kernel_group_limit);
  return error;
}

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const size_t* offset, const size_t* items,
                                     const size_t* group_size, cl_uint count,
                                     const cl_event* events, cl_event* event) {
  driver.last_group_size = *group_size;
  if (driver.launch_error != CL_SUCCESS) return driver.launch_error;
  return __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group_size, count,
                                       events, event);
}
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

}  // namespace test
