// One row times packed weights. A single load brings a row of a group, and the row of A serves by
// lane. FMLAL and BFMLAL, where the level has them, widen as they multiply, and round as FMLA does.
#ifndef SOFTHALF_PORTS_ARM64_PACKED_GEMV_H_
#define SOFTHALF_PORTS_ARM64_PACKED_GEMV_H_

#include <arm_neon.h>

namespace softhalf::SOFTHALF_LEVEL {

class PackedGemv {
 public:
  static constexpr size_t kCols = kGroupLines;

  static bool Takes(const GemmOperand& a, const GemmOperand& b, size_t rows) {
    const bool is_packed =
        b.line_stride == 1 && b.k_stride == kGroupLines && b.group_stride != kGroupLines;
    return rows == 1 && a.dtype == b.dtype && a.dtype != SOFTHALF_FP32 && a.k_stride == 1 &&
           is_packed;
  }

  static void Run(const RowByColumns& job, float* totals) {
    job.a.dtype == SOFTHALF_BF16 ? RunAs<SOFTHALF_BF16>(job, totals)
                                 : RunAs<SOFTHALF_FP16>(job, totals);
  }

 private:
  static constexpr size_t kOctets = kCols / 8;

  // The sums of each eight columns: the two halves or, from BFMLAL, the even and the odd ones.
  using Sums = float32x4x2_t[kOctets];

#if defined(SOFTHALF_ARM64_FMLAL)
  static constexpr bool kHasFmlal = true;

  template <softhalf_dtype kDtype, int kLane>
  static SOFTHALF_INLINE void AddProducts(uint16x8_t b, uint16x8_t a, float32x4_t (&pair)[2]) {
    if constexpr (kDtype == SOFTHALF_BF16) {
      const bfloat16x8_t x = vreinterpretq_bf16_u16(b), y = vreinterpretq_bf16_u16(a);
      pair[0] = vbfmlalbq_laneq_f32(pair[0], x, y, kLane);
      pair[1] = vbfmlaltq_laneq_f32(pair[1], x, y, kLane);
    } else {
      const float16x8_t x = vreinterpretq_f16_u16(b), y = vreinterpretq_f16_u16(a);
      pair[0] = vfmlalq_laneq_low_f16(pair[0], x, y, kLane);
      pair[1] = vfmlalq_laneq_high_f16(pair[1], x, y, kLane);
    }
  }
#else
  static constexpr bool kHasFmlal = false;

  template <softhalf_dtype kDtype>
  static SOFTHALF_INLINE float32x4_t WidenHalf(uint16x8_t x, bool is_upper) {
    if (kDtype == SOFTHALF_BF16)
      return vreinterpretq_f32_u32(is_upper ? vshll_high_n_u16(x, 16)
                                            : vshll_n_u16(vget_low_u16(x), 16));
    const float16x8_t halves = vreinterpretq_f16_u16(x);
    return is_upper ? vcvt_high_f32_f16(halves) : vcvt_f32_f16(vget_low_f16(halves));
  }

  template <softhalf_dtype kDtype, int kLane>
  static SOFTHALF_INLINE void AddProducts(uint16x8_t b, uint16x8_t a, float32x4_t (&pair)[2]) {
    const float32x4_t factors = WidenHalf<kDtype>(a, kLane >= 4);
    pair[0] = vfmaq_laneq_f32(pair[0], WidenHalf<kDtype>(b, false), factors, kLane % 4);
    pair[1] = vfmaq_laneq_f32(pair[1], WidenHalf<kDtype>(b, true), factors, kLane % 4);
  }
#endif

  // Adds a row of B times one lane of `a`.
  template <softhalf_dtype kDtype, int kLane>
  static SOFTHALF_INLINE void AddRow(const uint16_t*& b, uint16x8_t a, Sums& sums) {
    Prefetch(b, 32 * kCacheLine);
#if defined(__clang__) || __GNUC__ >= 10
    const uint16x8x4_t row = vld1q_u16_x4(b);
#else  // It has no intrinsic for that instruction.
    const uint16x8x4_t row = {
        {vld1q_u16(b), vld1q_u16(b + 8), vld1q_u16(b + 16), vld1q_u16(b + 24)}};
#endif
    b += kCols;
    asm("" : "+r"(b));  // or the optimiser would trade the post-increment for an add
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kOctets; ++v) AddProducts<kDtype, kLane>(row.val[v], a, sums[v].val);
  }

  template <softhalf_dtype kDtype, int kLane = 0>
  static SOFTHALF_INLINE void AddRows(const uint16_t*& b, uint16x8_t a, Sums& sums) {
    AddRow<kDtype, kLane>(b, a, sums);
    if constexpr (kLane < 7) AddRows<kDtype, kLane + 1>(b, a, sums);
  }

  template <softhalf_dtype kDtype>
  static void RunAs(const RowByColumns& job, float* totals) {
    const auto* const a = reinterpret_cast<const uint16_t*>(job.a.Element(job.row, 0));
    const auto* b = reinterpret_cast<const uint16_t*>(job.b.Element(job.col, 0));
    for (size_t k = 0; k < job.depth;) {
      Sums sums;
      SOFTHALF_UNROLL
      for (float32x4x2_t& pair : sums) pair.val[0] = pair.val[1] = vdupq_n_f32(0);
      const size_t end = Min(k + kRun, job.depth);
      for (; k + 8 <= end; k += 8) AddRows<kDtype>(b, vld1q_u16(a + k), sums);
      for (; k < end; ++k) AddRow<kDtype, 0>(b, vld1q_dup_u16(a + k), sums);
      SOFTHALF_UNROLL
      for (size_t v = 0; v < 2 * kOctets; ++v) {
        const float32x4x2_t pair = sums[v / 2];
        const float32x4_t ordered = kHasFmlal && kDtype == SOFTHALF_BF16
                                        ? vzipq_f32(pair.val[0], pair.val[1]).val[v % 2]
                                        : pair.val[v % 2];
        vst1q_f32(totals + 4 * v, vld1q_f32(totals + 4 * v) + ordered);
      }
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_ARM64_PACKED_GEMV_H_
