// The last step of every GEMM path: alpha, beta and bias, then the one rounding.
#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

void NarrowBlock(const Matrix<void> c, const Block block, const float* totals, size_t stride) {
  const auto narrow = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < block.rows; ++i, totals += stride) {
      StoreEach(dtype, c.Element(block.row + i, block.col), block.cols, false,
                [&](size_t j, size_t) SOFTHALF_INLINE_LAMBDA { return LoadFloats(totals + j); });
    }
  };
  WithDtypes(narrow, c.dtype);
}

}  // namespace

void FinishPlain(const Product& product, const Block& block, const float* totals, size_t stride) {
  Matrix<void> to = product.c;
  if (!SOFTHALF_COMPACT && IsJustTheTotals(product) && !product.flush_tiny && to.col_stride == 1) {
    return NarrowBlock(to, block, totals, stride);
  }
  to.data = to.Element(block.row, block.col);
  Combine(product, block, totals, stride, to, product.flush_tiny);
}

void Combine(const Product& product, const Block& block, const float* totals, size_t stride,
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

}  // namespace softhalf::SOFTHALF_LEVEL
