// The sticky exception flags of SSE.
#ifndef SOFTHALF_PORTS_X86_MXCSR_FLAGS_H_
#define SOFTHALF_PORTS_X86_MXCSR_FLAGS_H_

namespace softhalf::SOFTHALF_LEVEL {

struct StickyFlags {
  static constexpr uint32_t kOutOfRange = 0x18;  // overflow and underflow

  static SOFTHALF_INLINE uint32_t Read() {
    uint32_t status;
    asm volatile("stmxcsr %0" : "=m"(status) : : "memory");
    return status;
  }
  static SOFTHALF_INLINE void Write(uint32_t status) {
    asm volatile("ldmxcsr %0" : : "m"(status) : "memory");
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_X86_MXCSR_FLAGS_H_
