# What the toolchain files share. To use your own tools, set any of:
#   SOFTHALF_CROSS_PREFIX  what comes before gcc and g++, such as /opt/bin/aarch64-none-linux-gnu-
#   SOFTHALF_CPU_FLAGS     in place of the file's own
#   CMAKE_SYSROOT          the board's root file system
#   CMAKE_C_COMPILER and CMAKE_CXX_COMPILER

# Chooses a GNU cross compiler, and keeps the host's libraries out of the search.
macro(softhalf_gnu_compilers triple flags)
  if(NOT DEFINED SOFTHALF_CROSS_PREFIX)
    set(SOFTHALF_CROSS_PREFIX ${triple}-)
  endif()
  list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SOFTHALF_CROSS_PREFIX SOFTHALF_CPU_FLAGS)
  if(NOT DEFINED SOFTHALF_CPU_FLAGS)
    set(SOFTHALF_CPU_FLAGS "${flags}")
  endif()
  if(NOT CMAKE_C_COMPILER)
    set(CMAKE_C_COMPILER ${SOFTHALF_CROSS_PREFIX}gcc)
  endif()
  if(NOT CMAKE_CXX_COMPILER)
    set(CMAKE_CXX_COMPILER ${SOFTHALF_CROSS_PREFIX}g++)
  endif()
  set(CMAKE_C_COMPILER_TARGET ${triple})  # for Clang; GCC ignores it
  set(CMAKE_CXX_COMPILER_TARGET ${triple})
  set(CMAKE_C_FLAGS_INIT "${SOFTHALF_CPU_FLAGS}")
  set(CMAKE_CXX_FLAGS_INIT "${SOFTHALF_CPU_FLAGS}")

  if(NOT CMAKE_SYSROOT)
    list(APPEND CMAKE_FIND_ROOT_PATH /usr/${triple})
  endif()
  list(APPEND CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
endmacro()

# Before another macro of this file, for a target that needs Clang.
macro(softhalf_prefer_clang)
  find_program(CMAKE_C_COMPILER NAMES clang-19 clang REQUIRED)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ REQUIRED)
endmacro()

macro(softhalf_linux_toolchain processor triple qemu flags)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${processor})
  softhalf_gnu_compilers(${triple} "${flags}")
  find_program(SOFTHALF_QEMU NAMES ${qemu} ${qemu}-static)
  if(SOFTHALF_QEMU AND CMAKE_SYSROOT)
    set(CMAKE_CROSSCOMPILING_EMULATOR ${SOFTHALF_QEMU} -L ${CMAKE_SYSROOT})
  elseif(SOFTHALF_QEMU)
    set(CMAKE_CROSSCOMPILING_EMULATOR ${SOFTHALF_QEMU} -L /usr/${triple})
  endif()
endmacro()

# `machine` is the qemu board on which the examples and tests run.
macro(softhalf_cortex_m_toolchain machine flags)
  set(CMAKE_SYSTEM_NAME Generic)
  set(CMAKE_SYSTEM_PROCESSOR arm)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  softhalf_gnu_compilers(arm-none-eabi "-mthumb ${flags}")
  set(SOFTHALF_QEMU_MACHINE ${machine})
endmacro()
