// Sorts tokens by their table entry, in memory that may be too small for all of them.
#ifndef SOFTHALF_OPS_EMBEDDING_TOKEN_ORDER_H_
#define SOFTHALF_OPS_EMBEDDING_TOKEN_ORDER_H_

#include "loops/tasks.h"
#include "ops/embedding/op.h"

namespace softhalf::SOFTHALF_LEVEL {

// The indices of an embedding, which are checked. A token is a position among them.
struct Tokens {
  static constexpr size_t kIgnored = SIZE_MAX;

  SOFTHALF_INLINE size_t Entry(size_t token) const {
    const int64_t index = IndexAt(dtype, indices, token);
    return index == ignore_index ? kIgnored : static_cast<size_t>(index);
  }

  softhalf_dtype dtype;
  const void* indices;
  size_t count;
  int64_t ignore_index;
};

// The first tokens in the order of (entry, token), found by one pass that keeps them in a heap.
class TokenOrder {
 public:
  TokenOrder(const Tokens& tokens, Scratch scratch)
      : tokens_(tokens), slots_(reinterpret_cast<Slot*>(scratch.data)), capacity_(scratch.floats) {}

  // Takes as many tokens with an entry in `entries` as fit. Returns the entry below which none was
  // left out.
  size_t Select(Range entries) {
    size_t complete = entries.end;
    size_ = 0;
    for (size_t token = 0; token < tokens_.count; ++token) {
      const size_t entry = tokens_.Entry(token);
      if (entry < entries.begin || entry >= complete) continue;
      if (size_ < capacity_) {
        Rise(size_++, static_cast<uint32_t>(token));
        continue;
      }
      const size_t last = tokens_.Entry(slots_[0]);
      complete = Min(complete, Max(entry, last));
      if (entry < last) Sink(size_, static_cast<uint32_t>(token));
    }
    for (size_t size = size_; size > 1; --size) {
      const uint32_t last = slots_[0];
      Sink(size - 1, slots_[size - 1]);
      slots_[size - 1] = last;
    }
    return complete;
  }

  size_t size() const { return size_; }
  size_t operator[](size_t i) const { return slots_[i]; }

 private:
  using Slot __attribute__((may_alias)) = uint32_t;

  bool Before(uint32_t a, uint32_t b) const {
    const size_t a_entry = tokens_.Entry(a), b_entry = tokens_.Entry(b);
    return a_entry != b_entry ? a_entry < b_entry : a < b;
  }

  void Rise(size_t hole, uint32_t token) {
    for (; hole > 0 && Before(slots_[(hole - 1) / 2], token); hole = (hole - 1) / 2) {
      slots_[hole] = slots_[(hole - 1) / 2];
    }
    slots_[hole] = token;
  }

  // Replaces the root of a heap of `size` slots.
  void Sink(size_t size, uint32_t token) {
    size_t hole = 0;
    for (size_t child = 1; child < size; hole = child, child = 2 * child + 1) {
      if (child + 1 < size && Before(slots_[child], slots_[child + 1])) ++child;
      if (!Before(token, slots_[child])) break;
      slots_[hole] = slots_[child];
    }
    slots_[hole] = token;
  }

  const Tokens tokens_;
  Slot* slots_;
  size_t capacity_, size_ = 0;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_EMBEDDING_TOKEN_ORDER_H_
