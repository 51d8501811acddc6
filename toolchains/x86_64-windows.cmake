# 64-bit Windows, by MinGW-w64. The programs run under Wine.
include(${CMAKE_CURRENT_LIST_DIR}/common/gnu.cmake)
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
softhalf_gnu_compilers(x86_64-w64-mingw32 "")
find_program(SOFTHALF_WINE wine)
if(SOFTHALF_WINE)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/wine/run.sh ${CMAKE_BINARY_DIR}/wine)
endif()
