// The usual epilogue, on sums that are still in registers. It needs a level without a slow path,
// and one 16-bit type for x, the weights, the residual and y.
#ifndef SOFTHALF_OPS_CONVOLUTION_FUSED_H_
#define SOFTHALF_OPS_CONVOLUTION_FUSED_H_

#include "ops/convolution/epilogue.h"
#include "ops/convolution/registers.h"
#include "simd/functions.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

constexpr bool kCanFuse = SOFTHALF_HAS_SHORTCUTS && kCheck == ProductCheck::kNone;

// For a y with any strides, but a residual whose channels are contiguous.
inline bool Fuses(const Epilogue& end, softhalf_dtype x, softhalf_dtype weights) {
  return kCanFuse && IsClamp(end.function.name) && !Flushes(end.flags) && x != SOFTHALF_FP32 &&
         weights == x && end.y.dtype == x &&
         (!end.residual.present() || (end.residual.dtype == x && end.residual.col_stride == 1));
}

// The rest of it, for `totals` with the bias and the residual added. Those are never -0, so a
// maximum is ReLU.
template <size_t kRows, size_t kVectors>
SOFTHALF_INLINE void Clamp(softhalf_function function, Floats (&totals)[kRows][kVectors]) {
  const auto change = [&](const auto& step) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL_ALWAYS
    for (size_t s = 0; s < kRows * kVectors; ++s)
      totals[s / kVectors][s % kVectors] = step(totals[s / kVectors][s % kVectors]);
  };
  if (function == 0) return;
  change([](Floats x) SOFTHALF_INLINE_LAMBDA { return NotBelow(x, Zeros()); });
  if (function == SOFTHALF_RELU) return;
  change([](Floats x) SOFTHALF_INLINE_LAMBDA { return NotAbove(x, Splat(6)); });
}

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_FUSED_H_
