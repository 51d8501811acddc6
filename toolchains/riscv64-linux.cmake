# 64-bit RISC-V, without vectors.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_linux_toolchain(riscv64 riscv64-linux-gnu qemu-riscv64 "-march=rv64gc")
