# What the suites for the CPU and for GPUs share.
include(${PROJECT_SOURCE_DIR}/cmake/googletest.cmake)

file(GLOB references CONFIGURE_DEPENDS ops/*/reference.cc)
add_library(softhalf_reference STATIC ${references} support/oracle.cc)
softhalf_set_common_flags(softhalf_reference)
target_compile_options(softhalf_reference PRIVATE -O2)
target_include_directories(softhalf_reference
  PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)

# Objects, since the descriptions register themselves. Most of this is not worth optimising.
file(GLOB calls CONFIGURE_DEPENDS harness/*.cc ops/*/calls.cc)
add_library(softhalf_calls OBJECT ${calls})
softhalf_set_common_flags(softhalf_calls)
target_compile_options(softhalf_calls PRIVATE -O0)
set_target_properties(softhalf_calls PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(harness/memory.cc harness/values.cc PROPERTIES COMPILE_OPTIONS -O2)
string(REGEX MATCH -fsanitize=address has_asan "${CMAKE_CXX_FLAGS}")
target_compile_definitions(softhalf_calls PRIVATE SOFTHALF_ADDRESS_SANITIZER=$<BOOL:${has_asan}>)
target_include_directories(softhalf_calls PRIVATE ${PROJECT_SOURCE_DIR}/tools/check)
target_link_libraries(softhalf_calls PUBLIC softhalf::softhalf softhalf_reference
                      $<TARGET_NAME_IF_EXISTS:softhalf_mirror>)

add_library(softhalf_support STATIC support/harness.cc support/random.cc support/tensor.cc)
softhalf_set_common_flags(softhalf_support)
set_target_properties(softhalf_support PROPERTIES UNITY_BUILD ON)
target_compile_options(softhalf_support PRIVATE -O1)
target_link_libraries(softhalf_support PUBLIC softhalf::softhalf softhalf_reference GTest::gtest)
set(built "")
foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
  foreach(family IN LISTS SOFTHALF_FAMILIES_AT_${level})
    string(APPEND built " ${level}/${family} ")
  endforeach()
endforeach()
target_compile_definitions(softhalf_support PRIVATE "SOFTHALF_BUILT_FAMILIES=\"${built}\"")
