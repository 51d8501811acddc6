// The rules that every tensor operand follows, first as a description and then as host memory.
#ifndef SOFTHALF_CHECK_OPERANDS_H_
#define SOFTHALF_CHECK_OPERANDS_H_

#include "check/status.h"
#include "softhalf/context.h"
#include "softhalf/layout.h"

namespace softhalf::check {

constexpr unsigned Allow(softhalf_dtype dtype) { return 1U << dtype; }
constexpr unsigned kFloats = Allow(SOFTHALF_BF16) | Allow(SOFTHALF_FP16) | Allow(SOFTHALF_FP32);

enum Traits : unsigned {
  kInput = 0,
  kOutput = 1,
  kRowMajor = 2,
  kInPlace = 4,  // an input and an output that both have this may be the same memory
  kOptional = 8,
};

// What an operation asks of one operand.
struct Role {
  // One text for each rule, in the order of enum Rule, each ended by a NUL.
  const char* messages;
  unsigned short dtypes;
  unsigned short traits;
};

#define SOFTHALF_ROLE_OF(name, dtypes, dtype_names, traits)                                        \
  ::softhalf::check::Role {                                                                        \
    SOFTHALF_TEXT(name ": dtype must be " dtype_names "\0" name                                    \
                       ": rows or columns must be contiguous, and strides no shorter\0" name       \
                       ": must be row-major, with a row stride no shorter than a row\0" name       \
                       ": batch_stride makes the matrices overlap\0" name                          \
                       ": is larger than the address space\0" name ": is null\0" name              \
                       ": is given, but its layout has no dtype\0" name                            \
                       ": is not aligned to its element size\0" name                               \
                       ": overlaps another buffer of the call\0" name ": overlaps the workspace"), \
        dtypes, traits                                                                             \
  }
#define SOFTHALF_ROLE(name, traits) \
  SOFTHALF_ROLE_OF(name, ::softhalf::check::kFloats, "bf16, fp16 or fp32", traits)

inline bool IsEmpty(const softhalf_layout& layout) {
  return layout.batch == 0 || layout.rows == 0 || layout.cols == 0;
}

inline bool IsMarkedPacked(const softhalf_layout& layout) {
  return layout.row_stride == SOFTHALF_PACKED_STRIDE || layout.col_stride == SOFTHALF_PACKED_STRIDE;
}

inline bool SameShape(const softhalf_layout& a, const softhalf_layout& b) {
  return a.batch == b.batch && a.rows == b.rows && a.cols == b.cols;
}

inline bool Broadcasts(size_t size, size_t to) { return size == 1 || size == to; }

// A matrix as `count` contiguous lines. With one line, `pitch` is its length.
struct Lines {
  size_t count, length, pitch;
};

inline bool IsRowMajor(const softhalf_layout& layout) {
  return layout.cols == 1 || layout.col_stride == 1;
}

inline Lines LinesOf(const softhalf_layout& layout) {
  if (IsRowMajor(layout)) {
    return {layout.rows, layout.cols, layout.rows == 1 ? layout.cols : layout.row_stride};
  }
  return {layout.cols, layout.rows, layout.col_stride};
}

// a * b + c, or SIZE_MAX, which no operand can hold.
inline size_t Saturated(size_t a, size_t b, size_t c = 0) {
  size_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? SIZE_MAX : result;
}

inline size_t RowCount(const softhalf_layout& layout) {
  return Saturated(layout.batch, layout.rows);
}

softhalf_status Dtype(const Role& role, softhalf_dtype dtype);

// An operand whose description is checked.
struct Operand {
  const Role* role;
  const softhalf_layout* layout;  // null for a dense array
  softhalf_dtype dtype;
  size_t bytes;  // 0 if it is absent, empty or not read
};

// Checks the dtype and the strides, and finds the bytes from the first element to past the last.
softhalf_status Describe(const Role& role, const softhalf_layout& layout, Operand* operand);
softhalf_status Describe(const Role& role, softhalf_dtype dtype, size_t count, Operand* operand);

// The buffers of a call on the CPU: present, aligned, and no output over anything else.
softhalf_status Buffers(const softhalf_context& context, const Operand* operands,
                        const void* const* buffers, size_t count);

// The sum keeps GCC 8 from deducing the count from a list of mixed pointers, which it cannot do.
template <size_t kCount>
softhalf_status Buffers(const softhalf_context& context, const Operand (&operands)[kCount],
                        const void* const (&buffers)[kCount + 0]) {
  return Buffers(context, operands, buffers, kCount);
}

}  // namespace softhalf::check

#endif  // SOFTHALF_CHECK_OPERANDS_H_
