// The GEMM path for a plain product whose sides each fit a vector. Planning would take longer than
// the arithmetic, so it works from the caller's arguments.
#ifndef SOFTHALF_OPS_GEMM_TINY_H_
#define SOFTHALF_OPS_GEMM_TINY_H_

#include "ops/gemm/op.h"
#include "simd/partial.h"

namespace softhalf::SOFTHALF_LEVEL {

SOFTHALF_INLINE bool IsTiny(const softhalf_gemm_args& args) {
  const softhalf_dtype dtype = args.c.dtype;
  return kLanes > 1 && ((args.c.rows - 1) | (args.c.cols - 1) | (args.a.cols - 1)) < kLanes &&
         args.c.batch == 1 && dtype != SOFTHALF_FP32 && args.a.dtype == dtype &&
         args.b.dtype == dtype && args.bias.dtype == SOFTHALF_NONE && args.flags == 0 &&
         args.alpha == 1 && args.beta == 0;
}

// Whether all the values that it is shown are 0, or from 2^-31 to below 2^33. No product or sum of
// those leaves the normal range. On so few, looking is quicker than reading the sticky flags.
class Moderation {
 public:
  SOFTHALF_INLINE void See(Floats x) {
    const Ints magnitude = Magnitude(x);
    const Ints offset = magnitude - hn::Set(IntTag(), (127 - 31) << 23);
    offsets_ = offsets_ | hn::IfThenZeroElse(magnitude == hn::Zero(IntTag()), offset);
  }
  SOFTHALF_INLINE bool Holds() const {
    return hn::AllTrue(IntTag(), hn::ShiftRight<23 + 6>(offsets_) == hn::Zero(IntTag()));
  }

 private:
  Ints offsets_ = hn::Zero(IntTag());
};

template <softhalf_dtype kDtype>
SOFTHALF_INLINE bool MultiplyTinyOf(const softhalf_gemm_args& args, const op::Gemm buffers,
                                    size_t depth, size_t cols) {
  constexpr bool kIsSure = kDtype == SOFTHALF_FP16 || ProductCheckFor(false) == ProductCheck::kNone;
  Moderation moderation;
  const softhalf_layout a = args.a, b = args.b, c = args.c;
  Floats b_rows[kLanes];
  SOFTHALF_UNROLL
  for (Floats& row : b_rows) row = Zeros();
  ForEachLane<0>(depth, [&](size_t k) SOFTHALF_INLINE_LAMBDA {
    b_rows[k] = GatherHalves(kDtype, At(kDtype, buffers.b, k * b.row_stride), b.col_stride, cols);
    moderation.See(b_rows[k]);
  });
  for (size_t i = 0; i < c.rows; ++i) {
    float a_row[kLanes];
    const Floats x =
        GatherHalves(kDtype, At(kDtype, buffers.a, i * a.row_stride), a.col_stride, depth);
    moderation.See(x);
    StoreFloats(x, a_row);
    asm("" : "+m"(a_row));  // a broadcast from memory needs no shuffle
    Floats sum = Zeros();
    ForEachLane<0>(depth, [&](size_t k) SOFTHALF_INLINE_LAMBDA {
      sum = AddProduct<kHasFma>(sum, Splat(a_row[k]), b_rows[k]);
    });
    ScatterHalves(kDtype, Zeros() + sum, At(kDtype, buffers.c, i * c.row_stride), c.col_stride,
                  cols);
  }
  return kIsSure || moderation.Holds();
}

// With constant sizes, the test for each lane drops out. 4 x 4 is the common B: a transform.
template <softhalf_dtype kDtype>
SOFTHALF_INLINE bool MultiplyTinyAs(const softhalf_gemm_args& args, const op::Gemm& buffers) {
  if (kLanes >= 4 && args.a.cols == 4 && args.c.cols == 4)
    return MultiplyTinyOf<kDtype>(args, buffers, 4, 4);
  return MultiplyTinyOf<kDtype>(args, buffers, args.a.cols, args.c.cols);
}

// Returns false if the product may have left the range, and must be left to the other paths.
SOFTHALF_INLINE bool MultiplyTiny(const softhalf_gemm_args& args, const op::Gemm& buffers) {
  if (args.c.dtype == SOFTHALF_FP16) return MultiplyTinyAs<SOFTHALF_FP16>(args, buffers);
  return MultiplyTinyAs<SOFTHALF_BF16>(args, buffers);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_TINY_H_
