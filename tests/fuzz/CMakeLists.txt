# libFuzzer comes with Clang's AddressSanitizer. Any other build only lists the sources, for
# clang-tidy.
set(train ${PROJECT_SOURCE_DIR}/examples/train)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=address OR NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_library(softhalf_fuzz_sources OBJECT EXCLUDE_FROM_ALL api.cc checkpoint.cc)
  softhalf_set_common_flags(softhalf_fuzz_sources)
  target_include_directories(softhalf_fuzz_sources PRIVATE ${train})
  target_link_libraries(softhalf_fuzz_sources PRIVATE softhalf_calls)
  return()
endif()

# The suite runs on the same objects. Tracing comparisons would slow it, and the fuzzer builds
# valid calls without that.
foreach(objects baseline ${SOFTHALF_COMPILED_LEVELS})
  target_compile_options(softhalf_${objects} PRIVATE
                         -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
softhalf_add_program(softhalf-fuzz-api api.cc)
target_link_libraries(softhalf-fuzz-api PRIVATE softhalf_calls -fsanitize=fuzzer)

softhalf_add_program(softhalf-fuzz-checkpoint checkpoint.cc
                     ${train}/checkpoint.cc ${train}/file.cc ${train}/options.cc ${train}/text.cc)
target_include_directories(softhalf-fuzz-checkpoint PRIVATE ${train} ${PROJECT_BINARY_DIR}/examples)
target_compile_options(softhalf-fuzz-checkpoint PRIVATE -O0 -fsanitize=fuzzer)
target_link_libraries(softhalf-fuzz-checkpoint PRIVATE -fsanitize=fuzzer)

set(quick -seed=1 -verbosity=0 -timeout=300 -max_len=400 -print_funcs=0 -entropic=0)
softhalf_add_test(fuzz.api COMMAND softhalf-fuzz-api ${quick} -runs=6000)
softhalf_add_test(fuzz.checkpoint COMMAND softhalf-fuzz-checkpoint ${quick} -runs=30000)
file(GLOB found CONFIGURE_DEPENDS bad_checkpoints/*)
softhalf_add_test(fuzz.bad_checkpoints COMMAND softhalf-fuzz-checkpoint ${found})
