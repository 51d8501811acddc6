# A parent project in C alone, without a version or a build type, and with risky directory settings.
cmake_minimum_required(VERSION 3.18)
project(app C)
include(CTest)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_UNITY_BUILD ON)
# The first three are among softhalf's own options, and CMake keeps only the first of two alike.
add_compile_options(-O2 -ffp-contract=off -mavx2 -Ofast -ffast-math -ffp-contract=fast -march=native)
# Not for the app, where it would change the hyperparameters.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsingle-precision-constant>)
add_link_options(-ffast-math)
foreach(header ours/port.h vendor/hwy/highway.h)
  file(WRITE ${PROJECT_BINARY_DIR}/${header} "#error softhalf has included its parent's ${header}\n")
endforeach()
include_directories(${PROJECT_BINARY_DIR}/ours ${PROJECT_BINARY_DIR}/vendor)

if(SOFTHALF_SOURCE)
  add_subdirectory(${SOFTHALF_SOURCE} softhalf)
  link_libraries(softhalf::softhalf)
else()
  enable_language(CXX)  # as softhalf must
endif()
add_executable(app ../app/digests.c ../app/main.c)
