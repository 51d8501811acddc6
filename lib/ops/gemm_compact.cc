// The one GEMM path of a compact build. It reads both factors where they lie, and needs no scratch.
#include "ops/gemm_product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

static_assert(kLanes == 1, "a compact build has no vectors");

// Each value of A serves this many columns.
constexpr size_t kCols = 8;

// Adds one run of `depth` terms to the totals.
template <softhalf_dtype kDtype, size_t kUsedCols>
SOFTHALF_NOINLINE void AddRun(const Product& product, const char* a, const char* b, size_t depth,
                              float* totals) {
  const softhalf_dtype a_dtype = product.a.dtype;
  const size_t a_step = product.a.k_stride * SizeOf(a_dtype);
  const size_t b_step = product.b.k_stride * SizeOf(kDtype);
  const size_t col_step = product.b.line_stride * SizeOf(kDtype);
  float sums[kUsedCols];
#pragma GCC unroll 8
  for (float& sum : sums) sum = 0;
  for (; depth > 0; --depth, a += a_step, b += b_step) {
    const float row = hn::GetLane(a_dtype == kDtype ? LoadInline(kDtype, a) : Load(a_dtype, a, 0));
    const char* column = b;
#pragma GCC unroll 8
    for (float& sum : sums) {
      sum += row * hn::GetLane(LoadInline(kDtype, column));
      column += col_step;
    }
  }
#pragma GCC unroll 8
  for (size_t j = 0; j < kUsedCols; ++j) totals[j] += sums[j];
}

template <size_t kUsedCols>
void MultiplyColumns(const Product& product, size_t row, size_t col) {
  auto add_run = AddRun<SOFTHALF_FP32, kUsedCols>;
  if (product.b.dtype == SOFTHALF_BF16) add_run = AddRun<SOFTHALF_BF16, kUsedCols>;
  if (product.b.dtype == SOFTHALF_FP16) add_run = AddRun<SOFTHALF_FP16, kUsedCols>;
  float totals[kUsedCols] = {};
  for (size_t k = 0; k < product.k; k += kRun) {
    add_run(product, product.a.Element(row, k), product.b.Element(col, k), Min(product.k - k, kRun),
            totals);
  }
  Finish(product, {row, 1, col, kUsedCols}, totals, 0);
}

}  // namespace

void MultiplyCompact(const Product& product) {
  for (size_t row = 0; row < product.m; ++row) {
    size_t col = 0;
    for (; col + kCols <= product.n; col += kCols) MultiplyColumns<kCols>(product, row, col);
    for (; col < product.n; ++col) MultiplyColumns<1>(product, row, col);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
