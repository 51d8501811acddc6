# The GoogleTest suite, and the tests that need only one build to pass.
include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

add_library(softhalf_reference STATIC
  reference/attention.cc reference/elementwise.cc reference/gemm.cc reference/layers.cc
  reference/softmax.cc support/oracle.cc)
softhalf_set_common_flags(softhalf_reference)
target_compile_options(softhalf_reference PRIVATE -O2)
target_include_directories(softhalf_reference
  PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)

# Most of this only describes calls, so it is not worth optimising.
set(operations arrays.cc attention.cc gemm.cc layers.cc softmax.cc table.cc)
list(TRANSFORM operations PREPEND calls/operations/)
add_library(softhalf_calls STATIC
  calls/arguments.cc calls/memory.cc calls/trial.cc calls/values.cc ${operations})
softhalf_set_common_flags(softhalf_calls)
target_compile_options(softhalf_calls PRIVATE -O0)
set_source_files_properties(calls/memory.cc calls/values.cc PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(softhalf_calls PUBLIC softhalf::softhalf softhalf_reference)

set(support support/harness.cc support/heads.cc support/random.cc support/tensor.cc)
set(suites
  activation arguments attention attention_accuracy attention_arguments convert cpp_api
  cross_entropy elementwise embedding exhaustive fp_mode functions gemm large_offsets layers_api
  loss_scale norm optimizer rotary scalar scan softmax softmax_backward threads)
if(NOT CMAKE_CROSSCOMPILING)
  find_library(SOFTHALF_MPFR mpfr REQUIRED)
  list(APPEND suites fma)
endif()
list(TRANSFORM suites APPEND _test.cc)
softhalf_add_program(softhalf-tests ${support} ${suites})
target_link_libraries(softhalf-tests PRIVATE softhalf_calls GTest::gtest_main ${SOFTHALF_MPFR})
# Most suites take longer to optimise than to run.
target_compile_options(softhalf-tests PRIVATE -O0)
target_precompile_headers(softhalf-tests PRIVATE <gtest/gtest.h> <algorithm> <cmath> <random>)
set_source_files_properties(support/random.cc support/tensor.cc exhaustive_test.cc functions_test.cc
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# One CTest test for each level, and one for all that needs no level.
set(gtest $<TARGET_FILE:softhalf-tests>)
set(trials 100)
if(CMAKE_CROSSCOMPILING)
  list(GET SOFTHALF_TEST_CPUS 0 cpu)
  string(REGEX REPLACE "=[^=]*$" "" cpu ${cpu})
  list(PREPEND gtest ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${cpu})
  set(trials 20)
endif()
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  include(sanitizers.cmake)
  set(trials 20)
endif()
softhalf_add_test(many-threads COMMAND ${gtest} --gtest_filter=ManyThreads.*)
set(not_common "Exhaustive*:ManyThreads.*")
foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
  softhalf_add_test(kernels.${level} ENVIRONMENT SOFTHALF_TRIALS=${trials}
                    COMMAND ${gtest} --gtest_filter=*/${level})
  string(APPEND not_common ":*/${level}")
endforeach()
softhalf_add_test(common ENVIRONMENT SOFTHALF_TRIALS=${trials}
                  COMMAND ${gtest} --gtest_filter=-${not_common})
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_subdirectory(fuzz)
set(trainer ${scripts}/trainer.sh)
softhalf_add_test(trainer.bad_checkpoints
                  COMMAND ${trainer} bad_checkpoints $<TARGET_FILE:softhalf-train>)
# With sanitizers the rest would take minutes, in code that the tests above have run.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

foreach(test inputs learns learns_slowly decodes resumes released_checkpoints
             keeps_good_checkpoints scarce_resources)
  softhalf_add_test(trainer.${test} COMMAND ${trainer} ${test} $<TARGET_FILE:softhalf-train>)
endforeach()

foreach(format bf16 fp16)
  softhalf_add_test(slow.pairs.${format} LABEL slow
                    COMMAND ${gtest} --gtest_filter=Exhaustive.EveryPair*/${format})
  softhalf_add_test(slow.narrowing.${format} LABEL slow
                    COMMAND ${gtest} --gtest_filter=Exhaustive.EveryNarrowing/${format})
endforeach()
softhalf_add_test(slow.lengths LABEL slow COMMAND ${gtest} --gtest_filter=ExhaustiveLengths.*)
softhalf_add_test(slow.functions LABEL slow COMMAND ${gtest} --gtest_filter=ExhaustiveFunctions.*)
softhalf_add_test(slow.fma LABEL slow ENVIRONMENT SOFTHALF_TRIALS=2000
                  COMMAND ${gtest} --gtest_filter=Fma.*)

foreach(script coverage faults)
  softhalf_add_test(slow.${script} LABEL slow
                    COMMAND python3 ${PROJECT_SOURCE_DIR}/tools/pinning/${script}.py)
endforeach()

add_executable(softhalf-digests
  reference/core_api.cc reference/print_digests.cc reference/transformer_api.cc)
softhalf_set_common_flags(softhalf-digests)
set_target_properties(softhalf-digests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(softhalf-digests PRIVATE -O0)
target_link_libraries(softhalf-digests PRIVATE softhalf_cases softhalf_reference)
softhalf_add_test(digests-are-the-reference COMMAND sh -c "\"$0\" | diff - \"$1\""
                  $<TARGET_FILE:softhalf-digests> ${PROJECT_SOURCE_DIR}/tools/check/digests.inc)
