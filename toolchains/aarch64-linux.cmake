# 64-bit ARM: Raspberry Pi 3 and 4, Jetson Nano, and later boards.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(aarch64 aarch64-linux-gnu qemu-aarch64 "-march=armv8-a")
