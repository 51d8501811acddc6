set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/scripts)

# softhalf_add_test(<name> [LABEL <label>] [ENVIRONMENT ...] COMMAND ...). A hang fails it.
function(softhalf_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" LABEL "ENVIRONMENT;COMMAND")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set(seconds 1200)
  if(test_LABEL STREQUAL slow)
    set(seconds 7200)
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT ${seconds} LABELS "${test_LABEL}"
    ENVIRONMENT "${test_ENVIRONMENT}" FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

include(abi/tests.cmake)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize AND NOT BUILD_SHARED_LIBS)
  softhalf_add_test(symbols COMMAND ${scripts}/symbols.sh ${CMAKE_NM} ${CMAKE_OBJDUMP}
                    $<TARGET_FILE:softhalf> ${SOFTHALF_BUILT_LEVELS})
endif()
include(programs.cmake)
if(SOFTHALF_GPU_PORTS)
  add_subdirectory(gpu)
endif()
if(SOFTHALF_UNIT_TESTS AND NOT SOFTHALF_QEMU_MACHINE)
  include(unit_tests.cmake)
endif()
