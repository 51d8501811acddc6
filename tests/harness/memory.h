// The memory of a call's operands, and what became of it.
#ifndef SOFTHALF_TESTS_HARNESS_MEMORY_H_
#define SOFTHALF_TESTS_HARNESS_MEMORY_H_

#include <vector>

#include "harness/fence.h"
#include "harness/operand.h"

namespace calls {

// The library gets the operands where they were placed, overlaps included. The reference gets a
// copy of each, so it never works in place.
class Memory {
 public:
  struct Watched {
    char* start;
    size_t bytes;
    char* before;
  };

  // Gives each operand its actual address, and fills it. Without `whole_range`, no value
  // is near an end of the range.
  Memory(Operand* operands, size_t count, Style style, bool whole_range, Choices& choices);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // Starts as NaNs. One end lies against an unreadable page, as nearly as `alignment` allows.
  char* Guarded(size_t bytes, size_t alignment, Choices& choices);
  const std::vector<Watched>& watched() const { return watched_; }

  // Just before the call. Gives each operand its expected address.
  void Remember();
  // The first element of an output that differs from the reference's is printed.
  bool OutputsAreAsExpected() const;
  // Puts back what the elements of the outputs held.
  void UndoOutputs();
  bool IsUntouched() const;

 private:
  char* Allocate(size_t bytes);
  void Place(Operand& owner, Choices& choices);
  void PlaceSparse(Operand& operand);

  Operand *begin_, *end_;
  const Operand* sparse_ = nullptr;
  std::vector<char*> allocations_;
  std::vector<Fence> fences_;
  std::vector<char*> originals_;  // for each output, its elements side by side
  std::vector<Watched> watched_;
};

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_MEMORY_H_
