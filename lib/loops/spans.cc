#include "loops/spans.h"

namespace softhalf::SOFTHALF_LEVEL {

void CopyBytes(const void* from, void* to, size_t bytes) {
#if SOFTHALF_HAS_TWIN && defined(__ARM_NEON)
  for (; bytes >= 256; bytes -= 256) {
    asm volatile(".rept 8\n vld1.8 {d0-d3}, [%0]!\n vst1.8 {d0-d3}, [%1]!\n .endr"
                 : "+r"(from), "+r"(to)
                 :
                 : "q0", "q1", "memory");
  }
#endif
  if (bytes > 0) __builtin_memcpy(to, from, bytes);
}

void CopySpan(const Source x, const Target y, size_t count) {
  if (x.dtype != y.dtype || Flushes(y.flags)) {
    ForEachStrip(count, [&](size_t i, size_t width)
                            SOFTHALF_INLINE_LAMBDA { y.Write(x.Read(i, width), i, width); });
  } else if (x.data != y.data) {
    __builtin_memcpy(y.data, x.data, count * SizeOf(y.dtype));
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
