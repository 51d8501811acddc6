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
// The host defines GPU_VARIANT when it builds the program.
#define GPU_KERNELS(name, count, items) \
  __kernel __attribute__((reqd_work_group_size(items, 1, 1))) void name
#define GPU_GLOBAL __global
#define GPU_LOCAL __local
#define GPU_UNROLL _Pragma("unroll")
#define GPU_ROLLED _Pragma("unroll 1")

// A loop over an item's registers, which a GPU cannot index unless it is unrolled. A CPU can, and
// compiles it much sooner. There it starts from a 0 that PoCL cannot see through, since PoCL would
// put barriers into a loop that is the same for all items.
#ifdef GPU_IS_CPU
#define GPU_FOR_LANES(i, count) \
  GPU_ROLLED                    \
  for (spec_u32 i = (uint)get_local_id(1); i < (count); ++i)
#else
#define GPU_FOR_LANES(i, count) \
  GPU_UNROLL                    \
  for (spec_u32 i = 0; i < (count); ++i)
#endif

// The local memory that a launch is given, as floats.
#define GPU_JOB_WITH_LOCAL(type) GPU_JOB(type), __local float4* local_memory
#define GPU_LOCAL_MEMORY ((__local float*)local_memory)

#define gpu_item() ((uint)get_local_id(0))
#define gpu_group() ((uint)get_group_id(0))
#define gpu_group_size() ((uint)get_local_size(0))
#define gpu_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define gpu_local_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define gpu_min(a, b) min((uint)(a), (uint)(b))
#define gpu_max(a, b) max((uint)(a), (uint)(b))
#define gpu_multiply_high(a, b) mul_hi((uint)(a), (uint)(b))

typedef uint2 gpu_words2;
typedef uint4 gpu_words4;
typedef float4 gpu_quad;

#define gpu_zero_quad() ((gpu_quad)(0.0f))
#define gpu_narrow_fp16 spec_narrow_fp16

// vload_half is in the core of the language, but only the full profile makes it keep subnormals.
#ifdef GPU_WIDENS_IN_INTEGERS
#define gpu_widen_fp16(bits) spec_widen_fp16((bits) & 0xFFFFu)
#define gpu_widen_fp16_quad(low, high)                                                \
  ((gpu_quad)(gpu_widen_fp16(low), gpu_widen_fp16((low) >> 16), gpu_widen_fp16(high), \
              gpu_widen_fp16((high) >> 16)))
#else
SPEC_FUNCTION float gpu_widen_fp16(uint bits) {
  const ushort narrow = (ushort)bits;
  return vload_half(0, (const half*)&narrow);
}

SPEC_FUNCTION gpu_quad gpu_widen_fp16_quad(uint low, uint high) {
  const uint2 words = (uint2)(low, high);
  return vload_half4(0, (const half*)&words);
}
#endif

// Outside fp32's normal range, only fma() gives the CPU's bits. A device that flushes cannot give
// them anyway, and may emulate fma(), so there the compiler chooses.
#ifdef GPU_FLUSHES
#define GPU_RETURN_FUSED(type, a, b, sum) _Pragma("OPENCL FP_CONTRACT ON") return (sum) + (a) * (b)
#else
#define GPU_RETURN_FUSED(type, a, b, sum) return fma((type)(a), b, sum)
#endif

SPEC_FUNCTION float gpu_fuse(float a, float b, float sum) { GPU_RETURN_FUSED(float, a, b, sum); }

SPEC_FUNCTION gpu_quad gpu_add_product(gpu_quad sum, float a, gpu_quad b) { return sum + a * b; }

SPEC_FUNCTION gpu_quad gpu_add_exact_product(gpu_quad sum, float a, gpu_quad b) {
  GPU_RETURN_FUSED(gpu_quad, a, b, sum);
}
