# IBM Z, which is big-endian.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(s390x s390x-linux-gnu qemu-s390x "")
