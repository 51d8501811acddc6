// Prefetches a block of memory a little at a time, between a GEMM's tiles. All at once, the
// prefetches would wait for each other, with the multipliers idle.
#ifndef SOFTHALF_OPS_GEMM_LOOKAHEAD_H_
#define SOFTHALF_OPS_GEMM_LOOKAHEAD_H_

#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {

class Lookahead {
 public:
  Lookahead() = default;
  // `rows` of `bytes`, `stride` bytes apart. Any address will do.
  SOFTHALF_INLINE Lookahead(const void* first, size_t stride, size_t rows, size_t bytes)
      : row_(reinterpret_cast<uintptr_t>(first)), stride_(stride), rows_(rows), bytes_(bytes) {}

  // What FillPanels reads.
  static Lookahead Of(const GemmOperand& operand, size_t line, size_t lines, size_t k,
                      size_t depth) {
    const size_t size = SizeOf(operand.dtype);
    const char* const first = operand.Element(line, k);
    if (operand.k_stride == 1) return {first, operand.line_stride * size, lines, depth * size};
    if (operand.group_stride == kGroupLines)
      return {first, operand.k_stride * size, depth, lines * size};
    return {first, operand.group_stride * size, DivideUp(lines, kGroupLines),
            depth * kGroupLines * size};
  }

  size_t StepsLeft() const { return rows_ * DivideUp(bytes_, kStepBytes); }

  SOFTHALF_INLINE void Step() {
    if (rows_ == 0) return;
    const size_t end = Min(offset_ + kStepBytes, bytes_);
    for (; offset_ < end; offset_ += kCacheLine) Prefetch(nullptr, row_ + offset_);
    if (end < bytes_) return;
    Prefetch(nullptr, row_ + bytes_ - 1);  // an unaligned row has one more line
    offset_ = 0;
    row_ += stride_;
    --rows_;
  }

 private:
  static constexpr size_t kStepBytes = 8 * kCacheLine;

  uintptr_t row_ = 0;
  size_t stride_ = 0, rows_ = 0, bytes_ = 0, offset_ = 0;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_LOOKAHEAD_H_
