softhalf_add_gpu_suite(softhalf-tests-opencl integer_float_test.cc opencl_test.cc rare_kernels_test.cc)
foreach(function clBuildProgram clCreateBuffer clCreateProgramWithSource clEnqueueNDRangeKernel
                 clGetDeviceInfo clGetKernelWorkGroupInfo clReleaseMemObject)
  target_link_options(softhalf-tests-opencl PRIVATE LINKER:--wrap=${function})
endforeach()
softhalf_test_port(opencl)

# As on the worst device that OpenCL allows.
set(digests ${check} --device opencl:0 --no-timing --max-group-size 256)
softhalf_add_test(opencl.digests.perturbed LABEL opencl-slow ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0
                  COMMAND ${digests} --build-options "-cl-std=CL1.1 -cl-denorms-are-zero -DSOFTHALF_PERTURB_ULP=3")
softhalf_add_test(opencl.no-platform LABEL opencl ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/none
                  COMMAND ${expect} 1 "opencl: there is no platform" ${digests})

set(oclgrind ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind.sh)
set(suite $<TARGET_FILE:softhalf-tests-opencl>)
set(small_tests --gtest_filter=EachOperation.HasTheBits*:Gemm.FewRowsAnd*:Gemm.EachTile:RareKernels.*)
set(simulated LABEL opencl ENVIRONMENT SOFTHALF_DEVICE=opencl:0)
set(simulated_slowly LABEL opencl-slow ENVIRONMENT SOFTHALF_DEVICE=opencl:0)
softhalf_add_test(opencl.oclgrind ${simulated} SOFTHALF_TRIALS=3
                  COMMAND ${oclgrind} --local-mem-size 262144 ${suite} ${small_tests})
softhalf_add_test(opencl.oclgrind.longer ${simulated_slowly} SOFTHALF_TRIALS=15
                  COMMAND ${oclgrind} --local-mem-size 262144 ${suite} ${small_tests})
# Oclgrind 21.10 cannot follow undefined values through optimised or inlined code.
softhalf_add_test(opencl.oclgrind.uninitialised ${simulated_slowly} SOFTHALF_TRIALS=4
                  SOFTHALF_KEEP_BUFFERS=1 COMMAND ${oclgrind} --local-mem-size 262144 --uninitialized
                  --build-options "-cl-opt-disable -Dalways_inline=noinline" ${suite} ${small_tests})
softhalf_add_test(opencl.oclgrind.cnn ${simulated_slowly} KERNELS=convolution_tiles
                  COMMAND ${oclgrind} ${train} opencl:0 --model cnn --steps 1)
softhalf_add_test(opencl.oclgrind.transformer ${simulated_slowly} KERNELS=attention_backward
                  COMMAND ${oclgrind} ${train} opencl:0 --model transformer --steps 1 --batch 1)
softhalf_add_test(opencl.oclgrind.sees-races ${simulated} COMMAND ${expect} 1 "data race" ${oclgrind}
                  --build-options -Dbarrier=mem_fence ${suite} --gtest_filter=Handle.AFlag*)

find_file(SOFTHALF_LIBCLC polaris10-amdgcn-mesa-mesa3d.bc PATH_SUFFIXES lib/clc lib64/clc share/clc)
softhalf_add_test(opencl.compiles.gfx803 LABEL opencl-slow
                  COMMAND ${compile} gfx803 ${SOFTHALF_CLANG} ${SOFTHALF_LIBCLC})
softhalf_add_test(opencl.install LABEL opencl COMMAND ${install} opencl)
