// The last step of every GEMM path: alpha, beta and bias, then the one rounding.
#include "ops/gemm_product.h"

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

void Finish(const Product& product, const Block& block, const float* totals, size_t stride) {
  const Matrix<void> c = product.c;
  const Matrix<const void> bias = product.bias;
  const bool has_product = product.k > 0;
  const bool has_c = product.beta != 0;
  const bool has_bias = bias.data != nullptr;
  const bool flush_tiny = product.flush_tiny;
  if (!SOFTHALF_COMPACT && has_product && product.alpha == 1 && !has_c && !has_bias &&
      !flush_tiny && c.col_stride == 1) {
    return NarrowBlock(c, block, totals, stride);
  }
  const Floats alpha = Splat(product.alpha);
  const Floats beta = Splat(product.beta);
  // Adding to -0 changes nothing, so it stands in for an absent first term.
  const Floats nothing = has_c || has_bias ? Pattern(SPEC_SIGN) : Zeros();
  const auto finish = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t i = 0; i < block.rows; ++i) {
      void* c_row = c.Element(block.row + i, block.col);
      const void* bias_row = has_bias ? bias.Element(block.row + i, block.col) : nullptr;
      const bool bias_repeats = has_bias && bias.col_stride == 0;
      const Floats repeated = bias_repeats ? Splat(LoadOne(bias.dtype, bias_row, 0)) : Zeros();
      ForEachVector(block.cols, [&](size_t j, size_t lanes) SOFTHALF_INLINE_LAMBDA {
        Floats x = has_product ? alpha * LoadFloats(totals + i * stride + j) : nothing;
        if (has_c) x = x + beta * Load(dtype, c_row, j, lanes, c.col_stride);
        if (has_bias) {
          x = x + (bias_repeats ? repeated : Load(bias.dtype, bias_row, j, lanes, bias.col_stride));
        }
        Store(dtype, flush_tiny ? Cut(x, SPEC_TINY_RESULT) : x, c_row, j, lanes, c.col_stride);
      });
    }
  };
  WithDtypes(finish, c.dtype);
}

}  // namespace softhalf::SOFTHALF_LEVEL
