# The GoogleTest suite, and the tests that need only one build to pass.

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *_test.cc ops/*/*_test.cc properties/*_test.cc)
if(CMAKE_CROSSCOMPILING)
  list(REMOVE_ITEM suites ops/convert/fma_test.cc)
else()
  find_library(SOFTHALF_MPFR mpfr REQUIRED)
endif()
softhalf_add_program(softhalf-tests support/heads.cc ${suites})
target_link_libraries(softhalf-tests PRIVATE softhalf_calls softhalf_support GTest::gtest_main
                      ${SOFTHALF_MPFR})
list(LENGTH SOFTHALF_BUILT_LEVELS level_count)
target_compile_definitions(softhalf-tests PRIVATE SOFTHALF_LEVEL_COUNT=${level_count}
                           SOFTHALF_ABI_LIST="${CMAKE_CURRENT_SOURCE_DIR}/abi/abi.txt")
# Most suites take longer to optimise than to run.
target_compile_options(softhalf-tests PRIVATE -O0)
target_precompile_headers(softhalf-tests PRIVATE <gtest/gtest.h> <algorithm> <cmath>)
# Suites share most of their templates, so they compile in batches. Each has a namespace of its own.
set_target_properties(softhalf-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
set_source_files_properties(ops/convert/exhaustive_test.cc ops/softmax/functions_test.cc
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# The bit tests, one CTest test for each level that has kernels, and one for all that needs no level.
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
softhalf_add_test(bits ENVIRONMENT SOFTHALF_TRIALS=${trials}
                  COMMAND ${gtest} --gtest_filter=EachOperation.*)
set(not_common "Exhaustive*:ManyThreads.*:EachOperation.*")
foreach(level IN LISTS SOFTHALF_COMPILED_LEVELS)
  set(runner ${gtest})
  if("${SOFTHALF_TEST_CPUS};" MATCHES "([^;]*)=${level};")
    set(runner ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${CMAKE_MATCH_1} $<TARGET_FILE:softhalf-tests>)
  endif()
  softhalf_add_test(kernels.${level} ENVIRONMENT SOFTHALF_TRIALS=${trials}
                    COMMAND ${runner} --gtest_filter=*/${level})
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

foreach(test tests_need_it training)
  softhalf_add_test(slow.slow_path.${test} LABEL slow COMMAND ${scripts}/slow_path.sh ${test})
endforeach()
foreach(script coverage faults)
  softhalf_add_test(slow.${script} LABEL slow
                    COMMAND python3 ${PROJECT_SOURCE_DIR}/tools/pinning/${script}.py)
endforeach()

list(TRANSFORM SOFTHALF_FAMILIES REPLACE ".+" "#include \"ops/\\0/reference.h\"\n" OUTPUT_VARIABLE lines)
string(CONCAT lines ${lines})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tools/check/references.h CONTENT "${lines}")
softhalf_add_cases(softhalf_reference_cases)
target_link_libraries(softhalf_reference_cases PUBLIC softhalf_reference)
target_compile_definitions(softhalf_reference_cases PUBLIC SOFTHALF_CHECK_REFERENCE=1)
target_compile_options(softhalf_reference_cases PUBLIC -O0)
add_executable(softhalf-digests reference/print_digests.cc reference/scalar_api.cc)
softhalf_set_common_flags(softhalf-digests)
set_target_properties(softhalf-digests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(softhalf-digests PRIVATE softhalf_reference_cases)
softhalf_add_test(digests-are-the-reference COMMAND bash -c "\"$0\" | diff - \"$1\""
                  $<TARGET_FILE:softhalf-digests> ${PROJECT_SOURCE_DIR}/tools/check/digests.inc)
