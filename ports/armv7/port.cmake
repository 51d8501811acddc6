# Default if: defined(__arm__) && defined(__ARM_FP) && !defined(__ARM_BIG_ENDIAN) && (__ARM_ARCH_PROFILE == 'A' || (__ARM_ARCH == 6 && defined(__linux__)))
#
# 32-bit ARM. `vfpv4` is for Cortex-A7 and later. `neon` is for Cortex-A8 and A9, which have no FMA,
# and need not convert fp16.

# The -mcpu takes the place of a parent project's, which would conflict with the -march.
set(armv7 -mcpu=generic -march=armv7-a -mtune=cortex-a7)
set(neon_flags "")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(TRANSFORM armv7 REPLACE =generic =generic-armv7-a)
  # Scheduling before register allocation makes a full tile spill.
  set(neon_flags -fno-schedule-insns -mfp16-format=ieee)
endif()

# The compilers of 32-bit Raspberry Pi OS build for ARMv6 on every Pi. Such a program must still run
# on a Pi Zero, so only the NEON levels are ARMv7 code.
softhalf_target_has(is_armv6 "__ARM_ARCH == 6")
if(is_armv6)
  softhalf_add_level(scalar DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
  set(SOFTHALF_DEFAULT_LEVELS scalar vfpv4)
  list(APPEND neon_flags ${armv7})
else()
  set(SOFTHALF_DEFAULT_LEVELS vfpv4)
  set(SOFTHALF_PORT_FLAGS ${armv7} -mfpu=vfpv3-d16)
endif()

# NEON only estimates quotients and roots. The second keeps Highway from turning on VFPv4 by itself.
set(neon SOFTHALF_SCALAR_DIVIDE=1 TOOLCHAIN_MISS_SYS_AUXV_H)
# Highway leaves out these CPUs for the sake of operations that softhalf does not use.
softhalf_add_level(neon FLAGS ${neon_flags} -mfpu=neon
                   DEFINITIONS ${neon} HWY_BROKEN_ARM7_WITHOUT_VFP4=0)
softhalf_add_level(vfpv4 FLAGS ${neon_flags} -mfpu=neon-vfpv4
                   DEFINITIONS ${neon} SOFTHALF_HARDWARE_FP16=1)
