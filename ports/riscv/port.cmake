# Default if: __riscv_xlen == 64 && defined(__riscv_float_abi_double) && defined(__linux__) && __clang_major__ >= 19
#
# 64-bit RISC-V. `rvv` is for version 1.0 of the vector extension, with registers of any length.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "The riscv port needs Clang 19 or later. With ${CMAKE_CXX_COMPILER}, choose "
                      "the generic port.")
endif()
set(SOFTHALF_PORT_FLAGS -march=rv64gc)
softhalf_add_level(scalar DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
# Highway's own RVV target is turned off, which leaves its portable one, of 128 bits.
softhalf_add_level(rvv TARGET HWY_EMU128 FLAGS -march=rv64gcv
                   DEFINITIONS HWY_DISABLED_TARGETS=HWY_RVV SOFTHALF_PORT_VECTORS="fixed_vectors.h")
