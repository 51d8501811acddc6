// For operations that treat each element of a tensor alone. A span is a piece of one row.
#ifndef SOFTHALF_LOOPS_SPANS_H_
#define SOFTHALF_LOOPS_SPANS_H_

#include "loops/rows.h"
#include "simd/strips.h"

namespace softhalf::SOFTHALF_LEVEL {

SOFTHALF_INLINE Floats Flushed(softhalf_flags flags, Floats x) {
  return Flushes(flags) ? FlushBelow(x, SPEC_TINY_RESULT) : x;
}

SOFTHALF_INLINE Strip Flushed(softhalf_flags flags, Strip x) {
  if (HWY_UNLIKELY(Flushes(flags))) {
    x = Map([](Floats a) SOFTHALF_INLINE_LAMBDA { return FlushBelow(a, SPEC_TINY_RESULT); }, x);
  }
  return x;
}

// Prefetches a strip's worth, `ahead` bytes after an element. A loop that computes has too few
// loads in flight to keep the memory busy by itself.
SOFTHALF_INLINE void PrefetchStrip(softhalf_dtype dtype, const void* array, size_t index,
                                   size_t ahead) {
  if (kLanes == 1) return;
  Prefetch(At(dtype, array, index), ahead);
  if (kStrip * SizeOf(dtype) > kCacheLine) Prefetch(At(dtype, array, index), ahead + kCacheLine);
}

// Adjacent elements. The dtype of an absent operand is SOFTHALF_NONE.
struct Source {
  SOFTHALF_INLINE bool present() const { return dtype != SOFTHALF_NONE; }
  SOFTHALF_INLINE Source From(size_t index) const { return {dtype, At(dtype, data, index), ahead}; }
  SOFTHALF_INLINE Strip Read(size_t index, size_t count) const {
    PrefetchStrip(dtype, data, index, ahead);
    return LoadStrip(dtype, data, index, count);
  }

  softhalf_dtype dtype;
  const void* data;
  size_t ahead;  // the prefetch distance, in bytes
};

struct Target {
  SOFTHALF_INLINE Target From(size_t index) const {
    return {dtype, At(dtype, data, index), ahead, flags};
  }
  SOFTHALF_INLINE void Write(const Strip& x, size_t index, size_t count) const {
    PrefetchStrip(dtype, data, index, ahead);
    StoreStrip(dtype, Flushed(flags, x), data, index, count);
  }

  softhalf_dtype dtype;
  void* data;
  size_t ahead;
  softhalf_flags flags;
};

struct Span {
  SOFTHALF_INLINE Source Of(const softhalf_layout& layout, const void* data) const {
    return {layout.dtype, static_cast<const char*>(data) + Offset(layout), Ahead(layout)};
  }
  SOFTHALF_INLINE Target Of(const softhalf_layout& layout, void* data, softhalf_flags flags) const {
    return {layout.dtype, static_cast<char*>(data) + Offset(layout), Ahead(layout), flags};
  }
  // The prefetch distance, in bytes. Where rows have gaps it reaches the next row. Otherwise it is
  // short, since a long one would hinder the CPU's own prefetcher.
  SOFTHALF_INLINE size_t Ahead(const softhalf_layout& layout) const {
    constexpr size_t kLeastBytes = 2048, kMostElements = 16384;
    if (layout.rows == 1 || layout.row_stride == layout.cols || count > kMostElements)
      return kLeastBytes;
    return Max(kLeastBytes, layout.row_stride * SizeOf(layout.dtype));
  }
  // A single column serves every index.
  SOFTHALF_INLINE size_t Offset(const softhalf_layout& layout) const {
    return RowOffset(layout, row) +
           (layout.cols == 1 ? 0 : col * softhalf_dtype_size(layout.dtype));
  }

  RowIndex row;
  size_t col, count;
};

// Whether an operand has all elements of `shape`, one after the other, or is absent.
SOFTHALF_INLINE bool IsDense(const softhalf_layout& x, const softhalf_layout& shape) {
  return x.dtype == SOFTHALF_NONE ||
         (x.batch == shape.batch && x.rows == shape.rows && x.cols == shape.cols &&
          (x.rows == 1 || x.row_stride == x.cols) &&
          (x.batch == 1 || x.batch_stride == x.rows * x.cols));
}

// Makes one row of operands that all have no gaps, which saves the cost of starting each.
template <class... Layouts>
SOFTHALF_INLINE void FlattenIfDense(softhalf_layout& output, Layouts&... others) {
  if (!IsDense(output, output) || !(IsDense(others, output) && ...)) return;
  output = softhalf_matrix(output.dtype, 1, output.batch * output.rows * output.cols);
  ((others = softhalf_matrix(others.dtype, 1, output.cols)), ...);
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
      span.row = RowAfter(output, span.row);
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

// As memcpy, but in fewer instructions than the C library's on 32-bit ARM.
void CopyBytes(const void* from, void* to, size_t bytes);

// y = x. They are the same memory, or do not overlap.
void CopySpan(Source x, Target y, size_t count);

SOFTHALF_INLINE void ClearSpan(Target y, size_t count) {
  __builtin_memset(y.data, 0, count * SizeOf(y.dtype));
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_SPANS_H_
