include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

softhalf_add_program(softhalf-safetensors-test safetensors_test.cc)
target_link_libraries(softhalf-safetensors-test PRIVATE softhalf::safetensors GTest::gtest_main)
target_compile_options(softhalf-safetensors-test PRIVATE -O0)

softhalf_add_program(softhalf-safetensors-copy copy.cc)
target_link_libraries(softhalf-safetensors-copy PRIVATE softhalf::safetensors)

if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_compile_options(softhalf_safetensors PRIVATE -O1 -fsanitize=fuzzer-no-link)
  softhalf_add_program(softhalf-fuzz-safetensors fuzz.cc)
  target_link_libraries(softhalf-fuzz-safetensors PRIVATE softhalf::safetensors -fsanitize=fuzzer)
else()  # for clang-tidy
  add_library(softhalf_safetensors_fuzz_source OBJECT EXCLUDE_FROM_ALL fuzz.cc)
  softhalf_set_common_flags(softhalf_safetensors_fuzz_source)
  target_link_libraries(softhalf_safetensors_fuzz_source PRIVATE softhalf::safetensors)
endif()
