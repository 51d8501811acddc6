# 64-bit RISC-V, with vectors where the CPU has them. The port turns them on for its kernels alone.
# It takes Clang, with the libraries of the GNU cross compiler.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
softhalf_prefer_clang()
softhalf_linux_toolchain(riscv64 riscv64-linux-gnu qemu-riscv64 "-march=rv64gc")
