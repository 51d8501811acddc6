// The one loop over N-dimensional tensors. Some axes are counted through by one flat index, and
// each operand merges those that lie in a row in its own memory.
#ifndef SOFTHALF_LOOPS_WALK_H_
#define SOFTHALF_LOOPS_WALK_H_

#include <type_traits>

#include "loops/spans.h"
#include "simd/grid.h"
#include "softhalf/tensor.h"

namespace softhalf::SOFTHALF_LEVEL {

// Whether kernels must keep their stages on the stack tiny, which only scalar code can.
constexpr bool kIsFrugal = kLanes == 1 && !SOFTHALF_IS_TWIN && port::kTuning.stack_floats < 1024;

// Of a stage. A twin has that of its level, since a struct that holds one may cross between them.
constexpr size_t kStageAlignment = kLanes == 1 && !SOFTHALF_IS_TWIN ? alignof(int64_t) : kCacheLine;

// The stride of an axis, or 0 if its size is 1. An absent or empty tensor has only strides of 0,
// since its buffer may be null.
inline size_t StrideOf(const softhalf_tensor& tensor, size_t axis) {
  if (tensor.dtype == SOFTHALF_NONE || tensor.sizes[axis] == 1) return 0;
  for (size_t other = 0; other < tensor.rank; ++other) {
    if (tensor.sizes[other] == 0) return 0;
  }
  return tensor.strides[axis];
}

// Some axes of a tensor, from the fastest to the slowest.
struct AxisOrder {
  // Of the axes whose bits are set: the last first, or the one with the shortest stride.
  static AxisOrder RowMajor(const softhalf_tensor& model, uint32_t axes);
  static AxisOrder AsStored(const softhalf_tensor& model, uint32_t axes);

  // The same axes, for a tensor with the same sizes along them.
  AxisOrder For(const softhalf_tensor& other) const {
    AxisOrder order = *this;
    order.model = &other;
    return order;
  }

  const softhalf_tensor* model;
  size_t count;
  uint8_t axes[SOFTHALF_MAX_RANK];
};

// From a flat index to an offset, in elements.
class Walk {
 public:
  // Elements that are evenly spaced: `lines` runs of `length`.
  struct Piece {
    size_t offset, length, lines;
  };

  Walk() = default;
  // For a tensor that broadcasts to the order's model. An absent one stays at offset 0.
  Walk(const softhalf_tensor& tensor, const AxisOrder& order);

  // Adds the next slower axis.
  void Add(size_t size, size_t stride);

  size_t count() const { return count_; }
  // Of the runs, of the elements within one, and from one run to the next within a piece.
  size_t run() const { return axes_[0].size; }
  size_t stride() const { return axes_[0].stride; }
  size_t line_stride() const { return axes_[1].stride; }

  size_t OffsetOf(size_t index) const { return rank_ <= 1 ? index * stride() : Find(index); }
  size_t LeftInRun(size_t index) const { return run() - (rank_ <= 1 ? index : index % run()); }

  // The largest piece at the start of a range that is not empty.
  Piece PieceOf(Range range) const;

  // Calls body(done, offset, length) for each run of a range, of which `done` elements came before.
  template <class Body>
  SOFTHALF_INLINE void ForEachRun(Range range, const Body& body) const {
    for (size_t done = 0; done < Count(range);) {
      Piece piece = PieceOf({range.begin + done, range.end});
      for (; piece.lines > 0; --piece.lines, piece.offset += line_stride(), done += piece.length)
        body(done, piece.offset, piece.length);
    }
  }

 private:
  size_t Find(size_t index) const;

  size_t rank_ = 0, count_ = 1;
  struct {
    size_t size, stride;
  } axes_[SOFTHALF_MAX_RANK] = {{1, 0}};
};

// The elements of a tensor of any dtype, in the order of a walk.
template <class Void>
struct Stream {
  using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;

  Byte* Element(size_t index) const {
    return static_cast<Byte*>(data) + walk.OffsetOf(index) * softhalf_dtype_size(dtype);
  }
  bool IsContiguous(Range range) const {
    return Count(range) == 1 || (walk.stride() == 1 && walk.LeftInRun(range.begin) >= Count(range));
  }

  softhalf_dtype dtype;
  Void* data;
  Walk walk;
};

// These move elements as they are, between a stream and a dense array.
void GatherStream(const Stream<const void>& from, Range range, void* to);
void ScatterStream(const void* from, Range range, const Stream<void>& to);

// These widen and narrow. `to` and `from` have room for a whole vector after any element.
void LoadStream(const Stream<const void>& from, Range range, float* to);
void StoreStream(const float* from, Range range, const Stream<void>& to);

// The same for a few results, which obeys SOFTHALF_ACCUMULATE and SOFTHALF_FLUSH_TINY. It changes
// `from`.
void StoreResults(float* from, Range range, const Stream<void>& to, softhalf_flags flags);

// A tensor with one axis.
template <class Void>
Stream<Void> VectorOf(const softhalf_tensor& tensor, Void* data) {
  Stream<Void> vector = {tensor.dtype, data, {}};
  if (tensor.dtype != SOFTHALF_NONE) vector.walk.Add(tensor.sizes[0], tensor.strides[0]);
  return vector;
}

// A grid whose rows follow a walk.
template <class Void>
struct Sheet {
  bool present() const { return dtype != SOFTHALF_NONE; }
  // Every `spacing`-th column from `col` on.
  Sheet From(size_t col, size_t spacing = 1) const {
    return {dtype, At(dtype, data, col * col_stride), col_stride * spacing, rows};
  }
  // As far as the run goes in which a row, at that offset, lies.
  Grid<Void> GridAt(size_t offset) const {
    return {dtype, At(dtype, data, offset), rows->stride(), col_stride};
  }

  Stream<Void> Column(size_t col) const {
    return {dtype, At(dtype, data, col * col_stride), *rows};
  }

  softhalf_dtype dtype;
  Void* data;
  size_t col_stride;
  const Walk* rows;
};

// As LoadGrid and StoreGrid.
void LoadSheet(const Sheet<const void>& from, Range rows, size_t cols, float* to, size_t pitch);
void StoreSheet(const float* from, size_t pitch, Range rows, size_t cols, const Sheet<void>& to);

constexpr bool CanTranspose(size_t lines, size_t count) {
  return kLanes > 1 && !SOFTHALF_COMPACT && lines >= kTransposedLines &&
         count >= kTransposedElements;
}

// Contiguous lines of 16-bit values, `stride` apart, become the columns of a sheet of the same type
// whose rows are contiguous. It needs CanTranspose.
void TransposeToSheet(const void* from, size_t stride, size_t lines, const Sheet<void>& to);

// A tensor as lines that run along some of its axes, one for each index of the others.
template <class Void>
struct Lines {
  Lines(const softhalf_tensor& tensor, Void* start, const AxisOrder& across_order,
        const AxisOrder& along_order)
      : dtype(tensor.dtype),
        data(start),
        across(tensor, across_order),
        along(tensor, along_order) {}

  // The lines from `line` to the end of its run, as columns.
  Sheet<Void> Columns(size_t line) const {
    return {dtype, At(dtype, data, along.count() == 0 ? 0 : across.OffsetOf(line)), across.stride(),
            &along};
  }

  softhalf_dtype dtype;
  Void* data;
  Walk across, along;
};

// Cuts lines into groups of at most `most`, none of which crosses the end of a run.
class LineGroups {
 public:
  LineGroups(size_t lines, size_t run, size_t most)
      : run_(run),
        width_(Max(Min(run, most), 1)),
        in_run_(DivideUp(run, width_)),
        count_(lines / run * in_run_) {}

  size_t count() const { return count_; }
  size_t width() const { return width_; }
  Range operator[](size_t i) const {
    const size_t start = i / in_run_ * run_, first = i % in_run_ * width_;
    return {start + first, start + Min(first + width_, run_)};
  }

  // Calls body(lines) for each group, on all threads. `cost` is that of a line, in elements.
  template <class Body>
  void Share(const softhalf_context& context, size_t cost, const Body& body) const {
    const size_t tasks =
        TaskCount(context.threads, count_, DivideUp(kElementsPerTask, width_ * cost + 16));
    RunTasks(context, tasks, [&](size_t task) {
      const Range share = Partition(count_, tasks, task);
      for (size_t i = share.begin; i < share.end; ++i) body((*this)[i]);
    });
  }

 private:
  size_t run_, width_, in_run_, count_;
};

// Whether vectors should take adjacent lines, which are `stride` apart, and not adjacent elements
// of one. That is so if there are enough lines, and they are short or lie closer than those
// elements.
inline bool GoesAcross(size_t lines, size_t stride, const Walk& along, size_t shortest) {
  if (kLanes == 1) return false;
  const bool is_short = along.count() < shortest;
  if (lines < kLanes) return is_short && along.count() < lines;
  return is_short || (along.stride() != 1 && stride < along.stride());
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_WALK_H_
