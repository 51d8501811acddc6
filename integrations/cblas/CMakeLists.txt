# libsofthalf_cblas. Like the core, it needs no C++ runtime.
option(SOFTHALF_CBLAS_ILP64 "Give the BLAS routines 64-bit integers" OFF)

set(sources batch.cc convert.cc fortran_mkl.cc fortran_openblas.cc gemm.cc gemv.cc multiply.cc
    packed.cc xerbla.cc)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include)

function(softhalf_add_cblas target kind is_ilp64)
  add_library(${target} ${kind} ${sources})
  softhalf_set_library_flags(${target})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C VISIBILITY_INLINES_HIDDEN ON
                        POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${headers}>
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE softhalf::softhalf -pthread)
  if(is_ilp64)
    target_compile_definitions(${target} PUBLIC SOFTHALF_CBLAS_ILP64)
  endif()
endfunction()

softhalf_add_cblas(softhalf_cblas STATIC ${SOFTHALF_CBLAS_ILP64})
set_target_properties(softhalf_cblas PROPERTIES EXPORT_NAME cblas)
add_library(softhalf::cblas ALIAS softhalf_cblas)

softhalf_add_cblas(softhalf_cblas_shared SHARED ${SOFTHALF_CBLAS_ILP64})
set_target_properties(softhalf_cblas_shared PROPERTIES EXPORT_NAME cblas_shared
                      OUTPUT_NAME softhalf_cblas)
softhalf_set_shared_flags(softhalf_cblas_shared)
add_library(softhalf::cblas_shared ALIAS softhalf_cblas_shared)
softhalf_hide_core(softhalf_cblas_shared)
if(APPLE)
  # Apple's linker wants even a weak symbol to be defined somewhere.
  target_link_options(softhalf_cblas INTERFACE LINKER:-U,_xerbla_)
  target_link_options(softhalf_cblas_shared PRIVATE LINKER:-U,_xerbla_)
  set(own_folder @loader_path)
else()
  # Its threads would outlive a dlclose.
  target_link_options(softhalf_cblas_shared PRIVATE LINKER:-z,nodelete)
  set(own_folder $ORIGIN)
endif()
if(BUILD_SHARED_LIBS)  # A program's own RUNPATH does not serve to find libsofthalf.so from here.
  set_property(TARGET softhalf_cblas_shared APPEND PROPERTY INSTALL_RPATH ${own_folder})
endif()

if(SOFTHALF_INSTALL)
  install(TARGETS softhalf_cblas softhalf_cblas_shared EXPORT softhalf
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/softhalf TYPE INCLUDE)
else()  # A parent project builds only those that it links.
  set_target_properties(softhalf_cblas softhalf_cblas_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(SOFTHALF_TESTS)
  function(softhalf_test_cblas name library)
    foreach(test cblas mkl)
      string(REPLACE cblas ${test} program ${name})
      add_executable(softhalf-${program}-test tests/${test}_test.c)
      softhalf_set_common_flags(softhalf-${program}-test)
      target_compile_options(softhalf-${program}-test PRIVATE -O1)
      target_link_libraries(softhalf-${program}-test PRIVATE ${library} -lm -pthread)
      softhalf_add_test(${program} ENVIRONMENT SOFTHALF_NUM_THREADS=3
        COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:softhalf-${program}-test>)
    endforeach()
  endfunction()

  softhalf_test_cblas(cblas softhalf_cblas)
  softhalf_test_exports(softhalf_cblas)
  if(SOFTHALF_UNIT_TESTS AND NOT CMAKE_CROSSCOMPILING)
    softhalf_add_cblas(softhalf_cblas_ilp64 STATIC ON)
    softhalf_test_cblas(cblas-ilp64 softhalf_cblas_ilp64)
    softhalf_test_cblas(cblas-shared softhalf_cblas_shared)
    softhalf_test_exports(softhalf_cblas_shared)
  endif()
endif()
