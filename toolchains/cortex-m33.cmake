# Cortex-M33 with its single-precision FPU, as in the RP2350 and the nRF5340.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_cortex_m_toolchain(mps2-an505 "-mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard")
