include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

add_library(softhalf_reference STATIC
  reference/elementwise.cc reference/gemm.cc reference/softmax.cc)
softhalf_set_common_flags(softhalf_reference)
target_include_directories(softhalf_reference
  PUBLIC . ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR}/lib)

add_library(softhalf_test_support STATIC
  support/harness.cc support/oracle.cc support/random.cc support/tensor.cc)
softhalf_set_common_flags(softhalf_test_support)
target_link_libraries(softhalf_test_support PUBLIC softhalf softhalf_reference GTest::gtest_main)

add_executable(softhalf-tests
  arguments_test.cc convert_test.cc cpp_api_test.cc cross_entropy_test.cc exhaustive_test.cc
  functions_test.cc gemm_test.cc loss_scale_test.cc optimizer_test.cc scalar_test.cc scan_test.cc
  softmax_backward_test.cc softmax_test.cc threads_test.cc)
softhalf_add_program_flags(softhalf-tests)
target_include_directories(softhalf-tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(softhalf-tests PRIVATE softhalf_test_support)
# The time goes into the library, the reference and the oracle. This halves that of the build.
target_compile_options(softhalf-tests PRIVATE -O0)

if(NOT CMAKE_CROSSCOMPILING)
  find_library(SOFTHALF_MPFR mpfr REQUIRED)
  target_sources(softhalf-tests PRIVATE fma_test.cc)
  target_link_libraries(softhalf-tests PRIVATE ${SOFTHALF_MPFR})
endif()

# One CTest test for each level, and one for the tests that need no level.
function(softhalf_add_gtest name filter)
  add_test(NAME ${name} COMMAND softhalf-tests --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 FAIL_REGULAR_EXPRESSION "Running 0 tests"
                       ${ARGN})
endfunction()
set(not_common "Exhaustive*")
foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
  softhalf_add_gtest(kernels.${level} */${level})
  string(APPEND not_common ":*/${level}")
endforeach()
softhalf_add_gtest(common -${not_common})
foreach(format bf16 fp16)
  softhalf_add_gtest(slow.pairs.${format} Exhaustive.EveryPair*/${format} LABELS slow)
  softhalf_add_gtest(slow.narrowing.${format} Exhaustive.EveryNarrowing/${format} LABELS slow)
endforeach()
softhalf_add_gtest(slow.functions ExhaustiveFunctions.* LABELS slow)
softhalf_add_gtest(slow.fma Fma.* LABELS slow ENVIRONMENT SOFTHALF_TRIALS=20000)

set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
add_test(NAME symbols COMMAND ${scripts}/symbols.sh ${CMAKE_NM} ${CMAKE_OBJDUMP}
         $<TARGET_FILE:softhalf> ${SOFTHALF_BUILT_LEVELS})
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME install COMMAND ${scripts}/install.sh ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER})
  list(JOIN SOFTHALF_BUILT_LEVELS " " levels)
  foreach(test digests inputs learns learns_slowly)
    add_test(NAME trainer.${test} COMMAND ${scripts}/trainer.sh ${test} $<TARGET_FILE:softhalf-train>)
    set_tests_properties(trainer.${test} PROPERTIES ENVIRONMENT "LEVELS=${levels}" TIMEOUT 600)
  endforeach()
endif()
