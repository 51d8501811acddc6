/* The 16-bit routines of OpenBLAS and MKL, in libsofthalf_cblas.
 *
 * A program that has either library's header can keep to that one. This one is for programs that
 * have neither, and may not be included beside them.
 *
 * A product has the bits of softhalf_gemm, so gemm.h gives its order, rounding, special values and
 * error limit. Its output may not overlap an input. A bad argument goes to xerbla_, or to standard
 * error if the program has none, and nothing is written. Unlike the core, products allocate and
 * start threads. Any number of threads may call at once. */
#ifndef SOFTHALF_CBLAS_H_
#define SOFTHALF_CBLAS_H_

#include "softhalf/scalar.h"

SOFTHALF_BEGIN_C

#ifdef SOFTHALF_CBLAS_ILP64
typedef int64_t blasint;
#else
typedef int32_t blasint;
#endif

/* Integers and not enumerations, since a caller may pass any value and must get an error. */
typedef int CBLAS_ORDER, CBLAS_LAYOUT, CBLAS_TRANSPOSE;
enum { CblasRowMajor = 101, CblasColMajor = 102 };
/* For real numbers, the conjugate forms mean the plain ones. */
enum { CblasNoTrans = 111, CblasTrans = 112, CblasConjTrans = 113, CblasConjNoTrans = 114 };

/* C = alpha * op(A) * op(B) + beta * C, for an m x k op(A) and a k x n op(B). */
#define SOFTHALF_CBLAS_GEMM(name, Input, Output)                                              \
  SOFTHALF_API void name(CBLAS_ORDER order, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, \
                         blasint m, blasint n, blasint k, Output alpha, const Input* a,       \
                         blasint lda, const Input* b, blasint ldb, Output beta, Output* c,    \
                         blasint ldc)
SOFTHALF_CBLAS_GEMM(cblas_sbgemm, softhalf_bf16, float);
SOFTHALF_CBLAS_GEMM(cblas_shgemm, softhalf_fp16, float);
SOFTHALF_CBLAS_GEMM(cblas_bgemm, softhalf_bf16, softhalf_bf16);
SOFTHALF_CBLAS_GEMM(cblas_gemm_bf16bf16f32, softhalf_bf16, float);
SOFTHALF_CBLAS_GEMM(cblas_gemm_f16f16f32, softhalf_fp16, float);

/* Fortran's form: column-major, with N, T, R or C in either case. */
SOFTHALF_API void sbgemm_(const char* trans_a, const char* trans_b, const blasint* m,
                          const blasint* n, const blasint* k, const float* alpha,
                          const softhalf_bf16* a, const blasint* lda, const softhalf_bf16* b,
                          const blasint* ldb, const float* beta, float* c, const blasint* ldc);

/* Below, a vector with a negative increment starts from its far end. */

/* y = alpha * op(A) * x + beta * y, for an m x n matrix A and increments that are not 0. If A is
 * empty, y is left as it is. */
SOFTHALF_API void cblas_sbgemv(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, blasint m, blasint n,
                               float alpha, const softhalf_bf16* a, blasint lda,
                               const softhalf_bf16* x, blasint incx, float beta, float* y,
                               blasint incy);

/* The sum of x[i] * y[i]. It is 0 unless n is positive, and NaN after a bad argument. */
SOFTHALF_API float cblas_sbdot(blasint n, const softhalf_bf16* x, blasint incx,
                               const softhalf_bf16* y, blasint incy);

/* out[i] = in[i], as softhalf_convert gives it to nearest: rounded once, and with subnormals kept.
 * They do nothing unless n is positive. The two vectors may not overlap. */
SOFTHALF_API void cblas_sbstobf16(blasint n, const float* in, blasint incin, softhalf_bf16* out,
                                  blasint incout);
SOFTHALF_API void cblas_sbdtobf16(blasint n, const double* in, blasint incin, softhalf_bf16* out,
                                  blasint incout);
SOFTHALF_API void cblas_sbf16tos(blasint n, const softhalf_bf16* in, blasint incin, float* out,
                                 blasint incout);
SOFTHALF_API void cblas_dbf16tod(blasint n, const softhalf_bf16* in, blasint incin, double* out,
                                 blasint incout);

SOFTHALF_END_C

#endif /* SOFTHALF_CBLAS_H_ */
