// The emulator's memory, and its judge of every access. The kernels are compiled with the address
// sanitizer's calls before each load and store, and this file answers them in place of its library.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "gpu/emulated_device.h"

namespace emulated {

float* shared_memory = nullptr;

namespace {

constexpr size_t kSharedBytes = 1 << 16, kGap = 256, kWarp = 32, kSector = 32;

// The turns that last wrote and read a byte. Of several readers, it keeps one that a writer would
// race with.
struct History {
  uint32_t written, read;
};

template <class T>
T* Reserve(size_t count) {
  return static_cast<T*>(mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

// Shared memory comes first, and then the allocations, with gaps.
char* const arena = Reserve<char>(kMemoryBytes);
History* const histories = Reserve<History>(kMemoryBytes);
std::map<const char*, Allocation> allocations;

// The first turn of each, and the current one.
uint32_t launch = 1, block = 1, phase = 1, turn = 1;
size_t shared_bytes = 0;
const Allocation* last_used = nullptr;

// A bit for each byte of each sector.
using Sectors = std::unordered_map<size_t, uint32_t>;

// The n-th time that the threads of a warp pass an instruction, they make one request.
struct Instruction {
  uint32_t turn;
  size_t passes;
  std::vector<Sectors> requests;
};
std::unordered_map<const void*, Instruction> instructions;
Sectors touched_by[kMostThreads / kWarp];
KernelUse* use = nullptr;

void Count(Sectors& sectors, SectorUse& total) {
  total.sectors += sectors.size();
  for (const auto& sector : sectors) total.bytes += __builtin_popcount(sector.second);
  sectors.clear();
}

void CountRequests() {
  for (auto& instruction : instructions) {
    for (Sectors& request : instruction.second.requests) Count(request, use->by_request);
  }
  instructions.clear();
}

void NoteSectors(size_t offset, size_t bytes, const void* site) {
  Instruction& instruction = instructions[site];
  if (instruction.turn != turn) instruction.passes = 0;
  instruction.turn = turn;
  if (instruction.passes == instruction.requests.size()) instruction.requests.emplace_back();
  for (Sectors* sectors :
       {&instruction.requests[instruction.passes++], &touched_by[thread_index.x / kWarp]})
    (*sectors)[offset / kSector] |= ((1U << bytes) - 1) << offset % kSector;
}

// Whether nothing orders that turn before this one. Each block has shared memory of its own.
bool Races(uint32_t other, bool is_shared) {
  return other != turn && (other >= phase || (!is_shared && other >= launch && other < block));
}

bool IsInside(const char* address, size_t bytes) {
  const auto holds = [&] {
    return last_used != nullptr && address >= last_used->start &&
           address + bytes <= last_used->start + last_used->bytes;
  };
  if (!holds()) last_used = AllocationAt(address);
  return holds();
}

template <bool kWrites>
void Judge(const void* address, size_t bytes, const void* site) {
  const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena);
  if (offset >= kMemoryBytes) return;  // a thread's own variables
  const bool is_shared = offset < kSharedBytes;
  if (is_shared ? offset - kGap >= shared_bytes || offset + bytes > kGap + shared_bytes
                : !IsInside(arena + offset, bytes)) {
    record.fault = "an access is out of bounds";
    return;
  }
  // A pair of floats needs only the alignment of one.
  if (offset % (bytes == 8 && is_shared ? 4 : bytes) != 0) record.fault = "an access is misaligned";
  if (use != nullptr && !is_shared) NoteSectors(offset, bytes, site);
  for (size_t i = 0; i < bytes; i += is_shared ? sizeof(float) : 1) {
    History& history = histories[offset + i];
    const bool was_read = Races(history.read, is_shared);
    if (Races(history.written, is_shared) || (kWrites && was_read)) record.fault = "threads race";
    if (!kWrites && is_shared && history.written < block)
      record.fault = "shared memory is read unwritten";
    if (kWrites) history.written = turn;
    if (!kWrites && !was_read) history.read = turn;
  }
}

}  // namespace

void* Allocate(size_t bytes, int device) {
  char* start = arena + kSharedBytes;
  for (const auto& [next, allocation] : allocations) {
    if (start + bytes + kGap <= next) break;
    start = allocation.start + (allocation.bytes / kGap + 2) * kGap;
  }
  if (bytes + kGap > static_cast<size_t>(arena + kMemoryBytes - start)) return nullptr;
  allocations[start] = {start, bytes, device};
  return std::memset(start, -1, bytes);
}

bool Free(void* memory) {
  last_used = nullptr;
  return allocations.erase(static_cast<char*>(memory)) == 1;
}

const Allocation* AllocationAt(const void* address) {
  auto found = allocations.upper_bound(static_cast<const char*>(address));
  if (found == allocations.begin()) return nullptr;
  const Allocation& allocation = (--found)->second;
  return address < allocation.start + allocation.bytes ? &allocation : nullptr;
}

void BeginLaunch(const Function& function, size_t bytes) {
  launch = turn + 1;
  shared_bytes = bytes;
  shared_memory = reinterpret_cast<float*>(arena + kGap);
  use = settings.uses != nullptr ? &(*settings.uses)[function.name] : nullptr;
}

void BeginBlock() { block = phase = turn + 1; }
void BeginPhase() { phase = turn + 1; }

void BeginTurn() {
  ++turn;
  if (use != nullptr && thread_index.x % kWarp == 0) CountRequests();
}

void EndBlock() {
  if (use == nullptr) return;
  CountRequests();
  for (Sectors& sectors : touched_by) Count(sectors, use->by_warp);
  use->threads += block_size.x;
}

}  // namespace emulated

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)
#define SOFTHALF_ANSWER(suffix, parameters, bytes)                       \
  extern "C" void __asan_load##suffix##_noabort parameters {             \
    emulated::Judge<false>(address, bytes, __builtin_return_address(0)); \
  }                                                                      \
  extern "C" void __asan_store##suffix##_noabort parameters {            \
    emulated::Judge<true>(address, bytes, __builtin_return_address(0));  \
  }
SOFTHALF_ANSWER(1, (const void* address), 1)
SOFTHALF_ANSWER(2, (const void* address), 2)
SOFTHALF_ANSWER(4, (const void* address), 4)
SOFTHALF_ANSWER(8, (const void* address), 8)
SOFTHALF_ANSWER(16, (const void* address), 16)
SOFTHALF_ANSWER(N, (const void* address, size_t bytes), bytes)
extern "C" void __asan_handle_no_return() {}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
