# The tests of the GPU ports. Each has its port's name as a label, and the long ones <port>-slow.

function(softhalf_set_gpu_test_flags target)
  softhalf_set_common_flags(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${SOFTHALF_INTERNAL_INCLUDES}
                             ${PROJECT_SOURCE_DIR}/examples/gpu)
  target_link_libraries(${target} PRIVATE softhalf_support GTest::gtest_main)
endfunction()

add_library(softhalf_gpu_suites OBJECT gemm_test.cc handle_test.cc harness.cc operations_test.cc)
softhalf_set_gpu_test_flags(softhalf_gpu_suites)
set_target_properties(softhalf_gpu_suites PROPERTIES UNITY_BUILD ON)
set_source_files_properties(integer_float_test.cc PROPERTIES COMPILE_OPTIONS -O1)

function(softhalf_add_gpu_suite target)
  softhalf_add_program(${target} ${ARGN})
  softhalf_set_gpu_test_flags(${target})
  target_link_libraries(${target} PRIVATE softhalf_gpu_suites softhalf_calls softhalf_devices)
endfunction()

set(check $<TARGET_FILE:softhalf-check>)
set(expect ${scripts}/expect.sh)
set(install ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_BINARY_DIR})
set(compile python3 ${CMAKE_CURRENT_SOURCE_DIR}/compile_kernels.py ${SOFTHALF_GENERATED})
set(models ${CMAKE_CURRENT_SOURCE_DIR}/models.sh $<TARGET_FILE:softhalf-train> $<TARGET_FILE:softhalf-cnn>)
set(train $<TARGET_FILE:softhalf-gpu-train>)
find_program(SOFTHALF_CLANG NAMES clang-19 clang)

# The tests that are the same for both ports. The rest of the arguments go before each command.
function(softhalf_test_port port)
  set(on_device ${ARGN} ${check} --device ${port}:0)
  # PoCL would compile each kernel again for each size of group.
  set(once LABEL ${port} ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0 SOFTHALF_DEVICE=${port}:0)
  softhalf_add_test(${port}.suite ${once} COMMAND ${ARGN} $<TARGET_FILE:softhalf-tests-${port}>)
  softhalf_add_test(${port}.digests ${once} COMMAND ${on_device})
  foreach(size 16 1)
    softhalf_add_test(${port}.digests.groups-of-${size} ${once}
                      COMMAND ${on_device} --no-timing --max-group-size ${size} --max-local-bytes 1024)
  endforeach()
  softhalf_add_test(${port}.models ${once} COMMAND ${ARGN} ${models} 5 8 ${train} ${port}:0)
endfunction()

foreach(port IN LISTS SOFTHALF_GPU_PORTS)
  include(${port}.cmake)
endforeach()
