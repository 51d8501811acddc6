// The little of CUDA's headers that the kernels use, for Clang with -nocudainc. No toolkit that
// today's compilers work with still knows sm_35.
#ifndef SOFTHALF_TESTS_GPU_BARE_CUDA_H_
#define SOFTHALF_TESTS_GPU_BARE_CUDA_H_

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, blocks) __attribute__((launch_bounds(threads, blocks)))

#include <__clang_cuda_builtin_vars.h>

#define __float_as_uint(value) __builtin_bit_cast(unsigned, value)
#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __umulhi __nvvm_mulhi_ui
#define __fdiv_rn __nvvm_div_rn_f
#define __fsqrt_rn __nvvm_sqrt_rn_f
#define __fmaf_rn __nvvm_fma_rn_f

#endif  // SOFTHALF_TESTS_GPU_BARE_CUDA_H_
