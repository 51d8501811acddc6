#include "core/operands.h"

#include "core/overlap.h"

namespace softhalf {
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

softhalf_status Operand::CheckDtype(softhalf_dtype given) const {
  if (given < 0 || given > SOFTHALF_INT16 || (role->dtypes & Allow(given)) == 0) {
    return Broken(*role, kDtypeRule, SOFTHALF_BAD_DTYPE);
  }
  return kOk;
}

softhalf_status Operand::Describe(const softhalf_layout& given) {
  *this = {role, &given, given.dtype, 0};
  if (given.dtype == SOFTHALF_NONE && (role->traits & kOptional) != 0) return kOk;
  SOFTHALF_TRY(CheckDtype(dtype));
  if (IsEmpty(given)) return kOk;
  SOFTHALF_REQUIRE(!IsMarkedPacked(given), SOFTHALF_BAD_STRIDE,
                   "layout: is of packed weights, which serve only as B with SOFTHALF_PACKED_B");
  const StoredLines lines = StoredLinesOf(given);
  const bool may_be_column_major = (role->traits & kEitherMajor) != 0;
  const bool contiguous =
      IsRowMajor(given) || (may_be_column_major && (given.rows == 1 || given.row_stride == 1));
  if (!contiguous || lines.pitch < lines.length) {
    return Broken(*role, may_be_column_major ? kStrideRule : kRowMajorRule, SOFTHALF_BAD_STRIDE);
  }
  const size_t matrix = Saturated(lines.count - 1, lines.pitch, lines.length);
  const size_t all = Saturated(given.batch - 1, given.batch_stride, matrix);
  if (all == SIZE_MAX) return Broken(*role, kSizeRule, SOFTHALF_TOO_LARGE);
  if ((role->traits & kOutput) != 0 && given.batch > 1 && given.batch_stride < matrix) {
    const bool side_by_side = given.batch_stride >= lines.length &&
                              (given.batch - 1) * given.batch_stride + lines.length <= lines.pitch;
    if (!side_by_side) return Broken(*role, kBatchRule, SOFTHALF_BAD_STRIDE);
  }
  return ToBytes(*role, given.dtype, all, &bytes);
}

softhalf_status Operand::Describe(softhalf_dtype given, size_t count) {
  *this = {role, nullptr, given, 0};
  SOFTHALF_TRY(CheckDtype(dtype));
  return ToBytes(*role, dtype, count, &bytes);
}

softhalf_status Operand::DescribeLike(const softhalf_layout& given, const softhalf_layout& model,
                                      const char* rule) {
  SOFTHALF_TRY(Describe(given));
  if (IsAbsent(given) || SameShape(given, model)) return kOk;
  return {SOFTHALF_BAD_SHAPE, rule};
}

softhalf_status CheckBuffers(const softhalf_context& context, Operand* operands,
                             const void* const* addresses, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (addresses[i] == nullptr && (operands[i].role->traits & kNullable) != 0)
      operands[i].bytes = 0;
  }
  for (size_t i = 0; i < count; ++i) SOFTHALF_TRY(Buffer(context, operands, addresses, count, i));
  return kOk;
}

}  // namespace softhalf
