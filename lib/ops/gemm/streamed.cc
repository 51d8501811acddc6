// The GEMM path for a moderate number of rows and [N,K] weights, on CPUs where widening and
// broadcasting cost next to nothing.
//
// The roles are exchanged: A is transposed into panels, and waits in the second-level cache. B
// streams past in small panels, each widened just before its use. So the weights are read once, as
// they lie, and are never transposed. The totals come out transposed instead, and they are far
// fewer.
#include "ops/gemm/product.h"
#include "ops/gemm/streamed_kernel.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kPanelLines = 12;
constexpr size_t kBPanelFloats = kPanelLines * kRun;
constexpr size_t kWidestPanel = 2 * hn::MaxLanes(hn::ScalableTag<float>());
constexpr size_t kPanelsFloats = port::kTuning.block_depth * port::kTuning.block_cols;
// The totals are finished this many columns of C at a time.
constexpr size_t kFinishCols = 4 * kPanelLines;

struct Plan {
  size_t stride;      // of the totals: the rows of A, padded to whole vectors
  size_t depth;       // of a slab
  size_t cols;        // of a block of C
  bool keeps_totals;  // later slabs need them again

  // Each has a line to spare, for the vector that filling a panel may write past its end.
  size_t PanelsFloats() const { return RoundUp(depth * stride, kLineFloats) + kLineFloats; }
  size_t Floats() const {
    return kBPanelFloats + kLineFloats + PanelsFloats() +
           (keeps_totals ? cols : kFinishCols) * stride;
  }
};

// The best plan that fits, or one with no columns.
Plan MakePlan(const Product& product, size_t floats) {
  Plan plan;
  plan.stride = RoundUp(product.m, kLanes);
  const size_t most_depth = kPanelsFloats / plan.stride;
  plan.keeps_totals = product.k > most_depth;
  plan.depth = plan.keeps_totals ? EvenPart(product.k, most_depth, kRun) : product.k;
  plan.cols = RoundUp(product.n, kFinishCols);
  if (plan.keeps_totals) {
    // A is transposed again for each block, so a block must not be narrow.
    const size_t all_cols = plan.cols;
    plan.cols = Min(all_cols, 8 * kFinishCols);
    if (plan.Floats() > floats) return {};
    plan.cols = EvenPart(all_cols, plan.cols + (floats - plan.Floats()) / plan.stride, kFinishCols);
  }
  return plan.Floats() <= floats ? plan : Plan{};
}

// Calls body(first, count, width) for the panels of each width that cover `rows`: wide ones, and
// then at most one of each half.
template <size_t kWidth = kWidestPanel, class Body>
SOFTHALF_INLINE void ForEachWidth(size_t rows, const Body& body, size_t first = 0) {
  const size_t count = RoundDown(rows - first, kWidth);
  if (count > 0) body(first, count, Constant<kWidth>());
  if constexpr (kWidth > kLanes) ForEachWidth<kWidth / 2>(rows, body, first + count);
}

// Also clears a line after an odd number of them, since tiles take them in pairs.
void WidenBPanel(const GemmOperand& b, size_t line, size_t lines, size_t k, size_t depth,
                 float* to) {
  const char* from = b.Element(line, k);
  const size_t stride = b.line_stride;
  const auto widen = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < lines; ++i, to += kRun, from = At(dtype, from, stride)) {
      if (depth < kRun) {
        Widen(dtype, from, 1, depth, to);
        continue;
      }
      SOFTHALF_UNROLL
      for (size_t j = 0; j < kRun; j += kLanes) StoreFloats(Load(dtype, from, j), to + j);
    }
  };
  if (b.dtype == SOFTHALF_BF16) {
    widen(Constant<SOFTHALF_BF16>());
  } else {
    widen(Constant<SOFTHALF_FP16>());
  }
  if (lines % 2 != 0) __builtin_memset(to, 0, depth * sizeof(float));
}

// Covers the first `lines` of a panel of B with tiles. The last may be shorter, in steps of two
// lines.
template <size_t kWidth, size_t kLines>
SOFTHALF_INLINE void RunTiles(const StreamJob& job, size_t lines, size_t line = 0) {
  for (; line + kLines < lines + 2; line += kLines) StreamedMicrokernel<kLines, kWidth>(job, line);
  if constexpr (kLines > 2) {
    if (line < lines) RunTiles<kWidth, kLines - 2>(job, lines, line);
  }
}

class Streamer {
 public:
  Streamer(const Product& product, const Plan& plan, float* scratch)
      : product_(product),
        plan_(plan),
        b_panel_(scratch),
        a_panels_(b_panel_ + kBPanelFloats + kLineFloats),
        totals_(a_panels_ + plan.PanelsFloats()) {}

  void MultiplyBlock(size_t first_col, size_t end_col) const {
    for (size_t k = 0; k < product_.k; k += plan_.depth) {
      const size_t depth = Min(product_.k - k, plan_.depth);
      ForEachWidth(plan_.stride, [&](size_t row, size_t rows, auto width) SOFTHALF_INLINE_LAMBDA {
        constexpr size_t kWidth = decltype(width)();
        FillPanels<kWidth>(product_.a, row, Min(rows, product_.m - row), product_.m, k, depth,
                           a_panels_ + row * depth);
      });
      for (size_t col = first_col; col < end_col; col += kFinishCols) {
        const Block block = {0, product_.m, col, Min(end_col - col, kFinishCols)};
        float* const totals = totals_ + (plan_.keeps_totals ? (col - first_col) * plan_.stride : 0);
        const bool last = k + depth == product_.k;
        Lookahead results = last ? ResultsOf(product_, block) : Lookahead();
        for (size_t j = 0; j < block.cols; j += kPanelLines) {
          MultiplyBPanel(col + j, Min(block.cols - j, kPanelLines), k, depth,
                         totals + j * plan_.stride, results);
        }
        if (last) FinishTransposed(block, totals);
      }
    }
  }

 private:
  SOFTHALF_INLINE void MultiplyBPanel(size_t line, size_t lines, size_t k, size_t depth,
                                      float* totals, Lookahead& results) const {
    const size_t panel_totals = kPanelLines * plan_.stride;
    Lookahead next_totals(totals + panel_totals, 0, plan_.keeps_totals ? 1 : 0,
                          panel_totals * sizeof(float));
    StreamJob job = {};
    job.b_panel = b_panel_;
    job.stride = plan_.stride;
    job.ahead_stride = product_.b.line_stride * sizeof(uint16_t);
    const auto source = reinterpret_cast<uintptr_t>(product_.b.Element(line, k));
    for (size_t run = 0; run < depth; run += kRun) {
      job.depth = Min(depth - run, kRun);
      job.first = k + run == 0;
      job.ahead = source + (run + kRun < depth ? (run + kRun) * sizeof(uint16_t)
                                               : kPanelLines * job.ahead_stride);
      WidenBPanel(product_.b, line, lines, k + run, job.depth, b_panel_);
      ForEachWidth(plan_.stride, [&](size_t row, size_t rows, auto width) SOFTHALF_INLINE_LAMBDA {
        constexpr size_t kWidth = decltype(width)();
        constexpr size_t kLines = kWidth == kWidestPanel ? port::kTuning.tile_rows : kPanelLines;
        for (const size_t end = row + rows; row < end; row += kWidth) {
          job.a_panel = a_panels_ + row * depth + run * kWidth;
          job.totals = totals + row;
          // The first panel fetches the next run from memory, and the last into the nearest cache.
          job.prefetches = row == 0 || row + kWidth == plan_.stride;
          next_totals.Step();
          for (int i = 0; i < 2; ++i) results.Step();
          RunTiles<kWidth, kLines>(job, lines);
        }
      });
    }
  }

  // Through the B panel's memory.
  void FinishTransposed(const Block& block, const float* totals) const {
    constexpr size_t kAtOnce = kBPanelFloats / kFinishCols;
    const GemmOperand from = {totals, SOFTHALF_FP32, plan_.stride, 1, kGroupLines * plan_.stride};
    for (size_t row = 0; row < block.rows; row += kAtOnce) {
      TransposeToPanel<kFinishCols, SOFTHALF_FP32>(from, 0, block.cols, row,
                                                   Min(plan_.stride - row, kAtOnce), b_panel_);
      Finish(product_, {row, Min(block.rows - row, kAtOnce), block.col, block.cols}, b_panel_,
             kFinishCols);
    }
  }

  const Product& product_;
  const Plan& plan_;
  float *const b_panel_, *const a_panels_, *const totals_;
};

}  // namespace

bool MultiplyStreamed(const Product& product, Scratch scratch) {
  if constexpr (port::kTuning.streamed_rows == 0) return false;
  const Plan plan = MakePlan(product, scratch.floats);
  if (plan.cols == 0) return false;
  const Streamer streamer(product, plan, scratch.data);
  for (size_t col = 0; col < product.n; col += plan.cols) {
    streamer.MultiplyBlock(col, Min(col + plan.cols, product.n));
  }
  return true;
}

size_t StreamedScratchFloats(const Product& product) {
  return MakePlan(product, kMaxScratchFloats).Floats();
}

}  // namespace softhalf::SOFTHALF_LEVEL
