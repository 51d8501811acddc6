// What lib/spec and the device kernels need of a language, in OpenCL C 1.1 with no extension.
#pragma OPENCL FP_CONTRACT OFF

#define SPEC_FUNCTION __attribute__((always_inline))

typedef uint spec_u32;
typedef ulong spec_u64;

#define spec_bits(value) as_uint((float)(value))
#define spec_float(bits) as_float((uint)(bits))
#define spec_divide exact_divide
#define spec_sqrt exact_sqrt

#define GPU_KERNEL __kernel void
#define GPU_GLOBAL __global
#define GPU_LOCAL __local
#define GPU_LOCAL_ARRAY(type, name, count) __local type name[count] __attribute__((aligned(64)))
#define GPU_UNROLL _Pragma("unroll")
#define GPU_ROLLED _Pragma("unroll 1")

// The host defines the tile's constants when it builds the program.
#define GPU_TILE_KERNEL \
  __kernel __attribute__((reqd_work_group_size(TILE_ITEMS_DOWN * TILE_ITEMS_ACROSS, 1, 1))) void

#define gpu_item() ((uint)get_local_id(0))
#define gpu_group() ((uint)get_group_id(0))
#define gpu_group_size() ((uint)get_local_size(0))
#define gpu_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define gpu_local_barrier() barrier(CLK_LOCAL_MEM_FENCE)

typedef uint2 gpu_words2;
typedef uint4 gpu_words4;
typedef float4 gpu_quad;

// vload_half is in the core of the language, and keeps subnormals.
SPEC_FUNCTION float gpu_widen_fp16(uint bits) {
  const ushort narrow = (ushort)bits;
  return vload_half(0, (const half*)&narrow);
}

SPEC_FUNCTION gpu_quad gpu_widen_fp16_quad(uint low, uint high) {
  const uint2 words = (uint2)(low, high);
  return vload_half4(0, (const half*)&words);
}

#if defined(TILE_WIDTH) && TILE_WIDTH == 16
typedef float16 gpu_vector;
#else
typedef float4 gpu_vector;
#endif

#define gpu_zero_vector() ((gpu_vector)(0.0f))

SPEC_FUNCTION gpu_vector gpu_add_product(gpu_vector sum, float a, gpu_vector b) {
  return sum + a * b;
}

// Outside fp32's normal range, only fma() gives the CPU's bits. A device that flushes cannot give
// them anyway, and may emulate fma(), so there the compiler chooses.
SPEC_FUNCTION gpu_vector gpu_add_exact_product(gpu_vector sum, float a, gpu_vector b) {
#ifdef GPU_FLUSHES
#pragma OPENCL FP_CONTRACT ON
  return sum + a * b;
#else
  return fma((gpu_vector)(a), b, sum);
#endif
}
