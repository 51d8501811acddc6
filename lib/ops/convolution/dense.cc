// The dense path. A piece of B stays in the second-level cache, and passes along strips of patches
// in the first. The micro-kernel broadcasts from those as they were staged, so nothing is
// transposed in either layout.
#include "ops/convolution/fused.h"
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

// Where a last run writes y itself: see fused.h.
struct Fused {
  Grid<void> y;
  Grid<const void> residual;
  const float* bias;
  softhalf_function function;
};

// Some cache lines of the weights that come next, for each panel.
struct Upcoming {
  const char* first;
  size_t panel_stride, lines;
};

// One run for a tile's rows, against all panels of a piece. Panels are kTileCols wide, and then one
// vector wide for the rest.
struct Run {
  const float* a;
  size_t row_stride, k_stride;
  const float* b;
  size_t slab_depth, skipped;  // the rows of each panel, and those of them before this run
  size_t depth;
  size_t cols;  // of the piece, in whole vectors; also the pitch of the totals
  float* totals;
  bool first;
  const Fused* fused;  // or null
  Upcoming upcoming;
};

constexpr bool kFusesTiles = kCanFuse && kVectorFloats == kLanes;

template <size_t kRows, size_t kVectors>
SOFTHALF_INLINE void FinishTile(const Run& run, size_t col, Floats (&sums)[kRows][kVectors]) {
  const Fused fused = *run.fused;
  const auto each = [&](const auto& addend) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kVectors; ++s)
      sums[s / kVectors][s % kVectors] += addend(s / kVectors, col + s % kVectors * kLanes);
  };
  if (!run.first)
    each([&](size_t i, size_t j)
             SOFTHALF_INLINE_LAMBDA { return LoadFloats(run.totals + i * run.cols + j); });
  each([&](size_t, size_t j) SOFTHALF_INLINE_LAMBDA { return LoadFloats(fused.bias + j); });
  const auto finish = [&](softhalf_dtype dtype) SOFTHALF_INLINE_LAMBDA {
    if (fused.residual.dtype != SOFTHALF_NONE)
      each([&](size_t i, size_t j) SOFTHALF_INLINE_LAMBDA {
        return Load(dtype, fused.residual.data, i * fused.residual.row_stride + j);
      });
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      Clamp(fused.function, sums[i]);
      StoreFused<kVectors>(dtype, sums[i], At(dtype, fused.y.data, i * fused.y.row_stride + col));
    }
  };
  fused.y.dtype == SOFTHALF_BF16 ? finish(SOFTHALF_BF16) : finish(SOFTHALF_FP16);
}

constexpr size_t PanelWidth(size_t cols_left) {
  return cols_left >= kTileCols ? kTileCols : kVectorFloats;
}

// The micro-kernel: kRows x kVectors sums stay in registers for the run.
template <bool kExact, size_t kRows, size_t kVectors>
SOFTHALF_INLINE void MultiplyTile(const Run& run, const float* b, size_t col) {
  Vector sums[kRows][kVectors];
  const float* rows[kRows];
  const auto each = [&](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kVectors; ++s) body(s / kVectors, s % kVectors);
  };
  each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    sums[i][v] = Vectors::Splat(0);
    rows[i] = run.a + i * run.row_stride;
  });
  const size_t k_stride = run.k_stride;
  const auto step = [&](size_t at) SOFTHALF_INLINE_LAMBDA {
    Vector columns[kVectors];
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      if (i == 0) columns[v] = Vectors::Load(b + v * kVectorFloats);
      sums[i][v] = AddProduct<kExact>(sums[i][v], Vectors::Splat(rows[i][at]), columns[v]);
    });
    b += kVectors * kVectorFloats;
  };
  size_t at = 0, left = run.depth;
  if constexpr (!SOFTHALF_COMPACT && kRows + 1 >= kTileRows && kVectors == kTileVectors) {
    for (; left >= 2; left -= 2, at += 2 * k_stride) {
      step(at);
      step(at + k_stride);
    }
  }
  for (; left > 0; --left, at += k_stride) step(at);
  if constexpr (kExact && kFusesTiles) {
    if (run.fused != nullptr) return FinishTile(run, col, sums);
  }
  // The totals need not start from +0: see StageBias.
  float* const totals = run.totals + col;
  const size_t pitch = run.cols;
  if (!run.first) {
    each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      sums[i][v] += Vectors::Load(totals + i * pitch + v * kVectorFloats);
    });
  }
  each([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    Vectors::Store(sums[i][v], totals + i * pitch + v * kVectorFloats);
  });
}

template <bool kExact, size_t kRows>
SOFTHALF_NOINLINE void MultiplyRows(const Run& run) {
  const float* b = run.b;
  size_t j = 0;
  for (; j + kTileCols <= run.cols; j += kTileCols, b += run.slab_depth * kTileCols) {
    for (size_t line = 0; line < run.upcoming.lines; ++line)
      Prefetch(run.upcoming.first, j / kTileCols * run.upcoming.panel_stride + line * kCacheLine);
    MultiplyTile<kExact, kRows, kTileVectors>(run, b + run.skipped * kTileCols, j);
  }
  for (; j < run.cols; j += kVectorFloats, b += run.slab_depth * kVectorFloats)
    MultiplyTile<kExact, kRows, 1>(run, b + run.skipped * kVectorFloats, j);
}

// A compact build has only the tallest tile and the shortest.
template <bool kExact, size_t kRows = kTileRows>
SOFTHALF_INLINE void MultiplyAnyRows(const Run& run, size_t rows) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return MultiplyAnyRows<kExact, SOFTHALF_COMPACT ? 1 : kRows - 1>(run, rows);
  }
  MultiplyRows<kExact, kRows>(run);
}

SOFTHALF_NOINLINE void MultiplySlowly(const Run& run, size_t rows, Terms terms) {
  const float* panel = run.b;
  for (size_t col = 0, width = 0; col < run.cols; col += width, panel += run.slab_depth * width) {
    width = PanelWidth(run.cols - col);
    for (size_t i = 0; i < rows; ++i) {
      float sums[kTileCols] = {};
      for (size_t k = 0; k < run.depth; ++k) {
        const float a = run.a[i * run.row_stride + k * run.k_stride];
        for (size_t j = 0; j < width; ++j)
          sums[j] = terms.AddSlowly(sums[j], a, panel[(run.skipped + k) * width + j]);
      }
      float* const totals = run.totals + i * run.cols + col;
      for (size_t j = 0; j < width; ++j) totals[j] = (run.first ? 0 : totals[j]) + sums[j];
    }
  }
}

struct Plan {
  size_t cols;   // of a piece of B
  size_t depth;  // of a slab of it
  size_t strip;  // the rows of A that are staged together
  size_t block;  // the rows whose totals wait for the next slab

  size_t Height() const { return Min(strip, kTileRows); }
  size_t SpareFloats() const { return kCheck == ProductCheck::kNone ? 0 : Height() * cols; }
  size_t TotalsFloats(const Product& product) const {
    return (depth < product.Depth() ? block : strip) * cols;
  }
  size_t Floats(const Product& product) const {
    const size_t run = Min(depth, kRun);
    const size_t a = product.SumsPixels() ? product.patches.StagedFloats(run, strip)
                                          : product.patches.StagedFloats(strip, run);
    return (depth + 1) * cols + TotalsFloats(product) + SpareFloats() + a;
  }
};

Plan MakePlan(const Product& product, size_t rows, size_t cols, size_t floats) {
  constexpr size_t kPieceFloats = port::kTuning.block_depth * port::kTuning.block_cols;
  const auto part = [&](size_t most) {
    return cols <= most ? RoundUp(cols, kVectorFloats) : EvenPart(cols, most, kTileCols);
  };
  // Lines that run across the rows need to be longer to be staged well.
  const bool is_across = product.patches.HasChannelsLast() == product.SumsPixels();
  Plan plan = {part(kPieceFloats / kRun * 2 / 3), 0,
               kTileRows * (is_across || product.Depth() <= kRun / 2 ? 8 : 4), 0};
  plan.depth = Min(product.Depth(), EvenPart(product.Depth(), kPieceFloats / plan.cols, kRun));
  plan.block = EvenPart(rows, Max(2 * kPieceFloats / plan.cols, plan.strip), kTileRows);
  while (plan.Floats(product) > floats) {
    if (plan.depth > kRun) {
      plan.depth = kRun;
    } else if (plan.block > 2 * Max(plan.cols, plan.strip)) {
      plan.block = RoundUp(plan.block / 2, kTileRows);
    } else if (plan.strip > kTileRows && plan.strip >= plan.cols) {
      plan.strip /= 2;
    } else if (plan.cols > kTileCols) {
      plan.cols = RoundUp(plan.cols / 2, kTileCols);
    } else if (plan.strip > kTileRows) {
      plan.strip /= 2;
    } else if (plan.block > plan.strip) {
      plan.block = RoundDown(plan.block - 1, plan.strip);
    } else if (plan.cols > kVectorFloats) {
      plan.cols = kVectorFloats;
    } else {
      plan.block = plan.strip = 1;
    }
  }
  return plan;
}

// Some columns of one group, for any rows.
class Piece {
 public:
  Piece(const Product& product, const Plan& plan, size_t group, Range cols, float* scratch)
      : product_(product),
        plan_(plan),
        group_(group),
        cols_(cols),
        patches_(product.patches),
        epilogue_(product.epilogue.From(group * product.cols + cols.begin)),
        terms_(product.Kind()),
        check_(terms_),
        width_(RoundUp(Count(cols), kVectorFloats)),
        b_(scratch),
        bias_(b_ + plan.depth * plan.cols),
        totals_(bias_ + plan.cols),
        spare_(totals_ + plan.TotalsFloats(product)),
        a_(spare_ + plan.SpareFloats()),
        fuses_(kFusesTiles && !product.SumsPixels() && product.Depth() > 0 &&
               Count(cols) == width_ && Fuses(epilogue_, patches_.dtype, product.weights->dtype)),
        fused_{{}, {}, bias_, epilogue_.function.name} {
    patches_.data =
        At(patches_.dtype, patches_.data, group * patches_.channels * patches_.channel_stride);
    patches_.JoinAxes();
    epilogue_.StageBias(Count(cols), bias_);
  }

  void Multiply(Range rows) {
    const size_t depth = product_.Depth();
    const bool has_slabs = plan_.depth < depth;
    ForEachPiece(rows, has_slabs ? plan_.block : SIZE_MAX, [&](Range block) {
      // With no terms, one empty slab makes the totals +0.
      Range slab = {0, 0};
      do {
        slab = {slab.end, Min(slab.end + plan_.depth, depth)};
        StageB(slab);
        PlanPrefetch(slab, Count(block));
        for (Range strip = {0, block.begin}; strip.end < block.end;) {
          strip = {strip.end, strip.end + NextStrip(block.end - strip.end)};
          float* const totals = totals_ + (has_slabs ? (strip.begin - block.begin) * width_ : 0);
          if (depth == 0) ClearRows(Count(strip), width_, totals, width_);
          const bool fuses = slab.end == depth && Fuse(strip);
          ForEachPiece(slab, kRun, [&](Range run) {
            AddRun(strip, slab, run, totals, fuses && run.end == depth);
          });
          if (slab.end == depth && !fuses)
            epilogue_.Finish(strip, Count(cols_), totals, width_, bias_);
        }
      } while (slab.end < depth);
    });
  }

 private:
  // Whole tiles, of those that would cover `left` rows evenly.
  size_t NextStrip(size_t left) const {
    if (left <= plan_.strip) return left;
    const size_t tiles = DivideUp(left, plan_.Height()), taken = plan_.strip / plan_.Height();
    return taken * (left / tiles) + Min(taken, left % tiles);
  }

  // Prepares for a strip's last run to write y, if it can.
  bool Fuse(Range strip) {
    const auto find = [&](const auto& sheet, auto& grid) {
      if (!sheet.present()) return true;
      grid = sheet.GridAt(sheet.rows->OffsetOf(strip.begin));
      return sheet.rows->LeftInRun(strip.begin) >= Count(strip);
    };
    return fuses_ && find(epilogue_.y, fused_.y) && find(epilogue_.residual, fused_.residual);
  }

  // With few rows, waiting for packed weights would take a good part of the time. So each tile
  // fetches its share of the next slab, or of the next piece.
  void PlanPrefetch(Range slab, size_t rows) {
    const Weights* const weights = product_.weights;
    if (kTileCols != op::kPanelCols || weights == nullptr ||
        weights->channel_stride != op::kPanelCols)
      return;
    const size_t size = SizeOf(weights->dtype), next = slab.end < product_.Depth() ? slab.end : 0;
    const size_t lines = kRun * op::kPanelCols * size / kCacheLine;
    upcoming_ = {
        weights->Element(group_, next > 0 ? cols_.begin : cols_.end) + next * op::kPanelCols * size,
        weights->panel_stride * size,
        rows > 400 ? 0 : Min(DivideUp(lines, DivideUp(rows, kTileRows)), 16)};
  }

  void StageB(Range slab) {
    float* panel = b_;
    for (size_t j = 0, width = 0; j < width_; j += width, panel += Count(slab) * width) {
      width = PanelWidth(width_ - j);
      const size_t col = cols_.begin + j, count = Min(cols_.end - col, width);
      if (RoundUp(count, kLanes) < width) ClearRows(Count(slab), width, panel, width);
      if (product_.SumsPixels()) {
        LoadSheet(product_.gradients.From(group_ * product_.cols + col), slab, count, panel, width);
      } else {
        product_.weights->Stage(group_, slab, col, count, panel, width);
      }
    }
    check_.Forget(RangeCheck::kRight);
    check_.Show(RangeCheck::kRight, b_, Count(slab) * width_, 1, 0);
  }

  void AddRun(Range strip, Range slab, Range terms, float* totals, bool fuses) {
    const bool sums_pixels = product_.SumsPixels();
    const Staged a =
        sums_pixels ? patches_.Stage(terms, strip, a_) : patches_.Stage(strip, terms, a_);
    Run run = {a.data,
               sums_pixels ? a.column_stride : a.pixel_stride,
               sums_pixels ? a.pixel_stride : a.column_stride,
               b_,
               Count(slab),
               terms.begin - slab.begin,
               Count(terms),
               width_,
               totals,
               terms.begin == 0,
               fuses ? &fused_ : nullptr,
               upcoming_};
    check_.Forget(RangeCheck::kLeft);
    run.k_stride == 1 ? check_.Show(RangeCheck::kLeft, a_, run.depth, Count(strip), run.row_stride)
                      : check_.Show(RangeCheck::kLeft, a_, Count(strip), run.depth, run.k_stride);
    for (size_t left = Count(strip), rows = 0; left > 0; left -= rows) {
      rows = SOFTHALF_COMPACT && left < kTileRows ? 1
             : SOFTHALF_COMPACT                   ? kTileRows
                                                  : NextTile(left, kTileRows);
      AddTiles(run, rows);
      run.a += rows * run.row_stride;
      run.totals += rows * width_;
      run.upcoming.first += run.upcoming.lines * kCacheLine;
      if (!fuses) continue;
      fused_.y = fused_.y.From(rows, 0);
      fused_.residual = fused_.residual.From(rows, 0);
    }
    upcoming_ = run.upcoming;
  }

  void AddTiles(const Run& run, size_t rows) const {
    const size_t kept = check_.is_on() && !run.first ? rows * width_ * sizeof(float) : 0;
    if (kept > 0) CopyBytes(run.totals, spare_, kept);
    kHasFma&& terms_.exact ? MultiplyAnyRows<kHasFma>(run, rows)
                           : MultiplyAnyRows<false>(run, rows);
    if (HWY_LIKELY(!check_.Failed())) return;
    CopyBytes(spare_, run.totals, kept);
    MultiplySlowly(run, rows, terms_);
    static_cast<void>(check_.Failed());
  }

  const Product& product_;
  const Plan& plan_;
  const size_t group_;
  const Range cols_;
  Patches patches_;
  const Epilogue epilogue_;
  const Terms terms_;
  RangeCheck check_;
  const size_t width_;
  float *const b_, *const bias_, *const totals_, *const spare_, *const a_;
  const bool fuses_;
  Fused fused_;
  Upcoming upcoming_ = {};
};

}  // namespace

void MultiplyDense(const Product& product, const Share& share) {
  // Tasks that share rows each stage all of B, and those that share columns all of A.
  Range groups = {0, product.groups}, rows = {0, product.Rows()}, cols = {0, product.cols};
  if (product.groups % share.tasks == 0 || product.groups >= 8 * share.tasks) {
    groups = Partition(groups.end, share.tasks, share.task);
  } else if (rows.end > cols.end) {
    rows = Partition(rows.end, share.tasks, share.task, kTileRows);
  } else {
    cols = Partition(cols.end, share.tasks, share.task, kTileCols);
  }
  if (Count(rows) == 0 || Count(cols) == 0) return;
  const Plan plan = MakePlan(product, Count(rows), Count(cols), share.scratch.floats);
  for (size_t group = groups.begin; group < groups.end; ++group) {
    ForEachPiece(cols, plan.cols, [&](Range some) {
      Piece(product, plan, group, some, share.scratch.data).Multiply(rows);
    });
  }
}

size_t DenseFloats(const Product& product) {
  return MakePlan(product, product.Rows(), product.cols, kMaxScratchFloats).Floats(product);
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution
