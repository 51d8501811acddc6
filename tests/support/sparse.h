// Address space for offsets beyond 2^32. It reads as zeros, and only written pages take memory.
#ifndef SOFTHALF_TESTS_SUPPORT_SPARSE_H_
#define SOFTHALF_TESTS_SUPPORT_SPARSE_H_

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace test {

// Holds 1.5 * 2^32 fp32 values. qemu needs memory for each page that is mapped, so it is no more.
constexpr uint64_t kSparseBytes = uint64_t{3} << 33;
constexpr bool kHasSparseMemory = kSparseBytes <= SIZE_MAX;

// One of the process's two mappings, each made on first use.
template <int kIndex>
char* SparseMemory() {
  static char* const start = [] {
    constexpr auto kBytes = static_cast<size_t>(kSparseBytes);
    void* mapping = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    madvise(mapping, kBytes, MADV_NOHUGEPAGE);
    return static_cast<char*>(mapping);
  }();
  return start;
}

// Gives back the pages that a range of sparse memory touches. They read as zeros again.
inline void Release(void* first, size_t bytes) {
  const size_t before = reinterpret_cast<uintptr_t>(first) % sysconf(_SC_PAGESIZE);
  madvise(static_cast<char*>(first) - before, before + bytes, MADV_DONTNEED);
}

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_SPARSE_H_
