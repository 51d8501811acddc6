# Cortex-M7 with a double-precision FPU.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_cortex_m_toolchain(mps2-an500 "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard")
