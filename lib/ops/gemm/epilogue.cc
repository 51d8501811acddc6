// The last step of every GEMM path: alpha, beta and bias, then the one rounding.
#include "loops/slow_path.h"
#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

void NarrowBlock(const Matrix<void> c, const Block block, const float* totals, size_t stride) {
  const auto narrow = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < block.rows; ++i, totals += stride) {
      StoreEach<kUnwatched>(dtype, c.Element(block.row + i, block.col), block.cols, false,
                            [&](size_t j, size_t)
                                SOFTHALF_INLINE_LAMBDA { return LoadFloats(totals + j); });
    }
  };
  WithDtypes(narrow, c.dtype);
}

void ScatterBlock(const Matrix<void> c, const Block block, const float* values, size_t stride) {
  for (size_t i = 0; i < block.rows; ++i, values += stride) {
    ForEachVector(block.cols, [&](size_t j, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      Scatter(c.dtype, LoadFloats(values + j), c.Element(block.row + i, block.col + j),
              c.col_stride, lanes);
    });
  }
}

void CombineTerms(const Product& product, const Block& block, const float* totals, size_t stride,
                  const Matrix<void> to, bool flush_tiny) {
  const Matrix<void> c = product.c;
  const Matrix<const void> bias = product.bias;
  const bool has_product = product.k > 0;
  const bool has_c = product.beta != 0;
  const bool has_bias = bias.data != nullptr;
  const Floats alpha = Splat(product.alpha);
  const Floats beta = Splat(product.beta);
  // Adding to -0 changes nothing, so it stands in for an absent first term.
  const Floats nothing = has_c || has_bias ? Pattern(SPEC_SIGN) : Zeros();
  const auto finish = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < block.rows; ++i) {
      const void* c_row = c.Element(block.row + i, block.col);
      void* to_row = to.Element(i, 0);
      const void* bias_row = has_bias ? bias.Element(block.row + i, block.col) : nullptr;
      const bool bias_repeats = has_bias && bias.col_stride == 0;
      const Floats repeated = bias_repeats ? Splat(LoadOne(bias.dtype, bias_row, 0)) : Zeros();
      ForEachVector(block.cols, [&](size_t j, size_t lanes) SOFTHALF_INLINE_LAMBDA {
        Floats x = has_product ? alpha * LoadFloats(totals + i * stride + j) : nothing;
        if (has_c) x = x + beta * Load(c.dtype, c_row, j, lanes, c.col_stride);
        if (has_bias) {
          x = x + (bias_repeats ? repeated : Load(bias.dtype, bias_row, j, lanes, bias.col_stride));
        }
        Store(dtype, flush_tiny ? FlushBelow(x, SPEC_TINY_RESULT) : x, to_row, j, lanes,
              to.col_stride);
      });
    }
  };
  WithDtypes(finish, to.dtype);
}

}  // namespace

SOFTHALF_TWIN(CombineTerms);

void Combine(const Product& product, const Block& block, const float* totals, size_t stride,
             const Matrix<void> to, bool flush_tiny) {
  Exactly<CombineTerms>(product, block, totals, stride, to, flush_tiny);
}

namespace {

// For a C that is read, where vectors flush: it is written only once its new values are sure.
SOFTHALF_NOINLINE void FinishStaged(const Product& product, const Block& block, const float* totals,
                                    size_t stride) {
  constexpr size_t kStagedFloats = 768;
  float staged[kStagedFloats];
  const size_t width = Min(RoundUp(block.cols, kLanes), kStagedFloats);
  const size_t height = kStagedFloats / width;
  for (size_t i = 0; i < block.rows; i += height) {
    for (size_t j = 0; j < block.cols; j += width) {
      const Block part = {block.row + i, Min(block.rows - i, height), block.col + j,
                          Min(block.cols - j, width)};
      Combine(product, part, product.k > 0 ? totals + i * stride + j : nullptr, stride,
              {staged, SOFTHALF_FP32, width, 1}, product.flush_tiny);
      product.c.col_stride == 1 ? NarrowBlock(product.c, part, staged, width)
                                : ScatterBlock(product.c, part, staged, width);
    }
  }
}

}  // namespace

void FinishPlain(const Product& product, const Block& block, const float* totals, size_t stride) {
  Matrix<void> to = product.c;
  if (!SOFTHALF_COMPACT && IsJustTheTotals(product) && !product.flush_tiny && to.col_stride == 1) {
    return NarrowBlock(to, block, totals, stride);
  }
  if (kVectorsFlush && product.beta != 0) return FinishStaged(product, block, totals, stride);
  to.data = to.Element(block.row, block.col);
  Combine(product, block, totals, stride, to, product.flush_tiny);
}

}  // namespace softhalf::SOFTHALF_LEVEL
