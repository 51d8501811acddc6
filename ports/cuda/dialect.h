// What lib/spec and the device kernels need of a language, in CUDA. Compile it with -fmad=false.
#ifndef SOFTHALF_PORTS_CUDA_DIALECT_H_
#define SOFTHALF_PORTS_CUDA_DIALECT_H_

#include <stddef.h>
#include <stdint.h>

#define SPEC_FUNCTION static __device__ __forceinline__

typedef uint32_t spec_u32;
typedef uint64_t spec_u64;

SPEC_FUNCTION spec_u32 spec_bits(float value) { return __float_as_uint(value); }
SPEC_FUNCTION float spec_float(spec_u32 bits) { return __uint_as_float(bits); }
SPEC_FUNCTION float spec_divide(float a, float b) { return __fdiv_rn(a, b); }
SPEC_FUNCTION float spec_sqrt(float a) { return __fsqrt_rn(a); }

#include "spec/formats.h"

#define GPU_KERNEL static __global__ void
#define GPU_KERNELS(name, count, items) \
  template <spec_u32 GPU_VARIANT>       \
  static __global__ void __launch_bounds__(items, 1) name
#define GPU_GLOBAL
#define GPU_LOCAL
#define GPU_UNROLL _Pragma("unroll")
#define GPU_ROLLED _Pragma("unroll 1")

// A loop over an item's registers, which cannot be indexed unless it is unrolled.
#define GPU_FOR_LANES(i, count) \
  GPU_UNROLL                    \
  for (spec_u32 i = 0; i < (count); ++i)

// The local memory that a launch is given, as floats.
#define GPU_JOB_WITH_LOCAL GPU_JOB
#ifndef GPU_LOCAL_MEMORY
extern __shared__ __align__(16) float gpu_shared_floats[];
#define GPU_LOCAL_MEMORY gpu_shared_floats
#endif

SPEC_FUNCTION spec_u32 gpu_item() { return threadIdx.x; }
SPEC_FUNCTION spec_u32 gpu_group() { return blockIdx.x; }
SPEC_FUNCTION spec_u32 gpu_group_size() { return blockDim.x; }
SPEC_FUNCTION void gpu_barrier() { __syncthreads(); }
SPEC_FUNCTION void gpu_local_barrier() { __syncthreads(); }

SPEC_FUNCTION spec_u32 gpu_min(spec_u32 a, spec_u32 b) { return a < b ? a : b; }
SPEC_FUNCTION spec_u32 gpu_max(spec_u32 a, spec_u32 b) { return a > b ? a : b; }
SPEC_FUNCTION spec_u32 gpu_multiply_high(spec_u32 a, spec_u32 b) { return __umulhi(a, b); }

struct alignas(8) gpu_words2 {
  spec_u32 x, y;
};

struct alignas(16) gpu_words4 {
  spec_u32 x, y, z, w;
};

struct alignas(16) gpu_quad {
  float x, y, z, w;
};

// Every CUDA device has these conversions, also those with no fp16 arithmetic.
SPEC_FUNCTION float gpu_widen_fp16(spec_u32 bits) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("{.reg .f16 h; mov.b16 h, %1; cvt.f32.f16 %0, h;}" : "=f"(wide) : "h"((unsigned short)bits));
  return wide;
#else
  return spec_widen_fp16(bits & 0xFFFF);
#endif
}

SPEC_FUNCTION gpu_quad gpu_widen_fp16_quad(spec_u32 low, spec_u32 high) {
  return {gpu_widen_fp16(low), gpu_widen_fp16(low >> 16), gpu_widen_fp16(high),
          gpu_widen_fp16(high >> 16)};
}

// The instruction would drop a NaN's payload.
SPEC_FUNCTION spec_u32 gpu_narrow_fp16(float x) {
#ifdef __CUDA_ARCH__
  unsigned short bits;
  asm("{.reg .f16 h; cvt.rn.f16.f32 h, %1; mov.b16 %0, h;}" : "=h"(bits) : "f"(x));
  const spec_u32 wide = spec_bits(x);
  return x == x ? bits : (wide >> 16 & 0x8000u) | (wide >> 13 & 0x3FFu) | 0x7E00u;
#else
  return spec_narrow_fp16(x);
#endif
}

SPEC_FUNCTION float gpu_fuse(float a, float b, float sum) { return __fmaf_rn(a, b, sum); }

SPEC_FUNCTION gpu_quad gpu_zero_quad() { return {0, 0, 0, 0}; }

SPEC_FUNCTION gpu_quad operator+(gpu_quad a, gpu_quad b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

SPEC_FUNCTION gpu_quad gpu_add_product(gpu_quad sum, float a, gpu_quad b) {
  return sum + gpu_quad{a * b.x, a * b.y, a * b.z, a * b.w};
}

SPEC_FUNCTION gpu_quad gpu_add_exact_product(gpu_quad sum, float a, gpu_quad b) {
  return {gpu_fuse(a, b.x, sum.x), gpu_fuse(a, b.y, sum.y), gpu_fuse(a, b.z, sum.z),
          gpu_fuse(a, b.w, sum.w)};
}

#endif  // SOFTHALF_PORTS_CUDA_DIALECT_H_
