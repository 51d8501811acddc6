#include "simd/grid.h"

#include "simd/partial.h"
#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr bool kIsVectorised = kLanes > 1 && !SOFTHALF_COMPACT;

// Calls body(first) for groups of kSize that cover `count`, which is at least that. The last group
// overlaps the one before it.
template <size_t kSize, class Body>
SOFTHALF_INLINE void ForEachOverlapping(size_t count, const Body& body) {
  for (size_t i = 0; i < count; i += kSize) body(Min(i, count - kSize));
}

// Four vectors of a row, from `index` on.
SOFTHALF_INLINE void WidenFour(softhalf_dtype dtype, const void* row, size_t index, float* to) {
  SOFTHALF_UNROLL
  for (size_t v = 0; v < 4; v += 2) {
    Floats first, second;
    LoadTwo(dtype, row, index + v * kLanes, first, second);
    StoreFloats(first, to + index + v * kLanes);
    StoreFloats(second, to + index + (v + 1) * kLanes);
  }
}

// For contiguous rows of at least a vector.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void LoadRows(const Grid<const void> from, size_t rows, size_t cols, float* to,
                              size_t pitch) {
  const size_t step = from.row_stride * SizeOf(kDtype);
  const char* row = static_cast<const char*>(from.data);
  const auto move = [&](size_t j)
                        SOFTHALF_INLINE_LAMBDA { StoreFloats(Load(kDtype, row, j), to + j); };
  if (cols == pitch && cols == from.row_stride) {
    cols *= rows;
    rows = 1;
  }
  if (cols == 2 * kLanes) {
    for (; rows > 0; --rows, row += step, to += pitch) {
      move(0);
      move(kLanes);
    }
    return;
  }
  const size_t ahead = rows == 1 && from.row_stride == pitch
                           ? cols * SizeOf(kDtype)
                           : rows * step;  // callers mostly go on with the next rows
  const size_t quads = RoundDown(cols, 4 * kLanes), whole = RoundDown(cols, kLanes);
  for (; rows > 0; --rows, row += step, to += pitch) {
    size_t j = 0;
    Prefetch(row, ahead);
    for (; j < quads; j += 4 * kLanes) {
      if (j > 0 && step != 0) Prefetch(row, ahead + j * SizeOf(kDtype));
      WidenFour(kDtype, row, j, to);
    }
    for (; j < whole; j += kLanes) move(j);
    if (whole == cols) continue;
    StoreFloats(Zeros(), to + whole);
    move(cols - kLanes);
  }
}

// For contiguous columns of at least a TransposeStep.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void LoadColumns(const Grid<const void> from, size_t rows, size_t cols, float* to,
                                 size_t pitch) {
  for (size_t j = 0; j < cols; j += kLanes) {
    const LanePointers lines(At(kDtype, from.data, j * from.col_stride),
                             from.col_stride * SizeOf(kDtype), cols - j);
    ForEachOverlapping<TransposeStep(kDtype)>(rows, [&](size_t first) SOFTHALF_INLINE_LAMBDA {
      ForEachTransposed<kDtype>(lines, first, [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
        StoreFloats(x, to + (first + i) * pitch + j);
      });
    });
  }
}

// Elements 0, 2, 4 and so on, with a read of one more after the last.
template <softhalf_dtype kDtype, class Tag = FloatTag>
SOFTHALF_INLINE Floats LoadEvens(const void* from) {
  if constexpr (hn::MaxLanes(Tag()) == 1) {
    return Load(kDtype, from, 0);
  } else {
    return ConcatEven(Tag(), Load(kDtype, from, kLanes), Load(kDtype, from, 0));
  }
}

template <softhalf_dtype kDtype>
SOFTHALF_INLINE void LoadScattered(const Grid<const void> from, size_t rows, size_t cols, float* to,
                                   size_t pitch) {
  const size_t stride = from.col_stride;
  const size_t evens = stride == 2 ? RoundDown(cols - 1, kLanes) : 0;
  size_t i = 0;
  // Short rows without gaps: a whole vector reaches into the next ones, and is masked.
  if (stride == 1 && from.row_stride == cols) {
    const Mask wanted = hn::FirstN(FloatTag(), cols);
    for (; (rows - i) * cols >= kLanes; ++i, to += pitch)
      StoreFloats(hn::IfThenElseZero(wanted, Load(kDtype, from.data, i * cols)), to);
  }
  for (; i < rows; ++i, to += pitch) {
    const char* const row = At(kDtype, from.data, i * from.row_stride);
    for (size_t j = 0; j < evens; j += kLanes)
      StoreFloats(LoadEvens<kDtype>(At(kDtype, row, 2 * j)), to + j);
    ForEachVector(cols - evens, [&](size_t j, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      const char* const first = At(kDtype, row, (evens + j) * stride);
      if constexpr (kDtype == SOFTHALF_FP32) {
        if (lanes < kLanes) StoreFloats(Zeros(), to + evens + j);
        ForEachLane<0>(lanes, [&](size_t lane) SOFTHALF_INLINE_LAMBDA {
          __builtin_memcpy(to + evens + j + lane, At(kDtype, first, lane * stride), sizeof *to);
        });
      } else {
        StoreFloats(GatherHalves(kDtype, first, stride, lanes), to + evens + j);
      }
    });
  }
}

// For contiguous columns of at least a vector.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void StoreColumns(const float* from, size_t pitch, size_t rows, size_t cols,
                                  const Grid<void> to) {
  constexpr size_t kStep = TransposeStep(SOFTHALF_FP32);
  for (size_t j = 0; j < cols; j += kStep) {
    ForEachOverlapping<kLanes>(rows, [&](size_t first) SOFTHALF_INLINE_LAMBDA {
      const LanePointers lines(At(SOFTHALF_FP32, from, first * pitch), pitch * sizeof *from,
                               kLanes);
      ForEachTransposed<SOFTHALF_FP32>(lines, j, [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
        if (j + i < cols) Store(kDtype, x, to.data, (j + i) * to.col_stride + first);
      });
    });
  }
}

// For contiguous rows.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE void StoreRows(const float* from, size_t pitch, size_t rows, size_t cols,
                               const Grid<void> to) {
  if (cols == pitch && cols == to.row_stride) {
    cols *= rows;
    rows = 1;
  }
  char* row = static_cast<char*>(to.data);
  for (; rows > 0; --rows, from += pitch, row = At(kDtype, row, to.row_stride)) {
    const auto store = [&](size_t j, auto count) SOFTHALF_INLINE_LAMBDA {
      Floats x[decltype(count)()];
      SOFTHALF_UNROLL
      for (size_t v = 0; v < sizeof x / sizeof *x; ++v) x[v] = LoadFloats(from + j + v * kLanes);
      StoreVectors(kDtype, x, row, j);
    };
    // Without gaps, a last vector may reach into the next rows, which then overwrite it.
    const size_t padded = RoundUp(cols, kLanes);
    const size_t end = to.row_stride == cols && rows * cols >= padded ? padded : cols;
    size_t j = 0;
    for (; j + 4 * kLanes <= end; j += 4 * kLanes) store(j, Constant<4>());
    if (j + 2 * kLanes <= end) {
      store(j, Constant<2>());
      j += 2 * kLanes;
    }
    if (end < kLanes) Scatter(kDtype, LoadFloats(from), row, 1, cols);
    for (; end >= kLanes && j < end; j += kLanes) store(Min(j, end - kLanes), Constant<1>());
  }
}

#if !SOFTHALF_ONE_LANE
// Each 128-bit block of a vector is transposed by itself.
template <class Tag = hn::Repartition<uint16_t, FloatTag> >
SOFTHALF_INLINE void TransposeBlocks(const uint16_t* from, size_t stride, uint16_t* to,
                                     const size_t* offsets) {
  Bits x[kTransposedLines];
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kTransposedLines; ++j)
    x[j] = hn::BitCast(BitsTag(), hn::LoadU(Tag(), from + j * stride));
  SOFTHALF_UNROLL
  for (size_t j = 0; j < kTransposedLines; j += 4) {
    Interleave<uint16_t>(x[j], x[j + 1]);
    Interleave<uint16_t>(x[j + 2], x[j + 3]);
    Interleave<uint32_t>(x[j], x[j + 2]);
    Interleave<uint32_t>(x[j + 1], x[j + 3]);
  }
  SOFTHALF_UNROLL
  for (size_t j = 0; j < 4; ++j) Interleave<uint64_t>(x[j], x[j + 4]);
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kTransposedLines; ++i) {
    const auto row = hn::BitCast(Tag(), x[HomeOfWord(i / 2) + i % 2 * 4]);
    if constexpr (hn::MaxLanes(Tag()) == kTransposedLines) {
      hn::StoreU(row, Tag(), to + offsets[i]);
    } else {
      const hn::Half<Tag> block;
      hn::StoreU(hn::LowerHalf(block, row), block, to + offsets[i]);
      hn::StoreU(hn::UpperHalf(block, row), block, to + offsets[i + kTransposedLines]);
    }
  }
}
#endif

}  // namespace

#if !SOFTHALF_ONE_LANE
void TransposeHalves(const uint16_t* from, size_t stride, size_t lines, size_t count, uint16_t* to,
                     const size_t* offsets) {
  ForEachOverlapping<kTransposedElements>(count, [&](size_t i) SOFTHALF_INLINE_LAMBDA {
    ForEachOverlapping<kTransposedLines>(lines, [&](size_t j) SOFTHALF_INLINE_LAMBDA {
      TransposeBlocks(from + j * stride + i, stride, to + j, offsets + i);
    });
  });
}
#endif

void LoadGrid(const Grid<const void>& from, size_t rows, size_t cols, float* to, size_t pitch) {
  if (cols == 0) return;
  if constexpr (kIsVectorised) {
    WithConstant(from.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      constexpr softhalf_dtype kDtype = decltype(dtype)();
      if (from.col_stride == 1 && cols >= kLanes)
        return LoadRows<kDtype>(from, rows, cols, to, pitch);
      if (from.row_stride == 1 && rows >= TransposeStep(kDtype))
        return LoadColumns<kDtype>(from, rows, cols, to, pitch);
      LoadScattered<kDtype>(from, rows, cols, to, pitch);
    });
  } else {
    const auto load = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      for (size_t i = 0; i < rows; ++i, to += pitch) {
        const char* const row = At(dtype, from.data, i * from.row_stride);
        size_t j = 0;
        for (; !SOFTHALF_COMPACT && from.col_stride == 1 && j + 4 * kLanes <= cols; j += 4 * kLanes)
          WidenFour(dtype, row, j, to);
        for (; j < cols; j += kLanes)
          StoreFloats(Load(dtype, row, j, Min(cols - j, kLanes), from.col_stride), to + j);
      }
    };
    WithDtypes(load, from.dtype);
  }
}

void StoreGrid(const float* from, size_t pitch, size_t rows, size_t cols, const Grid<void>& to) {
  if (kIsVectorised && (to.col_stride == 1 || (to.row_stride == 1 && rows >= kLanes))) {
    return WithConstant(to.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      constexpr softhalf_dtype kDtype = decltype(dtype)();
      if (to.col_stride == 1) return StoreRows<kDtype>(from, pitch, rows, cols, to);
      StoreColumns<kDtype>(from, pitch, rows, cols, to);
    });
  }
  const Grid<void> grid = to;
  const auto store = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < rows; ++i, from += pitch) {
      char* const row = At(dtype, grid.data, i * grid.row_stride);
      for (size_t j = 0; j < cols; j += kLanes)
        Store(dtype, LoadFloats(from + j), row, j, Min(cols - j, kLanes), grid.col_stride);
    }
  };
  WithDtypes(store, grid.dtype);
}

}  // namespace softhalf::SOFTHALF_LEVEL
