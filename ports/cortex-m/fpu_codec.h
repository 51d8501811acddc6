// The FPU of a Cortex-M4F or M7 converts fp16 itself. FpMode has chosen the IEEE format.
#ifndef SOFTHALF_PORTS_CORTEX_M_FPU_CODEC_H_
#define SOFTHALF_PORTS_CORTEX_M_FPU_CODEC_H_

#include "../armv7/vfp_codec.h"

namespace softhalf::SOFTHALF_LEVEL {

struct PortCodec : VfpCodec {
  static SOFTHALF_INLINE Floats WidenFp16(Halves x) {
    float value = spec_float(hn::GetLane(x));
    asm("vcvtb.f32.f16 %0, %0" : "+t"(value));
    return Splat(value);
  }

  static SOFTHALF_INLINE Halves NarrowFp16(Floats x) {
    float value = hn::GetLane(x);
    asm("vcvtb.f16.f32 %0, %0" : "+t"(value));
    return OneHalf(spec_bits(value));
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_CORTEX_M_FPU_CODEC_H_
