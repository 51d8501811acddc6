// A CUDA runtime on the host, for machines with no NVIDIA card. Linked before the port, it takes
// the place of the real runtime, the driver and nvcc's kernels. It shows that the port's host code
// and dialect compute the right thing, and says nothing of what nvcc or a card make of them.
//
// A launch fails if it strays from its buffers, is misaligned, races, or reads shared memory that
// its block has not written.
#ifndef SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_
#define SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace emulated {

// Two devices, each of which takes only its own memory.
constexpr int kDevices = 2;
constexpr size_t kMemoryBytes = size_t{1} << 28;
constexpr unsigned kMostThreads = 256;

// What the runtime knows a kernel by.
struct Function {
  const char* name;
  void (*run_thread)(void** parameters);
};

// Of the thread that is running.
struct Index {
  unsigned x;
};
extern Index thread_index, block_index, block_size;
extern float* shared_memory;

// Lets the other threads of the block catch up.
void Barrier();

// How much of the 32-byte sectors of global memory that warps touched they also used.
struct SectorUse {
  double Share() const { return static_cast<double>(bytes) / static_cast<double>(32 * sectors); }

  uint64_t sectors, bytes;
};

struct KernelUse {
  SectorUse by_request;  // one instruction of one warp
  SectorUse by_warp;     // all that a warp does
  uint64_t threads;
};

// For tests to set.
struct Settings {
  int multiprocessors = 1;
  bool has_watchdog = true;
  bool has_kernel_images = true;
  bool knows_ranges = true;  // of allocations
  bool obeys_barriers = true;
  bool is_capturing = false;
  std::map<std::string, KernelUse>* uses = nullptr;  // by name; launches add to it
};
extern Settings settings;

// For tests to read.
struct Record {
  const void* last_stream;
  bool has_context[kDevices];
  size_t frees;
  const char* fault;  // of the last launch
};
extern Record record;

}  // namespace emulated

#endif  // SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_
