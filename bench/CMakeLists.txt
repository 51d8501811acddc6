find_package(benchmark REQUIRED)
softhalf_add_program(softhalf-bench
  attention_rows.cc comparison.cc gemm_rows.cc main.cc peers.cc streaming_rows.cc)
target_compile_options(softhalf-bench PRIVATE -O1)  # the timed code is elsewhere
target_link_libraries(softhalf-bench PRIVATE benchmark::benchmark)

find_library(SOFTHALF_OPENBLAS_LIBRARY openblas HINTS ${SOFTHALF_PEERS_PREFIX}/lib)
find_path(SOFTHALF_OPENBLAS_INCLUDE openblas_config.h HINTS ${SOFTHALF_PEERS_PREFIX}/include
          PATH_SUFFIXES openblas)
if(SOFTHALF_OPENBLAS_LIBRARY AND SOFTHALF_OPENBLAS_INCLUDE)
  target_compile_definitions(softhalf-bench PRIVATE SOFTHALF_HAVE_OPENBLAS=1)
  target_include_directories(softhalf-bench SYSTEM PRIVATE ${SOFTHALF_OPENBLAS_INCLUDE})
  target_link_libraries(softhalf-bench PRIVATE ${SOFTHALF_OPENBLAS_LIBRARY})
endif()
