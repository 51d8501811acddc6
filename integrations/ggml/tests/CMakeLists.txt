# The test programs for one version of llama.cpp. They load the backend at run time, as a user's do.
cmake_minimum_required(VERSION 3.18)
project(softhalf-ggml-tests C CXX)

set(LLAMA_SOURCE "" CACHE PATH "The source of llama.cpp")
set(LLAMA_PREFIX "" CACHE PATH "Where a fitting llama.cpp is installed. Empty builds the source")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(LLAMA_PREFIX)
  add_library(llama INTERFACE)
  target_include_directories(llama SYSTEM INTERFACE ${LLAMA_PREFIX}/include)
  target_link_directories(llama INTERFACE ${LLAMA_PREFIX}/lib)
  target_link_libraries(llama INTERFACE -lllama -lggml -lggml-base)
  set(CMAKE_BUILD_RPATH ${LLAMA_PREFIX}/lib)
else()
  set(BUILD_SHARED_LIBS ON)
  option(GGML_NATIVE "" OFF)
  add_subdirectory(${LLAMA_SOURCE} llama.cpp EXCLUDE_FROM_ALL)
  # It only builds graphs, and optimising it would take a quarter of an hour.
  target_compile_options(llama PRIVATE -O0)
  # The files of its models are short, so later versions compile them in batches themselves. Two of
  # them repeat functions of others.
  get_target_property(has_batches llama UNITY_BUILD)
  if(NOT has_batches)
    file(GLOB others ${LLAMA_SOURCE}/src/*.cpp ${LLAMA_SOURCE}/src/models/gemma4.cpp
                     ${LLAMA_SOURCE}/src/models/qwen3next.cpp)
    set_source_files_properties(${others} TARGET_DIRECTORY llama
                                PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    set_target_properties(llama PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 64)
  endif()
  set_target_properties(llama ggml ggml-base PROPERTIES SYSTEM ON)
endif()

function(add_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE llama -pthread ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

add_program(logits logits.cc)
# Newer hosts prefer another way to batch, which older ones lack.
target_compile_options(logits PRIVATE -Wall -Wextra -Wno-deprecated-declarations)

if(NOT CMAKE_CROSSCOMPILING)
  add_program(test-backend-ops ${LLAMA_SOURCE}/tests/test-backend-ops.cpp)
  target_compile_options(test-backend-ops PRIVATE -O1)  # most of its time goes into drawing inputs

  find_package(GTest REQUIRED)
  add_program(backend-test attention_test.cc backend_test.cc fit_test.cc)
  target_compile_options(backend-test PRIVATE -Wall -Wextra)
  target_link_libraries(backend-test PRIVATE GTest::gtest_main)
  # fit_test.cc stands in for some of the host's functions.
  set_target_properties(backend-test PROPERTIES ENABLE_EXPORTS ON)
endif()
