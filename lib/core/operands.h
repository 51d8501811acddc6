// The rules that every tensor operand follows, first as a description and then as host memory.
#ifndef SOFTHALF_CORE_OPERANDS_H_
#define SOFTHALF_CORE_OPERANDS_H_

#include "core/status.h"
#include "softhalf/context.h"
#include "softhalf/layout.h"

namespace softhalf {

constexpr unsigned Allow(softhalf_dtype dtype) { return 1U << dtype; }
constexpr unsigned kFloats = Allow(SOFTHALF_BF16) | Allow(SOFTHALF_FP16) | Allow(SOFTHALF_FP32);
constexpr unsigned kIntegers = Allow(SOFTHALF_INT32) | Allow(SOFTHALF_INT64);

// The dtypes that an operand may have: a set, and its name in a message.
#define SOFTHALF_FLOATS kFloats, "bf16, fp16 or fp32"
#define SOFTHALF_INTEGERS kIntegers, "int32 or int64"

// An operand is an output unless its pointer is to const, and is row-major unless it says so here.
enum Traits : unsigned {
  kPlain = 0,
  kOutput = 1,
  kEitherMajor = 2,
  kInPlace = 4,    // an input and an output that both have this may be the same memory
  kOptional = 8,   // it is absent if its dtype is SOFTHALF_NONE
  kNullable = 16,  // it is absent if its pointer is null
};

// What an operation asks of one operand.
struct Role {
  const char* messages;  // one for each rule, in the order of enum Rule, each ended by a NUL
  unsigned short dtypes;
  unsigned short traits;
};

// clang-format off
#define SOFTHALF_ROLE(name, dtypes, dtype_names, traits)                                  \
  Role{SOFTHALF_TEXT(name ": dtype must be " dtype_names "\0"                             \
                     name ": rows or columns must be contiguous, and strides no shorter\0" \
                     name ": must be row-major, with a row stride no shorter than a row\0" \
                     name ": batch_stride makes the matrices overlap\0"                   \
                     name ": is larger than the address space\0"                          \
                     name ": is null\0"                                                   \
                     name ": is given, but its layout has no dtype\0"                     \
                     name ": is not aligned to its element size\0"                        \
                     name ": overlaps another buffer of the call\0"                       \
                     name ": overlaps the workspace"),                                    \
       dtypes, traits}
// clang-format on

static inline bool IsAbsent(const softhalf_layout& layout) { return layout.dtype == SOFTHALF_NONE; }

static inline bool IsEmpty(const softhalf_layout& layout) {
  return layout.batch == 0 || layout.rows == 0 || layout.cols == 0;
}

static inline bool IsMarkedPacked(const softhalf_layout& layout) {
  return layout.row_stride == SOFTHALF_PACKED_STRIDE || layout.col_stride == SOFTHALF_PACKED_STRIDE;
}

static inline bool SameShape(const softhalf_layout& a, const softhalf_layout& b) {
  return a.batch == b.batch && a.rows == b.rows && a.cols == b.cols;
}

static inline bool Broadcasts(size_t size, size_t to) { return size == 1 || size == to; }

// A matrix as `count` contiguous lines. With one line, `pitch` is its length.
struct StoredLines {
  size_t count, length, pitch;
};

static inline bool IsRowMajor(const softhalf_layout& layout) {
  return layout.cols == 1 || layout.col_stride == 1;
}

static inline StoredLines StoredLinesOf(const softhalf_layout& layout) {
  if (IsRowMajor(layout)) {
    return {layout.rows, layout.cols, layout.rows == 1 ? layout.cols : layout.row_stride};
  }
  return {layout.cols, layout.rows, layout.col_stride};
}

// a * b + c, or SIZE_MAX, which no operand can hold.
static inline size_t Saturated(size_t a, size_t b, size_t c = 0) {
  size_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? SIZE_MAX : result;
}

static inline size_t RowCount(const softhalf_layout& layout) {
  return Saturated(layout.batch, layout.rows);
}

// One buffer of a call, as its arguments describe it.
struct Operand {
  softhalf_status CheckDtype(softhalf_dtype given) const;
  // Each checks the dtype and the strides, and finds the bytes from the first element to the end.
  softhalf_status Describe(const softhalf_layout& given);
  softhalf_status Describe(softhalf_dtype given, size_t count);
  // Unless it is absent, it must also have the shape of `model`. `rule` is the message for that.
  softhalf_status DescribeLike(const softhalf_layout& given, const softhalf_layout& model,
                               const char* rule);

  const Role* role;
  const softhalf_layout* layout;  // null for a dense array
  softhalf_dtype dtype;
  size_t bytes;  // 0 if it is absent, empty or not read
};

// Checks that the buffers are present and aligned, and that no output lies over anything else. A
// nullable operand whose address is null becomes absent.
softhalf_status CheckBuffers(const softhalf_context& context, Operand* operands,
                             const void* const* addresses, size_t count);

}  // namespace softhalf

#endif  // SOFTHALF_CORE_OPERANDS_H_
