# macOS on Apple silicon, from another system, by Clang and LLD. Set CMAKE_OSX_SYSROOT to an SDK.
# On a Mac, no toolchain file is needed.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
softhalf_prefer_clang()
softhalf_gnu_compilers(arm64-apple-macos13 "")
find_program(CMAKE_INSTALL_NAME_TOOL NAMES llvm-install-name-tool-19 llvm-install-name-tool)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -fuse-ld=lld)
