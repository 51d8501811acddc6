# Cortex-M55 with its FPU and Helium.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_cortex_m_toolchain(mps3-an547 "-mcpu=cortex-m55 -mfloat-abi=hard")
