#include "core/overlap.h"

namespace softhalf {
namespace {

// The bytes that an operand covers within each period, from its start. More than `period` if it
// does not repeat with that period.
size_t WidthWithin(const Operand& operand, size_t period) {
  if (operand.layout == nullptr) return operand.bytes;
  const softhalf_layout& layout = *operand.layout;
  const size_t size = softhalf_dtype_size(layout.dtype);
  const StoredLines lines = StoredLinesOf(layout);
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
  return with_period(StoredLinesOf(*a.layout).pitch * size) ||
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

}  // namespace

bool MayShare(const Operand& output, uintptr_t output_start, const Operand& other,
              uintptr_t other_start) {
  const bool in_place = (output.role->traits & other.role->traits & kInPlace) != 0 &&
                        (other.role->traits & kOutput) == 0;
  if (in_place && output_start == other_start && SameElements(output, other)) return true;
  return Interleaved(output, output_start, other, other_start) ||
         Interleaved(other, other_start, output, output_start);
}

}  // namespace softhalf
