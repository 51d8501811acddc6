#include "loops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {

void CopySpan(const Source x, const Target y, size_t count) {
  if (x.dtype != y.dtype || Flushes(y.flags)) {
    ForEachStrip(count, [&](size_t i, size_t width)
                            SOFTHALF_INLINE_LAMBDA { y.Write(x.Read(i, width), i, width); });
  } else if (x.data != y.data) {
    __builtin_memcpy(y.data, x.data, count * SizeOf(y.dtype));
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
