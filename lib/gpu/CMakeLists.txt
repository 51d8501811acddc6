# libsofthalf_<name>.a, or softhalf::<name>. These are always static: they share internal symbols.
function(softhalf_add_gpu_library name)
  set(target softhalf_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(softhalf::${name} ALIAS ${target})
  softhalf_set_common_flags(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} CXX_VISIBILITY_PRESET hidden
                        POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${SOFTHALF_INTERNAL_INCLUDES})
  target_compile_definitions(${target} PRIVATE SOFTHALF_MESSAGES=$<BOOL:${SOFTHALF_MESSAGES}>)
endfunction()

# Lists the files that hold kernels, and the kernels' names, for the ports.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/lib device/*.h ../ops/*/device*.h)
set(sources ops/gemm/device_tiles.h)  # a template, whose instances kernel_list.h names
set(names "#define SOFTHALF_FOR_EACH_KERNEL(MACRO)")
foreach(header IN LISTS headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${header})
  file(STRINGS ../${header} kernels REGEX "^GPU_KERNEL gpu_")
  string(MAKE_C_IDENTIFIER ${header} source)
  foreach(kernel IN LISTS kernels)
    string(REGEX REPLACE "^GPU_KERNEL gpu_([a-z0-9_]+).*" " MACRO(${source}, \\1)" entry "${kernel}")
    string(APPEND names "${entry}")
    list(APPEND sources ${header})
  endforeach()
endforeach()
list(REMOVE_DUPLICATES sources)
set(SOFTHALF_DEVICE_SOURCES ${sources} PARENT_SCOPE)
list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
list(JOIN sources "" sources)
file(CONFIGURE OUTPUT ${SOFTHALF_GENERATED}/kernel_names.h CONTENT "${names}\n")
file(CONFIGURE OUTPUT ${SOFTHALF_GENERATED}/kernel_sources.h CONTENT "${sources}")

# What the ports share: all of softhalf/gpu.h.
file(GLOB plans CONFIGURE_DEPENDS ../ops/*/gpu.cc)
softhalf_add_gpu_library(gpu buffers.cc handle.cc plan.cc ${plans})
target_link_libraries(softhalf_gpu PUBLIC softhalf)
if(BUILD_SHARED_LIBS)  # libsofthalf.so hides these
  target_sources(softhalf_gpu PRIVATE ../core/operands.cc ../core/overlap.cc)
endif()
