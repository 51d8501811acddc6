#include "loops/walk.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// A piece of a stream, or its place in a dense array. Strides are in bytes.
template <class Byte>
struct Side {
  Byte* data;
  size_t stride, line_stride;
};

// An element in each place of a word.
template <size_t kSize>
SOFTHALF_INLINE uint64_t Repeated(const char* from) {
  hwy::UnsignedFromSize<kSize> element = 0;
  __builtin_memcpy(&element, from, kSize);
  return element * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * kSize)));
}

// One element, over and over.
template <size_t kSize>
SOFTHALF_INLINE void FillRun(const char* from, char* to, size_t length) {
  using Words __attribute__((vector_size(kLanes == 8 ? 32 : 16))) = uint64_t;
  const Words pattern = Words{} + Repeated<kSize>(from);
  const size_t bytes = length * kSize;
  for (size_t i = 0; i < bytes; i += sizeof pattern)
    __builtin_memcpy(to + Min(i, bytes - sizeof pattern), &pattern, sizeof pattern);
}

template <size_t kSize>
void MovePiece(Side<const char> from, Side<char> to, size_t lines, size_t length) {
  const bool is_long = !SOFTHALF_COMPACT && length * kSize >= 32 && to.stride == kSize;
  // Short runs of one element each fill two words, of which the next lines overwrite the excess.
  if (!SOFTHALF_COMPACT && from.stride == 0 && length * kSize <= 16 && to.stride == kSize &&
      to.line_stride == length * kSize) {
    for (; lines * to.line_stride >= 16;
         --lines, from.data += from.line_stride, to.data += to.line_stride) {
      const uint64_t word = Repeated<kSize>(from.data);
      __builtin_memcpy(to.data, &word, 8);
      __builtin_memcpy(to.data + 8, &word, 8);
    }
  }
  for (; lines > 0; --lines, from.data += from.line_stride, to.data += to.line_stride) {
    if (is_long && from.stride == kSize) {
      __builtin_memcpy(to.data, from.data, length * kSize);
    } else if (is_long && from.stride == 0) {
      FillRun<kSize>(from.data, to.data, length);
    } else {
      for (size_t i = 0; i < length; ++i)
        __builtin_memcpy(to.data + i * to.stride, from.data + i * from.stride, kSize);
    }
  }
}

// Calls body(move, side in the stream, offset in the array, piece) for each piece of a range.
template <class Void, class Body>
SOFTHALF_INLINE void ForEachMove(const Stream<Void>& stream, Range range, const Body& body) {
  using Byte = typename Stream<Void>::Byte;
  const size_t size = softhalf_dtype_size(stream.dtype);
  const auto move = size == 2   ? MovePiece<2>
                    : size == 4 ? MovePiece<4>
                    : size == 1 ? MovePiece<1>
                                : MovePiece<8>;
  const Walk& walk = stream.walk;
  for (size_t done = 0; done < Count(range);) {
    const Walk::Piece piece = walk.PieceOf({range.begin + done, range.end});
    const Side<Byte> side = {static_cast<Byte*>(stream.data) + piece.offset * size,
                             walk.stride() * size, walk.line_stride() * size};
    body(move, side, done * size, size, piece);
    done += piece.lines * piece.length;
  }
}

}  // namespace

AxisOrder AxisOrder::RowMajor(const softhalf_tensor& model, uint32_t axes) {
  AxisOrder order = {&model, 0, {}};
  for (size_t axis = model.rank; axis-- > 0;) {
    if ((axes >> axis & 1) != 0 && model.sizes[axis] != 1)
      order.axes[order.count++] = static_cast<uint8_t>(axis);
  }
  return order;
}

AxisOrder AxisOrder::AsStored(const softhalf_tensor& model, uint32_t axes) {
  AxisOrder order = RowMajor(model, axes);
  for (size_t sorted = 1; sorted < order.count; ++sorted) {
    const uint8_t axis = order.axes[sorted];
    size_t i = sorted;
    for (; i > 0 && model.strides[order.axes[i - 1]] > model.strides[axis]; --i)
      order.axes[i] = order.axes[i - 1];
    order.axes[i] = axis;
  }
  return order;
}

Walk::Walk(const softhalf_tensor& tensor, const AxisOrder& order) {
  const size_t missing = order.model->rank - (tensor.dtype == SOFTHALF_NONE ? 0 : tensor.rank);
  for (size_t i = 0; i < order.count; ++i) {
    const size_t axis = order.axes[i];
    const bool repeats = axis < missing || tensor.sizes[axis - missing] == 1;
    Add(order.model->sizes[axis], repeats ? 0 : tensor.strides[axis - missing]);
  }
}

void Walk::Add(size_t size, size_t stride) {
  count_ *= size;
  if (size <= 1) return;
  if (rank_ > 0 && stride == axes_[rank_ - 1].size * axes_[rank_ - 1].stride) {
    axes_[rank_ - 1].size *= size;
  } else {
    axes_[rank_++] = {size, stride};
  }
}

size_t Walk::Find(size_t index) const {
  size_t offset = 0;
  for (size_t i = 0; i + 1 < rank_; index /= axes_[i++].size)
    offset += index % axes_[i].size * axes_[i].stride;
  return offset + index * axes_[rank_ - 1].stride;
}

Walk::Piece Walk::PieceOf(Range range) const {
  const size_t offset = OffsetOf(range.begin), left = LeftInRun(range.begin);
  if (left < run() || Count(range) < 2 * run()) return {offset, Min(left, Count(range)), 1};
  const size_t lines_left = axes_[1].size - range.begin / run() % axes_[1].size;
  return {offset, run(), Min(Count(range) / run(), lines_left)};
}

void GatherStream(const Stream<const void>& from, Range range, void* to) {
  ForEachMove(from, range, [&](auto move, auto side, size_t at, size_t size, Walk::Piece piece) {
    char* const dense = static_cast<char*>(to) + at;
    const size_t line = piece.length * size, all = piece.lines * line;
    // Lines that repeat, as a bias does, are copied from those before them.
    const size_t distinct = side.line_stride == 0 ? 1 : piece.lines;
    move(side, {dense, size, line}, distinct, piece.length);
    for (size_t done = distinct * line; done < all; done *= 2)
      __builtin_memcpy(dense + done, dense, Min(done, all - done));
  });
}

void ScatterStream(const void* from, Range range, const Stream<void>& to) {
  ForEachMove(to, range, [&](auto move, auto side, size_t at, size_t size, Walk::Piece piece) {
    move({static_cast<const char*>(from) + at, size, piece.length * size}, side, piece.lines,
         piece.length);
  });
}

void LoadStream(const Stream<const void>& from, Range range, float* to) {
  from.walk.ForEachRun(range, [&](size_t done, size_t offset, size_t length) {
    LoadGrid({from.dtype, At(from.dtype, from.data, offset), 0, from.walk.stride()}, 1, length,
             to + done, 0);
  });
}

void StoreStream(const float* from, Range range, const Stream<void>& to) {
  to.walk.ForEachRun(range, [&](size_t done, size_t offset, size_t length) {
    StoreGrid(from + done, 0, 1, length,
              {to.dtype, At(to.dtype, to.data, offset), 0, to.walk.stride()});
  });
}

void StoreResults(float* from, Range range, const Stream<void>& to, softhalf_flags flags) {
  if ((flags & SOFTHALF_ACCUMULATE) != 0) {
    constexpr size_t kPiece = 8 * kLanes;
    const Stream<const void> held = {to.dtype, to.data, to.walk};
    ForEachPiece(range, kPiece, [&](Range piece) {
      float earlier[kPiece + kLanes];
      LoadStream(held, piece, earlier);
      for (size_t i = 0; i < Count(piece); ++i) from[piece.begin - range.begin + i] += earlier[i];
    });
  }
  for (size_t i = 0; Flushes(flags) && i < Count(range); ++i)
    from[i] = spec_flush_below(from[i], SPEC_TINY_RESULT);
  StoreStream(from, range, to);
}

void LoadSheet(const Sheet<const void>& from, Range rows, size_t cols, float* to, size_t pitch) {
  from.rows->ForEachRun(rows, [&](size_t done, size_t offset, size_t length) {
    LoadGrid(from.GridAt(offset), length, cols, to + done * pitch, pitch);
  });
}

void TransposeToSheet([[maybe_unused]] const void* from, [[maybe_unused]] size_t stride,
                      [[maybe_unused]] size_t lines, [[maybe_unused]] const Sheet<void>& to) {
#if !SOFTHALF_ONE_LANE
  constexpr size_t kRows = 128;
  size_t offsets[kRows];
  const size_t step = to.rows->stride();
  ForEachPiece({0, to.rows->count()}, kRows, [&](Range rows) {
    rows.begin = Min(rows.begin, rows.end - kTransposedElements);
    to.rows->ForEachRun(rows, [&](size_t done, size_t offset, size_t length) {
      for (size_t i = 0; i < length; ++i) offsets[done + i] = offset + i * step;
    });
    TransposeHalves(static_cast<const uint16_t*>(from) + rows.begin, stride, lines, Count(rows),
                    static_cast<uint16_t*>(to.data), offsets);
  });
#endif
}

void StoreSheet(const float* from, size_t pitch, Range rows, size_t cols, const Sheet<void>& to) {
  to.rows->ForEachRun(rows, [&](size_t done, size_t offset, size_t length) {
    StoreGrid(from + done * pitch, pitch, length, cols, to.GridAt(offset));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
