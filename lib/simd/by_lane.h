// Products of whole vectors with single values of a row.
#ifndef SOFTHALF_SIMD_BY_LANE_H_
#define SOFTHALF_SIMD_BY_LANE_H_

#include "simd/vector.h"

#if defined(__ARM_NEON) && !SOFTHALF_ONE_LANE && HWY_TARGET != HWY_EMU128
#define SOFTHALF_MULTIPLIES_BY_LANE 1
#else
#define SOFTHALF_MULTIPLIES_BY_LANE 0
#endif

namespace softhalf::SOFTHALF_LEVEL {

// Four adjacent floats. NEON loads them once, and multiplies by a lane at no cost.
class LaneFactors {
 public:
  static constexpr size_t kCount = 4;

  LaneFactors() = default;

#if SOFTHALF_MULTIPLIES_BY_LANE
  SOFTHALF_INLINE explicit LaneFactors(const float* from) : lanes_(vld1q_f32(from)) {}

  // AddProduct(sum, x, factor i), for a constant i.
  template <bool kExact>
  SOFTHALF_INLINE Floats AddProduct(Floats sum, Floats x, size_t i) const {
    if (i < 2) return i == 0 ? Add<kExact, 0>(sum, x) : Add<kExact, 1>(sum, x);
    return i == 2 ? Add<kExact, 2>(sum, x) : Add<kExact, 3>(sum, x);
  }

 private:
  template <bool kExact, int kLane>
  SOFTHALF_INLINE Floats Add(Floats sum, Floats x) const {
#if defined(__aarch64__)
    return kExact ? Floats(vfmaq_laneq_f32(sum.raw, x.raw, lanes_, kLane))
                  : sum + Floats(vmulq_laneq_f32(x.raw, lanes_, kLane));
#else  // VFMA has no such form. VMLA rounds its product, and the sticky flags tell if that matters.
    return Floats(vmlaq_lane_f32(
        sum.raw, x.raw, kLane < 2 ? vget_low_f32(lanes_) : vget_high_f32(lanes_), kLane % 2));
#endif
  }

  float32x4_t lanes_;
#else
  SOFTHALF_INLINE explicit LaneFactors(const float* from) : from_(from) {}

  template <bool kExact>
  SOFTHALF_INLINE Floats AddProduct(Floats sum, Floats x, size_t i) const {
    return SOFTHALF_LEVEL::AddProduct<kExact>(sum, x, Splat(from_[i]));
  }

 private:
  const float* from_;
#endif
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_BY_LANE_H_
