// The direct GEMM path, for products in which planning, packing and finishing would take longer
// than the arithmetic. A and B are widened as plain rows, and K is at most one run.
#include "ops/gemm/product.h"
#include "simd/grid.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Enough sums to hide the latency of FMA.
constexpr size_t kTileRows = 4, kTileVectors = 2;
// Up to this K, C may have any size: its rounding is most of the work.
constexpr size_t kShortDepth = 16;

struct Staged {
  const float *a, *b, *bias;  // the bias may be null
  size_t a_row_stride, a_k_stride, pitch;
  size_t rows, cols, depth;
  char* c;
  size_t c_stride;
};

template <softhalf_dtype kDtype, size_t kRows, size_t kVectors>
SOFTHALF_INLINE void MultiplyTile(const Staged& job, size_t row, size_t col) {
  Floats sums[kRows][kVectors];
  const auto each = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t s = 0; s < kRows * kVectors; ++s)
      body(sums[s / kVectors][s % kVectors], s / kVectors, s % kVectors * kLanes);
  };
  const float *a = job.a + row * job.a_row_stride, *b = job.b + col;
  each([](Floats& sum, size_t, size_t) SOFTHALF_INLINE_LAMBDA { sum = Zeros(); });
  size_t left = job.depth;
  do {
    each([&](Floats& sum, size_t i, size_t j) SOFTHALF_INLINE_LAMBDA {
      sum = AddProduct<true>(sum, Splat(a[i * job.a_row_stride]), LoadFloats(b + j));
    });
    a += job.a_k_stride;
    b += job.pitch;
  } while (--left > 0);
  // A fused sum may underflow to -0, which the total's +0 then undoes.
  if constexpr (kHasFma && kDtype == SOFTHALF_BF16)
    each([](Floats& sum, size_t, size_t) SOFTHALF_INLINE_LAMBDA { sum = Zeros() + sum; });
  if (job.bias != nullptr)
    each([&](Floats& sum, size_t, size_t j)
             SOFTHALF_INLINE_LAMBDA { sum = sum + LoadFloats(job.bias + col + j); });
  SOFTHALF_UNROLL
  for (size_t i = 0; i < kRows; ++i)
    StoreUntested<kVectors>(kDtype, sums[i], At(kDtype, job.c, (row + i) * job.c_stride + col));
}

// The last tile of a row overlaps the one before it.
template <softhalf_dtype kDtype, size_t kRows, size_t kVectors>
SOFTHALF_INLINE void MultiplyRows(const Staged& job, size_t row) {
  size_t col = 0;
  for (; col + kVectors * kLanes <= job.cols; col += kVectors * kLanes)
    MultiplyTile<kDtype, kRows, kVectors>(job, row, col);
  for (; col < job.cols; col += kLanes)
    MultiplyTile<kDtype, kRows, 1>(job, row, Min(col, job.cols - kLanes));
}

template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE void MultiplyStaged(const Staged& given) {
  const Staged job = given;
  size_t row = 0;
  for (; row + kTileRows <= job.rows; row += kTileRows)
    MultiplyRows<kDtype, kTileRows, kTileVectors>(job, row);
  for (; row + 2 <= job.rows; row += 2) MultiplyRows<kDtype, 2, 2 * kTileVectors>(job, row);
  if (row < job.rows) MultiplyRows<kDtype, 1, 2 * kTileVectors>(job, row);
}

bool Suits(const Product& product) {
  constexpr size_t kMostSide = 32;
  const softhalf_dtype dtype = product.c.dtype;
  const Matrix<const void>& bias = product.bias;
  const bool is_small = Max(product.m, product.n) <= kMostSide && product.k <= 2 * kMostSide;
  return (is_small || product.k <= kShortDepth) && product.n >= kLanes && dtype != SOFTHALF_FP32 &&
         product.a.dtype == dtype && product.b.dtype == dtype && product.c.col_stride == 1 &&
         (bias.data == nullptr || (bias.dtype == dtype && bias.row_stride == 0)) &&
         product.alpha == 1 && product.beta == 0 && !product.flush_tiny && !product.packed &&
         product.epilogue.finish == FinishPlain && CanVouchFor(product);
}

// The scratch of which a third holds kLanes rows of A, and the rest a tile of B with its bias.
size_t LeastFloats(size_t depth) {
  static_assert(kTileVectors == 2);
  return 3 * (kLanes * (RoundUp(depth, kLanes) + 1) + kLineFloats);
}

}  // namespace

bool MultiplyDirect(const Product& product, Scratch scratch) {
  const size_t floats = Min(scratch.floats, 4096);
  if (!Suits(product) || floats < LeastFloats(product.k)) return false;
  const softhalf_dtype dtype = product.c.dtype;
  const GemmOperand &a = product.a, &b = product.b;
  const size_t depth = product.k, a_pitch = RoundUp(depth, kLanes);
  // A gets a third of the scratch. Most products fit as they are, and are spared the divisions.
  const size_t a_floats = RoundDown(floats / 3, kLineFloats), b_floats = floats - a_floats;
  size_t rows = product.m, cols = product.n;
  if (RoundUp(rows, kLanes) * a_pitch > a_floats) rows = RoundDown(a_floats / a_pitch, kLanes);
  if (RoundUp(cols, kLanes) * (depth + 1) > b_floats)
    cols = RoundDown(b_floats / (depth + 1), kTileVectors * kLanes);

  const Watch watch(NeedsWatch(product));
  float *const a_stage = scratch.data, *const b_stage = a_stage + a_floats;
  const bool is_a_transposed = a.k_stride != 1 || depth == 1;
  Staged job = {a_stage,
                b_stage,
                nullptr,
                a_pitch,
                1,
                RoundUp(cols, kLanes),
                0,
                0,
                depth,
                nullptr,
                product.c.row_stride};
  for (size_t row = 0; row < product.m; row += rows) {
    job.rows = Min(product.m - row, rows);
    if (is_a_transposed) {
      job.a_row_stride = 1;
      job.a_k_stride = RoundUp(job.rows, kLanes);
      LoadGrid({dtype, a.Element(row, 0), a.k_stride, a.line_stride}, depth, job.rows, a_stage,
               job.a_k_stride);
    } else {
      LoadGrid({dtype, a.Element(row, 0), a.line_stride, 1}, job.rows, depth, a_stage, a_pitch);
    }
    for (size_t done = 0; done < product.n; done += cols) {
      const size_t col = Min(done, product.n - kLanes);
      job.cols = Min(product.n - col, cols);
      if (row == 0 || cols < product.n) {
        LoadGrid({dtype, b.Element(col, 0), b.k_stride, b.line_stride}, depth, job.cols, b_stage,
                 job.pitch);
        if (product.bias.data != nullptr) {
          job.bias = b_stage + depth * job.pitch;
          Widen(dtype, product.bias.Element(0, col), product.bias.col_stride, job.cols,
                b_stage + depth * job.pitch);
        }
      }
      job.c = product.c.Element(row, col);
      dtype == SOFTHALF_BF16 ? MultiplyStaged<SOFTHALF_BF16>(job)
                             : MultiplyStaged<SOFTHALF_FP16>(job);
    }
  }
  return !watch.Tripped();
}

}  // namespace softhalf::SOFTHALF_LEVEL
