# Default if: defined(__x86_64__) || defined(__i386__)
#
# x86, 32-bit and 64-bit. Each level states its instruction set in full, and forbids the next one,
# so that a parent project's -march or -mavx2 cannot leak into code for an older CPU.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(architecture -march=x86-64)
else()
  set(architecture -march=pentium4 -mstackrealign)
  set(SOFTHALF_DEFAULT_LEVELS sse2 ssse3 sse4 avx avx2)
endif()
set(SOFTHALF_PORT_FLAGS ${architecture} -mtune=generic -msse2 -mfpmath=sse
    -mno-sse3 -mno-popcnt -mno-lzcnt -mno-bmi -mno-bmi2 -mno-movbe)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  # Or a loop that is short of registers rebuilds each integer constant with three instructions.
  list(APPEND SOFTHALF_PORT_FLAGS -mtune-ctrl=^inter_unit_moves_to_vec)
  # GCC's own AVX-512 header sets this off, and a precompiled Highway cannot silence it.
  set(quiet_intrinsics -Wno-maybe-uninitialized -Wno-uninitialized)
endif()
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC aligns Windows' stack to 16 bytes, but spills wider vectors with aligned moves (its bug
  # 54412). The assembler, from binutils 2.38, turns those into unaligned ones.
  list(APPEND SOFTHALF_PORT_FLAGS -Wa,-muse-unaligned-vector-move)
endif()
set(SOFTHALF_PORT_DEFINITIONS HWY_DISABLE_PCLMUL_AES)

if(SOFTHALF_HIGHWAY_VERSION VERSION_LESS 1.0.4)
  message(STATUS "softhalf: Highway ${SOFTHALF_HIGHWAY_VERSION} has no SSE2 target, so the sse2 "
                 "level is scalar. The bits are the same; Highway 1.4.0 is faster there.")
  softhalf_add_level(sse2 DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
else()
  softhalf_add_level(sse2 TARGET HWY_SSE2)
  set(like_sse2 INHERITS sse2)  # SSSE3 adds nothing that the kernels gain from
endif()
softhalf_add_level(ssse3 TARGET HWY_SSSE3 FLAGS -mssse3 ${like_sse2})
softhalf_add_level(sse4 TARGET HWY_SSE4 FLAGS -msse4.2)
# Only the GEMM tile gets wider vectors. Three operands and cheap broadcasts help a few more.
softhalf_add_level(avx TARGET HWY_SSE4 FLAGS -mavx
                   INHERITS sse4 REBUILDS attention convolution gemm optimizer softmax)

set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -mtune=haswell)
softhalf_add_level(avx2 TARGET HWY_AVX2 FLAGS ${avx2} DEFINITIONS SOFTHALF_HARDWARE_FP16=1)
set(avx512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512cd ${quiet_intrinsics})
softhalf_add_level(avx512 TARGET HWY_AVX3 FLAGS ${avx512} DEFINITIONS SOFTHALF_HARDWARE_FP16=1
                   INHERITS avx2 REBUILDS attention convert convolution elementwise embedding gemm norm
                                          optimizer rotary softmax statistics sums)
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 10)
  softhalf_add_level(avx512bf16 TARGET HWY_AVX3 FLAGS ${avx512} -mavx512bf16
                     DEFINITIONS SOFTHALF_HARDWARE_FP16=1 SOFTHALF_KERNELS_FUSE=1 SOFTHALF_X86_BF16_DOT
                     INHERITS avx512 REBUILDS gemm)
endif()
