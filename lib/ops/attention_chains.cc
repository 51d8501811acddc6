#include "ops/attention_chains.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// The widest vector that divides a band.
using Tag = hn::CappedTag<float, kBand & (0 - kBand)>;
using Vector = hn::Vec<Tag>;
constexpr size_t kWidth = hn::MaxLanes(Tag());
constexpr size_t kVectors = kBand / kWidth;

template <Terms kTerms>
SOFTHALF_INLINE Vector AddTerm(Vector sum, Vector a, Vector b) {
  if constexpr (kTerms == Terms::kRounded || kTerms == Terms::kExact) {
    return AddProduct < kTerms == Terms::kExact > (sum, a, b);
  } else {
    const Vector weight = kTerms == Terms::kSkipWhereAIsZero ? a : b;
    return sum + hn::IfThenZeroElse(weight == hn::Zero(Tag()), a * b);
  }
}

template <Terms kTerms, size_t kRows>
SOFTHALF_INLINE void MultiplyTile(const Chains& chains, size_t row) {
  const auto for_each_sum = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) body(i, v);
    }
  };
  Vector sums[kRows][kVectors];
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    sums[i][v] = chains.resumes ? hn::LoadU(Tag(), chains.totals.Row(row + i) + v * kWidth)
                                : hn::Zero(Tag());
  });
  const float* a = chains.a.data + row * chains.a.row_stride;
  const float* b = chains.b.data;
  SOFTHALF_UNROLL_BY_4
  for (size_t left = chains.depth; left > 0; --left) {
    Vector columns[kVectors];
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) columns[v] = hn::LoadU(Tag(), b + v * kWidth);
    for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      const Vector scalar = hn::Set(Tag(), a[i * chains.a.row_stride]);
      sums[i][v] = AddTerm<kTerms>(sums[i][v], scalar, columns[v]);
    });
    a += chains.a.k_stride;
    b += chains.b.stride;
  }
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    hn::StoreU(sums[i][v], Tag(), chains.totals.Row(row + i) + v * kWidth);
  });
}

constexpr size_t PowerOfTwoBelow(size_t n) { return n <= 2 ? 1 : 2 * PowerOfTwoBelow((n + 1) / 2); }

// Whole tiles from `row` on, and then shorter ones.
template <Terms kTerms, size_t kRows>
SOFTHALF_NOINLINE void MultiplyFrom(const Chains& job, size_t row) {
  const Chains chains = job;
  const auto multiply = [&](size_t k_stride, size_t b_stride) SOFTHALF_INLINE_LAMBDA {
    Chains known = chains;
    known.a.k_stride = k_stride;
    known.b.stride = b_stride;
    for (; row + kRows <= chains.rows; row += kRows) MultiplyTile<kTerms, kRows>(known, row);
  };
  // Where the usual strides are constants, the main loop need not step its pointers.
  constexpr bool kIsMain =
      kLanes > 1 && kRows == Tile::kRows && kTerms == (kHasFma ? Terms::kExact : Terms::kRounded);
  if (!kIsMain || chains.b.stride != kBand) {
    multiply(chains.a.k_stride, chains.b.stride);
  } else if (chains.a.k_stride == 1) {
    multiply(1, kBand);
  } else {
    multiply(chains.a.k_stride, kBand);
  }
  if constexpr (kRows > 1) {
    constexpr size_t kShorter = SOFTHALF_COMPACT ? 1 : PowerOfTwoBelow(kRows);
    if (row < chains.rows) MultiplyFrom<kTerms, kShorter>(job, row);
  }
}

}  // namespace

void Multiply(const Chains& chains) {
  constexpr size_t kSlowRows = SOFTHALF_COMPACT ? 1 : 2;
  switch (chains.terms) {
    case Terms::kRounded:
      return MultiplyFrom<Terms::kRounded, Tile::kRows>(chains, 0);
    case Terms::kExact:
      return MultiplyFrom<(kHasFma ? Terms::kExact : Terms::kRounded), Tile::kRows>(chains, 0);
    case Terms::kSkipWhereAIsZero:
      return MultiplyFrom<Terms::kSkipWhereAIsZero, kSlowRows>(chains, 0);
    case Terms::kSkipWhereBIsZero:
      return MultiplyFrom<Terms::kSkipWhereBIsZero, kSlowRows>(chains, 0);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
