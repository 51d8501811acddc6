#ifndef SOFTHALF_PORT_H_
#define SOFTHALF_PORT_H_

#include <cpuid.h>
#include <string.h>

#include "simd/compiler.h"
#include "simd/tuning.h"

#if defined(__AVX__) && !defined(__AVX2__)
#define SOFTHALF_PORT_TILE "avx_tile.h"
#endif
#if defined(SOFTHALF_X86_BF16_DOT)
#define SOFTHALF_PORT_GEMM "bf16_dot.h"
#endif
#define SOFTHALF_PORT_STICKY_FLAGS "mxcsr_flags.h"

namespace softhalf::port {

// Writing MXCSR is slow, so it is left alone when the caller's mode is the default already.
class FpMode {
 public:
  SOFTHALF_INLINE FpMode() {
    asm volatile("stmxcsr %0" : "=m"(saved_));
    if (IsUnusual()) Set(kDefault);
  }
  SOFTHALF_INLINE ~FpMode() {
    if (IsUnusual()) Set(saved_);
  }
  FpMode(const FpMode&) = delete;
  FpMode& operator=(const FpMode&) = delete;

 private:
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kStickyFlags = 0x3F;

  SOFTHALF_INLINE bool IsUnusual() const { return (saved_ & ~kStickyFlags) != kDefault; }
  static SOFTHALF_INLINE void Set(unsigned mode) {
    asm volatile("ldmxcsr %0" : : "m"(mode) : "memory");
  }

  unsigned saved_;
};

static inline bool CanRun(const char* level) {
  unsigned eax = 0, ebx = 0, basic = 0, legacy = 0, extended = 0, unused = 0, saved_state = 0;
  __get_cpuid(1, &eax, &ebx, &basic, &legacy);
  __get_cpuid_count(7, 0, &eax, &extended, &ebx, &unused);
  unsigned newest = 0;
  __get_cpuid_count(7, 1, &newest, &ebx, &eax, &unused);
  constexpr unsigned kAvx512Bf16 = 1U << 5;
  if ((basic & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(saved_state), "=d"(unused) : "c"(0));
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };

  // Each level needs all that the ones before it do.
  const struct {
    const char* name;
    bool present;
  } levels[] = {
      {"sse2", has(legacy, bit_SSE2)},
      {"ssse3", has(basic, bit_SSE3 | bit_SSSE3)},
      {"sse4", has(basic, bit_SSE4_1 | bit_SSE4_2)},
      {"avx", has(saved_state, 0x6) && has(basic, bit_AVX)},
      {"avx2", has(basic, bit_FMA | bit_F16C) && has(extended, bit_AVX2 | bit_BMI | bit_BMI2)},
      {"avx512", has(saved_state, 0xE6) && has(extended, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ |
                                                             bit_AVX512BW | bit_AVX512CD)},
      {"avx512bf16", has(newest, kAvx512Bf16)},
  };
  for (const auto& candidate : levels) {
    if (!candidate.present) break;
    if (strcmp(candidate.name, level) == 0) return true;
  }
  return false;
}

// On AMD's cores VDPBF16PS has twice the rate of FMA. On Intel's it has no more.
static inline bool IsFaster(const char* level) {
  unsigned eax = 0, vendor = 0, ecx = 0, edx = 0;
  __get_cpuid(0, &eax, &vendor, &ecx, &edx);
  return strcmp(level, "avx512bf16") != 0 || vendor == signature_AMD_ebx;
}

constexpr Tuning kTuning = [] {
  Tuning tuning;
#if defined(__i386__)  // 8 vector registers
  tuning.tile_rows = 2;
  tuning.tile_vectors = 2;
  tuning.sweep_rows = 2;
  tuning.transposing_sweep_rows = 2;
#elif defined(__AVX512F__)
  tuning.tile_rows = 12;
  tuning.tile_vectors = 2;
  tuning.convolution_rows = 6;
  tuning.block_cols = 256;
  tuning.sweep_rows = 6;
  tuning.transposing_sweep_rows = 8;
  tuning.streamed_rows = 192;
#elif defined(__AVX2__)
  tuning.tile_rows = 6;
  tuning.tile_vectors = 2;
  tuning.block_cols = 192;
  tuning.sweep_rows = 6;
  tuning.transposing_sweep_rows = 8;
  tuning.streamed_rows = 192;
#elif defined(__AVX__)
  tuning.tile_rows = 6;
  tuning.convolution_vectors = 2;
  tuning.convolution_lanes = 8;
  tuning.block_cols = 128;
#else  // A broadcast costs a shuffle, so each serves more vectors.
  tuning.tile_rows = 3;
  tuning.tile_vectors = 3;
  tuning.block_cols = 144;
#endif
  return tuning;
}();

}  // namespace softhalf::port

#endif  // SOFTHALF_PORT_H_
