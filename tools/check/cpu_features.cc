#include "cpu_features.h"

#include <stdio.h>
#include <string.h>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include "softhalf/cpu.h"

namespace check {
namespace {

void Print(const char* feature, bool present) {
  if (present) printf(" %s", feature);
}

}  // namespace

bool UseLevel(const char* name) {
  softhalf_cap_level(name);
  return softhalf_level() != nullptr && strcmp(softhalf_level(), name) == 0;
}

void PrintCpuFeatures() {
  printf("cpu: %d-bit", static_cast<int>(8 * sizeof(void*)));
  Print("big-endian", __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
#if defined(__x86_64__) || defined(__i386__)
  Print("sse2", __builtin_cpu_supports("sse2"));
  Print("ssse3", __builtin_cpu_supports("ssse3"));
  Print("sse4.2", __builtin_cpu_supports("sse4.2"));
  Print("avx", __builtin_cpu_supports("avx"));
  Print("avx2", __builtin_cpu_supports("avx2"));
  Print("fma", __builtin_cpu_supports("fma"));
  Print("avx512f", __builtin_cpu_supports("avx512f"));
#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
  const auto has = [](int bit) { return ((getauxval(AT_HWCAP) >> bit) & 1) != 0; };
#if defined(__aarch64__)
  Print("neon", has(1));
  Print("fp16-arithmetic", has(10));
  Print("sve", has(22));
  unsigned long id = 0;
  if (has(11)) asm volatile("mrs %0, midr_el1" : "=r"(id));
  printf(", core %08lx", id);
#else
  Print("vfp", has(6));
  Print("vfpv3", has(13));
  Print("vfpv4", has(16));
  Print("neon", has(12));
#endif
#elif defined(__ARM_FP)
  Print("fpu", true);
  Print("double-precision", (__ARM_FP & 8) != 0);
#elif defined(__arm__)
  Print("software-float", true);
#endif
  printf("\n");
}

}  // namespace check
