// One matrix product, as the GEMM paths see it. Each path computes the same totals in its own way,
// and hands them to Finish.
#ifndef SOFTHALF_OPS_GEMM_PRODUCT_H_
#define SOFTHALF_OPS_GEMM_PRODUCT_H_

#include "loops/tasks.h"
#include "ops/gemm/kernels.h"
#include "ops/gemm/lookahead.h"
#include "ops/gemm/op.h"
#include "simd/exponents.h"

namespace softhalf::SOFTHALF_LEVEL {

// A stride of 0 repeats a row or a column.
template <class Void>
struct Matrix {
  SOFTHALF_INLINE auto* Element(size_t row, size_t col) const {
    return At(dtype, data, row * row_stride + col * col_stride);
  }

  Void* data;
  softhalf_dtype dtype;
  size_t row_stride, col_stride;
};

struct Block {
  size_t row, rows, col, cols;
};

struct Product;

// A pointer, so that a program without activations does not link them.
struct Epilogue {
  void (*finish)(const Product&, const Block&, const float* totals, size_t stride);
  softhalf_function function;
};

// Finds the rows of a product whose fast totals may be wrong, and sums them again on the slow path.
// One serves a task's products in turn.
class RangeGuard {
 public:
  SOFTHALF_INLINE RangeGuard(const Product& any, bool is_needed);

  SOFTHALF_INLINE void StartProduct() { state_ = first_state_; }

  // For a path that makes sure of this product's totals by itself. Returns whether it has to.
  SOFTHALF_INLINE bool StandDown() {
    const bool was_needed = state_ != kSafe;
    state_ = kSafe;
    return was_needed;
  }

  SOFTHALF_INLINE void Mend(const Product& product, const Block& block, float* totals,
                            size_t stride) {
    // The flags cannot tell which block raised them, so all later ones are in doubt.
    if (state_ == kWatching && watch_.Tripped()) state_ = kInDoubt;
    if (HWY_UNLIKELY(state_ >= kInDoubt)) MendRows(product, block, totals, stride);
  }

  // Forgets what an epilogue has raised.
  SOFTHALF_INLINE void Forget() { static_cast<void>(watch_.Tripped()); }

 private:
  enum State { kSafe, kWatching, kInDoubt, kOutOfRange };

  void MendRows(const Product& product, const Block& block, float* totals, size_t stride);

  const State first_state_;
  const Watch watch_;
  State state_;
  Exponents b_;  // if kOutOfRange
};

struct Product {
  size_t m, n, k;  // k is 0 if alpha is
  GemmOperand a, b;
  Matrix<void> c;
  Matrix<const void> bias;  // its data may be null
  float alpha, beta;
  bool exact;  // both operands have 16 bits, so the right sums are fused ones
  bool fused;  // and the level has FMA
  bool packed;
  bool flush_tiny;
  Epilogue epilogue;
  RangeGuard* guard;  // unless kGemmCheck is kNone
};

// A batch of products with one shape.
struct Batch {
  Product first;
  size_t count;
  size_t a_stride, b_stride, c_stride, bias_stride;
};

// No product of fp16 values, and no sum of those, comes near the ends of fp32's range.
SOFTHALF_INLINE bool MayLeaveRange(const Product& product) {
  if (product.k == 0 || (product.a.dtype == SOFTHALF_FP16 && product.b.dtype == SOFTHALF_FP16))
    return false;
  return product.exact || kVectorsFlush;
}

RangeGuard::RangeGuard(const Product& any, bool is_needed)
    : first_state_(kGemmCheck == ProductCheck::kNone || !is_needed || !MayLeaveRange(any) ? kSafe
                   : kGemmCheck == ProductCheck::kFlags ? kWatching
                                                        : kInDoubt),
      watch_(first_state_ == kWatching),
      state_(first_state_) {}

// For a path that has no slow path of its own: whether it can tell, from a Watch or without, that
// its totals are right.
SOFTHALF_INLINE bool CanVouchFor(const Product& product) {
  return ProductCheckFor(false) != ProductCheck::kExponents || !MayLeaveRange(product);
}

SOFTHALF_INLINE bool NeedsWatch(const Product& product) {
  return ProductCheckFor(false) == ProductCheck::kFlags && MayLeaveRange(product);
}

// Whether alpha, beta and the bias leave the totals as they are.
SOFTHALF_INLINE bool IsJustTheTotals(const Product& product) {
  return product.k > 0 && product.alpha == 1 && product.beta == 0 && product.bias.data == nullptr;
}

// What Finish writes, if C's rows are contiguous.
SOFTHALF_INLINE Lookahead ResultsOf(const Product& product, const Block& block) {
  const Matrix<void>& c = product.c;
  return {c.Element(block.row, block.col), c.row_stride * SizeOf(c.dtype), block.rows,
          block.cols * SizeOf(c.dtype)};
}

void RunGemm(const softhalf_context& context, const softhalf_gemm_args& args,
             const op::Gemm& buffers, Epilogue epilogue);

// Writes a block of C from its totals, whose rows are `stride` apart and padded to whole vectors.
// If k is 0 they are not used.
SOFTHALF_INLINE void Finish(const Product& product, const Block& block, float* totals,
                            size_t stride) {
  if constexpr (kGemmCheck != ProductCheck::kNone)
    product.guard->Mend(product, block, totals, stride);
  product.epilogue.finish(product, block, totals, stride);
  if constexpr (kVectorsFlush) product.guard->Forget();
}

// The epilogue without an activation.
void FinishPlain(const Product& product, const Block& block, const float* totals, size_t stride);

// Writes (alpha * total + beta * C) + bias for a block of C to `to`, from its first element on.
// Where vectors flush, `to` may be C only if beta is 0.
void Combine(const Product& product, const Block& block, const float* totals, size_t stride,
             Matrix<void> to, bool flush_tiny);

// A port's own GEMV. Returns false, with nothing done, if that does not take the product.
bool MultiplyByGemv(const Product& product);

// A small product, or one with a short K, all in one 16-bit type: each tile is one run, and is
// rounded from its registers. Returns false if the product is not of that kind, or has left the
// range. C is not read, so another path may then write it.
bool MultiplyDirect(const Product& product, Scratch scratch);

// A few rows by a long B with dense rows that each fit a vector. Returns false, with nothing done,
// if the product is not of that kind or leaves the range.
bool MultiplyNarrow(const Product& product, Scratch scratch);

// Too few results to fill a vector. Each lane takes a run of one long product, which returns false,
// with nothing done, if it is not of that kind or leaves the range.
bool MultiplyAcrossRuns(const Product& product, Scratch scratch);
// Or each lane takes one of some products of a batch. Returns the first that it has not done.
size_t MultiplyAcrossBatch(const Batch& batch, Range products, Scratch scratch);
// What either would best have, or 0 if neither suits.
size_t AcrossScratchFloats(const Batch& batch);

// Up to Tuning::streamed_rows, with exact products and a B that is contiguous along k. Returns
// false, with nothing done, if the scratch is too small.
bool MultiplyStreamed(const Product& product, Scratch scratch);
size_t StreamedScratchFloats(const Product& product);

// Many rows: both operands are packed, block by block, into panels for a micro-kernel. Returns
// false, with nothing done, if there is none, or the scratch is too small for that to pay.
bool MultiplyBlocked(const Product& product, Scratch scratch);
size_t BlockedScratchFloats(const Product& product);

// Few rows, small matrices, or little scratch: B is read where it lies and widened in registers.
void MultiplySmallM(const Product& product, Scratch scratch);
size_t SmallMScratchFloats(const Product& product);

// In a compact build, this takes the place of MultiplySmallM.
void MultiplyCompact(const Product& product);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_PRODUCT_H_
