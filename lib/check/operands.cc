#include "check/operands.h"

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

__attribute__((cold)) softhalf_status Broken(const Role& role, Rule rule, softhalf_code code) {
  const char* text = role.messages;
  for (int i = 0; SOFTHALF_MESSAGES && i < rule; ++i) text += strlen(text) + 1;
  return {code, text};
}

// A matrix as `count` contiguous lines. With one line, `pitch` is its length.
struct Lines {
  size_t count, length, pitch;
};

bool IsRowMajor(const softhalf_layout& layout) {
  return layout.cols == 1 || layout.col_stride == 1;
}

Lines LinesOf(const softhalf_layout& layout) {
  if (IsRowMajor(layout)) {
    return {layout.rows, layout.cols, layout.rows == 1 ? layout.cols : layout.row_stride};
  }
  return {layout.cols, layout.rows, layout.col_stride};
}

// (count - 1) * stride + last, or false if that overflows.
bool Span(size_t count, size_t stride, size_t last, size_t* span) {
  return !__builtin_mul_overflow(count - 1, stride, span) &&
         !__builtin_add_overflow(*span, last, span);
}

softhalf_status ToBytes(const Role& role, softhalf_dtype dtype, size_t elements, size_t* bytes) {
  if (__builtin_mul_overflow(elements, softhalf_dtype_size(dtype), bytes) || *bytes > PTRDIFF_MAX) {
    return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
  }
  return kOk;
}

bool Intersect(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes) {
  return a < b ? b - a < a_bytes : a - b < b_bytes;
}

// The bytes that an operand covers within each period, from its start. More than `period` if it
// does not repeat with that period.
size_t WidthWithin(const Operand& operand, size_t period) {
  if (operand.layout == nullptr) return operand.bytes;
  const softhalf_layout& layout = *operand.layout;
  const size_t size = softhalf_dtype_size(layout.dtype);
  const Lines lines = LinesOf(layout);
  size_t width = lines.length * size;
  if (lines.pitch * size % period != 0) width += (lines.count - 1) * lines.pitch * size;
  if (layout.batch_stride * size % period != 0)
    width += (layout.batch - 1) * layout.batch_stride * size;
  return width;
}

// Whether two operands take turns without touching, like blocks of columns in one matrix.
bool Interleaved(const Operand& a, uintptr_t a_start, const Operand& b, uintptr_t b_start) {
  if (a.layout == nullptr) return false;
  const size_t size = softhalf_dtype_size(a.dtype);
  const auto with_period = [&](size_t period) {
    if (period == 0) return false;
    const size_t a_phase = a_start % period;
    const size_t b_phase = b_start % period;
    const size_t gap = b_phase >= a_phase ? b_phase - a_phase : period - (a_phase - b_phase);
    return WidthWithin(a, period) <= gap && WidthWithin(b, period) <= period - gap;
  };
  return with_period(LinesOf(*a.layout).pitch * size) ||
         (a.layout->batch > 1 && with_period(a.layout->batch_stride * size));
}

bool SameElements(const Operand& a, const Operand& b) {
  if (softhalf_dtype_size(a.dtype) != softhalf_dtype_size(b.dtype)) return false;
  if (a.layout == nullptr || b.layout == nullptr) return a.layout == b.layout && a.bytes == b.bytes;
  const softhalf_layout &x = *a.layout, &y = *b.layout;
  return SameShape(x, y) && (x.batch == 1 || x.batch_stride == y.batch_stride) &&
         (x.rows == 1 || x.row_stride == y.row_stride) &&
         (x.cols == 1 || x.col_stride == y.col_stride);
}

bool Clash(const Operand& output, uintptr_t output_start, const Operand& other,
           uintptr_t other_start) {
  if (other.bytes == 0 || !Intersect(output_start, output.bytes, other_start, other.bytes)) {
    return false;
  }
  const bool in_place = (output.role->traits & other.role->traits & kInPlace) != 0 &&
                        (other.role->traits & kOutput) == 0;
  if (in_place && output_start == other_start && SameElements(output, other)) return false;
  return !Interleaved(output, output_start, other, other_start) &&
         !Interleaved(other, other_start, output, output_start);
}

}  // namespace

softhalf_status Dtype(const Role& role, softhalf_dtype dtype) {
  if (dtype < 0 || dtype > SOFTHALF_INT64 || (role.dtypes & Allow(dtype)) == 0) {
    return Broken(role, kDtypeRule, SOFTHALF_BAD_DTYPE);
  }
  return kOk;
}

softhalf_status Layout(const Role& role, const softhalf_layout& layout, size_t* bytes) {
  *bytes = 0;
  if (layout.dtype == SOFTHALF_NONE && (role.traits & kOptional) != 0) return kOk;
  SOFTHALF_TRY(Dtype(role, layout.dtype));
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
  return ToBytes(role, layout.dtype, all, bytes);
}

softhalf_status Describe(const Role& role, const softhalf_layout& layout, Operand* operand) {
  *operand = {&role, &layout, layout.dtype, 0};
  return Layout(role, layout, &operand->bytes);
}

softhalf_status Describe(const Role& role, softhalf_dtype dtype, size_t count, Operand* operand) {
  *operand = {&role, nullptr, dtype, 0};
  SOFTHALF_TRY(Dtype(role, dtype));
  return ToBytes(role, dtype, count, &operand->bytes);
}

softhalf_status Buffers(const softhalf_context& context, const Operand* operands,
                        const void* const* buffers, size_t count) {
  const auto workspace = reinterpret_cast<uintptr_t>(context.workspace);
  for (size_t i = 0; i < count; ++i) {
    const Operand& operand = operands[i];
    const Role& role = *operand.role;
    const auto start = reinterpret_cast<uintptr_t>(buffers[i]);
    if (operand.dtype == SOFTHALF_NONE && start != 0) {
      return Broken(role, kAbsentRule, SOFTHALF_BAD_DTYPE);
    }
    if (operand.bytes == 0) continue;
    if (start == 0) return Broken(role, kNullRule, SOFTHALF_NULL_POINTER);
    // Some 32-bit ABIs align their 8-byte types to 4.
    const size_t size = softhalf_dtype_size(operand.dtype);
    if ((start & ((size == 8 ? alignof(int64_t) : size) - 1)) != 0) {
      return Broken(role, kAlignmentRule, SOFTHALF_MISALIGNED);
    }
    if (operand.bytes - 1 > UINTPTR_MAX - start) return Broken(role, kSizeRule, SOFTHALF_TOO_LARGE);
    if (context.workspace_bytes > 0 &&
        Intersect(start, operand.bytes, workspace, context.workspace_bytes)) {
      return Broken(role, kWorkspaceRule, SOFTHALF_OVERLAP);
    }
    for (size_t j = 0; (role.traits & kOutput) != 0 && j < count; ++j) {
      if (j != i && Clash(operand, start, operands[j], reinterpret_cast<uintptr_t>(buffers[j]))) {
        return Broken(role, kOverlapRule, SOFTHALF_OVERLAP);
      }
    }
  }
  return kOk;
}

}  // namespace softhalf::check
