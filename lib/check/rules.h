// The rules of operands.h as inline code, for a call so short that its checks count. With a
// constant role, most of each rule drops out.
#ifndef SOFTHALF_CHECK_RULES_H_
#define SOFTHALF_CHECK_RULES_H_

#include "check/operands.h"
#include "simd/compiler.h"

namespace softhalf::check {

enum Rule {
  kDtypeRule,
  kStrideRule,
  kRowMajorRule,
  kBatchRule,
  kSizeRule,
  kNullRule,
  kAbsentRule,
  kAlignmentRule,
  kOverlapRule,
  kWorkspaceRule,
};

__attribute__((cold)) const char* MessageOf(const Role& role, Rule rule);

SOFTHALF_INLINE softhalf_status Broken(const Role& role, Rule rule, softhalf_code code) {
  return {code, SOFTHALF_MESSAGES ? MessageOf(role, rule) : role.messages};
}

// For an output whose range of addresses meets that of another operand: whether they work in place,
// or take turns without touching. Copies, so that the caller's operands can stay in registers.
bool MayShare(Operand output, uintptr_t output_start, Operand other, uintptr_t other_start);

namespace rules {

// A matrix as `count` contiguous lines. With one line, `pitch` is its length.
struct Lines {
  size_t count, length, pitch;
};

SOFTHALF_INLINE bool IsRowMajor(const softhalf_layout& layout) {
  return layout.cols == 1 || layout.col_stride == 1;
}

SOFTHALF_INLINE Lines LinesOf(const softhalf_layout& layout) {
  if (IsRowMajor(layout)) {
    return {layout.rows, layout.cols, layout.rows == 1 ? layout.cols : layout.row_stride};
  }
  return {layout.cols, layout.rows, layout.col_stride};
}

// (count - 1) * stride + last, or false if that overflows.
SOFTHALF_INLINE bool Span(size_t count, size_t stride, size_t last, size_t* span) {
  return !__builtin_mul_overflow(count - 1, stride, span) &&
         !__builtin_add_overflow(*span, last, span);
}

SOFTHALF_INLINE softhalf_status ToBytes(const Role& role, softhalf_dtype dtype, size_t elements,
                                        size_t* bytes) {
  if (__builtin_mul_overflow(elements, softhalf_dtype_size(dtype), bytes) || *bytes > PTRDIFF_MAX) {
    return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
  }
  return kOk;
}

SOFTHALF_INLINE bool Intersect(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes) {
  return a < b ? b - a < a_bytes : a - b < b_bytes;
}

SOFTHALF_INLINE softhalf_status Dtype(const Role& role, softhalf_dtype dtype) {
  if (dtype < 0 || dtype > SOFTHALF_INT64 || (role.dtypes & Allow(dtype)) == 0) {
    return Broken(role, kDtypeRule, SOFTHALF_BAD_DTYPE);
  }
  return kOk;
}

SOFTHALF_INLINE softhalf_status Describe(const Role& role, const softhalf_layout& layout,
                                         Operand* operand) {
  *operand = {&role, &layout, layout.dtype, 0};
  if (layout.dtype == SOFTHALF_NONE && (role.traits & kOptional) != 0) return kOk;
  SOFTHALF_TRY(rules::Dtype(role, layout.dtype));
  if (IsEmpty(layout)) return kOk;
  const Lines lines = LinesOf(layout);
  const bool may_be_column_major = (role.traits & kRowMajor) == 0;
  const bool contiguous =
      IsRowMajor(layout) || (may_be_column_major && (layout.rows == 1 || layout.row_stride == 1));
  if (!contiguous || lines.pitch < lines.length) {
    return Broken(role, may_be_column_major ? kStrideRule : kRowMajorRule, SOFTHALF_BAD_STRIDE);
  }
  size_t matrix = 0;
  size_t all = 0;
  if (!Span(lines.count, lines.pitch, lines.length, &matrix) ||
      !Span(layout.batch, layout.batch_stride, matrix, &all)) {
    return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
  }
  if ((role.traits & kOutput) != 0 && layout.batch > 1 && layout.batch_stride < matrix) {
    const bool side_by_side =
        layout.batch_stride >= lines.length &&
        (layout.batch - 1) * layout.batch_stride + lines.length <= lines.pitch;
    if (!side_by_side) return Broken(role, kBatchRule, SOFTHALF_BAD_STRIDE);
  }
  return ToBytes(role, layout.dtype, all, &operand->bytes);
}

// Buffer i of a call.
SOFTHALF_INLINE softhalf_status Buffer(const softhalf_context& context, const Operand* operands,
                                       const void* const* buffers, size_t count, size_t i) {
  const Operand& operand = operands[i];
  const Role& role = *operand.role;
  const auto start = reinterpret_cast<uintptr_t>(buffers[i]);
  if (operand.dtype == SOFTHALF_NONE && start != 0) {
    return Broken(role, kAbsentRule, SOFTHALF_BAD_DTYPE);
  }
  if (operand.bytes == 0) return kOk;
  if (start == 0) return Broken(role, kNullRule, SOFTHALF_NULL_POINTER);
  // Some 32-bit ABIs align their 8-byte types to 4.
  const size_t size = softhalf_dtype_size(operand.dtype);
  if ((start & ((size == 8 ? alignof(int64_t) : size) - 1)) != 0) {
    return Broken(role, kAlignmentRule, SOFTHALF_MISALIGNED);
  }
  if (operand.bytes - 1 > UINTPTR_MAX - start) return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
  if (context.workspace_bytes > 0 &&
      Intersect(start, operand.bytes, reinterpret_cast<uintptr_t>(context.workspace),
                context.workspace_bytes)) {
    return Broken(role, kWorkspaceRule, SOFTHALF_OVERLAP);
  }
  if ((role.traits & kOutput) == 0) return kOk;
  SOFTHALF_UNROLL_BY_4
  for (size_t j = 0; j < count; ++j) {
    const auto other = reinterpret_cast<uintptr_t>(buffers[j]);
    if (j != i && operands[j].bytes != 0 &&
        Intersect(start, operand.bytes, other, operands[j].bytes) &&
        !MayShare(operand, start, operands[j], other)) {
      return Broken(role, kOverlapRule, SOFTHALF_OVERLAP);
    }
  }
  return kOk;
}

}  // namespace rules
}  // namespace softhalf::check

#endif  // SOFTHALF_CHECK_RULES_H_
