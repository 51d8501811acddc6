# Default if: defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#
# ARMv8.0, but for `fmlal`: a Raspberry Pi 4 lacks even the crypto extension. The -mcpu takes
# the place of a parent project's, which would conflict with the -march.
set(SOFTHALF_PORT_FLAGS -mcpu=generic -march=armv8-a -mtune=cortex-a53)
# Keeps Highway from turning on extensions by itself, for a dispatch that is not used.
set(SOFTHALF_PORT_DEFINITIONS TOOLCHAIN_MISS_SYS_AUXV_H)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before register allocation makes a full tile spill, unless it counts registers.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-schedule-insns)
endif()
set(neon SOFTHALF_HARDWARE_FP16=1 SOFTHALF_KERNELS_FUSE=1)
softhalf_add_level(neon DEFINITIONS ${neon})
softhalf_add_level(a53 DEFINITIONS ${neon} SOFTHALF_ARM64_A53 INHERITS neon REBUILDS gemm)
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 11)
  softhalf_add_level(fmlal FLAGS -mcpu=cortex-a55+fp16fml+bf16 -march=armv8.2-a+fp16fml+bf16
                     DEFINITIONS ${neon} SOFTHALF_ARM64_FMLAL INHERITS neon REBUILDS gemm)
endif()
