# 32-bit x86 with SSE2. The x87 unit keeps excess precision, so it cannot give the same bits.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(i686 i686-linux-gnu qemu-i386 "-msse2 -mfpmath=sse")
