// The memory of the classes that own some.
#ifndef SOFTHALF_DETAIL_BUFFER_HPP_
#define SOFTHALF_DETAIL_BUFFER_HPP_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace softhalf::detail {

// Zeros from calloc, on a cache line. Short of memory, data() is null.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes)
      : memory_(bytes <= PTRDIFF_MAX - kAlignment ? std::calloc(bytes + kAlignment, 1) : nullptr) {}
  Buffer(Buffer&& other) noexcept { std::swap(memory_, other.memory_); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(memory_, other.memory_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { std::free(memory_); }

  void* data() const {
    return static_cast<char*>(memory_) +
           (0 - reinterpret_cast<std::uintptr_t>(memory_)) % kAlignment;
  }

 private:
  static constexpr std::size_t kAlignment = 64;

  void* memory_ = nullptr;
};

}  // namespace softhalf::detail

#endif  // SOFTHALF_DETAIL_BUFFER_HPP_
