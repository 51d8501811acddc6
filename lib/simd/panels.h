// Widens pieces of a GEMM operand into panels, the form that a tile reads.
#ifndef SOFTHALF_SIMD_PANELS_H_
#define SOFTHALF_SIMD_PANELS_H_

#include "simd/packed_form.h"
#include "simd/transpose.h"
#include "spec/sums.h"

namespace softhalf::SOFTHALF_LEVEL {

constexpr size_t kRun = SPEC_GEMM_RUN;

// A GEMM operand as lines along k: the rows of A, or the columns of B. Strides are in elements, and
// either k_stride or line_stride is 1.
struct GemmOperand {
  // Lines come in groups so that packed weights fit too. Otherwise a group simply follows the last.
  SOFTHALF_INLINE const char* Element(size_t line, size_t k) const {
    return At(dtype, data,
              line / kGroupLines * group_stride + line % kGroupLines * line_stride + k * k_stride);
  }

  const void* data;
  softhalf_dtype dtype;
  size_t line_stride, k_stride, group_stride;
};

// A panel is `depth` steps of kWidth adjacent values, one from each line. Writing one may also
// overwrite the kLanes floats after it. Lines past the operand's end hold arbitrary numbers.

// From one panel to the next. Where vectors stick out, the last one needs room.
template <size_t kWidth>
constexpr size_t PanelPitch(size_t depth) {
  return kWidth * depth + (kWidth % kLanes == 0 ? 0 : kLanes);
}

template <size_t kWidth, softhalf_dtype kDtype>
SOFTHALF_INLINE void TransposeToPanel(const GemmOperand& from, size_t line, size_t lines, size_t k,
                                      size_t depth, float* panel) {
  constexpr size_t kStep = TransposeStep(kDtype);
  const size_t next_panel = kWidth * from.line_stride * SizeOf(kDtype);
  // Backwards, because a vector that sticks out of the panel lands on the next step's first lines.
  for (size_t j = RoundUp(kWidth, kLanes); j > 0;) {
    j -= kLanes;
    const size_t first = Min(j, lines - 1);
    const LanePointers source(from.Element(line + first, k), from.line_stride * SizeOf(kDtype),
                              lines - first);
    float* to = panel + j;
    size_t done = 0;
    for (; done + kStep <= depth; done += kStep, to += kStep * kWidth) {
      if (kLanes > 1 && done * SizeOf(kDtype) % kCacheLine == 0)
        source.PrefetchAt(next_panel + done * SizeOf(kDtype));
      ForEachTransposed<kDtype>(source, done, [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
        StoreFloats(x, to + i * kWidth);
      });
    }
    if (kStep > 1 && done < depth) {
      Floats tail[kMaxTransposeStep];
      TransposeTail<kDtype>(source, done, depth - done, tail);
      for (size_t i = 0; i < depth - done; ++i) StoreFloats(tail[i], to + i * kWidth);
    }
  }
}

constexpr size_t kCopySlice = 4;

template <size_t kWidth, softhalf_dtype kDtype>
SOFTHALF_INLINE void CopyToPanel(const GemmOperand& from, size_t line, size_t lines, size_t k,
                                 size_t depth, float* panel) {
  constexpr size_t kVectors = DivideUp(kWidth, kLanes);
  const char* source[kVectors] = {};
  SOFTHALF_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    source[v] = from.Element(line + Min(v * kLanes, lines - 1), k);
  }
  const size_t stride = from.k_stride;
  if (lines >= kVectors * kLanes) {
    for (size_t i = 0; i < depth; ++i, panel += kWidth) {
      if (kLanes > 1) Prefetch(source[0], (i + 4 * kCopySlice) * stride * SizeOf(kDtype));
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        StoreFloats(Load(kDtype, source[v], i * stride), panel + v * kLanes);
      }
    }
    return;
  }
  for (size_t i = 0; i < depth; ++i, panel += kWidth) {
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t lanes = Min(lines - Min(v * kLanes, lines), kLanes);
      const Floats x = lanes > 0 ? Load(kDtype, source[v], i * stride, lanes) : Zeros();
      StoreFloats(x, panel + v * kLanes);
    }
  }
}

// Fills consecutive panels with `count` lines from `line` on. The operand has `end` lines in all.
template <size_t kWidth>
SOFTHALF_NOINLINE void FillPanels(const GemmOperand& from, size_t line, size_t count, size_t end,
                                  size_t k, size_t depth, float* panels) {
  const auto panel = [&](size_t j) { return panels + j / kWidth * PanelPitch<kWidth>(depth); };
  const auto fill = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    constexpr softhalf_dtype kDtype = decltype(dtype)();
    if (from.k_stride == 1) {
      for (size_t j = 0; j < count; j += kWidth) {
        TransposeToPanel<kWidth, kDtype>(from, line + j, Min(count - j, kWidth), k, depth,
                                         panel(j));
      }
      return;
    }
    // A few steps of every panel at a time, so that the source is read along its rows.
    const size_t slice = from.k_stride <= kGroupLines || count <= kWidth ? depth : kCopySlice;
    for (size_t i = 0; i < depth; i += slice) {
      for (size_t j = 0; j < count; j += kWidth) {
        CopyToPanel<kWidth, kDtype>(from, line + j, end - line - j, k + i, Min(depth - i, slice),
                                    panel(j) + i * kWidth);
      }
    }
  };
  WithConstant(from.dtype, fill);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_PANELS_H_
