# Cortex-M4 with its single-precision FPU.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_cortex_m_toolchain(mps2-an386 "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
