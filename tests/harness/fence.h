// Memory between two unreadable pages. It is kept for the next call, since mapping it is slow.
#ifndef SOFTHALF_TESTS_HARNESS_FENCE_H_
#define SOFTHALF_TESTS_HARNESS_FENCE_H_

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace calls {

struct Fence {
  // Of at least `wanted` bytes.
  static Fence Take(size_t wanted) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    size_t bytes = page;
    while (bytes < wanted) bytes *= 2;
    const std::lock_guard<std::mutex> lock(mutex);
    if (const auto found = idle.find(bytes); found != idle.end())
      return {idle.extract(found).mapped(), bytes};
    void* const all =
        mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char* const start = static_cast<char*>(all) + page;
    if (all == MAP_FAILED || mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0) std::abort();
    return {start, bytes};
  }

  void GiveBack() const {
    const std::lock_guard<std::mutex> lock(mutex);
    idle.emplace(bytes, start);
  }

  char* start;
  size_t bytes;

  static inline std::mutex mutex;
  static inline std::multimap<size_t, char*> idle;
};

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_FENCE_H_
