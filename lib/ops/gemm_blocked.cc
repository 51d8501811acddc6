// The GEMM path for many rows.
//
// C may be 16-bit, so a block of it is summed over all of K in fp32 totals, and rounded at the end.
// For each slab of K, the block's rows of A are widened once. B is widened in pieces that fit the
// second-level cache, and each strip of A, in the first-level cache, passes along the piece.
#include "ops/gemm_product.h"
#include "ops/tile.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

static_assert(port::kTuning.block_depth % kRun == 0);

// With fewer rows in a block, B is widened too often, and the direct path is faster.
constexpr size_t kLeastBlockRows = 24;

struct Plan {
  size_t depth;       // of a slab
  size_t piece_cols;  // of a piece of B
  size_t rows, cols;  // of a block of C
  bool keeps_a;       // later pieces of B need the strips of A again
  bool keeps_totals;  // later slabs need the totals again

  // Each has a line to spare, for the vector that filling a panel may write past its end.
  size_t BFloats() const { return RoundUp(depth * piece_cols, kLineFloats) + kLineFloats; }
  size_t AFloats() const {
    const size_t strips = keeps_a ? rows / Tile::kRows : 1;
    return RoundUp(strips * PanelPitch<Tile::kRows>(depth), kLineFloats) + kLineFloats;
  }
  size_t TotalsFloats() const { return keeps_totals ? rows * cols : Tile::kRows * piece_cols; }
  size_t Floats() const { return BFloats() + AFloats() + TotalsFloats(); }
};

// The best plan that fits, or one with no rows.
Plan MakePlan(const Product& product, size_t floats) {
  const Tuning& tuning = port::kTuning;
  constexpr size_t kLongestSide = 4096;
  Plan plan;
  const bool roomy = floats >= 2 * tuning.block_depth * tuning.block_cols;
  plan.depth = Min(product.k, roomy ? tuning.block_depth : kRun);
  plan.keeps_totals = plan.depth < product.k;
  const size_t piece_limit = Min(tuning.block_cols, floats / 2 / plan.depth);
  plan.rows = EvenPart(product.m, kLongestSide, Tile::kRows);
  plan.cols = EvenPart(product.n, plan.keeps_totals ? kLongestSide : SIZE_MAX, Tile::kCols);
  for (;;) {
    plan.piece_cols = EvenPart(plan.cols, piece_limit, Tile::kCols);
    plan.keeps_a = plan.piece_cols < plan.cols;
    if (plan.Floats() <= floats) return plan;
    // A is widened again for each block of columns, and B for each block of rows.
    if (plan.keeps_totals && plan.cols > Max(plan.rows, Tile::kCols)) {
      plan.cols = EvenPart(product.n, plan.cols - plan.cols / 8 - 1, Tile::kCols);
    } else if (plan.rows > Max(kLeastBlockRows, Tile::kRows)) {
      plan.rows = EvenPart(product.m, plan.rows - plan.rows / 8 - 1, Tile::kRows);
    } else {
      return {};
    }
  }
}

// What is prefetched during a strip.
struct Wanted {
  Lookahead next_a, next_b, results;
};

// A strip of A times a piece of B, over one slab.
struct StripJob {
  const float *a, *b;
  float* totals;
  size_t stride;  // of the totals, which is also the padded width of the piece
  size_t depth;
  bool first;
  Wanted* wanted;
};

template <bool kExact, size_t kUsedRows>
SOFTHALF_NOINLINE void MultiplyStrip(const StripJob strip) {
  for (size_t j = 0; j < strip.stride; j += Tile::kCols) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i) {
      Prefetch(strip.totals + i * strip.stride + j, 0);
    }
    strip.wanted->next_a.Step();
    strip.wanted->next_b.Step();
    strip.wanted->results.Step();
    for (size_t k = 0; k < strip.depth; k += kRun) {
      Tile::Run<kExact, kUsedRows>(
          strip.a + k * Tile::kRows, strip.b + j * strip.depth + k * Tile::kCols,
          Min(strip.depth - k, kRun), strip.first && k == 0, strip.totals + j, strip.stride);
    }
  }
}

// The last strip of a block uses a shorter tile, in steps of two rows.
template <bool kExact, size_t kUsedRows = Tile::kRows>
SOFTHALF_INLINE void MultiplyRows(const StripJob& strip, size_t rows) {
  if constexpr (kUsedRows > 2) {
    if (rows <= kUsedRows - 2) return MultiplyRows<kExact, kUsedRows - 2>(strip, rows);
  }
  MultiplyStrip<kExact, kUsedRows>(strip);
}

// The piece of B from column j of the block on, or past its end, the first of the next slab.
Lookahead NextPiece(const Product& product, const Plan& plan, const Block& block, size_t j,
                    size_t k) {
  if (j == block.cols) {
    j = 0;
    k += plan.depth;
  }
  if (k >= product.k) return {};
  return Lookahead::Of(product.b, block.col + j, Min(block.cols - j, plan.piece_cols), k,
                       Min(product.k - k, plan.depth));
}

void MultiplyBlock(const Product& product, const Plan& plan, const Block& block, float* scratch) {
  float* const b_panels = scratch;
  float* const a_panels = b_panels + plan.BFloats();
  // A strip of a wide, transposed A is a small part of each of its cache lines, and those compete
  // for the same cache sets. So many strips are widened together.
  const bool is_scattered = plan.keeps_a && product.a.k_stride > 512;
  const size_t rows_at_once = Tile::kRows * (is_scattered ? 16 : 1);
  for (size_t k = 0; k < product.k; k += plan.depth) {
    const size_t depth = Min(product.k - k, plan.depth);
    float* totals = a_panels + plan.AFloats();
    for (size_t j = 0; j < block.cols; j += plan.piece_cols) {
      const size_t cols = Min(block.cols - j, plan.piece_cols);
      const size_t stride = RoundUp(cols, Tile::kCols);
      FillPanels<Tile::kCols>(product.b, block.col + j, cols, product.n, k, depth, b_panels);
      Wanted wanted;
      const Lookahead next_b = NextPiece(product, plan, block, j + cols, k);
      // Any earlier, and the next piece would leave the cache again.
      const size_t lead = (DivideUp(next_b.StepsLeft(), stride / Tile::kCols) + 1) * Tile::kRows;
      const size_t fetching_row = RoundUp(block.rows - Min(lead, block.rows), Tile::kRows);
      for (size_t i = 0, filled = 0; i < block.rows; i += Tile::kRows) {
        const size_t rows = Min(block.rows - i, Tile::kRows);
        float* const a =
            a_panels + (plan.keeps_a ? i / Tile::kRows * PanelPitch<Tile::kRows>(depth) : 0);
        if (j == 0 && i == filled) {
          const size_t count = Min(block.rows - i, rows_at_once);
          FillPanels<Tile::kRows>(product.a, block.row + i, count, product.m, k, depth, a);
          filled += count;
          if (filled < block.rows && (product.a.k_stride == 1 || is_scattered))
            wanted.next_a = Lookahead::Of(product.a, block.row + filled, rows_at_once, k, depth);
        }
        if (i == fetching_row) wanted.next_b = next_b;
        const Block part = {block.row + i, rows, block.col + j, cols};
        const bool last = k + depth == product.k;
        if (last) wanted.results = ResultsOf(product, part);
        const StripJob strip = {a, b_panels, totals, stride, depth, k == 0, &wanted};
        if (product.fused) {
          MultiplyRows<kHasFma>(strip, rows);
        } else {
          MultiplyRows<false>(strip, rows);
        }
        if (last) Finish(product, part, totals, stride);
        if (plan.keeps_totals) totals += Tile::kRows * stride;
      }
    }
  }
}

}  // namespace

bool MultiplyBlocked(const Product& product, Scratch scratch) {
  const Plan plan = MakePlan(product, scratch.floats);
  if (plan.rows == 0) return false;
  for (size_t col = 0; col < product.n; col += plan.cols) {
    for (size_t row = 0; row < product.m; row += plan.rows) {
      const Block block = {row, Min(product.m - row, plan.rows), col,
                           Min(product.n - col, plan.cols)};
      MultiplyBlock(product, plan, block, scratch.data);
    }
  }
  return true;
}

size_t BlockedScratchFloats(const Product& product) {
  // MakePlan gives B at most half of the scratch, and deep slabs only if a full piece would fit.
  const Plan plan = MakePlan(product, kMaxScratchFloats);
  const size_t cols = plan.depth > kRun ? port::kTuning.block_cols : plan.piece_cols;
  const size_t depth = plan.depth > kRun ? port::kTuning.block_depth : plan.depth;
  return Max(plan.Floats(), 2 * depth * cols);
}

}  // namespace softhalf::SOFTHALF_LEVEL
