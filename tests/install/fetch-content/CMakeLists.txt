# A parent project in C and C++ with shared libraries, in a debug build, and with risky global flags.
cmake_minimum_required(VERSION 3.18)
project(app VERSION 7.7 LANGUAGES C CXX)
include(CTest)
include(FetchContent)
set(BUILD_SHARED_LIBS ON)
set(CMAKE_BUILD_TYPE Debug)
set(CMAKE_CXX_STANDARD 20)
foreach(kind C CXX SHARED_LINKER)
  string(APPEND CMAKE_${kind}_FLAGS
         " -Ofast -ffast-math -funsafe-math-optimizations -march=native -flto")
endforeach()

if(SOFTHALF_SOURCE)
  FetchContent_Declare(softhalf GIT_REPOSITORY "file://${SOFTHALF_SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(softhalf)
  link_libraries(softhalf::softhalf)
endif()
add_executable(app ../app/digests.c ../app/main.c)
