if(MSVC)
  message(FATAL_ERROR "On Windows, build softhalf with MinGW-w64. An MSVC program can call its DLL: "
                      "see docs/platforms.md.")
elseif(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "softhalf needs GCC or Clang, not ${CMAKE_CXX_COMPILER_ID}")
endif()
set(oldest_GNU 7.5)
set(oldest_Clang 9)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "softhalf needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, or a later one. "
                      "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# GCC 7 sees shadowing between a lambda and its caller, and unrolls loops only at -O3.
set(SOFTHALF_GCC7 $<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,8>>)

# Adds options that override a parent project's, by coming later on the command line. They go in as
# one group, since CMake would drop any single one that the parent has used too.
function(softhalf_force_options target)
  list(JOIN ARGN " " group)
  target_compile_options(${target} PRIVATE "SHELL:${group}")
endfunction()

# For every target of this project. None takes part in link-time optimisation, which could mix code
# from different levels or flags.
function(softhalf_set_common_flags target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF C_EXTENSIONS OFF C_STANDARD 99
                        INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  target_compile_features(${target} PRIVATE cxx_std_17)
  softhalf_force_options(${target}
    -fno-fast-math -fno-unsafe-math-optimizations -fno-finite-math-only -fno-associative-math
    -fno-reciprocal-math -fsigned-zeros -ffp-contract=off -fno-math-errno
    $<$<CXX_COMPILER_ID:GNU>:-fno-single-precision-constant> -fno-lto
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi> $<${SOFTHALF_GCC7}:-Wno-shadow>
    $<$<BOOL:${SOFTHALF_WERROR}>:-Werror>)
endfunction()

# For the CPU's libraries, which are built for the port's oldest CPU. Further arguments are options,
# which the port's may override.
function(softhalf_set_library_flags target)
  softhalf_set_common_flags(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  softhalf_force_options(${target} -fno-exceptions -fno-rtti ${ARGN} ${SOFTHALF_PORT_FLAGS})
endfunction()

# Linked with -ffast-math, -funsafe-math-optimizations or -Ofast, a shared object would get start-up
# code that turns on flush-to-zero in every process that loads it.
function(softhalf_keep_fp_mode target)
  target_link_options(${target} PRIVATE "SHELL:-O2 -fno-fast-math -fno-unsafe-math-optimizations")
endfunction()

# For a shared library.
function(softhalf_set_shared_flags target)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${SOFTHALF_SOVERSION})
  softhalf_keep_fp_mode(${target})
endfunction()

# An executable that uses the library. All go to the top of the build folder.
function(softhalf_add_program target)
  add_executable(${target} ${ARGN})
  softhalf_set_common_flags(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE softhalf::softhalf)
  if(SOFTHALF_QEMU_MACHINE)
    softhalf_link_for_board(${target} ${SOFTHALF_QEMU_MACHINE})
  endif()
endfunction()
