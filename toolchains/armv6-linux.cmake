# Raspberry Pi 1 and Zero. Debian's hard-float libc needs ARMv7, so this uses the soft-float ABI, with
# VFP instructions. docs/cross-compiling.md shows how to use Raspberry Pi OS's sysroot instead.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(armv6l arm-linux-gnueabi qemu-arm
                         "-marm -march=armv6 -mfpu=vfp -mfloat-abi=softfp")
