find_package(CUDAToolkit 10.2 REQUIRED)

softhalf_add_gpu_library(cuda driver.cc driver_api.cc)
target_link_libraries(softhalf_cuda PUBLIC softhalf_gpu PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

# The kernels take none of the host's flags. These follow CMAKE_CUDA_FLAGS, and so undo a parent's.
add_library(softhalf_cuda_kernels OBJECT kernels.cu)
set_target_properties(softhalf_cuda_kernels PROPERTIES CUDA_STANDARD 14 CUDA_VISIBILITY_PRESET hidden
                      POSITION_INDEPENDENT_CODE ON)
target_include_directories(softhalf_cuda_kernels PRIVATE ${SOFTHALF_INTERNAL_INCLUDES})
set(nvcc_flags -fmad=false -ftz=false -Wno-deprecated-gpu-targets)
if(SOFTHALF_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
set(SOFTHALF_NVCC_FLAGS ${nvcc_flags} PARENT_SCOPE)
target_compile_options(softhalf_cuda_kernels PRIVATE
                       "$<IF:$<CUDA_COMPILER_ID:NVIDIA>,${nvcc_flags},-ffp-contract=off>")
target_sources(softhalf_cuda PRIVATE $<TARGET_OBJECTS:softhalf_cuda_kernels>)
