/* Matrix multiplication. The rules of base.h apply. */
#ifndef SOFTHALF_GEMM_H_
#define SOFTHALF_GEMM_H_

#include "softhalf/activation.h"
#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

/* R, the length of a run in the summation order of softhalf_gemm. */
#define SOFTHALF_GEMM_RUN 128

typedef struct softhalf_gemm_args {
  size_t struct_size;
  float alpha, beta;
  softhalf_flags flags; /* SOFTHALF_PACKED_B, SOFTHALF_FLUSH_TINY */
  /* Each is bf16, fp16 or fp32, and row-major or column-major, independently of the others. A, B
   * and bias have the batch of C, or a batch of 1 that serves all of its matrices. */
  softhalf_layout a;    /* M x K */
  softhalf_layout b;    /* K x N; for [N,K] weights, use softhalf_transposed */
  softhalf_layout c;    /* M x N */
  softhalf_layout bias; /* 1 x N, M x 1, M x N or 1 x 1, or absent */
} softhalf_gemm_args;

/* C = A * B. */
static inline softhalf_gemm_args softhalf_gemm_defaults(softhalf_layout a, softhalf_layout b,
                                                        softhalf_layout c) {
  softhalf_gemm_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.alpha = 1;
  args.a = a;
  args.b = b;
  args.c = c;
  return args;
}

/* C = alpha * A * B + beta * C + bias.
 *
 * Order: the K products of an element are cut into runs of R. Each run is summed in order from +0,
 * in fp32, and the runs' sums are added in order to a total that starts at +0. If A and B both have
 * 16 bits, each product is added exactly, as by fma; otherwise it is rounded first. The result is
 * (alpha * total + beta * C) + bias, each step in fp32, then rounded to nearest once.
 *
 * Error: the total is within (R + K / R + 1) * 2^-24 * sum |a * b| of the exact one. The last steps
 * add at most 3 * 2^-24 * (|alpha * total| + |beta * C| + |bias|) before the rounding.
 *
 * As in BLAS, C is not read if beta is 0, and A and B are not read (and may be null) if alpha or K
 * is 0. A term that is not read is left out; with no term left, C is +0. Inf or NaN in A or B
 * reaches just its row or column of C, even where it meets a 0.
 *
 * It is never in place: C may not be A, B or the bias. To add to C, use beta. */
SOFTHALF_API softhalf_status softhalf_gemm(const softhalf_context* context,
                                           const softhalf_gemm_args* args, const void* a,
                                           const void* b, const void* bias, void* c);

/* C = function(alpha * A * B + beta * C + bias), with the bits of softhalf_gemm into fp32 followed
 * by softhalf_activation. SOFTHALF_FLUSH_TINY applies to the function's result. It is faster than
 * the two calls where K is small, and rounds only once. */
SOFTHALF_API softhalf_status softhalf_gemm_activation(const softhalf_context* context,
                                                      const softhalf_gemm_args* args,
                                                      softhalf_function function, const void* a,
                                                      const void* b, const void* bias, void* c);

/* The workspace for either call on `threads` threads. */
SOFTHALF_API softhalf_status softhalf_gemm_workspace(const softhalf_gemm_args* args, size_t threads,
                                                     softhalf_workspace_size* size);

/* The bytes that softhalf_pack needs for a B with this layout: those of B with N rounded up to a
 * multiple of 32, and a 64-byte header. */
SOFTHALF_API softhalf_status softhalf_packed_size(const softhalf_layout* layout, size_t* bytes);

/* Copies B, in its own type, into the order that multiplies fastest by a few rows. Pass the result
 * to softhalf_gemm as B, with SOFTHALF_PACKED_B and the same dtype and sizes; the strides of B are
 * then ignored. Packing changes no result. `packed` has at least softhalf_packed_size bytes, and
 * needs the alignment of one element, though 64 bytes is fastest.
 *
 * Packed weights may be moved in memory, but they are not a storage format: softhalf_gemm refuses
 * those of another release or byte order. */
SOFTHALF_API softhalf_status softhalf_pack(const softhalf_context* context,
                                           const softhalf_layout* layout, const void* b,
                                           void* packed, size_t packed_bytes);

SOFTHALF_END_C

#endif /* SOFTHALF_GEMM_H_ */
