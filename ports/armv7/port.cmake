# Default if: defined(__arm__) && __ARM_ARCH >= 7 && __ARM_ARCH_PROFILE == 'A' && defined(__ARM_FP) && !defined(__ARM_BIG_ENDIAN)
#
# 32-bit ARM with NEON. `vfpv4` is for Cortex-A7 and later. `neon` is for Cortex-A8 and A9, which
# have no FMA, and need not convert fp16.
set(SOFTHALF_DEFAULT_LEVELS vfpv4)
set(SOFTHALF_PORT_FLAGS -march=armv7-a -mtune=cortex-a7 -mfpu=vfpv3-d16)
# NEON only estimates quotients and roots. The second keeps Highway from turning on VFPv4 by itself.
set(SOFTHALF_PORT_DEFINITIONS SOFTHALF_SCALAR_DIVIDE=1 TOOLCHAIN_MISS_SYS_AUXV_H)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before register allocation makes a full tile spill.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-schedule-insns -mfp16-format=ieee)
endif()
# Highway leaves out these CPUs for the sake of operations that softhalf does not use.
softhalf_add_level(neon FLAGS -mfpu=neon DEFINITIONS HWY_BROKEN_ARM7_WITHOUT_VFP4=0)
softhalf_add_level(vfpv4 FLAGS -mfpu=neon-vfpv4 DEFINITIONS SOFTHALF_HARDWARE_FP16=1)
