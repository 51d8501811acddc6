// A handle on a caller's stream.
#include "gpu/driver.h"

#include <cuda_runtime_api.h>

#include <new>

#include "kernels.h"
#include "simd/standard_fp_mode.h"
#include "softhalf/cuda.h"

namespace softhalf::cuda {
namespace {

// Makes a device the thread's current one for as long as it lives.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device), previous_(device) {
    error_ = cudaGetDevice(&previous_);
    if (error_ == cudaSuccess && previous_ != device_) error_ = cudaSetDevice(device_);
  }
  ~OnDevice() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  cudaError_t error() const { return error_; }

 private:
  int device_, previous_;
  cudaError_t error_;
};

#define SOFTHALF_CUDA(function, ...)                         \
  do {                                                       \
    const OnDevice current(device_);                         \
    SOFTHALF_TRY(Checked("cudaSetDevice", current.error())); \
    SOFTHALF_TRY(Checked(#function, function(__VA_ARGS__))); \
  } while (false)

char* AddressOf(softhalf_gpu_buffer buffer) {
  return static_cast<char*>(buffer.memory) + buffer.offset;
}

class Driver final : public gpu::Driver {
 public:
  Driver(int device, cudaStream_t stream) : device_(device), stream_(stream) {}

  softhalf_status Describe(softhalf_gpu_info* info) override {
    cudaDeviceProp properties = {};
    SOFTHALF_CUDA(cudaGetDeviceProperties, &properties, device_);
    memcpy(info->name, properties.name, sizeof info->name - 1);
    info->compute_units = properties.multiProcessorCount;
    info->max_group_size = properties.maxThreadsPerBlock;
    info->max_local_bytes = properties.sharedMemPerBlock;
    info->max_buffer_bytes = info->memory_bytes = properties.totalGlobalMem;
    return kOk;
  }

  softhalf_status Allocate(size_t bytes, void** memory) override {
    SOFTHALF_CUDA(cudaMalloc, memory, bytes);
    return kOk;
  }

  void Free(void* memory) override {
    const OnDevice current(device_);
    cudaStreamSynchronize(stream_);
    cudaFree(memory);
  }

  // The runtime knows whether the device can reach an address, but not where its allocation ends.
  gpu::Region Locate(void* memory) override {
    const OnDevice current(device_);
    cudaPointerAttributes attributes = {};
    if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess) cudaGetLastError();
    if (attributes.devicePointer != memory) return {};
    return {this, reinterpret_cast<uintptr_t>(memory), SIZE_MAX};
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
                  dim3(static_cast<unsigned>(group_size)), parameters, 0, stream_);
    return kOk;
  }

  // CUDA's watchdog times each kernel by itself.
  softhalf_status Flush() override { return kOk; }

 private:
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
    SOFTHALF_REQUIRE(error != cudaErrorNoKernelImageForDevice &&
                         error != cudaErrorInvalidDeviceFunction && error != cudaErrorInvalidPtx &&
                         error != cudaErrorUnsupportedPtxVersion,
                     SOFTHALF_BUILD_FAILED,
                     "gpu: no kernel was compiled for it; add it to CMAKE_CUDA_ARCHITECTURES");
    return failure;
  }

  int device_;
  cudaStream_t stream_;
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
  return gpu::CreateHandle(std::unique_ptr<gpu::Driver>(
                               new (std::nothrow) cuda::Driver(static_cast<int>(device), stream)),
                           *options, gpu);
}
