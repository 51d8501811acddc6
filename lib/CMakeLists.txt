# Compiled once, for the port's oldest CPU.
set(baseline_sources
  api/activation.cc api/attention.cc api/call.cc api/convert.cc api/cpu.cc api/elementwise.cc
  api/embedding.cc api/gemm.cc api/loss_scale.cc api/norm.cc api/optimizer.cc api/rotary.cc
  api/scalar.cc api/scan.cc api/softmax.cc
  check/attention.cc check/convert.cc check/gemm.cc check/layers.cc check/operands.cc
  check/optimizer.cc check/overlap.cc check/scan.cc check/softmax.cc)

# Compiled once for each level.
set(level_sources
  ops/activation.cc ops/attention.cc ops/attention_backward.cc ops/attention_blocked.cc
  ops/attention_chains.cc ops/attention_direct.cc ops/attention_gradients.cc
  ops/attention_problem.cc ops/attention_bands.cc ops/convert.cc ops/cross_entropy.cc
  ops/elementwise.cc ops/embedding.cc ops/gemm.cc ops/gemm_activation.cc ops/gemm_finish.cc
  ops/norm.cc ops/norm_backward.cc ops/optimizer.cc ops/pack_weights.cc ops/rotary.cc
  ops/scan.cc ops/softmax.cc ops/softmax_backward.cc ops/softmax_row.cc ops/sums.cc
  simd/memory.cc)
if(SOFTHALF_PORT_COMPACT)
  list(APPEND level_sources ops/gemm_compact.cc)
  list(APPEND SOFTHALF_PORT_DEFINITIONS SOFTHALF_COMPACT=1)
else()
  list(APPEND level_sources ops/gemm_blocked.cc ops/gemm_direct.cc ops/gemm_streamed.cc)
endif()

set(system_libraries -lm)
if(SOFTHALF_POOL)
  list(APPEND baseline_sources api/pool.cc)
  list(APPEND system_libraries -pthread)
endif()
set(SOFTHALF_SYSTEM_LIBRARIES ${system_libraries} PARENT_SCOPE)

list(LENGTH SOFTHALF_BUILT_LEVELS level_count)
list(GET SOFTHALF_BUILT_LEVELS 0 first_level)
list(TRANSFORM SOFTHALF_BUILT_LEVELS REPLACE ".+" "MACRO(\\0, argument)"
     OUTPUT_VARIABLE for_each_level)
list(JOIN for_each_level " " for_each_level)
configure_file(levels.h.in generated/levels.h @ONLY)

# The kernels are optimised in every build type: unoptimised, they are a hundred times slower.
function(softhalf_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  softhalf_set_library_flags(${target} -O$<IF:${SOFTHALF_GCC7},3,2> -ffunction-sections -fdata-sections)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ${position_independent})
  target_include_directories(${target} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated ${SOFTHALF_PORT_DIR})
  target_compile_definitions(${target} PRIVATE SOFTHALF_MESSAGES=$<BOOL:${SOFTHALF_MESSAGES}>
    ${SOFTHALF_PORT_DEFINITIONS})
  target_sources(softhalf PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(UNIX)
  set(position_independent ON)
else()
  set(position_independent OFF)
endif()

# To CMake this is a C library, since linking it takes no C++ runtime.
add_library(softhalf)
add_library(softhalf::softhalf ALIAS softhalf)
set_target_properties(softhalf PROPERTIES LINKER_LANGUAGE C)
if(BUILD_SHARED_LIBS)
  softhalf_set_shared_flags(softhalf)
endif()
target_include_directories(softhalf INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(softhalf PRIVATE ${system_libraries})

# A folder from a parent's include_directories() must not hide the Highway that was chosen.
get_directory_property(inherited_folders INCLUDE_DIRECTORIES)
foreach(folder IN LISTS inherited_folders)
  if(EXISTS "${folder}/hwy/highway.h")
    list(REMOVE_ITEM inherited_folders "${folder}")
  endif()
endforeach()
set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "${inherited_folders}")

softhalf_add_objects(softhalf_baseline ${baseline_sources})
foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
  softhalf_add_objects(softhalf_${level} ${level_sources})
  target_include_directories(softhalf_${level} SYSTEM PRIVATE ${SOFTHALF_HIGHWAY_INCLUDE})
  softhalf_force_options(softhalf_${level} ${SOFTHALF_FLAGS_OF_${level}})
  # Most files would spend longer on Highway than on their own code.
  target_precompile_headers(softhalf_${level} PRIVATE <hwy/highway.h>)
  # Renaming Highway's namespace keeps its inline functions apart from those of another level, and
  # from any other copy of Highway in the program.
  target_compile_definitions(softhalf_${level} PRIVATE SOFTHALF_LEVEL=${level}
    hwy=softhalf_hwy_${level} HWY_IS_DEBUG_BUILD=0 ${SOFTHALF_DEFINITIONS_OF_${level}})
endforeach()
