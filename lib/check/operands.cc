#include "check/operands.h"

#include "check/overlap.h"

namespace softhalf::check {
namespace {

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

softhalf_status Broken(const Role& role, Rule rule, softhalf_code code) {
  const char* text = role.messages;
  for (int i = 0; SOFTHALF_MESSAGES && i < rule; ++i) text += strlen(text) + 1;
  return {code, text};
}

softhalf_status ToBytes(const Role& role, softhalf_dtype dtype, size_t elements, size_t* bytes) {
  *bytes = Saturated(elements, softhalf_dtype_size(dtype));
  return *bytes > PTRDIFF_MAX ? Broken(role, kSizeRule, SOFTHALF_TOO_LARGE) : kOk;
}

// Buffer i of a call.
softhalf_status Buffer(const softhalf_context& context, const Operand* operands,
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

}  // namespace

softhalf_status Dtype(const Role& role, softhalf_dtype dtype) {
  if (dtype < 0 || dtype > SOFTHALF_INT64 || (role.dtypes & Allow(dtype)) == 0) {
    return Broken(role, kDtypeRule, SOFTHALF_BAD_DTYPE);
  }
  return kOk;
}

softhalf_status Describe(const Role& role, const softhalf_layout& layout, Operand* operand) {
  *operand = {&role, &layout, layout.dtype, 0};
  if (layout.dtype == SOFTHALF_NONE && (role.traits & kOptional) != 0) return kOk;
  SOFTHALF_TRY(Dtype(role, layout.dtype));
  if (IsEmpty(layout)) return kOk;
  SOFTHALF_REQUIRE(!IsMarkedPacked(layout), SOFTHALF_BAD_STRIDE,
                   "layout: is of packed weights, which serve only as B with SOFTHALF_PACKED_B");
  const Lines lines = LinesOf(layout);
  const bool may_be_column_major = (role.traits & kRowMajor) == 0;
  const bool contiguous =
      IsRowMajor(layout) || (may_be_column_major && (layout.rows == 1 || layout.row_stride == 1));
  if (!contiguous || lines.pitch < lines.length) {
    return Broken(role, may_be_column_major ? kStrideRule : kRowMajorRule, SOFTHALF_BAD_STRIDE);
  }
  const size_t matrix = Saturated(lines.count - 1, lines.pitch, lines.length);
  const size_t all = Saturated(layout.batch - 1, layout.batch_stride, matrix);
  if (all == SIZE_MAX) return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
  if ((role.traits & kOutput) != 0 && layout.batch > 1 && layout.batch_stride < matrix) {
    const bool side_by_side =
        layout.batch_stride >= lines.length &&
        (layout.batch - 1) * layout.batch_stride + lines.length <= lines.pitch;
    if (!side_by_side) return Broken(role, kBatchRule, SOFTHALF_BAD_STRIDE);
  }
  return ToBytes(role, layout.dtype, all, &operand->bytes);
}

softhalf_status Describe(const Role& role, softhalf_dtype dtype, size_t count, Operand* operand) {
  *operand = {&role, nullptr, dtype, 0};
  SOFTHALF_TRY(Dtype(role, dtype));
  return ToBytes(role, dtype, count, &operand->bytes);
}

softhalf_status Buffers(const softhalf_context& context, const Operand* operands,
                        const void* const* buffers, size_t count) {
  for (size_t i = 0; i < count; ++i) SOFTHALF_TRY(Buffer(context, operands, buffers, count, i));
  return kOk;
}

}  // namespace softhalf::check
