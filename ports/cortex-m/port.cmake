# Default if: __ARM_ARCH_PROFILE == 'M'
#
# Microcontrollers, with or without an FPU.
option(SOFTHALF_CORTEX_M_FAST "On a core with an FPU, put speed before small code and a small stack" OFF)
set(SOFTHALF_PORT_FLAGS -fno-unwind-tables -fno-asynchronous-unwind-tables)
if(NOT SOFTHALF_CORTEX_M_FAST)
  list(APPEND SOFTHALF_PORT_FLAGS -Os)
  set(SOFTHALF_PORT_COMPACT ON)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before register allocation makes a full tile spill. Moving expressions to their
  # uses makes it copy its sums around.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-schedule-insns -fno-tree-ter)
endif()
softhalf_add_level(scalar DEFINITIONS HWY_COMPILE_ONLY_SCALAR SOFTHALF_KERNELS_FUSE=1)

softhalf_target_has(has_mve "defined(__ARM_FEATURE_MVE)")
if(has_mve AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # With MVE on, GNU as 2.40 takes the conditional `vcvtne` for a vector instruction, and refuses it.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-if-conversion2)
  # GCC moves scalar arithmetic to Helium, although that flushes subnormals.
  list(APPEND SOFTHALF_PORT_FLAGS -fno-tree-loop-vectorize -fno-tree-slp-vectorize)
elseif(has_mve)
  list(APPEND SOFTHALF_PORT_FLAGS -fno-vectorize -fno-slp-vectorize)
endif()

softhalf_target_has(has_helium "__ARM_FEATURE_MVE & 2")
if(has_helium AND SOFTHALF_CORTEX_M_FAST)
  softhalf_add_level(helium DEFINITIONS HWY_COMPILE_ONLY_SCALAR SOFTHALF_CORTEX_M_HELIUM)
  set(SOFTHALF_DEFAULT_LEVELS helium)
endif()
