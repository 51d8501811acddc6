// The dense path. A piece of B stays in the second-level cache, and passes along strips of patches
// in the first. The micro-kernel broadcasts from those as they were staged, so they are not packed.
#include "ops/convolution/product.h"
#include "ops/convolution/scanlines.h"
#include "ops/convolution/tiles.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {
namespace {

struct Plan {
  size_t cols;             // of a piece of B
  size_t depth;            // of a slab of it
  size_t strip;            // the rows of A that are staged together
  size_t block;            // the rows whose totals wait for the next slab
  size_t scanline_floats;  // 0 if patches are staged in their place

  size_t Height() const { return Min(strip, kTileRows); }
  // For the totals of a tile that may be redone, or for a strip of results that will be transposed.
  size_t SpareFloats(const Product& product) const {
    if (kCheck != ProductCheck::kNone) return Height() * cols;
    return kFusesTiles && product.epilogue.y.col_stride != 1 ? strip * cols / 2 : 0;
  }
  size_t TotalsFloats(const Product& product) const {
    return (depth < product.Depth() ? block : strip) * cols;
  }
  size_t FloatsBesideA(const Product& product) const {
    return (depth + 1) * cols + TotalsFloats(product) + SpareFloats(product);
  }
  size_t Floats(const Product& product) const {
    const size_t run = Min(depth, kRun);
    const size_t a = product.SumsPixels() ? product.patches.StagedFloats(run, strip)
                                          : product.patches.StagedFloats(strip, run);
    return FloatsBesideA(product) + Max(a, scanline_floats);
  }
};

Plan MakePlan(const Product& product, size_t rows, size_t cols, size_t floats) {
  constexpr size_t kPieceFloats = port::kTuning.block_depth * port::kTuning.block_cols;
  const auto part = [&](size_t most) {
    return cols <= most ? RoundUp(cols, kVectorFloats) : EvenPart(cols, most, kTileCols);
  };
  // Lines that run across the rows need to be longer to be staged well.
  const bool is_across = product.patches.HasChannelsLast() == product.SumsPixels();
  const size_t tiles = product.Depth() <= kRun / 2                ? 16
                       : is_across || product.Depth() <= 2 * kRun ? 8
                                                                  : 4;
  Plan plan = {part(kPieceFloats / kRun * 2 / 3), 0, Min(tiles * kTileRows, kMostStripRows), 0, 0};
  plan.depth = Min(product.Depth(), EvenPart(product.Depth(), kPieceFloats / plan.cols, kRun));
  plan.block = EvenPart(rows, Max(2 * kPieceFloats / plan.cols, plan.strip), kTileRows);
  while (plan.Floats(product) > floats) {
    if (plan.depth > kRun) {
      plan.depth = kRun;
    } else if (plan.block > 2 * Max(plan.cols, plan.strip)) {
      plan.block = RoundUp(plan.block / 2, kTileRows);
    } else if (plan.strip > kTileRows && (plan.strip >= plan.cols || plan.cols <= kTileCols)) {
      plan.strip /= 2;
    } else if (plan.cols > kTileCols) {
      plan.cols = RoundUp(plan.cols / 2, kTileCols);
    } else if (plan.block > plan.strip) {
      plan.block = RoundDown(plan.block - 1, plan.strip);
    } else if (plan.cols > kVectorFloats) {
      plan.cols = kVectorFloats;
    } else {
      plan.block = plan.strip = 1;
    }
  }
  if constexpr (!SOFTHALF_COMPACT) {
    const size_t room = floats - plan.FloatsBesideA(product);
    if (!product.SumsPixels())
      plan.scanline_floats = Scanlines(product.patches).Floats(plan.strip, plan.depth, room);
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
        a_(spare_ + plan.SpareFloats(product)),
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
          AddSlab(strip, slab, totals, fuses);
          if (slab.end == depth && !fuses)
            epilogue_.Finish(strip, Count(cols_), totals, width_, bias_);
          if (fuses && fused_.y.data == spare_) Transpose(strip);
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

  // Prepares for a strip's last run to write y, or with channels first its transpose, if it can.
  bool Fuse(Range strip) {
    const auto find = [&](const auto& sheet, auto& grid) {
      if (!sheet.present()) return true;
      grid = sheet.GridAt(sheet.rows->OffsetOf(strip.begin));
      return sheet.rows->LeftInRun(strip.begin) >= Count(strip);
    };
    if (!fuses_ || !find(epilogue_.y, fused_.y) || !find(epilogue_.residual, fused_.residual))
      return false;
    if (fused_.y.col_stride == 1) return true;
    const bool has_channels_first = fused_.y.row_stride == 1;
    fused_.y = {fused_.y.dtype, spare_, width_, 1};
    return has_channels_first && CanTranspose(Count(strip), width_);
  }

  void Transpose(Range strip) const {
    const Sheet<void>& y = epilogue_.y;
    Walk channels;
    channels.Add(width_, y.col_stride);
    TransposeToSheet(spare_, width_, Count(strip),
                     {y.dtype, At(y.dtype, y.data, y.rows->OffsetOf(strip.begin)), 1, &channels});
  }

  // With few rows, waiting for packed weights would take a good part of the time. So each tile
  // fetches its share of the next slab, or of the next piece.
  void PlanPrefetch(Range slab, size_t rows) {
    const Weights* const weights = product_.weights;
    if (weights == nullptr || kTileCols != op::kPanelCols ||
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

  void AddSlab(Range strip, Range slab, float* totals, bool fuses) {
    StagedStrip a;
    const auto add_runs = [&](const auto& prepare) {
      ForEachPiece(slab, kRun, [&](Range terms) {
        prepare(terms);
        AddRun({a, b_, Count(slab), terms.begin - slab.begin, width_, totals, terms.begin == 0,
                fuses && terms.end == slab.end ? &fused_ : nullptr, upcoming_},
               Count(strip));
      });
    };
    if constexpr (!SOFTHALF_COMPACT) {
      if (plan_.scanline_floats > 0) {
        Scanlines lines(patches_);
        const size_t floats = lines.Stage(strip, slab, a_, a);
        check_.Forget(RangeCheck::kLeft);
        check_.Show(RangeCheck::kLeft, a_, floats, 1, 0);
        return add_runs([&](Range terms) { lines.Select(terms, a); });
      }
    }
    add_runs([&](Range terms) { StagePatches(strip, terms, a); });
  }

  void StagePatches(Range strip, Range terms, StagedStrip& a) {
    const bool sums_pixels = product_.SumsPixels();
    const Staged staged =
        sums_pixels ? patches_.Stage(terms, strip, a_) : patches_.Stage(strip, terms, a_);
    const size_t row_stride = sums_pixels ? staged.column_stride : staged.pixel_stride;
    a.data = a_;
    a.k_stride = sums_pixels ? staged.pixel_stride : staged.column_stride;
    a.segment_count = 1;
    a.segments[0] = {0, static_cast<uint32_t>(Count(terms))};
    for (size_t i = 0; i < Count(strip); ++i) a.rows[i] = static_cast<uint32_t>(i * row_stride);
    check_.Forget(RangeCheck::kLeft);
    a.k_stride == 1 ? check_.Show(RangeCheck::kLeft, a_, Count(terms), Count(strip), row_stride)
                    : check_.Show(RangeCheck::kLeft, a_, Count(strip), Count(terms), a.k_stride);
  }

  // In the fewest and most even tiles.
  void AddRun(const Run& run, size_t rows) {
    const size_t tiles = DivideUp(rows, kTileRows);
    if (SOFTHALF_COMPACT || rows % kTileRows == 0) {
      AddTiles(run, {0, RoundDown(rows, kTileRows)}, kTileRows);
      AddTiles(run, {RoundDown(rows, kTileRows), rows}, 1);
    } else {
      const size_t height = rows / tiles, tall = rows % tiles * (height + 1);
      AddTiles(run, {0, tall}, height + 1);
      AddTiles(run, {tall, rows}, height);
    }
    upcoming_.first += tiles * upcoming_.lines * kCacheLine;
  }

  void AddTiles(const Run& run, Range rows, size_t height) const {
    if (Count(rows) == 0) return;
    if (!check_.is_on()) return MultiplyTiles(run, rows, height, terms_);
    ForEachPiece(rows, height, [&](Range tile) {
      float* const totals = run.totals + tile.begin * width_;
      const size_t kept = run.first ? 0 : height * width_ * sizeof(float);
      if (kept > 0) CopyBytes(totals, spare_, kept);
      MultiplyTiles(run, tile, height, terms_);
      if (HWY_LIKELY(!check_.Failed())) return;
      CopyBytes(spare_, totals, kept);
      MultiplySlowly(run, tile, terms_);
      static_cast<void>(check_.Failed());
    });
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
