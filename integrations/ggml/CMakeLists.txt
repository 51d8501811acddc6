# libggml-softhalf. It needs only the host's headers: host.cc finds its functions at load time.
get_filename_component(ggml "${SOFTHALF_GGML_SOURCE}" ABSOLUTE BASE_DIR ${CMAKE_SOURCE_DIR})
if(NOT EXISTS ${ggml}/src/ggml-backend-impl.h)
  message(FATAL_ERROR "SOFTHALF_GGML_SOURCE must be the `ggml` folder in the source of llama.cpp or "
                      "whisper.cpp, but there is no ${ggml}/src/ggml-backend-impl.h")
endif()
file(STRINGS ${ggml}/src/ggml-backend-impl.h api REGEX "#define GGML_BACKEND_API_VERSION")
string(REGEX MATCH "[0-9]+" api "${api}")
if(NOT api MATCHES "^[23]$")
  message(FATAL_ERROR "${ggml} has backend API ${api}, and softhalf knows 2 and 3")
endif()
if(NOT SOFTHALF_POOL)
  message(FATAL_ERROR "The ggml backend needs SOFTHALF_POOL")
endif()
message(STATUS "softhalf: building for ggml's backend API ${api}")

add_library(softhalf-ggml MODULE
  backend.cc device.cc fusion.cc graph.cc host.cc operations.cc stream.cc view.cc
  nodes/attention.cc nodes/copy.cc nodes/indexing.cc nodes/mask.cc nodes/mul_mat.cc
  nodes/pointwise.cc nodes/rope.cc nodes/rows.cc)
softhalf_set_common_flags(softhalf-ggml)
softhalf_force_options(softhalf-ggml ${SOFTHALF_PORT_FLAGS})
set_target_properties(softhalf-ggml PROPERTIES OUTPUT_NAME ggml-softhalf
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(softhalf-ggml PRIVATE .)
target_include_directories(softhalf-ggml SYSTEM PRIVATE ${ggml}/include ${ggml}/src)
target_link_libraries(softhalf-ggml PRIVATE softhalf::softhalf ${CMAKE_DL_LIBS})
softhalf_keep_fp_mode(softhalf-ggml)
softhalf_hide_core(softhalf-ggml)
if(NOT APPLE)
  # A host may unload it before the threads of its backends have stopped.
  target_link_options(softhalf-ggml PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
endif()

# What ggml has gained without a new API number.
foreach(feature IN ITEMS ggml.h:GGML_TENSOR_FLAG_COMPUTE ggml-backend.h:mmap_support)
  string(REGEX MATCH "(.+):(GGML_)?(.+)" _ ${feature})
  string(TOUPPER ${CMAKE_MATCH_3} name)
  file(STRINGS ${ggml}/include/${CMAKE_MATCH_1} mentions REGEX ${CMAKE_MATCH_3})
  string(COMPARE NOTEQUAL "${mentions}" "" is_there)
  target_compile_definitions(softhalf-ggml PRIVATE SOFTHALF_GGML_HAS_${name}=${is_there})
endforeach()

if(SOFTHALF_INSTALL)
  install(TARGETS softhalf-ggml LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
