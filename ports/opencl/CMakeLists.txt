find_package(OpenCL REQUIRED)

file(GLOB embedded CONFIGURE_DEPENDS dialect.cl exact.h ${PROJECT_SOURCE_DIR}/lib/spec/*.h
     ${PROJECT_SOURCE_DIR}/lib/gpu/device/*.h ${PROJECT_SOURCE_DIR}/lib/ops/*/device*.h)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_custom_command(OUTPUT sources.inc DEPENDS ${embed} ${embedded} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=sources.inc
          "-DPROGRAMS=${SOFTHALF_DEVICE_SOURCES}" -P ${embed})
add_custom_target(softhalf_opencl_sources DEPENDS sources.inc)

softhalf_add_gpu_library(opencl devices.cc driver.cc programs.cc)
add_dependencies(softhalf_opencl softhalf_opencl_sources)
target_include_directories(softhalf_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(softhalf_opencl PUBLIC softhalf_gpu PRIVATE OpenCL::OpenCL)
