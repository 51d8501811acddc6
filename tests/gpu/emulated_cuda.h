// A CUDA runtime on the host, for machines with no NVIDIA card. Linked before the port, it takes
// the place of both the real runtime and nvcc's kernels. It shows that the port's host code and
// dialect compute the right thing, and says nothing of what nvcc or a card make of them.
#ifndef SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_
#define SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_

#include <cstddef>

namespace emulated {

// Two devices, each of which takes only its own memory.
constexpr int kDevices = 2;
constexpr size_t kMemoryBytes = size_t{1} << 28;

// What the runtime knows a kernel by.
struct Function {
  void (*run_thread)(void** parameters);
};

// Of the thread that is running.
struct Index {
  unsigned x;
};
extern Index thread_index, block_index, block_size;

// Lets the other threads of the block catch up.
void Barrier();

// For tests to set and read.
extern bool has_kernel_images;
extern const void* last_stream;

}  // namespace emulated

#endif  // SOFTHALF_TESTS_GPU_EMULATED_CUDA_H_
