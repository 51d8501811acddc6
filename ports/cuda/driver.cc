// A handle on a caller's stream.
#include "gpu/driver.h"

#include <cuda_runtime_api.h>

#include <new>

#include "driver_api.h"
#include "kernels.h"
#include "simd/standard_fp_mode.h"
#include "softhalf/cuda.h"

namespace softhalf::cuda {
namespace {

// Makes a context of the device current for as long as it lives. Going back with cudaSetDevice
// would start a context on the thread's earlier device, which it may never have used.
class OnDevice {
 public:
  OnDevice(const DriverApi& api, CUdevice device, CUcontext primary) : api_(api) {
    CUdevice current = 0;
    if (api.get_current_device(&current) == CUDA_SUCCESS && current == device) return;
    is_pushed_ = api.push_context(primary) == CUDA_SUCCESS;
    if (!is_pushed_) error_ = cudaErrorInvalidDevice;
  }
  ~OnDevice() {
    CUcontext popped = nullptr;
    if (is_pushed_) api_.pop_context(&popped);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  cudaError_t error() const { return error_; }

 private:
  const DriverApi& api_;
  bool is_pushed_ = false;
  cudaError_t error_ = cudaSuccess;
};

#define SOFTHALF_CUDA(function, ...)                            \
  do {                                                          \
    const OnDevice current = Enter();                           \
    SOFTHALF_TRY(Checked("cuCtxPushCurrent", current.error())); \
    SOFTHALF_TRY(Checked(#function, function(__VA_ARGS__)));    \
  } while (false)

// Also while a stream is being captured, which would otherwise forbid it.
cudaError_t MallocInAnyMode(void** memory, size_t bytes) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  const cudaError_t error = cudaMalloc(memory, bytes);
  cudaThreadExchangeStreamCaptureMode(&mode);
  return error;
}

bool LacksKernels(cudaError_t error) {
#if CUDART_VERSION >= 11010
  if (error == cudaErrorUnsupportedPtxVersion) return true;
#endif
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorInvalidPtx;
}

char* AddressOf(softhalf_gpu_buffer buffer) {
  return static_cast<char*>(buffer.memory) + buffer.offset;
}

class Driver final : public gpu::Driver {
 public:
  Driver(const DriverApi& api, int ordinal, cudaStream_t stream)
      : api_(api), ordinal_(ordinal), stream_(stream) {}

  ~Driver() override {
    for (size_t i = 0; i < retired_count_; ++i) Driver::Free(retired_[i]);
  }

  softhalf_status Describe(softhalf_gpu_info* info, gpu::Traits* traits) override {
    CUresult result = api_.get_device(&device_, ordinal_);
    if (result == CUDA_SUCCESS) result = api_.retain_primary_context(&primary_, device_);
    if (result != CUDA_SUCCESS)
      return Failure("cuDevicePrimaryCtxRetain", "failed", result == CUDA_ERROR_OUT_OF_MEMORY);
    cudaDeviceProp properties = {};
    int has_watchdog = 1;
    SOFTHALF_CUDA(cudaGetDeviceProperties, &properties, ordinal_);
    SOFTHALF_CUDA(cudaDeviceGetAttribute, &has_watchdog, cudaDevAttrKernelExecTimeout, ordinal_);
    traits->has_watchdog = has_watchdog != 0;
    traits->max_groups = properties.maxGridSize[0];
    memcpy(info->name, properties.name, sizeof info->name - 1);
    info->compute_units = properties.multiProcessorCount;
    info->max_group_size = properties.maxThreadsPerBlock;
    info->max_local_bytes = properties.sharedMemPerBlock;
    info->max_buffer_bytes = info->memory_bytes = properties.totalGlobalMem;
    return kOk;
  }

  softhalf_status Allocate(size_t bytes, void** memory) override {
    const OnDevice current = Enter();
    SOFTHALF_TRY(Checked("cuCtxPushCurrent", current.error()));
    return Checked("cudaMalloc", MallocInAnyMode(memory, bytes));
  }

  void Free(void* memory) override {
    const OnDevice current = Enter();
    cudaStreamSynchronize(stream_);
    cudaFree(memory);
  }

  // A captured graph may launch on it again, so it stays as long as the handle.
  void Retire(void* memory) override { retired_[retired_count_++] = memory; }

  // The range of a pointer's attributes, unlike that of cuMemGetAddressRange, spans all the
  // mappings that an allocator has put side by side.
  gpu::Region Locate(void* memory) override {
    const OnDevice current = Enter();
    cudaPointerAttributes attributes = {};
    if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess) cudaGetLastError();
    if (attributes.devicePointer != memory) return {};
    const auto address = reinterpret_cast<uintptr_t>(memory);
    CUdeviceptr start = 0;
    size_t bytes = 0;
    const auto ask = [&](void* answer, CUpointer_attribute attribute) {
      return api_.get_pointer_attribute(answer, attribute, address) == CUDA_SUCCESS;
    };
    const bool knows = ask(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) &&
                       ask(&bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE) && address - start < bytes;
    return {this, address, knows ? static_cast<size_t>(start + bytes - address) : SIZE_MAX};
  }

  softhalf_status Upload(const void* source, size_t bytes, softhalf_gpu_buffer to) override {
    return Copy(source, bytes, AddressOf(to));
  }

  softhalf_status Download(softhalf_gpu_buffer from, size_t bytes, void* destination) override {
    return Copy(AddressOf(from), bytes, destination);
  }

  softhalf_status Prepare(gpu::Kernel kernel, gpu::KernelLimits* limits) override {
    cudaFuncAttributes attributes = {};
    SOFTHALF_CUDA(cudaFuncGetAttributes, &attributes, FunctionOf(kernel));
    *limits = {static_cast<size_t>(attributes.maxThreadsPerBlock), attributes.sharedSizeBytes};
    return kOk;
  }

  softhalf_status Launch(gpu::Kernel kernel, size_t groups, size_t group_size,
                         gpu::Arguments& arguments) override {
    void* parameters[2 * gpu::Arguments::kMostTensors + 2];
    size_t count = 0;
    for (size_t i = 0; i < arguments.tensor_count; ++i) {
      parameters[count++] = static_cast<void*>(&arguments.tensors[i].memory);
      parameters[count++] = &arguments.tensors[i].layout;
    }
    parameters[count++] = &arguments.slice;
    parameters[count] = arguments.job;
    SOFTHALF_CUDA(cudaLaunchKernel, FunctionOf(kernel), dim3(static_cast<unsigned>(groups)),
                  dim3(static_cast<unsigned>(group_size)), parameters, arguments.local_bytes,
                  stream_);
    return kOk;
  }

  // CUDA's watchdog times each kernel by itself.
  softhalf_status Flush() override { return kOk; }

 private:
  OnDevice Enter() const { return {api_, device_, primary_}; }

  softhalf_status Copy(const void* source, size_t bytes, void* destination) {
    SOFTHALF_CUDA(cudaMemcpyAsync, destination, source, bytes, cudaMemcpyDefault, stream_);
    SOFTHALF_CUDA(cudaStreamSynchronize, stream_);
    return kOk;
  }

  softhalf_status Checked(const char* function, cudaError_t error) {
    if (error == cudaSuccess) return kOk;
    cudaGetLastError();  // or the caller's next check would blame a launch of its own
    const bool is_out_of_memory =
        error == cudaErrorMemoryAllocation || error == cudaErrorLaunchOutOfResources;
    const softhalf_status failure = Failure(function, cudaGetErrorString(error), is_out_of_memory);
    SOFTHALF_REQUIRE(!LacksKernels(error), SOFTHALF_BUILD_FAILED,
                     "gpu: no kernel was compiled for it; add it to CMAKE_CUDA_ARCHITECTURES");
    return failure;
  }

  const DriverApi& api_;
  int ordinal_;
  cudaStream_t stream_;
  CUdevice device_ = 0;
  // Is never released, as with the runtime: the last release would end all work on the device.
  CUcontext primary_ = nullptr;
  void* retired_[64] = {};  // each is at most half as large as the next
  size_t retired_count_ = 0;
};

}  // namespace
}  // namespace softhalf::cuda

using namespace softhalf;

softhalf_status softhalf_cuda_device_count(size_t* count) {
  SOFTHALF_REQUIRE(count != nullptr, SOFTHALF_NULL_POINTER, "count: is null");
  const StandardFpMode mode;
  int found = 0;
  const cudaError_t error = cudaGetDeviceCount(&found);
  if (error != cudaSuccess) cudaGetLastError();
  *count = error == cudaSuccess ? found : 0;
  SOFTHALF_REQUIRE(error != cudaErrorInsufficientDriver, SOFTHALF_NO_DEVICE,
                   "cuda: there is no driver, or it is older than the toolkit of this build");
  SOFTHALF_REQUIRE(*count > 0, SOFTHALF_NO_DEVICE, "cuda: there is no device");
  return kOk;
}

softhalf_status softhalf_cuda_create(size_t device, cudaStream_t stream,
                                     const softhalf_gpu_options* options, softhalf_gpu** gpu) {
  const StandardFpMode mode;
  size_t count = 0;
  SOFTHALF_TRY(gpu::CheckCreation(options, gpu));
  SOFTHALF_REQUIRE(options->build_options == nullptr, SOFTHALF_UNSUPPORTED,
                   "build_options: are for OpenCL only");
  SOFTHALF_TRY(softhalf_cuda_device_count(&count));
  SOFTHALF_REQUIRE(device < count, SOFTHALF_NO_DEVICE,
                   "device: must be below softhalf_cuda_device_count");
  const cuda::DriverApi* api = cuda::FindDriverApi();
  SOFTHALF_REQUIRE(api != nullptr, SOFTHALF_NO_DEVICE, "cuda: libcuda.so.1 cannot be loaded");
  return gpu::CreateHandle(std::unique_ptr<gpu::Driver>(new (std::nothrow) cuda::Driver(
                               *api, static_cast<int>(device), stream)),
                           *options, gpu);
}
