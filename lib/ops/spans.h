// For operations that treat each element of a tensor alone. A span is a piece of one row.
#ifndef SOFTHALF_OPS_SPANS_H_
#define SOFTHALF_OPS_SPANS_H_

#include "ops/layers.h"
#include "ops/rows.h"
#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

// Adjacent elements. The dtype of an absent operand is SOFTHALF_NONE.
struct Source {
  SOFTHALF_INLINE Source From(size_t index) const { return {dtype, At(dtype, data, index)}; }

  softhalf_dtype dtype;
  const void* data;
};

struct Target {
  SOFTHALF_INLINE Target From(size_t index) const { return {dtype, At(dtype, data, index), flags}; }

  softhalf_dtype dtype;
  void* data;
  softhalf_flags flags;
};

struct Span {
  SOFTHALF_INLINE Source Of(const softhalf_layout& layout, const void* data) const {
    return {layout.dtype, static_cast<const char*>(data) + Offset(layout)};
  }
  SOFTHALF_INLINE Target Of(const softhalf_layout& layout, void* data, softhalf_flags flags) const {
    return {layout.dtype, static_cast<char*>(data) + Offset(layout), flags};
  }
  // A single column serves every index.
  SOFTHALF_INLINE size_t Offset(const softhalf_layout& layout) const {
    return RowOffset(layout, row) +
           (layout.cols == 1 ? 0 : col * softhalf_dtype_size(layout.dtype));
  }
  SOFTHALF_INLINE void NextRow(const softhalf_layout& layout) {
    ++row.flat;
    if (++row.row == layout.rows) row = {row.batch + 1, 0, row.flat};
  }

  RowIndex row;
  size_t col, count;
};

SOFTHALF_INLINE bool Flushes(softhalf_flags flags) { return (flags & SOFTHALF_FLUSH_TINY) != 0; }

SOFTHALF_INLINE Floats Flushed(softhalf_flags flags, Floats x) {
  return Flushes(flags) ? Cut(x, SPEC_TINY_RESULT) : x;
}

// For WithDtypes, which an absent operand should not keep from a loop on one type.
SOFTHALF_INLINE softhalf_dtype DtypeOr(softhalf_dtype dtype, softhalf_dtype fallback) {
  return dtype == SOFTHALF_NONE ? fallback : dtype;
}

SOFTHALF_INLINE RowIndex RowAt(const softhalf_layout& layout, size_t flat) {
  return {flat / layout.rows, flat % layout.rows, flat};
}

// Calls body(span) on all threads, until each element of an output is covered. A long row is shared
// too. `cost` is that of an element, in additions.
template <class Body>
SOFTHALF_INLINE void ShareSpans(const softhalf_context& context, const softhalf_layout& output,
                                size_t cost, const Body& body) {
  const size_t total = output.batch * output.rows * output.cols;
  ShareElements(context, total, kElementsPerTask / cost, [&](size_t begin, size_t end) {
    Span span = {RowAt(output, begin / output.cols), begin % output.cols, 0};
    for (; begin < end; begin += span.count) {
      span.count = Min(output.cols - span.col, end - begin);
      body(span);
      span.col = 0;
      span.NextRow(output);
    }
  });
}

// Calls body(span) on all threads, once for each whole row.
template <class Body>
SOFTHALF_INLINE void ShareRows(const softhalf_context& context, const softhalf_layout& layout,
                               const Body& body) {
  const size_t tasks = RowTasks(context.threads, layout);
  RunTasks(context, tasks, [&](size_t task) {
    ForEachRow(layout, tasks, task, [&](const RowIndex& row) { body(Span{row, 0, layout.cols}); });
  });
}

// y = a op b. With `repeat`, the first element of b serves all.
void CombineSpan(Operator op, Source a, Source b, bool repeat, Target y, size_t count);

// y = x. They are the same memory, or do not overlap.
void CopySpan(Source x, Target y, size_t count);

SOFTHALF_INLINE void ClearSpan(Target y, size_t count) {
  __builtin_memset(y.data, 0, count * SizeOf(y.dtype));
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_SPANS_H_
