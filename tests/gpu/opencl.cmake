softhalf_add_gpu_suite(softhalf-tests-opencl integer_float_test.cc opencl_test.cc)
foreach(function clBuildProgram clCreateBuffer clEnqueueNDRangeKernel clGetKernelWorkGroupInfo)
  target_link_options(softhalf-tests-opencl PRIVATE LINKER:--wrap=${function})
endforeach()
softhalf_test_port(opencl)

# As on the worst device that OpenCL allows.
set(digests ${check} --device opencl:0 --no-timing --max-group-size 256)
softhalf_add_test(opencl.digests.perturbed LABEL opencl COMMAND ${digests}
                  --build-options "-cl-std=CL1.1 -cl-denorms-are-zero -DSOFTHALF_PERTURB_ULP=3")
softhalf_add_test(opencl.no-platform LABEL opencl ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/none
                  COMMAND ${expect} 1 "opencl: there is no platform" ${digests})

set(oclgrind ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind.sh)
softhalf_add_test(opencl.oclgrind LABEL opencl ENVIRONMENT SOFTHALF_DEVICE=opencl:0 SOFTHALF_TRIALS=25
                  COMMAND ${oclgrind} $<TARGET_FILE:softhalf-tests-opencl> --gtest_filter=Elements.*:Gemm.*:Rows.*)
softhalf_add_test(opencl.oclgrind.sees-races LABEL opencl COMMAND ${expect} 1 "data race" ${oclgrind} ${digests}
                  --build-options -Dbarrier=mem_fence)

find_file(SOFTHALF_LIBCLC polaris10-amdgcn-mesa-mesa3d.bc PATH_SUFFIXES lib/clc lib64/clc share/clc)
softhalf_add_test(opencl.compiles.gfx803 LABEL opencl COMMAND ${compile} gfx803 ${SOFTHALF_CLANG} ${SOFTHALF_LIBCLC})
