// One buffer of a call: where its elements lie, for the library and for the reference.
#ifndef SOFTHALF_TESTS_HARNESS_OPERAND_H_
#define SOFTHALF_TESTS_HARNESS_OPERAND_H_

#include "harness/values.h"
#include "softhalf/tensor.h"

namespace calls {

// The elements of a layout, of heads, of a tensor, or of a dense array.
struct Elements {
  struct Axis {
    size_t size = 1, stride = 0;
  };

  // Both give SIZE_MAX if they overflow.
  size_t Count() const;
  size_t Bytes() const;

  size_t ElementBytes() const { return softhalf_dtype_size(dtype); }
  // Whether both are the same memory when they start at the same address.
  bool Coincide(const Elements& other) const;

  softhalf_dtype dtype;
  Axis axes[SOFTHALF_MAX_RANK];                 // those that it lacks come first
  const softhalf_dtype* dtype_field = nullptr;  // in the arguments, if it has one of its own
};

// Passes as any pointer.
struct Address {
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(bytes);
  }

  char* bytes;
};

// An operand with more is given no memory.
constexpr size_t kMostElements = size_t{1} << 22;

struct Operand {
  // Whether it can be given memory. If not, it is passed as null, or as a dummy if it is too large
  // for any address space.
  bool IsAffordable() const;
  bool IsTooLarge() const { return elements.Bytes() > PTRDIFF_MAX; }

  const char* name;
  Elements elements;
  Content content;
  bool is_output;
  bool is_null;
  Operand* host;  // if it lies in the memory of an earlier operand
  size_t offset;  // in bytes, from the start of the host or of its own memory
  Address actual, expected;
  unsigned may_be = 0;  // a bit for each operand on which it may work in place
  bool is_nullable = false;
  bool is_passed = true;  // or else only the reference reads it
};

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_OPERAND_H_
