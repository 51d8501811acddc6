#include "ops/attention/matmul.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// The widest vector that divides a panel.
using Tag = hn::CappedTag<float, kPanelWidth & (0 - kPanelWidth)>;
using Vector = hn::Vec<Tag>;
constexpr size_t kWidth = hn::MaxLanes(Tag());
constexpr size_t kVectors = kPanelWidth / kWidth;

template <Terms kTerms, size_t kRows>
SOFTHALF_INLINE void MultiplyTile(const SequentialMatmul& matmul, size_t row) {
  const auto for_each_sum = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) body(i, v);
    }
  };
  Vector sums[kRows][kVectors];
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    sums[i][v] = matmul.resumes ? hn::LoadU(Tag(), matmul.totals.Row(row + i) + v * kWidth)
                                : hn::Zero(Tag());
  });
  const float* a = matmul.a.data + row * matmul.a.row_stride;
  const float* b = matmul.b.data;
  SOFTHALF_UNROLL_BY_4
  for (size_t left = matmul.depth; left > 0; --left) {
    Vector columns[kVectors];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) columns[v] = hn::LoadU(Tag(), b + v * kWidth);
    for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      const Vector scalar = hn::Set(Tag(), a[i * matmul.a.row_stride]);
      sums[i][v] = AddProduct < kTerms == Terms::kExact > (sums[i][v], scalar, columns[v]);
    });
    a += matmul.a.k_stride;
    b += matmul.b.stride;
  }
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    hn::StoreU(sums[i][v], Tag(), matmul.totals.Row(row + i) + v * kWidth);
  });
}

constexpr size_t PowerOfTwoBelow(size_t n) { return n <= 2 ? 1 : 2 * PowerOfTwoBelow((n + 1) / 2); }

// Whole tiles from `row` on, and then shorter ones.
template <Terms kTerms, size_t kRows>
SOFTHALF_NOINLINE void MultiplyFrom(const SequentialMatmul& job, size_t row) {
  const SequentialMatmul matmul = job;
  const auto multiply = [&](size_t k_stride, size_t b_stride) SOFTHALF_INLINE_LAMBDA {
    SequentialMatmul known = matmul;
    known.a.k_stride = k_stride;
    known.b.stride = b_stride;
    for (; row + kRows <= matmul.rows; row += kRows) MultiplyTile<kTerms, kRows>(known, row);
  };
  // Where the usual strides are constants, the main loop need not step its pointers.
  constexpr bool kIsMain =
      kLanes > 1 && kRows == Tile::kRows && kTerms == (kHasFma ? Terms::kExact : Terms::kRounded);
  if (!kIsMain || matmul.b.stride != kPanelWidth) {
    multiply(matmul.a.k_stride, matmul.b.stride);
  } else if (matmul.a.k_stride == 1) {
    multiply(1, kPanelWidth);
  } else {
    multiply(matmul.a.k_stride, kPanelWidth);
  }
  if constexpr (kRows > 1) {
    constexpr size_t kShorter = SOFTHALF_COMPACT ? 1 : PowerOfTwoBelow(kRows);
    if (row < matmul.rows) MultiplyFrom<kTerms, kShorter>(job, row);
  }
}

}  // namespace

void DefaultMatmul(const SequentialMatmul& matmul) {
  if (kHasFma && matmul.terms == Terms::kExact)
    return MultiplyFrom<(kHasFma ? Terms::kExact : Terms::kRounded), Tile::kRows>(matmul, 0);
  MultiplyFrom<Terms::kRounded, Tile::kRows>(matmul, 0);
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
