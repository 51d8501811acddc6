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
