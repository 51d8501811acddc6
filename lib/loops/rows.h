// For operations that treat each row of a tensor alone.
#ifndef SOFTHALF_LOOPS_ROWS_H_
#define SOFTHALF_LOOPS_ROWS_H_

#include "loops/tasks.h"
#include "softhalf/layout.h"

namespace softhalf::SOFTHALF_LEVEL {

struct RowIndex {
  size_t batch, row;
  size_t flat;  // counted through the whole batch
};

SOFTHALF_INLINE RowIndex RowAt(const softhalf_layout& layout, size_t flat) {
  return {flat / layout.rows, flat % layout.rows, flat};
}

SOFTHALF_INLINE RowIndex RowAfter(const softhalf_layout& layout, const RowIndex& index) {
  if (index.row + 1 == layout.rows) return {index.batch + 1, 0, index.flat + 1};
  return {index.batch, index.row + 1, index.flat + 1};
}

// The byte offset of a row. A batch or row count of 1 serves every index.
SOFTHALF_INLINE size_t RowOffset(const softhalf_layout& layout, const RowIndex& index) {
  const size_t batch = layout.batch == 1 ? 0 : index.batch;
  const size_t row = layout.rows == 1 ? 0 : index.row;
  return (batch * layout.batch_stride + row * layout.row_stride) *
         softhalf_dtype_size(layout.dtype);
}

// Null for an absent operand.
SOFTHALF_INLINE const void* RowOf(const softhalf_layout& layout, const void* data,
                                  const RowIndex& index) {
  return static_cast<const char*>(data) + RowOffset(layout, index);
}
SOFTHALF_INLINE void* RowOf(const softhalf_layout& layout, void* data, const RowIndex& index) {
  return static_cast<char*>(data) + RowOffset(layout, index);
}

SOFTHALF_INLINE size_t RowTasks(size_t threads, const softhalf_layout& layout) {
  // A row costs about 64 elements before its first one.
  return TaskCount(threads, layout.batch * layout.rows,
                   DivideUp(kElementsPerTask / 2, layout.cols + 64));
}

// Calls body(index) for each row of one task.
template <class Body>
SOFTHALF_INLINE void ForEachRow(const softhalf_layout& layout, size_t tasks, size_t task,
                                const Body& body) {
  const Range range = Partition(layout.batch * layout.rows, tasks, task);
  if (range.begin == range.end) return;
  RowIndex index = RowAt(layout, range.begin);
  for (; index.flat < range.end; index = RowAfter(layout, index)) body(index);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_ROWS_H_
