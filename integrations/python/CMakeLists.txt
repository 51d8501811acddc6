# The extension module. It needs Python's headers and nanobind, but nothing of PyTorch or NumPy.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(operators activation_tables attention call convolution losses norms pointwise pooling products
    python_host random recurrent reductions resize route scatter softmax steps tensor)
list(TRANSFORM operators PREPEND operators/)
set(sources attention call elementwise filter_transpose gemm library module norms numpy_library
    operand softmax stale_state step_list sweep tensor_lists tokens torch_library torch_threads
    training unaligned_gemm ${operators})
list(TRANSFORM sources REPLACE ".+" "native/\\0.cc")
nanobind_add_module(softhalf_python NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_include_directories(softhalf_python PRIVATE native softhalf/torch/bridge)
softhalf_set_common_flags(softhalf_python)
set_target_properties(softhalf_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(softhalf_python PRIVATE softhalf::softhalf ${CMAKE_DL_LIBS})
target_compile_definitions(softhalf_python PRIVATE SOFTHALF_WITH_CUDA=$<BOOL:${SOFTHALF_CUDA}>)
if(SOFTHALF_CUDA)
  target_link_libraries(softhalf_python PRIVATE softhalf::cuda)
endif()
softhalf_hide_core(softhalf_python)

nanobind_add_stub(softhalf_python_stub MODULE _native OUTPUT _native.pyi INCLUDE_PRIVATE
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/native/stub_patterns.txt
  PYTHON_PATH $<TARGET_FILE_DIR:softhalf_python> DEPENDS softhalf_python)

install(TARGETS softhalf_python LIBRARY DESTINATION softhalf COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION softhalf COMPONENT python
        EXCLUDE_FROM_ALL)
