softhalf_add_gpu_suite(softhalf-tests-cuda)
softhalf_test_port(cuda ${CMAKE_CURRENT_SOURCE_DIR}/on_device.sh ${check} cuda:0)
get_directory_property(tests TESTS)
list(FILTER tests INCLUDE REGEX "^cuda")
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77)

find_package(CUDAToolkit REQUIRED)
softhalf_add_gpu_suite(softhalf-tests-emulated-cuda emulated_cuda_test.cc emulated_kernels.cc emulated_runtime.cc)
target_include_directories(softhalf-tests-emulated-cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_source_files_properties(emulated_kernels.cc PROPERTIES
                            COMPILE_OPTIONS "-O1;-fno-strict-aliasing;-Wno-unknown-pragmas")
softhalf_add_test(cuda.emulated LABEL cuda ENVIRONMENT SOFTHALF_DEVICE=cuda:0
                  COMMAND $<TARGET_FILE:softhalf-tests-emulated-cuda>)

set(SOFTHALF_OLD_NVCC ${CMAKE_CUDA_COMPILER} CACHE FILEPATH "An nvcc before 13, which knows sm_50")
softhalf_add_test(cuda.compiles.sm_35 LABEL cuda COMMAND ${compile} sm_35 ${SOFTHALF_CLANG})
foreach(arch sm_50 sm_61)
  softhalf_add_test(cuda.compiles.${arch} LABEL cuda
                    COMMAND ${compile} ${arch} ${SOFTHALF_OLD_NVCC} ${SOFTHALF_NVCC_FLAGS})
endforeach()
softhalf_add_test(cuda.compiles.sm_75 LABEL cuda
                  COMMAND ${compile} sm_75 ${CMAKE_CUDA_COMPILER} ${SOFTHALF_NVCC_FLAGS})
softhalf_add_test(cuda.install LABEL cuda
                  COMMAND ${install} cuda -DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..)
