// Conversions, one lane at a time.
#ifndef ODD_PORT_OWN_CODEC_H_
#define ODD_PORT_OWN_CODEC_H_

#include "entries.h"

namespace softhalf::SOFTHALF_LEVEL {

template <class ToTag, class FromTag, class Convert>
hn::Vec<ToTag> EachLane(Entry entry, hn::Vec<FromTag> x, Convert convert) {
  Note(entry);
  hn::TFromD<FromTag> from[kLanes];
  hn::TFromD<ToTag> to[kLanes];
  hn::StoreU(x, FromTag(), from);
  for (size_t i = 0; i < kLanes; ++i) to[i] = static_cast<hn::TFromD<ToTag>>(convert(from[i]));
  return hn::LoadU(ToTag(), to);
}

struct PortCodec : DefaultCodec {
  static Floats LoadBf16(const uint16_t* from) {
    return EachLane<FloatTag, HalvesTag>(kLoadBf16, hn::LoadU(HalvesTag(), from), spec_widen_bf16);
  }
  static Floats WidenFp16(Halves x) {
    return EachLane<FloatTag, HalvesTag>(kWidenFp16, x, spec_widen_fp16);
  }
  static Halves NarrowBf16(Floats x) {
    return EachLane<HalvesTag, FloatTag>(kNarrowBf16, x, spec_narrow_bf16);
  }
  static Halves NarrowFp16(Floats x) {
    return EachLane<HalvesTag, FloatTag>(kNarrowFp16, x, spec_narrow_fp16);
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // ODD_PORT_OWN_CODEC_H_
