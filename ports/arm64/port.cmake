# Default if: defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#
# ARMv8.0 and nothing later: a Raspberry Pi 4 lacks even the crypto extension. The -mcpu takes
# the place of a parent project's, which would conflict with the -march.
set(SOFTHALF_PORT_FLAGS -mcpu=generic -march=armv8-a -mtune=cortex-a53)
# Keeps Highway from turning on extensions by itself, for a dispatch that is not used.
set(SOFTHALF_PORT_DEFINITIONS TOOLCHAIN_MISS_SYS_AUXV_H)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before register allocation makes a full tile spill, unless it counts registers.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-schedule-insns)
endif()
softhalf_add_level(neon DEFINITIONS SOFTHALF_HARDWARE_FP16=1 SOFTHALF_KERNELS_FUSE=1)
