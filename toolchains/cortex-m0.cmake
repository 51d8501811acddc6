# Cortex-M0 and M0+, with software floating point.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_cortex_m_toolchain(mps2-an385 "-mcpu=cortex-m0 -mfloat-abi=soft")
