#include "ops/attention/slow_path.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

// Independent chains, which hide the latency of adding.
constexpr size_t kChains = SOFTHALF_COMPACT ? 1 : 4;

// One vector of columns, in up to kChains rows.
template <bool kExact, Weights kWeights>
SOFTHALF_INLINE void SumChains(const SequentialMatmul& matmul, size_t row, size_t col) {
  const float* a[kChains];
  float* totals[kChains];
  Floats sums[kChains];
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kChains; ++i) {
    const size_t own = Min(row + i, matmul.rows - 1);
    a[i] = matmul.a.data + own * matmul.a.row_stride;
    totals[i] = matmul.totals.Row(own) + col;
    sums[i] = matmul.resumes ? LoadFloats(totals[i]) : Zeros();
  }
  for (size_t k = 0; k < matmul.depth; ++k) {
    const Floats b = LoadFloats(matmul.b.Row(k) + col);
    if (kLanes == 1 && kWeights == Weights::kB && hn::GetLane(b) == 0) continue;
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kChains; ++i) {
      const float scalar = a[i][k * matmul.a.k_stride];
      if (kWeights == Weights::kA && scalar == 0) continue;
      const Floats sum = AddProductSlowly<kExact>(sums[i], Splat(scalar), b);
      sums[i] =
          kLanes > 1 && kWeights == Weights::kB ? hn::IfThenElse(b == Zeros(), sums[i], sum) : sum;
    }
  }
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kChains; ++i) StoreFloats(sums[i], totals[i]);
}

template <Weights kWeights>
void MultiplyAll(const SequentialMatmul& job) {
  const SequentialMatmul matmul = job;
  for (size_t row = 0; row < matmul.rows; row += kChains) {
    for (size_t col = 0; col < kPanelWidth; col += kLanes) {
      matmul.terms == Terms::kExact ? SumChains<true, kWeights>(matmul, row, col)
                                    : SumChains<false, kWeights>(matmul, row, col);
    }
  }
}

SOFTHALF_INLINE Floats AddTerm(bool exact, Floats sum, Floats a, Floats b) {
  return exact ? AddProductSlowly<true>(sum, a, b) : sum + a * b;
}

// A weight is 0, or above 2^-48 and at most 1.
constexpr Exponents kWeightExponents = {127 - 48, 127};

Exponents ExponentsOf(const InputRows& x, Range rows) {
  Exponents range;
  if (Count(rows) > 0)
    range.Add(x.dtype, x.Row(rows.begin), x.cols, Count(rows), x.pitch / SizeOf(x.dtype));
  return range;
}

}  // namespace

void MatmulSlowly(const SequentialMatmul& matmul, Weights weights) {
  if (weights == Weights::kA) return MultiplyAll<Weights::kA>(matmul);
  if (weights == Weights::kB) return MultiplyAll<Weights::kB>(matmul);
  MultiplyAll<Weights::kNeither>(matmul);
}

void DotKeysSlowly(softhalf_dtype dtype, bool exact, const CacheRows& keys, const float* q,
                   float* dots) {
  const size_t stride = keys.pitch / SizeOf(dtype);
  for (size_t key = 0; key < keys.count; key += kLanes) {
    const char* const first = keys.first + key * keys.pitch;
    const size_t lanes = Min(keys.count - key, kLanes);
    Floats sum = Zeros();
    for (size_t col = 0; col < keys.cols; ++col)
      sum =
          AddTerm(exact, sum, Splat(q[col]), Load(dtype, At(dtype, first, col), 0, lanes, stride));
    StoreFloats(sum, dots + key);
  }
}

void AddWeightedRowsSlowly(softhalf_dtype dtype, const CacheRows& values, const float* weights,
                           float* totals) {
  for (size_t key = 0; key < values.count; ++key) {
    if (weights[key] == 0) continue;
    const char* const row = values.first + key * values.pitch;
    ForEachVector(values.cols, [&](size_t col, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      StoreFloats(AddTerm(dtype != SOFTHALF_FP32, LoadFloats(totals + col), Splat(weights[key]),
                          Load(dtype, row, col, lanes)),
                  totals + col);
    });
  }
}

bool IsInRange(const SequentialMatmul& matmul) {
  if (matmul.terms != Terms::kExact) return true;
  Exponents a, b;
  const Scalars& scalars = matmul.a;
  if (scalars.k_stride == 1) {
    a.Add(SOFTHALF_FP32, scalars.data, matmul.depth, matmul.rows, scalars.row_stride);
  } else {
    a.Add(SOFTHALF_FP32, scalars.data, matmul.rows, matmul.depth, scalars.k_stride);
  }
  b.Add(SOFTHALF_FP32, matmul.b.data, kPanelWidth, matmul.depth, matmul.b.stride);
  return ProductsAreInRange(a, b, true);
}

bool AreInRange(softhalf_dtype dtype, const CacheRows& rows, const float* factors, size_t count) {
  Exponents a, b;
  a.Add(dtype, rows.first, rows.cols, rows.count, rows.pitch / SizeOf(dtype));
  b.Add(SOFTHALF_FP32, factors, count);
  return ProductsAreInRange(a, b, true);
}

bool IsInRange(const Head& head, Range queries, Range keys) {
  return ProductsAreInRange(ExponentsOf(head.q, queries), ExponentsOf(head.k, keys), true) &&
         ProductsAreInRange(ExponentsOf(head.v, keys), kWeightExponents, true);
}

bool MayUnderflow(const InputRows& v, Range keys) {
  return v.dtype == SOFTHALF_BF16 &&
         ExponentsOf(v, keys).least + kWeightExponents.least - 2 * 127 < -126;
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
