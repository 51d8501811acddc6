// The small-M GEMM path, on the GEMV kernels: for few rows, small matrices, or little scratch.
//
// Only A is widened to memory. B is walked in the order in which it is stored, since for one row
// the time is that of reading it.
#include "ops/gemm/gemv_kernels.h"
#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

using Kernel = void (*)(const GemvArgs&);

constexpr size_t kWidestTile = Max(TileVectors(1) * kLanes, kGroupLines);
// A wide row-major B is read this many rows at a time, each as a stream of its own.
constexpr size_t kSliceDepth = 8;
// Packed weights are prefetched this many rows ahead, which covers the latency of memory.
constexpr size_t kPackedLead = 64;
// Columns that do not fill a tile are copied here, and padded.
constexpr size_t kEdgeFloats = kSliceDepth * kWidestTile;
// Limits that keep the widened A in the second-level cache, and the open sums in the first.
constexpr size_t kMaxAFloats = size_t{1} << 16;
constexpr size_t kMaxTotalsFloats = size_t{1} << 13;
// The scratch that a row needs: a run of A, a tile of totals and of open sums, and their padding.
constexpr size_t kRowPadding = 3 * kLineFloats;
constexpr size_t kLeastPerRow = kRun + 2 * kWidestTile + kRowPadding;

static_assert(kRun % kSliceDepth == 0);
static_assert(port::kTuning.stack_floats >= kEdgeFloats + kLeastPerRow);

template <softhalf_dtype kDtype, bool kExact, bool kTransposing, size_t kRows>
SOFTHALF_INLINE Kernel KernelForRows(size_t rows) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return KernelForRows<kDtype, kExact, kTransposing, kRows - 1>(rows);
  }
  if constexpr (kTransposing) {
    return GemvColumnMajor<kDtype, kExact, kRows>;
  } else {
    return GemvRowMajor<kDtype, kExact, kRows>;
  }
}

constexpr size_t KernelRows(bool transposing) {
  return transposing ? port::kTuning.transposing_sweep_rows : port::kTuning.sweep_rows;
}

template <bool kTransposing>
Kernel ChooseKernel(const Product& product, size_t rows) {
  constexpr size_t kRows = KernelRows(kTransposing);
  switch (product.b.dtype) {
    case SOFTHALF_BF16:
      return product.fused ? KernelForRows<SOFTHALF_BF16, kHasFma, kTransposing, kRows>(rows)
                           : KernelForRows<SOFTHALF_BF16, false, kTransposing, kRows>(rows);
    case SOFTHALF_FP16:
      return product.fused ? KernelForRows<SOFTHALF_FP16, kHasFma, kTransposing, kRows>(rows)
                           : KernelForRows<SOFTHALF_FP16, false, kTransposing, kRows>(rows);
    default:
      return KernelForRows<SOFTHALF_FP32, false, kTransposing, kRows>(rows);
  }
}

// Interleaves two rows. Writes whole vectors.
void WidenPair(const GemmOperand& a, size_t row, size_t k, size_t depth, float* to) {
  const char* const first = a.Element(row, k);
  const char* const second = a.Element(row + 1, k);
  ForEachVector(depth, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    hn::StoreInterleaved2(Load(a.dtype, first, i, lanes, a.k_stride),
                          Load(a.dtype, second, i, lanes, a.k_stride), FloatTag(), to + 2 * i);
  });
}

// The rows of a block, in almost equal groups that each fit a kernel.
class RowGroups {
 public:
  RowGroups(const Product& product, size_t rows) {
    const bool transposing = product.b.k_stride == 1;
    const auto choose = transposing ? ChooseKernel<true> : ChooseKernel<false>;
    count_ = transposing ? DivideUp(rows, KernelRows(true)) : DivideUp(rows, KernelRows(false));
    rows_ = count_ == 1 ? rows : rows / count_;
    taller_count_ = rows - rows_ * count_;
    kernel_ = choose(product, rows_);
    taller_kernel_ = taller_count_ > 0 ? choose(product, rows_ + 1) : nullptr;
  }

  size_t count() const { return count_; }
  // A multiple of the tiles of all groups.
  size_t tile_cols() const { return TileVectors(rows_) * kLanes; }

  // Widens A's rows from `row` on into the form that the kernels read.
  void WidenRows(const Product& product, size_t row, size_t k, const GemvArgs& gemv,
                 float* to) const {
    const GemmOperand& a = product.a;
    for (size_t group = 0; group < count_; ++group) {
      const size_t rows = rows_ + (group < taller_count_ ? 1 : 0);
      const size_t paired = product.b.k_stride == 1 ? PairedRows(rows) : 0;
      for (size_t i = 0; i < paired; i += 2) {
        WidenPair(a, row + i, k, gemv.depth, to + i * gemv.a_stride);
      }
      for (size_t i = paired; i < rows; ++i) {
        Widen(a.dtype, a.Element(row + i, k), a.k_stride, gemv.depth, to + i * gemv.a_stride);
      }
      row += rows;
      to += rows * gemv.a_stride;
    }
  }

  void Run(GemvArgs gemv) const {
    for (size_t group = 0;;) {
      const bool taller = group < taller_count_;
      (taller ? taller_kernel_ : kernel_)(gemv);
      if (++group == count_) return;
      const size_t rows = rows_ + (taller ? 1 : 0);
      gemv.a += rows * gemv.a_stride;
      gemv.totals += rows * gemv.stride;
      gemv.open_sums += rows * gemv.stride;
      gemv.prefetch += gemv.prefetch_share * gemv.depth * (kGroupLines / tile_cols());
    }
  }

 private:
  size_t count_, rows_, taller_count_;
  Kernel kernel_, taller_kernel_;
};

// The part of a call with `cols` columns from `col` on, and `depth` values of k from `k` on. It
// holds whole runs, or lies within one.
SOFTHALF_INLINE GemvArgs PartOf(const GemvArgs& whole, size_t col, size_t cols, size_t k,
                                size_t depth) {
  GemvArgs part = whole;
  part.a += k;
  part.b.data = whole.b.Element(col, k);
  part.cols = Min(whole.cols - col, cols);
  part.depth = Min(whole.depth - k, depth);
  part.totals += col;
  part.open_sums += col;
  part.resumes = k % kRun != 0;
  part.suspends = k + part.depth < whole.depth && (k + part.depth) % kRun != 0;
  return part;
}

// [N,K] weights. Groups of rows take turns on each vector of columns, while it is in the cache.
void WalkColumnMajor(const RowGroups& groups, GemvArgs gemv) {
  gemv.prefetch = 8 * kCacheLine;
  const size_t vectors = LaneSpacing(gemv.cols);
  const size_t turn = groups.count() == 1 ? vectors : 4;
  for (gemv.first_vector = 0; gemv.first_vector < vectors; gemv.first_vector += turn) {
    gemv.end_vector = gemv.first_vector + turn;
    groups.Run(gemv);
  }
}

// Puts the totals of GemvColumnMajor in the order of their columns.
void Deinterleave(const float* from, size_t cols, float* to) {
  const size_t spacing = LaneSpacing(cols);
  for (size_t i = 0; i < spacing; ++i) {
    SOFTHALF_UNROLL
    for (size_t j = 0; j < kLanes; ++j) to[LaneStart(cols, j) + i] = from[i * kLanes + j];
  }
  StoreFloats(Zeros(), to + cols);  // whole vectors are read from it
}

// Packed weights. If a group of columns takes several passes, each covers a run at a time.
void WalkPacked(const RowGroups& groups, GemvArgs gemv) {
  const size_t width = Max(groups.tile_cols(), kGroupLines);
  const bool one_pass = groups.count() == 1 && groups.tile_cols() >= kGroupLines;
  const size_t row_bytes = kGroupLines * SizeOf(gemv.b.dtype);
  gemv.prefetch = (one_pass ? kPackedLead : kRun) * row_bytes;
  if (groups.tile_cols() < kGroupLines) {
    gemv.prefetch_share = DivideUp(row_bytes, groups.count() * (kGroupLines / groups.tile_cols()));
  }
  // From this k on, a tile of two groups must prefetch the next two.
  const size_t turn =
      one_pass && width > kGroupLines && gemv.depth > kRun ? gemv.depth - kPackedLead : gemv.depth;
  for (size_t col = 0; col < gemv.cols; col += width) {
    for (size_t k = 0, end = 0; k < gemv.depth; k = end) {
      end = RoundDown(k, kRun) + kRun;
      if (one_pass && k < turn)
        end = turn == gemv.depth || end > turn ? turn : RoundDown(turn, kRun);
      GemvArgs part = PartOf(gemv, col, width, k, end - k);
      if (k >= turn)
        part.prefetch += (2 * gemv.b.group_stride / kGroupLines - gemv.depth) * row_bytes;
      // A tile may be two groups wide. Without a second one, the first stands in for it.
      if (part.cols <= kGroupLines) part.b.group_stride = 0;
      part.cols = RoundUp(part.cols, groups.tile_cols());
      groups.Run(part);
    }
  }
}

// [K,N] weights.
void WalkRowMajor(const RowGroups& groups, GemvArgs gemv, float* edge) {
  const size_t size = SizeOf(gemv.b.dtype);
  const size_t width = groups.tile_cols();
  const size_t edge_col = RoundDown(gemv.cols, width);
  const size_t row_bytes = gemv.b.k_stride * size;
  // A run of a narrow B stays in the first-level cache while the tiles pass over it.
  const bool narrow = Min(gemv.depth, kRun) * row_bytes <= 32768;
  const size_t depth = narrow ? kRun : kSliceDepth;
  gemv.prefetch = narrow ? depth * row_bytes : 4 * kCacheLine;
  for (size_t k = 0; edge_col > 0 && k < gemv.depth; k += depth) {
    groups.Run(PartOf(gemv, 0, edge_col, k, depth));
  }
  if (edge_col == gemv.cols) return;
  const size_t edge_depth = Min(kEdgeFloats / width, kRun);
  __builtin_memset(edge, 0, Min(edge_depth, gemv.depth) * width * size);
  for (size_t k = 0; k < gemv.depth; k += edge_depth) {
    GemvArgs part = PartOf(gemv, edge_col, width, k, edge_depth);
    for (size_t i = 0; i < part.depth; ++i) {
      __builtin_memcpy(At(part.b.dtype, edge, i * width), part.b.Element(0, i), part.cols * size);
    }
    part.b = {edge, part.b.dtype, 1, width, kGroupLines};
    part.cols = width;
    groups.Run(part);
  }
}

struct Plan {
  size_t rows, cols, depth;

  // Off any power of two, so that rows do not compete for the same cache sets.
  size_t AStride() const { return RoundUp(depth, kLineFloats) + kLineFloats; }
  size_t SumsStride() const { return cols + kLineFloats; }
  size_t Floats() const { return kEdgeFloats + rows * (AStride() + 2 * SumsStride()); }
};

Plan MakePlan(const Product& product, size_t floats) {
  const size_t rows = Min(product.m, 4 * KernelRows(product.b.k_stride == 1));
  Plan plan = {rows, RoundUp(product.n, kWidestTile), product.k};
  if (plan.cols <= 256 && plan.depth <= 256 && plan.Floats() <= floats) return plan;
  // Give A and the sums half each, and then let each take what the other leaves.
  const size_t room = floats - kEdgeFloats;
  if (rows * kLeastPerRow > room) {
    const size_t most = room / kLeastPerRow;
    const size_t unit = KernelRows(product.b.k_stride == 1);
    plan.rows = most >= unit ? RoundDown(most, unit) : most;
  }
  const size_t per_row = RoundDown(room / plan.rows, kLineFloats) - kRowPadding;
  const auto cols_within = [&](size_t limit) {
    const size_t most = Min(limit / 2, Max(kMaxTotalsFloats / plan.rows, 4096));
    return Min(RoundUp(product.n, kWidestTile), Max(RoundDown(most, kWidestTile), kWidestTile));
  };
  const size_t depth_limit = per_row - 2 * cols_within(Min(per_row / 2, per_row - kRun));
  plan.depth = Min(product.k, RoundDown(Min(depth_limit, kMaxAFloats / plan.rows), kRun));
  plan.cols = cols_within(per_row - RoundUp(plan.depth, kLineFloats));
  return plan;
}

}  // namespace

void MultiplySmallM(const Product& product, Scratch scratch) {
  const Plan plan = MakePlan(product, scratch.floats);
  float* const edge = scratch.data;
  float* const a = edge + kEdgeFloats;
  float* const totals = a + plan.rows * plan.AStride();
  GemvArgs gemv = {};
  gemv.a = a;
  gemv.a_stride = plan.AStride();
  gemv.b = product.b;
  gemv.totals = totals;
  gemv.stride = plan.SumsStride();
  gemv.open_sums = totals + plan.rows * gemv.stride;
  for (size_t row = 0; row < product.m; row += plan.rows) {
    const size_t rows = Min(product.m - row, plan.rows);
    const RowGroups groups(product, rows);
    for (size_t col = 0; col < product.n; col += plan.cols) {
      gemv.cols = Min(product.n - col, plan.cols);
      __builtin_memset(totals, 0, rows * gemv.stride * sizeof(float));
      for (size_t k = 0; k < product.k; k += plan.depth) {
        gemv.depth = Min(product.k - k, plan.depth);
        gemv.b.data = product.b.Element(col, k);
        const bool already_widened = col > 0 && plan.depth == product.k;
        if (!already_widened) groups.WidenRows(product, row, k, gemv, a);
        if (product.packed) {
          WalkPacked(groups, gemv);
        } else if (product.b.k_stride == 1) {
          WalkColumnMajor(groups, gemv);
        } else {
          WalkRowMajor(groups, gemv, edge);
        }
      }
      const bool interleaved = kLanes > 1 && product.b.k_stride == 1 && gemv.cols > kLanes;
      for (size_t i = 0; interleaved && i < rows; ++i) {
        Deinterleave(totals + i * gemv.stride, gemv.cols, gemv.open_sums + i * gemv.stride);
      }
      Finish(product, {row, rows, col, gemv.cols}, interleaved ? gemv.open_sums : totals,
             gemv.stride);
    }
  }
}

size_t SmallMScratchFloats(const Product& product) {
  return MakePlan(product, kMaxScratchFloats).Floats();
}

}  // namespace softhalf::SOFTHALF_LEVEL
