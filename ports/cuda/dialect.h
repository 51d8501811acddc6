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
#define GPU_GLOBAL
#define GPU_LOCAL
#define GPU_LOCAL_ARRAY(type, name, count) __shared__ __align__(16) type name[count]
#define GPU_UNROLL _Pragma("unroll")
#define GPU_ROLLED _Pragma("unroll 1")

#define TILE_WIDTH 4
#define GPU_TILE_KERNEL                                                                    \
  template <spec_u32 TILE_ITEMS_DOWN, spec_u32 TILE_ITEMS_ACROSS, spec_u32 TILE_ITEM_ROWS, \
            spec_u32 TILE_ITEM_VECTORS, spec_u32 TILE_DEPTH, bool TILE_FUSED>              \
  static __global__ void __launch_bounds__(TILE_ITEMS_DOWN* TILE_ITEMS_ACROSS)

SPEC_FUNCTION spec_u32 gpu_item() { return threadIdx.x; }
SPEC_FUNCTION spec_u32 gpu_group() { return blockIdx.x; }
SPEC_FUNCTION spec_u32 gpu_group_size() { return blockDim.x; }
SPEC_FUNCTION void gpu_barrier() { __syncthreads(); }
SPEC_FUNCTION void gpu_local_barrier() { __syncthreads(); }

struct alignas(8) gpu_words2 {
  spec_u32 x, y;
};

struct alignas(16) gpu_words4 {
  spec_u32 x, y, z, w;
};

struct alignas(16) gpu_quad {
  float x, y, z, w;
};

// Every CUDA device has this conversion, also those with no fp16 arithmetic.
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

typedef gpu_quad gpu_vector;

SPEC_FUNCTION gpu_vector gpu_zero_vector() { return {0, 0, 0, 0}; }

SPEC_FUNCTION gpu_vector operator+(gpu_vector a, gpu_vector b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

SPEC_FUNCTION gpu_vector gpu_add_product(gpu_vector sum, float a, gpu_vector b) {
  return sum + gpu_vector{a * b.x, a * b.y, a * b.z, a * b.w};
}

SPEC_FUNCTION gpu_vector gpu_add_exact_product(gpu_vector sum, float a, gpu_vector b) {
  return {__fmaf_rn(a, b.x, sum.x), __fmaf_rn(a, b.y, sum.y), __fmaf_rn(a, b.z, sum.z),
          __fmaf_rn(a, b.w, sum.w)};
}

#endif  // SOFTHALF_PORTS_CUDA_DIALECT_H_
