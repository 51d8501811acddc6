// The GEMM path for a few rows by a long row-major B whose rows each fit one vector. So few sums
// would leave the multipliers waiting, so several runs advance together.
#include "ops/gemm/product.h"
#include "simd/grid.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Rows times runs.
constexpr size_t kChains = 8;
// Each run of each row of A is widened to a line of the stage.
constexpr size_t kStageFloats = kChains * kRun;

bool IsNarrow(const Product& product) {
  const GemmOperand& b = product.b;
  return product.m <= kChains && product.n > 1 && product.n <= kLanes && product.exact &&
         product.k > kChains * kRun && b.line_stride == 1 && b.k_stride == product.n &&
         !product.packed && CanVouchFor(product);
}

// Adds kRuns runs from `k` on to the totals, which have a vector for each of kRows rows. Lanes past
// the last column get the next row of B, so a whole run stops short of B's end.
template <softhalf_dtype kDtype, size_t kRows, size_t kRuns, bool kIsWhole>
SOFTHALF_INLINE void AddRuns(const Product& product, size_t k, float* stage, float* totals) {
  constexpr size_t kPitch = kRuns * kRun;
  const GemmOperand& a = product.a;
  const size_t n = product.n;
  size_t depth = kRun;
  if constexpr (!kIsWhole) depth = Min(product.k - k, kRun);
  LoadGrid({a.dtype, a.Element(0, k), a.line_stride, a.k_stride}, product.m, kRuns * depth, stage,
           kPitch);
  ClearRows(kRows - product.m, kPitch, stage + product.m * kPitch, kPitch);
  Floats sums[kRuns][kRows];
  SOFTHALF_UNROLL
  for (size_t s = 0; s < kRuns * kRows; ++s) sums[s / kRows][s % kRows] = Zeros();
  const char* b = product.b.Element(0, k);
  for (size_t i = 0; i < depth; ++i, b = At(kDtype, b, n)) {
    SOFTHALF_UNROLL
    for (size_t run = 0; run < kRuns; ++run) {
      const Floats row = kIsWhole ? Load(kDtype, b, run * kRun * n) : Load(kDtype, b, 0, n, 1);
      SOFTHALF_UNROLL
      for (size_t r = 0; r < kRows; ++r)
        sums[run][r] =
            AddProduct<kHasFma>(sums[run][r], Splat(stage[r * kPitch + run * kRun + i]), row);
    }
  }
  SOFTHALF_UNROLL
  for (size_t s = 0; s < kRuns * kRows; ++s) {
    float* const total = totals + s % kRows * kLanes;
    StoreFloats(LoadFloats(total) + sums[s / kRows][s % kRows], total);
  }
}

template <softhalf_dtype kDtype, size_t kRows = 1>
SOFTHALF_NOINLINE void AddAllRuns(const Product& product, float* stage, float* totals) {
  if constexpr (kRows < kChains) {
    if (product.m > kRows) return AddAllRuns<kDtype, 2 * kRows>(product, stage, totals);
  }
  constexpr size_t kRuns = kChains / kRows;
  size_t k = 0;
  for (; k + kRuns * kRun + kLanes <= product.k; k += kRuns * kRun)
    AddRuns<kDtype, kRows, kRuns, true>(product, k, stage, totals);
  for (; k + kRun + kLanes <= product.k; k += kRun)
    AddRuns<kDtype, kRows, 1, true>(product, k, stage, totals);
  for (; k < product.k; k += kRun) AddRuns<kDtype, kRows, 1, false>(product, k, stage, totals);
}

}  // namespace

bool MultiplyNarrow(const Product& product, Scratch scratch) {
  if (!IsNarrow(product) || scratch.floats < kStageFloats) return false;
  float totals[kChains * kLanes] = {};
  {
    const Watch watch(NeedsWatch(product));
    (product.b.dtype == SOFTHALF_BF16 ? AddAllRuns<SOFTHALF_BF16>
                                      : AddAllRuns<SOFTHALF_FP16>)(product, scratch.data, totals);
    if (watch.Tripped()) return false;
  }
  Finish(product, {0, product.m, 0, product.n}, totals, kLanes);
  return true;
}

}  // namespace softhalf::SOFTHALF_LEVEL
