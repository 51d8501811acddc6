// Compiler hints, and the switches through which a port describes an instruction level.
#ifndef SOFTHALF_SIMD_COMPILER_H_
#define SOFTHALF_SIMD_COMPILER_H_

// The level converts fp16 in hardware. Highway's software conversions are not exact.
#ifndef SOFTHALF_HARDWARE_FP16
#define SOFTHALF_HARDWARE_FP16 0
#endif

// The level's vector division and square root are not exact, so each lane takes the scalar ones.
#ifndef SOFTHALF_SCALAR_DIVIDE
#define SOFTHALF_SCALAR_DIVIDE 0
#endif

// The port's own tile and kernels fuse every product that they may, and keep subnormals.
#ifndef SOFTHALF_KERNELS_FUSE
#define SOFTHALF_KERNELS_FUSE 0
#endif

// Set by the build: the level has a scalar twin, or is one. See loops/slow_path.h.
#ifndef SOFTHALF_HAS_TWIN
#define SOFTHALF_HAS_TWIN 0
#endif
#ifndef SOFTHALF_IS_TWIN
#define SOFTHALF_IS_TWIN 0
#endif

// Code size comes first: one loop serves all types, and nothing is unrolled or duplicated.
#ifndef SOFTHALF_COMPACT
#define SOFTHALF_COMPACT 0
#endif

// Paths that only add speed are worth their code.
#if SOFTHALF_COMPACT || SOFTHALF_IS_TWIN
#define SOFTHALF_HAS_SHORTCUTS 0
#else
#define SOFTHALF_HAS_SHORTCUTS 1
#endif

// A sanitizer is on. Each copy of its checks takes long to compile, so the compiler is not forced
// to inline or to unroll.
#ifndef SOFTHALF_INSTRUMENTED
#define SOFTHALF_INSTRUMENTED 0
#endif

#if SOFTHALF_INSTRUMENTED
#define SOFTHALF_INLINE inline
#define SOFTHALF_INLINE_LAMBDA
#else
#define SOFTHALF_INLINE inline __attribute__((always_inline))
#define SOFTHALF_INLINE_LAMBDA __attribute__((always_inline))
#endif
#define SOFTHALF_NOINLINE __attribute__((noinline))

#if SOFTHALF_COMPACT
#define SOFTHALF_INLINE_IF_FAST inline SOFTHALF_NOINLINE
#else
#define SOFTHALF_INLINE_IF_FAST SOFTHALF_INLINE
#endif

// Loops over arrays of vectors must be unrolled in full for the arrays to stay in registers.
// GCC 7 has no such pragma, and gets -O3 instead.
#if SOFTHALF_COMPACT || SOFTHALF_INSTRUMENTED || (!defined(__clang__) && __GNUC__ < 8)
#define SOFTHALF_UNROLL
#define SOFTHALF_UNROLL_BY_4
#elif defined(__clang__)
#define SOFTHALF_UNROLL _Pragma("unroll")
#define SOFTHALF_UNROLL_BY_4 _Pragma("unroll 4")
#else
#define SOFTHALF_UNROLL _Pragma("GCC unroll 16")
#define SOFTHALF_UNROLL_BY_4 _Pragma("GCC unroll 4")
#endif

// The same for scalar sums, which are worth their code in a compact build too.
#if !defined(__clang__) && __GNUC__ < 8
#define SOFTHALF_UNROLL_ALWAYS
#else
#define SOFTHALF_UNROLL_ALWAYS _Pragma("GCC unroll 64")
#endif

#endif  // SOFTHALF_SIMD_COMPILER_H_
