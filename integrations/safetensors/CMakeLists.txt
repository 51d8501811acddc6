# libsofthalf_safetensors. Without an operating system, it only parses what is in memory.
softhalf_use_headers(softhalf_json nlohmann/json.hpp nlohmann-json3-dev)

add_library(softhalf_safetensors STATIC checkpoint.cc header.cc)
if(UNIX OR WIN32)
  target_sources(softhalf_safetensors PRIVATE files.cc open.cc save.cc)
  set_target_properties(softhalf_safetensors PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
add_library(softhalf::safetensors ALIAS softhalf_safetensors)
softhalf_set_common_flags(softhalf_safetensors)
set_target_properties(softhalf_safetensors PROPERTIES EXPORT_NAME safetensors)
target_compile_features(softhalf_safetensors PUBLIC cxx_std_17)
target_compile_options(softhalf_safetensors PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_definitions(softhalf_safetensors PRIVATE _FILE_OFFSET_BITS=64)
target_include_directories(softhalf_safetensors PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(softhalf_safetensors PUBLIC softhalf::softhalf
                      PRIVATE $<BUILD_INTERFACE:softhalf_json>)

if(SOFTHALF_INSTALL)
  install(TARGETS softhalf_safetensors EXPORT softhalf)
  install(DIRECTORY include/softhalf TYPE INCLUDE)
endif()
if(SOFTHALF_TESTS AND SOFTHALF_UNIT_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(tests)
endif()
