# libsofthalf_<name>.a, or softhalf::<name>. These are always static: they share internal symbols.
function(softhalf_add_gpu_library name)
  set(target softhalf_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(softhalf::${name} ALIAS ${target})
  softhalf_set_common_flags(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} CXX_VISIBILITY_PRESET hidden
                        POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(${target} PRIVATE SOFTHALF_MESSAGES=$<BOOL:${SOFTHALF_MESSAGES}>)
endfunction()

# What the ports share: all of softhalf/gpu.h.
softhalf_add_gpu_library(gpu buffers.cc handle.cc plan.cc ops/elementwise.cc ops/embedding.cc
                         ops/gemm.cc ops/norm.cc ops/optimizer.cc ops/scan.cc ops/softmax.cc)
target_link_libraries(softhalf_gpu PUBLIC softhalf)
if(BUILD_SHARED_LIBS)  # libsofthalf.so hides its checks
  file(GLOB checks ../check/*.cc)
  target_sources(softhalf_gpu PRIVATE ${checks})
endif()
