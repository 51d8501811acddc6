// The functions of CUDA's runtime and driver that the port calls. Launches finish before they
// return.
#include <cuda_runtime_api.h>

#include <cstring>
#include <vector>

#include "../../ports/cuda/driver_api.h"
#include "gpu/emulated_device.h"

namespace emulated {

Settings settings;
Record record;

namespace {

// The thread's stack of contexts. Each is known by its device's flag in the record.
std::vector<bool*> contexts;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

// The runtime starts a context on device 0 for a thread that has none.
int CurrentDevice() {
  if (contexts.empty()) contexts.push_back(record.has_context);
  *contexts.back() = true;
  return static_cast<int>(contexts.back() - record.has_context);
}

bool IsOnCurrentDevice(const void* address) {
  const Allocation* allocation = AllocationAt(address);
  return allocation != nullptr && allocation->device == CurrentDevice();
}

CUresult GetRange(void* answer, CUpointer_attribute attribute, CUdeviceptr address) {
  const Allocation* allocation =
      AllocationAt(reinterpret_cast<void*>(address));  // NOLINT(*-no-int-to-ptr)
  if (allocation == nullptr || !settings.knows_ranges) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<size_t*>(answer) = attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE
                                      ? allocation->bytes
                                      : reinterpret_cast<uintptr_t>(allocation->start);
  return CUDA_SUCCESS;
}

constexpr softhalf::cuda::DriverApi kDriverApi = {
    [](CUdevice* device, int ordinal) {
      *device = ordinal;
      return CUDA_SUCCESS;
    },
    [](CUcontext* context, CUdevice device) {
      record.has_context[device] = true;
      *context = reinterpret_cast<CUcontext>(&record.has_context[device]);
      return CUDA_SUCCESS;
    },
    [](CUdevice* device) {
      if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
      *device = CurrentDevice();
      return CUDA_SUCCESS;
    },
    [](CUcontext context) {
      contexts.push_back(reinterpret_cast<bool*>(context));
      return CUDA_SUCCESS;
    },
    [](CUcontext* /*context*/) {
      contexts.pop_back();
      return CUDA_SUCCESS;
    },
    GetRange};

}  // namespace
}  // namespace emulated

using namespace emulated;

const softhalf::cuda::DriverApi* softhalf::cuda::FindDriverApi() { return &kDriverApi; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return settings.is_capturing ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::strcpy(properties->name, "emulated");
  properties->multiProcessorCount = settings.multiprocessors;
  properties->maxThreadsPerBlock = kMostThreads;
  properties->maxGridSize[0] = INT32_MAX;
  properties->sharedMemPerBlock = 49152;
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = settings.has_watchdog ? 1 : 0;
  return attribute == cudaDevAttrKernelExecTimeout ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (settings.is_capturing && capture_mode != cudaStreamCaptureModeRelaxed)
    return cudaErrorStreamCaptureUnsupported;
  *memory = Allocate(bytes, CurrentDevice());
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* memory) {
  ++record.frees;
  return Free(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  attributes->devicePointer = IsOnCurrentDevice(address) ? const_cast<void*>(address) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  if (function == nullptr) return cudaErrorInvalidDeviceFunction;
  attributes->maxThreadsPerBlock = kMostThreads;
  return settings.has_kernel_images ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** parameters,
                             size_t shared_bytes, cudaStream_t stream) {
  if (grid.x == 0 || block.x == 0 || block.x > kMostThreads) return cudaErrorInvalidConfiguration;
  if (!IsOnCurrentDevice(*static_cast<void**>(parameters[0]))) return cudaErrorIllegalAddress;
  record.last_stream = stream;
  Launch(*static_cast<const Function*>(function), grid.x, block.x, shared_bytes, parameters);
  return record.fault == nullptr ? cudaSuccess : cudaErrorLaunchFailure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
