# Holds the public headers and the libraries to abi.txt.

# softhalf_test_exports(<library target> [<header that this build leaves out>]...)
function(softhalf_test_exports target)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    softhalf_add_test(abi.${target} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.sh
                      ${CMAKE_READELF} $<TARGET_FILE:${target}> ${ARGN})
  endif()
endfunction()

separate_arguments(c_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND c_flags --target=${CMAKE_C_COMPILER_TARGET})
endif()
softhalf_add_test(abi.headers COMMAND python3 ${CMAKE_CURRENT_LIST_DIR}/headers.py check
                  ${CMAKE_C_COMPILER} ${c_flags})
if(SOFTHALF_POOL)
  softhalf_test_exports(softhalf)
else()
  softhalf_test_exports(softhalf pool.h)
endif()
if(SOFTHALF_GPU_PORTS)
  foreach(name gpu ${SOFTHALF_GPU_PORTS})
    softhalf_test_exports(softhalf_${name})
    set_tests_properties(abi.softhalf_${name} PROPERTIES LABELS "${SOFTHALF_GPU_PORTS}")
  endforeach()
endif()
