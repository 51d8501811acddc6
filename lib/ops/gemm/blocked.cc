// The blocked GEMM path, for many rows: the loops of BLIS around a micro-kernel.
//
// C may be 16-bit, so a block of it is summed over all of K in fp32 totals, and rounded at the end.
// For each slab of K, the block's rows of A are widened once. B is widened in pieces that fit the
// second-level cache, and each panel of A, in the first-level cache, passes along the piece.
#include "loops/spans.h"
#include "ops/gemm/product.h"
#include "ops/gemm/slow_tile.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

static_assert(port::kTuning.block_depth % kRun == 0);

// With fewer rows in a block, B is widened too often, and the small-M path is faster.
constexpr size_t kLeastBlockRows = 24;

// The floats that hold this many of a kernel's panels, and a line for what Pack writes past them.
template <class Kernel, size_t kWidth>
constexpr size_t PanelFloats(size_t panels, size_t depth) {
  const size_t bytes =
      panels * Kernel::template Pitch<kWidth>(depth) * sizeof(typename Kernel::Element);
  return (DivideUp(bytes, kCacheLine) + 1) * kLineFloats;
}

// The values that a panel holds in the place of one float. Its slabs are that much deeper.
template <class Kernel>
constexpr size_t kDensity =
    PanelFloats<Kernel, Kernel::kCols>(1, kRun) < Kernel::kCols * kRun * 3 / 4 ? 2 : 1;

template <class Kernel>
struct Plan {
  size_t depth;       // of a slab
  size_t piece_cols;  // of a piece of B
  size_t rows, cols;  // of a block of C
  bool keeps_a;       // later pieces of B need the panels of A again
  bool keeps_totals;  // later slabs need the totals again
  bool is_watched;    // see kMendsTiles

  size_t BFloats() const {
    return PanelFloats<Kernel, Kernel::kCols>(piece_cols / Kernel::kCols, depth);
  }
  size_t AFloats() const {
    return PanelFloats<Kernel, Kernel::kRows>(keeps_a ? rows / Kernel::kRows : 1, depth);
  }
  size_t TotalsFloats() const { return keeps_totals ? rows * cols : Kernel::kRows * piece_cols; }
  size_t Floats() const { return BFloats() + AFloats() + TotalsFloats(); }
};

// The best plan that fits, or one with no rows.
template <class Kernel>
Plan<Kernel> MakePlan(const Product& product, size_t floats) {
  const Tuning& tuning = port::kTuning;
  constexpr size_t kLongestSide = 4096;
  Plan<Kernel> plan;
  const bool roomy = floats >= 2 * tuning.block_depth * tuning.block_cols;
  plan.depth = Min(product.k, (roomy ? tuning.block_depth : kRun) * kDensity<Kernel>);
  plan.keeps_totals = plan.depth < product.k;
  const size_t piece_limit =
      Min(tuning.block_cols, floats / 2 / DivideUp(plan.depth, kDensity<Kernel>));
  plan.rows = EvenPart(product.m, kLongestSide, Kernel::kRows);
  plan.cols = EvenPart(product.n, plan.keeps_totals ? kLongestSide : SIZE_MAX, Kernel::kCols);
  for (;;) {
    plan.piece_cols = EvenPart(plan.cols, piece_limit, Kernel::kCols);
    plan.keeps_a = plan.piece_cols < plan.cols;
    if (plan.Floats() <= floats) return plan;
    // A is widened again for each block of columns, and B for each block of rows.
    if (plan.keeps_totals && plan.cols > Max(plan.rows, Kernel::kCols)) {
      plan.cols = EvenPart(product.n, plan.cols - plan.cols / 8 - 1, Kernel::kCols);
    } else if (plan.rows > Max(kLeastBlockRows, Kernel::kRows)) {
      plan.rows = EvenPart(product.m, plan.rows - plan.rows / 8 - 1, Kernel::kRows);
    } else {
      return {};
    }
  }
}

// What is prefetched during a panel.
struct Wanted {
  Lookahead next_a, next_b, results;
};

// The macro-kernel: a panel of A times a piece of B, over one slab.
template <class Kernel>
struct MacrokernelArgs {
  const typename Kernel::Element *a, *b;
  float* totals;
  size_t stride;  // of the totals, which is also the padded width of the piece
  size_t depth;
  bool first;
  Wanted* wanted;
};

template <bool kExact, size_t kUsedRows, class Kernel>
SOFTHALF_NOINLINE void Macrokernel(const MacrokernelArgs<Kernel> job) {
  const typename Kernel::Element* b = job.b;
  for (size_t j = 0; j < job.stride; j += Kernel::kCols) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      Prefetch(job.totals + i * job.stride + j, 0);
    }
    job.wanted->next_a.Step();
    job.wanted->next_b.Step();
    job.wanted->results.Step();
    for (size_t k = 0; k < job.depth; k += kRun) {
      // A piece then has more values, and takes less time.
      if (kDensity<Kernel> > 1) job.wanted->next_b.Step();
      Kernel::template Run<kExact, kUsedRows>(job.a + Kernel::template Start<Kernel::kRows>(k),
                                              b + Kernel::template Start<Kernel::kCols>(k),
                                              Min(job.depth - k, kRun), job.first && k == 0,
                                              job.totals + j, job.stride);
    }
    b += Kernel::template Pitch<Kernel::kCols>(job.depth);
  }
}

// The last panel of a block uses a shorter micro-kernel, in steps of two rows.
template <bool kExact, class Kernel, size_t kUsedRows = Kernel::kRows>
SOFTHALF_INLINE void MultiplyRows(const MacrokernelArgs<Kernel>& job, size_t rows) {
  if constexpr (kUsedRows > 2) {
    if (rows <= kUsedRows - 2) return MultiplyRows<kExact, Kernel, kUsedRows - 2>(job, rows);
  }
  Macrokernel<kExact, kUsedRows>(job);
}

template <class Kernel>
SOFTHALF_INLINE void MultiplyPanel(const Product& product, const MacrokernelArgs<Kernel>& job,
                                   size_t rows) {
  product.fused ? MultiplyRows<kHasFma>(job, rows) : MultiplyRows<false>(job, rows);
}

// Whether the sticky flags are read after each macro-kernel, in place of the RangeGuard. Its panels
// are then still there, so only the micro-kernels that leave the range need the slow path.
template <class Kernel>
constexpr bool kMendsTiles =
    kGemmCheck == ProductCheck::kFlags && hwy::IsSame<Kernel, Fp32Microkernel>();

// The macro-kernel again, with the flags read after each micro-kernel.
template <class Kernel>
SOFTHALF_NOINLINE void RedoPanel(const Product& product, const MacrokernelArgs<Kernel> job,
                                 size_t rows, const Watch& watch) {
  constexpr size_t kRows = Kernel::kRows, kCols = Kernel::kCols;
  for (size_t j = 0; j < job.stride; j += kCols) {
    const float* const b = job.b + j / kCols * Kernel::template Pitch<kCols>(job.depth);
    for (size_t k = 0; k < job.depth; k += kRun) {
      const size_t depth = Min(job.depth - k, kRun);
      const bool first = job.first && k == 0;
      float before[kRows * kCols] = {}, after[kRows * kCols];
      for (size_t i = 0; i < rows && !first; ++i)
        __builtin_memcpy(before + i * kCols, job.totals + i * job.stride + j, sizeof(float[kCols]));
      __builtin_memcpy(after, before, sizeof after);
      const float *const a_run = job.a + k * kRows, *const b_run = b + k * kCols;
      MultiplyPanel<Kernel>(product, {a_run, b_run, after, kCols, depth, false, job.wanted}, rows);
      if (watch.Tripped()) {
        AddRunSlowly<kRows, kCols>(product.exact, a_run, b_run, depth, before, after);
        static_cast<void>(watch.Tripped());
      }
      for (size_t i = 0; i < rows; ++i)
        __builtin_memcpy(job.totals + i * job.stride + j, after + i * kCols, sizeof(float[kCols]));
    }
  }
}

template <class Kernel>
SOFTHALF_NOINLINE void MultiplyPanelWatched(const Product& product,
                                            const MacrokernelArgs<Kernel>& job, size_t rows) {
  float kept[Kernel::kRows * Max(port::kTuning.block_cols, Kernel::kCols)];
  const size_t kept_bytes = job.first ? 0 : rows * job.stride * sizeof(float);
  CopyBytes(job.totals, kept, kept_bytes);
  const Watch watch(true);
  MultiplyPanel(product, job, rows);
  if (HWY_LIKELY(!watch.Tripped())) return;
  CopyBytes(kept, job.totals, kept_bytes);
  RedoPanel(product, job, rows, watch);
}

// The piece of B from column j of the block on, or past its end, the first of the next slab.
template <class Kernel>
Lookahead NextPiece(const Product& product, const Plan<Kernel>& plan, const Block& block, size_t j,
                    size_t k) {
  if (j == block.cols) {
    j = 0;
    k += plan.depth;
  }
  if (k >= product.k) return {};
  return Lookahead::Of(product.b, block.col + j, Min(block.cols - j, plan.piece_cols), k,
                       Min(product.k - k, plan.depth));
}

template <class Kernel>
void MultiplyBlock(const Product& product, const Plan<Kernel>& plan, const Block& block,
                   float* scratch) {
  using Element = typename Kernel::Element;
  auto* const b_panels = reinterpret_cast<Element*>(scratch);
  auto* const a_panels = reinterpret_cast<Element*>(scratch + plan.BFloats());
  // A panel of a wide, transposed A is a small part of each of its cache lines, and those compete
  // for the same cache sets. So many panels are widened together.
  const bool is_scattered = plan.keeps_a && product.a.k_stride > 512;
  // A small product takes less time than planning its prefetches would save.
  const bool prefetches = Max(Max(product.m, product.n), product.k) > 32;
  const size_t rows_at_once = Kernel::kRows * (is_scattered ? 16 : 1);
  for (size_t k = 0; k < product.k; k += plan.depth) {
    const size_t depth = Min(product.k - k, plan.depth);
    float* totals = scratch + plan.BFloats() + plan.AFloats();
    for (size_t j = 0; j < block.cols; j += plan.piece_cols) {
      const size_t cols = Min(block.cols - j, plan.piece_cols);
      const size_t stride = RoundUp(cols, Kernel::kCols);
      Kernel::template Pack<Kernel::kCols>(product.b, block.col + j, cols, product.n, k, depth,
                                           b_panels);
      Wanted wanted;
      const Lookahead next_b =
          prefetches ? NextPiece(product, plan, block, j + cols, k) : Lookahead();
      // Any earlier, and the next piece would leave the cache again.
      const size_t lead =
          !prefetches ? 0
                      : (DivideUp(next_b.StepsLeft(), stride / Kernel::kCols) + 1) * Kernel::kRows;
      const size_t fetching_row = RoundUp(block.rows - Min(lead, block.rows), Kernel::kRows);
      for (size_t i = 0, filled = 0; i < block.rows; i += Kernel::kRows) {
        const size_t rows = Min(block.rows - i, Kernel::kRows);
        Element* const a =
            a_panels +
            (plan.keeps_a ? i / Kernel::kRows * Kernel::template Pitch<Kernel::kRows>(depth) : 0);
        if (j == 0 && i == filled) {
          const size_t count = Min(block.rows - i, rows_at_once);
          Kernel::template Pack<Kernel::kRows>(product.a, block.row + i, count, product.m, k, depth,
                                               a);
          filled += count;
          if (prefetches && filled < block.rows && (product.a.k_stride == 1 || is_scattered))
            wanted.next_a = Lookahead::Of(product.a, block.row + filled, rows_at_once, k, depth);
        }
        if (i == fetching_row) wanted.next_b = next_b;
        const Block part = {block.row + i, rows, block.col + j, cols};
        const bool last = k + depth == product.k;
        if (prefetches && last) wanted.results = ResultsOf(product, part);
        const MacrokernelArgs<Kernel> job = {a, b_panels, totals, stride, depth, k == 0, &wanted};
        if constexpr (kMendsTiles<Kernel>) {
          plan.is_watched ? MultiplyPanelWatched(product, job, rows)
                          : MultiplyPanel(product, job, rows);
        } else {
          MultiplyPanel(product, job, rows);
        }
        if (last) Finish(product, part, totals, stride);
        if (plan.keeps_totals) totals += Kernel::kRows * stride;
      }
    }
  }
}

template <class Kernel>
bool MultiplyWith(Kernel /*kernel*/, const Product& product, Scratch scratch) {
  auto plan = MakePlan<Kernel>(product, scratch.floats);
  if (plan.rows == 0) return false;
  plan.is_watched = kMendsTiles<Kernel> && product.guard->StandDown();
  for (size_t col = 0; col < product.n; col += plan.cols) {
    for (size_t row = 0; row < product.m; row += plan.rows) {
      const Block block = {row, Min(product.m - row, plan.rows), col,
                           Min(product.n - col, plan.cols)};
      MultiplyBlock(product, plan, block, scratch.data);
    }
  }
  return true;
}

template <class Kernel>
size_t ScratchFloatsWith(Kernel /*kernel*/, const Product& product) {
  // MakePlan gives B at most half of the scratch, and deep slabs only if a full piece would fit.
  const auto plan = MakePlan<Kernel>(product, kMaxScratchFloats);
  const bool is_deep = plan.depth > kRun * kDensity<Kernel>;
  const size_t cols = is_deep ? port::kTuning.block_cols : plan.piece_cols;
  const size_t depth = is_deep ? port::kTuning.block_depth : plan.depth;
  return Max(plan.Floats(), 2 * depth * cols);
}

[[maybe_unused]] bool MultiplyWith(NoKernel /*kernel*/, const Product& /*product*/,
                                   Scratch /*scratch*/) {
  return false;
}
[[maybe_unused]] size_t ScratchFloatsWith(NoKernel /*kernel*/, const Product& /*product*/) {
  return 0;
}

// Returns body(kernel), with the table's micro-kernel for the product's types.
template <class Body>
auto WithMicrokernel(const Product& product, const Body& body) {
  const softhalf_dtype both = product.a.dtype == product.b.dtype ? product.a.dtype : 0;
  if (kExists<GemmKernels::Bf16Microkernel> && both == SOFTHALF_BF16)
    return body(GemmKernels::Bf16Microkernel());
  if (kExists<GemmKernels::Fp16Microkernel> && both == SOFTHALF_FP16)
    return body(GemmKernels::Fp16Microkernel());
  return body(GemmKernels::Microkernel());
}

}  // namespace

bool MultiplyBlocked(const Product& product, Scratch scratch) {
  return WithMicrokernel(product,
                         [&](auto kernel) { return MultiplyWith(kernel, product, scratch); });
}

size_t BlockedScratchFloats(const Product& product) {
  return WithMicrokernel(product, [&](auto kernel) { return ScratchFloatsWith(kernel, product); });
}

}  // namespace softhalf::SOFTHALF_LEVEL
