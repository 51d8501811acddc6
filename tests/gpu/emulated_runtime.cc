// Launches finish before they return. A block's threads take turns, from one barrier to the next.
#include <cuda_runtime_api.h>
#include <ucontext.h>

#include <cstring>
#include <map>
#include <vector>

#include "gpu/emulated_cuda.h"

namespace emulated {

Index thread_index, block_index, block_size;
bool has_kernel_images = true;
const void* last_stream = nullptr;

namespace {

constexpr unsigned kMostThreads = 256;

struct Allocation {
  std::vector<char> bytes;
  int device;
};

struct Thread {
  ucontext_t context;
  bool is_done;
  alignas(16) char stack[1 << 16];
};

int current_device = 0;
std::map<const char*, Allocation, std::greater<>> allocations;
Thread threads[kMostThreads];
ucontext_t scheduler;
const Function* running = nullptr;
void** running_parameters = nullptr;

bool IsOnCurrentDevice(const void* address) {
  const auto found = allocations.lower_bound(static_cast<const char*>(address));
  return found != allocations.end() && found->second.device == current_device &&
         address < found->first + found->second.bytes.size();
}

void Start(Thread& thread) {
  getcontext(&thread.context);
  thread.context.uc_stack = {thread.stack, 0, sizeof thread.stack};
  thread.context.uc_link = &scheduler;
  thread.is_done = false;
  makecontext(
      &thread.context,
      [] {
        running->run_thread(running_parameters);
        threads[thread_index.x].is_done = true;
      },
      0);
}

// False if some threads end while others wait at a barrier.
bool RunBlock() {
  for (unsigned i = 0; i < block_size.x; ++i) Start(threads[i]);
  unsigned done = 0;
  while (done == 0) {
    for (thread_index.x = 0; thread_index.x < block_size.x; ++thread_index.x) {
      swapcontext(&scheduler, &threads[thread_index.x].context);
      done += threads[thread_index.x].is_done ? 1 : 0;
    }
  }
  return done == block_size.x;
}

}  // namespace

void Barrier() { swapcontext(&threads[thread_index.x].context, &scheduler); }

}  // namespace emulated

using namespace emulated;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::strcpy(properties->name, "emulated");
  properties->multiProcessorCount = 1;
  properties->maxThreadsPerBlock = kMostThreads;
  properties->sharedMemPerBlock = 49152;
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (bytes > kMemoryBytes / 2) return cudaErrorMemoryAllocation;
  std::vector<char> block(bytes, -1);
  char* start = block.data();
  allocations[start] = {std::move(block), current_device};
  *memory = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  return allocations.erase(static_cast<char*>(memory)) == 1 ? cudaSuccess : cudaErrorInvalidValue;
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
  return has_kernel_images ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** parameters,
                             size_t /*shared_bytes*/, cudaStream_t stream) {
  if (grid.x == 0 || block.x == 0 || block.x > kMostThreads) return cudaErrorInvalidConfiguration;
  if (!IsOnCurrentDevice(*static_cast<void**>(parameters[0]))) return cudaErrorIllegalAddress;
  last_stream = stream;
  running = static_cast<const Function*>(function);
  running_parameters = parameters;
  block_size.x = block.x;
  for (block_index.x = 0; block_index.x < grid.x; ++block_index.x) {
    if (!RunBlock()) return cudaErrorLaunchFailure;
  }
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
