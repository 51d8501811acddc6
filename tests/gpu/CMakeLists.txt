# The tests of the GPU ports. Each has its port's name as a label.

function(softhalf_set_gpu_test_flags target)
  softhalf_set_common_flags(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${SOFTHALF_INTERNAL_INCLUDES}
                             ${PROJECT_SOURCE_DIR}/examples/gpu)
  target_link_libraries(${target} PRIVATE softhalf_support GTest::gtest_main)
endfunction()

add_library(softhalf_gpu_suites OBJECT gemm_test.cc handle_test.cc harness.cc operations_test.cc)
softhalf_set_gpu_test_flags(softhalf_gpu_suites)
target_precompile_headers(softhalf_gpu_suites PRIVATE <gtest/gtest.h> <map>)
set_source_files_properties(integer_float_test.cc PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

function(softhalf_add_gpu_suite target)
  softhalf_add_program(${target} ${ARGN})
  softhalf_set_gpu_test_flags(${target})
  target_link_libraries(${target} PRIVATE softhalf_gpu_suites softhalf_calls softhalf_devices)
endfunction()

set(check $<TARGET_FILE:softhalf-check>)
set(expect ${scripts}/expect.sh)
set(install ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_BINARY_DIR})
set(compile python3 ${CMAKE_CURRENT_SOURCE_DIR}/compile_kernels.py ${SOFTHALF_GENERATED})
find_program(SOFTHALF_CLANG NAMES clang-19 clang)

# The tests that are the same for both ports. The rest of the arguments go before each command.
function(softhalf_test_port port)
  set(on_device ${ARGN} ${check} --device ${port}:0)
  # PoCL would compile each kernel again for each size of group.
  set(once LABEL ${port} ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0 SOFTHALF_DEVICE=${port}:0)
  softhalf_add_test(${port}.suite ${once} COMMAND ${ARGN} $<TARGET_FILE:softhalf-tests-${port}>)
  softhalf_add_test(${port}.digests LABEL ${port} COMMAND ${on_device})
  foreach(size 16 1)
    softhalf_add_test(${port}.digests.groups-of-${size} ${once}
                      COMMAND ${on_device} --no-timing --max-group-size ${size} --max-local-bytes 1024)
  endforeach()
  softhalf_add_test(${port}.example ${once} COMMAND ${ARGN} $<TARGET_FILE:softhalf-gpu-train> ${port}:0)
endfunction()

foreach(port IN LISTS SOFTHALF_GPU_PORTS)
  include(${port}.cmake)
endforeach()
