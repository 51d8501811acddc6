# The tests of the GPU ports. Each has its port's name as a label.
include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

function(softhalf_set_gpu_test_flags target)
  softhalf_set_common_flags(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/lib
                             ${PROJECT_SOURCE_DIR}/examples/gpu)
  target_link_libraries(${target} PRIVATE softhalf GTest::gtest_main)
endfunction()

add_library(softhalf_gpu_suites OBJECT
  ../support/harness.cc ../support/oracle.cc ../support/random.cc ../support/tensor.cc
  elements_test.cc gemm_test.cc handle_test.cc harness.cc rows_test.cc)
softhalf_set_gpu_test_flags(softhalf_gpu_suites)
target_precompile_headers(softhalf_gpu_suites PRIVATE <gtest/gtest.h> <map> <random>)
set_source_files_properties(../support/oracle.cc ../support/tensor.cc integer_float_test.cc
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

softhalf_add_program(softhalf-gpu-tests)
softhalf_set_gpu_test_flags(softhalf-gpu-tests)
target_link_libraries(softhalf-gpu-tests PRIVATE softhalf_gpu_suites softhalf_devices)
if(SOFTHALF_OPENCL)
  target_sources(softhalf-gpu-tests PRIVATE integer_float_test.cc opencl_test.cc)
  foreach(function clBuildProgram clCreateBuffer clEnqueueNDRangeKernel clGetKernelWorkGroupInfo)
    target_link_options(softhalf-gpu-tests PRIVATE LINKER:--wrap=${function})
  endforeach()
endif()
