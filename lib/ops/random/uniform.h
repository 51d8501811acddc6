// The upper end of a uniform fill, which is open.
#ifndef SOFTHALF_OPS_RANDOM_UNIFORM_H_
#define SOFTHALF_OPS_RANDOM_UNIFORM_H_

#include "softhalf/random.h"
#include "spec/formats.h"

namespace softhalf::op {

static inline float Nearest(softhalf_dtype dtype, float x) {
  if (dtype == SOFTHALF_FP32) return x;
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(spec_narrow_bf16(x))
                                : spec_widen_fp16(spec_narrow_fp16(x));
}

// The largest value of a type below x.
static inline float Below(softhalf_dtype dtype, float x) {
  if (Nearest(dtype, x) < x) return Nearest(dtype, x);
  const auto step = [](uint32_t bits, uint32_t sign) {
    return bits == 0 ? sign + 1 : bits < sign ? bits - 1 : bits + 1;
  };
  if (dtype == SOFTHALF_FP32) return spec_float(step(spec_bits(x), SPEC_SIGN));
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(step(spec_narrow_bf16(x), 0x8000))
                                : spec_widen_fp16(step(spec_narrow_fp16(x), 0x8000));
}

// The most that a fill may give. It is +Inf for a normal distribution.
static inline float HighestOf(const softhalf_random_args& args) {
  if (args.distribution == SOFTHALF_NORMAL) return spec_float(SPEC_INFINITY);
  const float below = Below(args.y.dtype, args.b), lowest = Nearest(args.y.dtype, args.a);
  return below > lowest ? below : lowest;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_RANDOM_UNIFORM_H_
