# WebAssembly with WASI, by Clang. The programs run under node. For the WASI SDK, set
# CMAKE_C_COMPILER, CMAKE_CXX_COMPILER and CMAKE_SYSROOT.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
set(CMAKE_SYSTEM_NAME Generic)  # CMake knows WASI only from 3.31
set(CMAKE_SYSTEM_PROCESSOR wasm32)
softhalf_prefer_clang()
softhalf_gnu_compilers(wasm32-wasi "-D_WASI_EMULATED_PROCESS_CLOCKS")
string(APPEND CMAKE_CXX_FLAGS_INIT " -fno-exceptions")  # WASI's C++ library has none
# With the stack first, an overflow traps. Otherwise it would overwrite the program's data.
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-Wl,--stack-first,-z,stack-size=1048576 -lwasi-emulated-process-clocks")
set(CMAKE_EXECUTABLE_SUFFIX_C .wasm)
set(CMAKE_EXECUTABLE_SUFFIX_CXX .wasm)
find_program(SOFTHALF_NODE node)
if(SOFTHALF_NODE)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${SOFTHALF_NODE} --no-warnings ${CMAKE_CURRENT_LIST_DIR}/wasi/run.mjs)
endif()
