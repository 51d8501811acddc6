# Compiled once, for the port's oldest CPU.
set(baseline_sources core/call.cc core/cpu.cc core/operands.cc core/overlap.cc core/tensors.cc)
# Compiled for each level that builds any family.
set(shared_kernels loops/column_block.cc loops/random_words.cc loops/spans.cc loops/walk.cc simd/exponents.cc simd/grid.cc
    simd/memory.cc)
if(SOFTHALF_PORT_COMPACT)
  list(APPEND SOFTHALF_PORT_DEFINITIONS SOFTHALF_COMPACT=1)
endif()

set(levels_of_families "")
foreach(family IN LISTS SOFTHALF_FAMILIES)
  list(APPEND baseline_sources ${SOFTHALF_BASELINE_OF_${family}})
  set_property(SOURCE ops/${family}/api.cc PROPERTY COMPILE_DEFINITIONS SOFTHALF_FAMILY=${family})
  string(APPEND levels_of_families "#define SOFTHALF_LEVELS_OF_${family}(MACRO)")
  foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
    string(APPEND levels_of_families " MACRO(${SOFTHALF_${family}_AT_${level}})")
  endforeach()
  string(APPEND levels_of_families "\n")
endforeach()

set(system_libraries -lm)
if(SOFTHALF_POOL)
  list(APPEND baseline_sources core/pool.cc)
endif()
if(SOFTHALF_POOL AND NOT WIN32)
  list(APPEND system_libraries -pthread)
endif()
set(SOFTHALF_SYSTEM_LIBRARIES ${system_libraries} PARENT_SCOPE)

list(LENGTH SOFTHALF_BUILT_LEVELS level_count)
list(TRANSFORM SOFTHALF_BUILT_LEVELS REPLACE ".+" "MACRO(\\0)" OUTPUT_VARIABLE for_each_level)
list(JOIN for_each_level " " for_each_level)
configure_file(core/levels.h.in ${SOFTHALF_GENERATED}/levels.h @ONLY)

# The kernels are optimised in every build type: unoptimised, they are a hundred times slower.
function(softhalf_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  softhalf_set_library_flags(${target} -O$<IF:${SOFTHALF_GCC7},3,2> -ffunction-sections -fdata-sections)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ${position_independent})
  target_include_directories(${target} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/include
    ${SOFTHALF_INTERNAL_INCLUDES} ${SOFTHALF_PORT_DIR})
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

# Compiles the `kind` of sources of a level's families as `name`. Further arguments are definitions.
function(softhalf_add_kernels name level kind)
  set(kernels ${shared_kernels})
  foreach(family IN LISTS SOFTHALF_FAMILIES_AT_${level})
    list(APPEND kernels ${SOFTHALF_${kind}_OF_${family}})
  endforeach()
  softhalf_add_objects(softhalf_${name} ${kernels})
  target_include_directories(softhalf_${name} SYSTEM PRIVATE ${SOFTHALF_HIGHWAY_INCLUDE})
  softhalf_force_options(softhalf_${name} ${SOFTHALF_FLAGS_OF_${level}})
  # Most files would spend longer on Highway and the shared loops than on their own code.
  target_precompile_headers(softhalf_${name} PRIVATE <loops/slow_spans.h> <core/op.h>)
  # Renaming Highway's namespace keeps its inline functions apart from those of another level, and
  # from any other copy of Highway in the program.
  target_compile_definitions(softhalf_${name} PRIVATE hwy=softhalf_hwy_${name} HWY_IS_DEBUG_BUILD=0
    ${ARGN})
endfunction()

softhalf_add_objects(softhalf_baseline ${baseline_sources})
if(WIN32 AND BUILD_SHARED_LIBS)
  target_compile_definitions(softhalf_baseline PRIVATE SOFTHALF_BUILDING_DLL)
  # Windows looks for a DLL beside the program. From the list of exports, MSVC makes its own .lib.
  set_target_properties(softhalf PROPERTIES PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(softhalf PRIVATE -static-libgcc LINKER:--output-def,${PROJECT_BINARY_DIR}/softhalf.def)
endif()
softhalf_target_has(is_arm32 "defined(__arm__)")
set(SOFTHALF_COMPILED_LEVELS "")
foreach(level IN LISTS SOFTHALF_BUILT_LEVELS)
  if(NOT SOFTHALF_FAMILIES_AT_${level})
    continue()
  endif()
  list(APPEND SOFTHALF_COMPILED_LEVELS ${level})
  set(definitions ${SOFTHALF_DEFINITIONS_OF_${level}})
  # The vectors of 32-bit ARM flush subnormals, so such a level gets a twin: see loops/slow_path.h.
  # SOFTHALF_FORCE_TWINS lets coverage and sanitizers see that code on x86.
  if((is_arm32 OR SOFTHALF_FORCE_TWINS) AND NOT HWY_COMPILE_ONLY_SCALAR IN_LIST definitions)
    set(scalar ${definitions})
    list(FILTER scalar EXCLUDE REGEX "^SOFTHALF_|^HWY_COMPILE_ONLY")
    softhalf_add_kernels(${level}_twin ${level} TWINS SOFTHALF_LEVEL=${level}::twin
      SOFTHALF_IS_TWIN=1 HWY_COMPILE_ONLY_SCALAR ${scalar})
    list(APPEND definitions SOFTHALF_HAS_TWIN=1)
  endif()
  softhalf_add_kernels(${level} ${level} KERNELS SOFTHALF_LEVEL=${level} ${definitions})
endforeach()
set(SOFTHALF_COMPILED_LEVELS ${SOFTHALF_COMPILED_LEVELS} PARENT_SCOPE)
