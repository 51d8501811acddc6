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
  std::string text, replacement;  // in the kernels' sources
  std::string last_kernel;
  std::map<cl_device_info, std::string> answers;
} driver;

template <class Value>
std::string BytesOf(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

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

  void TearDown() override { driver = {}; }

  devices::Handle Create(const char* build_options = nullptr, size_t max_group_size = 0) const {
    softhalf_gpu_options options = softhalf_gpu_options_defaults();
    options.build_options = build_options;
    options.max_group_size = max_group_size;
    softhalf_gpu* gpu = nullptr;
    devices::Require(softhalf_opencl_create(queue_.get(), &options, &gpu));
    return {gpu, softhalf_gpu_destroy};
  }

  static softhalf_status Double(const devices::Handle& gpu, softhalf_gpu_buffer x,
                                softhalf_gpu_buffer y) {
    const softhalf_scale_args args = softhalf_scale_defaults(Flat(SOFTHALF_FP32, 2), 2);
    return softhalf_gpu_scale(gpu.get(), &args, x, y);
  }

  softhalf_status TryToCreate() const {
    softhalf_gpu* gpu = nullptr;
    const softhalf_status status = softhalf_opencl_create(queue_.get(), nullptr, &gpu);
    softhalf_gpu_destroy(gpu);
    return status;
  }

  static void ExpectProduct(const devices::Handle& gpu, size_t rows) {
    const softhalf_layout tall = softhalf_matrix(SOFTHALF_BF16, rows, 96);
    const softhalf_gemm_args args =
        softhalf_gemm_defaults(tall, softhalf_matrix(SOFTHALF_BF16, 96, 96), tall);
    const Twin a(gpu.get(), Tensor::Filled(tall, 1)), c(gpu.get(), Tensor(tall));
    EXPECT_TRUE(Ok(softhalf_gpu_gemm(gpu.get(), &args, a, a, {}, c)));
    EXPECT_TRUE(c.Download().SameAs(Tensor::Filled(tall, 96)));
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
  EXPECT_EQ(driver.builds, 1);  // the probe
  for (const devices::Handle* gpu : {&first, &second, &first}) EXPECT_TRUE(Ok(Double(*gpu, x, x)));
  EXPECT_EQ(driver.builds, 2);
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
  EXPECT_TRUE(
      Refused(Double(gpu, {parent, 0}, {part, 0}), SOFTHALF_OVERLAP, "y: is in a buffer that"));
  EXPECT_TRUE(Ok(Double(gpu, {part, 0}, {part, 0})));
  EXPECT_EQ(whole.Download()[1025], 2);
  clReleaseMemObject(part);
}

TEST_F(OpenCl, KeepsToTheFlagsOfBuffers) {
  const devices::Handle gpu = Create();
  const Twin x(gpu.get(), pair_);
  cl_mem readable = clCreateBuffer(context_.get(), CL_MEM_READ_ONLY, 8, nullptr, nullptr);
  cl_mem writable = clCreateBuffer(context_.get(), CL_MEM_WRITE_ONLY, 8, nullptr, nullptr);
  EXPECT_TRUE(
      Refused(Double(gpu, x, {readable, 0}), SOFTHALF_BAD_VALUE, "y: is in a buffer whose"));
  EXPECT_TRUE(
      Refused(Double(gpu, {writable, 0}, x), SOFTHALF_BAD_VALUE, "x: is in a buffer whose"));
  EXPECT_TRUE(Ok(Double(gpu, {readable, 0}, {writable, 0})));
  clReleaseMemObject(readable);
  clReleaseMemObject(writable);
}

// Each stands for a driver's fault by rewriting the probe's or the dialect's source.

TEST_F(OpenCl, WorksRoundFusingIfItCan) {
  driver.text = "job.root * job.root + job.minus_square";
  driver.replacement =
      "(OPTIMISES ? fma(job.root, job.root, job.minus_square) : " + driver.text + ")";
  EXPECT_TRUE(Ok(TryToCreate()));
  EXPECT_EQ(driver.builds, 2);
  driver.replacement = "fma(job.root, job.root, job.minus_square)";
  EXPECT_TRUE(Refused(TryToCreate(), SOFTHALF_UNSUPPORTED, "device: its compiler fuses"));
}

TEST_F(OpenCl, FindsFlushingThatTheDeviceDoesNotOwnTo) {
  driver.text = "subnormal + subnormal";
  driver.replacement = "0.0f";
  const devices::Handle gpu = Create();
  EXPECT_TRUE(softhalf_gpu_describe(gpu.get())->flushes_subnormals);
  ExpectProduct(gpu, 96);
}

TEST_F(OpenCl, SaysWhetherItDropsTheSignsOfZeros) {
  EXPECT_FALSE(softhalf_gpu_describe(Create().get())->drops_zero_signs);
  EXPECT_TRUE(softhalf_gpu_describe(Create("-cl-no-signed-zeros").get())->drops_zero_signs);
}

TEST_F(OpenCl, WidensFp16ItselfIfTheDeviceFlushesIt) {
  driver.text = "const ushort narrow = (ushort)bits;";
  driver.replacement = "const ushort narrow = (bits & 0x7C00) != 0 ? bits : 0;";
  const devices::Handle gpu = Create();
  const Twin x(gpu.get(), Tensor(SOFTHALF_FP16, {0x1p-24})),
      y(gpu.get(), Tensor(SOFTHALF_FP64, {0}));
  const softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP16, SOFTHALF_FP64, 1);
  EXPECT_TRUE(Ok(softhalf_gpu_convert(gpu.get(), &args, x, y)));
  EXPECT_EQ(y.Download()[0], 0x1p-24);
}

TEST_F(OpenCl, KeepsToTheEmbeddedProfile) {
  driver.answers[CL_DEVICE_PROFILE] = "EMBEDDED_PROFILE";
  EXPECT_TRUE(Refused(TryToCreate(), SOFTHALF_UNSUPPORTED, "device: must have 64-bit integers"));
  driver.answers[CL_DEVICE_EXTENSIONS] = "cles_khr_int64";
  driver.answers[CL_DEVICE_MAX_PARAMETER_SIZE] = BytesOf<size_t>(256);
  const devices::Handle gpu = Create();
  const Twin weights(gpu.get(), pair_), gradients(gpu.get(), pair_), moment(gpu.get(), pair_),
      other(gpu.get(), pair_);
  const softhalf_optimizer_args adamw =
      softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_FP32, 2);
  EXPECT_TRUE(
      Ok(softhalf_gpu_optimizer_step(gpu.get(), &adamw, weights, gradients, moment, other, {})));
  const softhalf_tensor one = softhalf_dense(SOFTHALF_FP32, 0, nullptr);
  const softhalf_copy_args copy = softhalf_copy_defaults(one, one);
  EXPECT_TRUE(Refused(softhalf_gpu_copy(gpu.get(), &copy, weights, other), SOFTHALF_UNSUPPORTED,
                      "gpu: its kernels take too few bytes"));
}

TEST_F(OpenCl, StagesNothingInLocalMemoryThatIsEmulated) {
  driver.answers[CL_DEVICE_TYPE] = BytesOf<cl_device_type>(CL_DEVICE_TYPE_GPU);
  driver.answers[CL_DEVICE_LOCAL_MEM_TYPE] = BytesOf<cl_device_local_mem_type>(CL_GLOBAL);
  const devices::Handle gpu = Create();
  ExpectProduct(gpu, 96);
  EXPECT_EQ(driver.last_kernel, "gpu_gemm_direct");
}

TEST_F(OpenCl, ATileThatFailsToBuildGivesWay) {
  const size_t rows = 128 * softhalf_gpu_describe(Create().get())->compute_units;
  ExpectProduct(Create(nullptr, 256), rows);
  EXPECT_EQ(driver.last_kernel, "gpu_gemm_large");
  ExpectProduct(Create("-Dgpu_feed=", 256), rows);
  EXPECT_EQ(driver.last_kernel, "gpu_gemm_tiles");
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
  for (const size_t limit : {63, 7}) {
    driver.kernel_group_limit = limit;
    ExpectProduct(Create(), 96);
    EXPECT_LE(driver.last_group_size, limit);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)
extern "C" {

decltype(clCreateBuffer) __real_clCreateBuffer;
decltype(clCreateProgramWithSource) __real_clCreateProgramWithSource;
decltype(clGetDeviceInfo) __real_clGetDeviceInfo;
decltype(clBuildProgram) __real_clBuildProgram;
decltype(clGetKernelWorkGroupInfo) __real_clGetKernelWorkGroupInfo;
decltype(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;
decltype(clReleaseMemObject) __real_clReleaseMemObject;

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                             cl_int* error) {
  if (driver.allocation_error == CL_SUCCESS)
    return __real_clCreateBuffer(context, flags, bytes, host, error);
  *error = driver.allocation_error;
  return nullptr;
}

// Oclgrind 21.10 gives a new buffer the number of a released one, and with it that one's record of
// which bytes were written. All beyond the old size then count as uninitialised for good.
cl_int __wrap_clReleaseMemObject(cl_mem buffer) {
  return getenv("SOFTHALF_KEEP_BUFFERS") != nullptr ? CL_SUCCESS
                                                    : __real_clReleaseMemObject(buffer);
}

cl_int __wrap_clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t bytes, void* value,
                              size_t* written) {
  const auto answer = driver.answers.find(name);
  if (answer == driver.answers.end())
    return __real_clGetDeviceInfo(device, name, bytes, value, written);
  if (value != nullptr) answer->second.copy(static_cast<char*>(value), bytes);
  if (written != nullptr) *written = answer->second.size();
  return CL_SUCCESS;
}

cl_program __wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char** files,
                                            const size_t* /*lengths*/, cl_int* error) {
  std::string source;
  for (cl_uint i = 0; i < count; ++i) source += files[i];
  const size_t at = source.find(driver.text);
  if (at != std::string::npos) source.replace(at, driver.text.size(), driver.replacement);
  const char* text = source.c_str();
  return __real_clCreateProgramWithSource(context, 1, &text, nullptr, error);
}

cl_int __wrap_clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                             const char* options, void (*notify)(cl_program, void*), void* data) {
  ++driver.builds;
  std::string all = options;
  if (driver.replacement.find("OPTIMISES") != std::string::npos)
    all += strstr(options, "-cl-opt-disable") != nullptr ? " -DOPTIMISES=0" : " -DOPTIMISES=1";
  return __real_clBuildProgram(program, count, devices, all.c_str(), notify, data);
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
  char name[64] = "";
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
  driver.last_kernel = name;
  driver.last_group_size = *group_size;
  if (driver.launch_error != CL_SUCCESS) return driver.launch_error;
  return __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group_size, count,
                                       events, event);
}
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

}  // namespace test
