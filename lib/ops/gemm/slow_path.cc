// GEMM's slow path, for rows whose products overflow or underflow, or meet a flushing CPU.
#include "loops/slow_path.h"

#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Rows that share the loads of B, and hide the latency of adding.
constexpr size_t kSlowRows = SOFTHALF_COMPACT ? 1 : 4;

// Some rows of a block, which need not be adjacent. The last is repeated to fill the list.
struct SlowRows {
  size_t count;
  size_t rows[kSlowRows];  // of A
  float* totals[kSlowRows];
};

template <bool kExact>
SOFTHALF_INLINE void AddRun(const Product& product, const SlowRows& list, Range cols, size_t k,
                            size_t depth) {
  const GemmOperand &a = product.a, &b = product.b;
  float rows[kSlowRows][kRun];
  for (size_t i = 0; i < kSlowRows; ++i)
    Widen(a.dtype, a.Element(list.rows[i], k), a.k_stride, depth, rows[i]);
  for (size_t col = cols.begin, lanes = 0; col < cols.end; col += lanes) {
    lanes = Min(Min(cols.end - col, kLanes), kGroupLines - col % kGroupLines);
    const char* const column = b.Element(col, k);
    Floats sums[kSlowRows];
    SOFTHALF_UNROLL
    for (Floats& sum : sums) sum = Zeros();
    const auto add = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      for (size_t j = 0; j < depth; ++j) {
        const Floats x = Load(dtype, At(dtype, column, j * b.k_stride), 0, lanes, b.line_stride);
        SOFTHALF_UNROLL
        for (size_t i = 0; i < kSlowRows; ++i)
          sums[i] = AddProductSlowly<kExact>(sums[i], Splat(rows[i][j]), x);
      }
    };
    WithDtypes(add, b.dtype);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kSlowRows; ++i) {
      if (i >= list.count) break;
      float* const totals = list.totals[i] + (col - cols.begin);
      const Floats before = k == 0 ? Zeros() : Load(SOFTHALF_FP32, totals, 0, lanes);
      Store(SOFTHALF_FP32, before + sums[i], totals, 0, lanes);
    }
  }
}

void SumRowsSlowly(const Product& product, SlowRows list, Range cols) {
  for (size_t i = list.count; i < kSlowRows; ++i) list.rows[i] = list.rows[i - 1];
  for (size_t k = 0; k < product.k; k += kRun) {
    const size_t depth = Min(product.k - k, kRun);
    if (SOFTHALF_IS_TWIN && !product.exact) {
      AddRun<false>(product, list, cols, k, depth);
    } else {
      AddRun<true>(product, list, cols, k, depth);
    }
  }
}

Exponents ExponentsOf(const GemmOperand& from, size_t line, size_t lines, size_t depth) {
  Exponents range;
  if (from.k_stride == 1) {
    range.Add(from.dtype, from.Element(line, 0), depth, lines, from.line_stride);
    return range;
  }
  const bool is_grouped = from.group_stride != kGroupLines;
  for (size_t j = 0, count = 0; j < lines; j += count) {
    count = is_grouped ? Min(lines - j, kGroupLines) : lines;
    range.Add(from.dtype, from.Element(line + j, 0), count, depth, from.k_stride);
  }
  return range;
}

}  // namespace

SOFTHALF_TWIN(SumRowsSlowly);

void RangeGuard::MendRows(const Product& product, const Block& block, float* totals,
                          size_t stride) {
  // A level with FMA comes here only for the sake of vectors, or of a port's kernels, that flush.
  constexpr bool kMayFlush = kVectorsFlush || kHasFma || kGemmCheck == ProductCheck::kExponents;
  const auto are_in_range = [&](size_t row, size_t rows) {
    return ProductsAreInRange(ExponentsOf(product.a, row, rows, product.k), b_, kMayFlush);
  };
  if (state_ == kInDoubt) {
    b_ = ExponentsOf(product.b, 0, product.n, product.k);
    state_ = are_in_range(0, product.m) ? kSafe : kOutOfRange;
  }
  if (state_ == kSafe || are_in_range(block.row, block.rows)) return;
  SlowRows list = {};
  for (size_t i = 0; i < block.rows; ++i) {
    if (!are_in_range(block.row + i, 1)) {
      list.rows[list.count] = block.row + i;
      list.totals[list.count++] = totals + i * stride;
    }
    if (list.count == kSlowRows || (list.count > 0 && i + 1 == block.rows)) {
      Twin<SumRowsSlowly>::Get()(product, list, {block.col, block.col + block.cols});
      list.count = 0;
    }
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
