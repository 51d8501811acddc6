// The GEMM path for one row at a time: a port's own GEMV, and all of a compact build.
#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Adds one run of `depth` terms to the totals.
template <softhalf_dtype kDtype, size_t kUsedCols>
SOFTHALF_NOINLINE void AddRun(const RowByColumns& job, const char* a, const char* b, size_t depth,
                              float* totals) {
  const softhalf_dtype a_dtype = job.a.dtype;
  const size_t a_step = job.a.k_stride * SizeOf(a_dtype);
  const size_t b_step = job.b.k_stride * SizeOf(kDtype);
  const size_t col_step = job.b.line_stride * SizeOf(kDtype);
  Floats sums[kUsedCols];
  SOFTHALF_UNROLL_ALWAYS
  for (Floats& sum : sums) sum = Zeros();
  for (; depth > 0; --depth, a += a_step, b += b_step) {
    Floats columns[kUsedCols];
    const char* column = b;
    SOFTHALF_UNROLL_ALWAYS
    for (Floats& x : columns) {
      x = LoadInline(kDtype, column);
      column += col_step;
    }
    const auto add = [&](auto exact, Floats row) SOFTHALF_INLINE_LAMBDA {
      constexpr bool kExact = decltype(exact)() != 0;
      SOFTHALF_UNROLL_ALWAYS
      for (size_t j = 0; j < kUsedCols; ++j) sums[j] = AddProduct<kExact>(sums[j], row, columns[j]);
    };
    constexpr bool kIsHalf = kDtype != SOFTHALF_FP32;
    if (HWY_LIKELY(a_dtype == kDtype)) {
      add(Constant<kIsHalf>(), LoadInline(kDtype, a));
    } else {
      const Floats row = Load(a_dtype, a, 0);
      kIsHalf&& a_dtype != SOFTHALF_FP32 ? add(Constant<1>(), row) : add(Constant<0>(), row);
    }
  }
  SOFTHALF_UNROLL_ALWAYS
  for (size_t j = 0; j < kUsedCols; ++j) totals[j] += hn::GetLane(sums[j]);
}

template <size_t kUsedCols>
void AddRuns(const RowByColumns& job, size_t col, float* totals) {
  auto add_run = AddRun<SOFTHALF_FP32, kUsedCols>;
  if (job.b.dtype == SOFTHALF_BF16) add_run = AddRun<SOFTHALF_BF16, kUsedCols>;
  if (job.b.dtype == SOFTHALF_FP16) add_run = AddRun<SOFTHALF_FP16, kUsedCols>;
  for (size_t k = 0; k < job.depth; k += kRun)
    add_run(job, job.a.Element(job.row, k), job.b.Element(col, k), Min(job.depth - k, kRun),
            totals);
}

template <class Gemv>
SOFTHALF_INLINE bool MultiplyRows(const Product& product) {
  if constexpr (kExists<Gemv>) {
    if (!Gemv::Takes(product.a, product.b, product.m)) return false;
    for (size_t row = 0; row < product.m; ++row) {
      for (size_t col = 0; col < product.n; col += Gemv::kCols) {
        const size_t cols = Min(product.n - col, Gemv::kCols);
        float totals[RoundUp(Gemv::kCols, kLanes)] = {};
        Gemv::Run({product.a, product.b, row, col, cols, product.k}, totals);
        Finish(product, {row, 1, col, cols}, totals, 0);
      }
    }
  }
  return kExists<Gemv>;
}

}  // namespace

#if SOFTHALF_ONE_LANE
void ScalarGemv::Run(const RowByColumns& job, float* totals) {
  if (job.cols == kCols) return AddRuns<kCols>(job, job.col, totals);
  for (size_t j = 0; j < job.cols; ++j) AddRuns<1>(job, job.col + j, totals + j);
}
#else
static_assert(!SOFTHALF_COMPACT, "a compact build has no vectors");
#endif

bool MultiplyByGemv(const Product& product) { return MultiplyRows<GemmKernels::Gemv>(product); }

#if SOFTHALF_COMPACT
void MultiplyCompact(const Product& product) { MultiplyRows<ScalarGemv>(product); }
#endif

}  // namespace softhalf::SOFTHALF_LEVEL
