# 32-bit ARM with NEON: Raspberry Pi 2. For a BeagleBone or a Zynq, add -DSOFTHALF_LEVELS=neon.
# The port turns NEON on for its kernels alone, so that a CPU without it gets a status.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(armv7l arm-linux-gnueabihf qemu-arm "-march=armv7-a -mfpu=vfpv3-d16")
