// While it lives, this thread rounds another way, flushes subnormals, and traps where the CPU can.
#ifndef SOFTHALF_TESTS_SUPPORT_HOSTILE_FP_MODE_H_
#define SOFTHALF_TESTS_SUPPORT_HOSTILE_FP_MODE_H_

#include <fenv.h>

#include <cstdint>

namespace test {

struct FpSettings {
  int rounding = FE_UPWARD;
  bool flushes = true;
  int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;
};

class HostileFpMode {
 public:
  explicit HostileFpMode(const FpSettings& settings = {}) : rounding_(settings.rounding) {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
    fesetround(rounding_);
    if (settings.flushes) SetControl(Control() | kFlushBits);
#if defined(__GLIBC__)
    feenableexcept(settings.traps);
#endif
#if defined(__SSE2__)
    constexpr uintptr_t kSubnormalOperandMask = 0x100;  // an exception that <fenv.h> lacks
    if (settings.traps == FE_ALL_EXCEPT) SetControl(Control() & ~kSubnormalOperandMask);
#endif
    control_ = Control();
  }
  ~HostileFpMode() { fesetenv(&saved_); }
  HostileFpMode(const HostileFpMode&) = delete;
  HostileFpMode& operator=(const HostileFpMode&) = delete;

  bool IsIntact() const { return fegetround() == rounding_ && Control() == control_; }

 private:
  // The control register, without its sticky flags.
#if defined(__SSE2__)
  static constexpr uintptr_t kFlushBits = 0x8040;
  static uintptr_t Control() { return __builtin_ia32_stmxcsr() & ~0x3FU; }
  static void SetControl(uintptr_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr uintptr_t kFlushBits = 0x7 << 24;  // with default NaN and the other fp16 format
  static uintptr_t Control() {
    uintptr_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void SetControl(uintptr_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#elif defined(__ARM_FP)
  static constexpr uintptr_t kFlushBits = 0x7 << 24;
  static uintptr_t Control() {
    uintptr_t bits = 0;
    asm volatile("vmrs %0, fpscr" : "=r"(bits));
    return bits & 0x07FFFF00;
  }
  static void SetControl(uintptr_t bits) { asm volatile("vmsr fpscr, %0" : : "r"(bits)); }
#else
  static constexpr uintptr_t kFlushBits = 0;
  static uintptr_t Control() { return 0; }
  static void SetControl(uintptr_t /*bits*/) {}
#endif

  int rounding_;
  fenv_t saved_;
  uintptr_t control_;
};

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_HOSTILE_FP_MODE_H_
