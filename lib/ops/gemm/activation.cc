// GEMM with an activation in its last step, which saves rounding C, storing it and reading it
// again.
#include "ops/activation/activation.h"
#include "ops/gemm/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kChunk = Min(256, port::kTuning.stack_floats / 4);

void FinishActivated(const Product& product, const Block& block, const float* totals,
                     size_t stride) {
  const Matrix<void>& c = product.c;
  const softhalf_flags flags = product.flush_tiny ? softhalf_flags{SOFTHALF_FLUSH_TINY} : 0;
  const bool is_plain = IsJustTheTotals(product);
  // Where vectors flush, work in place would put a backup on the stack, on top of GEMM's scratch.
  float staged[kVectorsFlush ? 2 * kChunk : kChunk];
  float* const activated = kVectorsFlush ? staged + kChunk : staged;
  for (size_t i = 0; i < block.rows; ++i) {
    for (size_t j = 0; j < block.cols; j += kChunk) {
      const size_t count = Min(block.cols - j, kChunk);
      const float* values = product.k > 0 ? totals + i * stride + j : nullptr;
      if (!is_plain) {
        Combine(product, {block.row + i, 1, block.col + j, count}, values, 0,
                {staged, SOFTHALF_FP32, 0, 1}, false);
        values = staged;
      }
      void* to = c.Element(block.row + i, block.col + j);
      const Source x = {SOFTHALF_FP32, values, 0};
      if (c.col_stride == 1) {
        ActivateSpan({product.epilogue.function}, x, {}, {c.dtype, to, 0, flags}, count);
        continue;
      }
      ActivateSpan({product.epilogue.function}, x, {}, {SOFTHALF_FP32, activated, 0, flags}, count);
      ForEachVector(count, [&](size_t col, size_t lanes) SOFTHALF_INLINE_LAMBDA {
        Store(c.dtype, Load(SOFTHALF_FP32, activated, col, lanes), to, col, lanes, c.col_stride);
      });
    }
  }
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_gemm_args& args,
             const op::GemmActivation& call) {
  RunGemm(context, args, call, {FinishActivated, call.function});
}

}  // namespace softhalf::SOFTHALF_LEVEL
