find_package(benchmark REQUIRED)
softhalf_add_program(softhalf-bench
  attention_rows.cc builds.cc comparison.cc convolution_cases.cc convolution_rows.cc gemm_rows.cc
  machine.cc main.cc matrix_cases.cc optimizer_rows.cc shape_rows.cc softmax_rows.cc
  streaming_rows.cc sweep_rows.cc tensor_cases.cc tensor_jobs.cc tensor_rows.cc workspaces.cc
  peers/blas.cc peers/ggml.cc peers/library.cc peers/onednn.cc peers/pytorch.cc)
target_include_directories(softhalf-bench PRIVATE .)
target_compile_definitions(softhalf-bench PRIVATE
  SOFTHALF_PEERS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/peers")
target_link_libraries(softhalf-bench PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})

# Only the probes of the machine's limits are timed code.
target_compile_options(softhalf-bench PRIVATE -O1)
set(probe_options -O2 -ffp-contract=fast)
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND probe_options -march=native)
endif()
set_source_files_properties(machine.cc PROPERTIES COMPILE_OPTIONS "${probe_options}")
