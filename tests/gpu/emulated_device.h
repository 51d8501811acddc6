// The inside of the emulator: its memory, and its blocks of threads.
#ifndef SOFTHALF_TESTS_GPU_EMULATED_DEVICE_H_
#define SOFTHALF_TESTS_GPU_EMULATED_DEVICE_H_

#include "gpu/emulated_cuda.h"

namespace emulated {

struct Allocation {
  char* start;
  size_t bytes;
  int device;
};

// Null if there is no room.
void* Allocate(size_t bytes, int device);
bool Free(void* memory);
const Allocation* AllocationAt(const void* address);

// The threads tell the memory where they are. A turn is what one thread does between two barriers.
void BeginLaunch(const Function& function, size_t shared_bytes);
void BeginBlock();
void BeginPhase();
void BeginTurn();
void EndBlock();

// A block's threads take turns, from one barrier to the next. Sets `record.fault`.
void Launch(const Function& function, unsigned blocks, unsigned threads, size_t shared_bytes,
            void** parameters);

}  // namespace emulated

#endif  // SOFTHALF_TESTS_GPU_EMULATED_DEVICE_H_
