// The decisions behind one call, taken from a fuzzer's bytes or from a seed.
#ifndef SOFTHALF_TESTS_HARNESS_CHOICES_H_
#define SOFTHALF_TESTS_HARNESS_CHOICES_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace calls {

class Choices {
 public:
  explicit Choices(uint64_t seed) : state_(seed) {}
  // Each decision uses up a byte or a few. When none is left, those used seed the rest.
  Choices(const uint8_t* bytes, size_t count) : next_(bytes), end_(bytes + count) {}

  // Below `count`, which is not 0.
  size_t Below(size_t count) {
    if (next_ == end_) return static_cast<size_t>(Bits() % count);
    size_t value = 0;
    for (size_t rest = count - 1; rest > 0 && next_ != end_; rest >>= 8)
      value = value << 8 | *next_++;
    state_ = Bits() ^ value;
    return value % count;
  }
  size_t Between(size_t low, size_t high) { return low + Below(high - low + 1); }
  bool OneIn(size_t odds) { return Below(odds) == odds - 1; }
  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }

  // SplitMix64. It uses up no bytes.
  uint64_t Bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

 private:
  const uint8_t *next_ = nullptr, *end_ = nullptr;
  uint64_t state_ = 0;
};

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_CHOICES_H_
