include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

add_library(softhalf_reference STATIC
  reference/attention.cc
  reference/elementwise.cc reference/gemm.cc reference/softmax.cc)
softhalf_set_common_flags(softhalf_reference)
target_include_directories(softhalf_reference
  PUBLIC . ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR}/lib)

add_library(softhalf_test_support STATIC
  support/heads.cc
  support/harness.cc support/oracle.cc support/random.cc support/tensor.cc)
softhalf_set_common_flags(softhalf_test_support)
target_link_libraries(softhalf_test_support PUBLIC softhalf softhalf_reference GTest::gtest_main)

add_executable(softhalf-tests
  attention_accuracy_test.cc attention_arguments_test.cc attention_test.cc
  convert_test.cc cross_entropy_test.cc gemm_test.cc loss_scale_test.cc optimizer_test.cc
  scan_test.cc softmax_backward_test.cc softmax_test.cc)
softhalf_set_common_flags(softhalf-tests)
target_compile_options(softhalf-tests PRIVATE -O1)  # compiles twice as fast
target_link_libraries(softhalf-tests PRIVATE softhalf_test_support)
