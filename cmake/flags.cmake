if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "softhalf needs GCC or Clang, not ${CMAKE_CXX_COMPILER_ID}")
endif()

# For every target of this project. Target options follow CMAKE_CXX_FLAGS on the command line, so
# these undo a parent's -ffast-math.
function(softhalf_set_common_flags target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF C_EXTENSIONS OFF C_STANDARD 99)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_options(${target} PRIVATE
    -fno-fast-math -fno-unsafe-math-optimizations -fno-finite-math-only -fno-associative-math
    -fno-reciprocal-math -fsigned-zeros -ffp-contract=off -fno-math-errno
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi> $<$<BOOL:${SOFTHALF_WERROR}>:-Werror>)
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
