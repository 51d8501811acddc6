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
typedef int CBLAS_IDENTIFIER;
enum { CblasPacked = 151, CblasAMatrix = 161, CblasBMatrix = 162 };

/* C = alpha * op(A) * op(B) + beta * C, for an m x k op(A) and a k x n op(B). */
#define SOFTHALF_CBLAS_GEMM(name, Input, Output)                                              \
  SOFTHALF_API void name(CBLAS_ORDER order, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, \
                         blasint m, blasint n, blasint k, Output alpha, const Input* a,       \
                         blasint lda, const Input* b, blasint ldb, Output beta, Output* c,    \
                         blasint ldc)
SOFTHALF_CBLAS_GEMM(cblas_sbgemm, softhalf_bf16, float);
SOFTHALF_CBLAS_GEMM(cblas_shgemm, softhalf_fp16, float);
SOFTHALF_CBLAS_GEMM(cblas_bgemm, softhalf_bf16, softhalf_bf16);
SOFTHALF_CBLAS_GEMM(cblas_hgemm, softhalf_fp16, softhalf_fp16);
SOFTHALF_CBLAS_GEMM(cblas_gemm_bf16bf16f32, softhalf_bf16, float);
SOFTHALF_CBLAS_GEMM(cblas_gemm_f16f16f32, softhalf_fp16, float);

/* group_size[g] products for each group g, one after the other. a, b and c have an element for each
 * product, and the other arrays one for each group. All are checked before the first is written. */
SOFTHALF_API void cblas_sbgemm_batch(CBLAS_ORDER order, const CBLAS_TRANSPOSE* trans_a,
                                     const CBLAS_TRANSPOSE* trans_b, const blasint* m,
                                     const blasint* n, const blasint* k, const float* alpha,
                                     const softhalf_bf16** a, const blasint* lda,
                                     const softhalf_bf16** b, const blasint* ldb, const float* beta,
                                     float** c, const blasint* ldc, blasint group_count,
                                     const blasint* group_size);

/* `count` products whose matrices are a stride apart, in elements. No stride is negative, and those
 * of A and B may be 0. The matrices of C follow each other, or lie side by side. */
SOFTHALF_API void cblas_sbgemm_batch_strided(CBLAS_ORDER order, CBLAS_TRANSPOSE trans_a,
                                             CBLAS_TRANSPOSE trans_b, blasint m, blasint n,
                                             blasint k, float alpha, const softhalf_bf16* a,
                                             blasint lda, blasint stride_a, const softhalf_bf16* b,
                                             blasint ldb, blasint stride_b, float beta, float* c,
                                             blasint ldc, blasint stride_c, blasint count);

/* The bytes that op(A) or op(B) takes when packed, or 0 after a bad argument. */
#define SOFTHALF_CBLAS_PACK_GET_SIZE(name) \
  SOFTHALF_API size_t name(CBLAS_IDENTIFIER which, blasint m, blasint n, blasint k)
SOFTHALF_CBLAS_PACK_GET_SIZE(cblas_gemm_bf16bf16f32_pack_get_size);
SOFTHALF_CBLAS_PACK_GET_SIZE(cblas_gemm_f16f16f32_pack_get_size);
SOFTHALF_CBLAS_PACK_GET_SIZE(cblas_hgemm_pack_get_size);

/* Packs op(A) or op(B), for products with the same order and type, and its own two sizes. The
 * result may be moved in memory, but serves only this release. */
#define SOFTHALF_CBLAS_PACK(name, Input)                                                   \
  SOFTHALF_API void name(CBLAS_ORDER order, CBLAS_IDENTIFIER which, CBLAS_TRANSPOSE trans, \
                         blasint m, blasint n, blasint k, const Input* source, blasint ld, \
                         Input* packed)
SOFTHALF_CBLAS_PACK(cblas_gemm_bf16bf16f32_pack, softhalf_bf16);
SOFTHALF_CBLAS_PACK(cblas_gemm_f16f16f32_pack, softhalf_fp16);

/* GEMM, where either flag may be CblasPacked. That operand's leading dimension is then ignored. */
#define SOFTHALF_CBLAS_COMPUTE(name, Input)                                              \
  SOFTHALF_API void name(CBLAS_ORDER order, blasint trans_a, blasint trans_b, blasint m, \
                         blasint n, blasint k, float alpha, const Input* a, blasint lda, \
                         const Input* b, blasint ldb, float beta, float* c, blasint ldc)
SOFTHALF_CBLAS_COMPUTE(cblas_gemm_bf16bf16f32_compute, softhalf_bf16);
SOFTHALF_CBLAS_COMPUTE(cblas_gemm_f16f16f32_compute, softhalf_fp16);

/* The same two for an fp16 C. Here each packed operand brings an alpha, which is kept beside its
 * values, and the product takes all that it is brought. */
SOFTHALF_API void cblas_hgemm_pack(CBLAS_ORDER order, CBLAS_IDENTIFIER which, CBLAS_TRANSPOSE trans,
                                   blasint m, blasint n, blasint k, softhalf_fp16 alpha,
                                   const softhalf_fp16* source, blasint ld, softhalf_fp16* packed);
SOFTHALF_API void cblas_hgemm_compute(CBLAS_ORDER order, blasint trans_a, blasint trans_b,
                                      blasint m, blasint n, blasint k, const softhalf_fp16* a,
                                      blasint lda, const softhalf_fp16* b, blasint ldb,
                                      softhalf_fp16 beta, softhalf_fp16* c, blasint ldc);

/* Below, a vector with a negative increment starts from its far end. */

/* y = alpha * op(A) * x + beta * y, for an m x n matrix A and increments that are not 0. If A is
 * empty, y is left as it is. */
#define SOFTHALF_CBLAS_GEMV(name, Input, Output)                                                  \
  SOFTHALF_API void name(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, blasint m, blasint n,          \
                         Output alpha, const Input* a, blasint lda, const Input* x, blasint incx, \
                         Output beta, Output* y, blasint incy)
SOFTHALF_CBLAS_GEMV(cblas_sbgemv, softhalf_bf16, float);
SOFTHALF_CBLAS_GEMV(cblas_shgemv, softhalf_fp16, float);
SOFTHALF_CBLAS_GEMV(cblas_bgemv, softhalf_bf16, softhalf_bf16);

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

/* Fortran's forms of the above. They are column-major, and take each scalar by its address, which
 * may not be null. A flag is a letter in either case: N, T, R, C or P, and A or B. */

#define SOFTHALF_FORTRAN_GEMM(name, Input, Output)                                                \
  SOFTHALF_API void name(const char* trans_a, const char* trans_b, const blasint* m,              \
                         const blasint* n, const blasint* k, const Output* alpha, const Input* a, \
                         const blasint* lda, const Input* b, const blasint* ldb,                  \
                         const Output* beta, Output* c, const blasint* ldc)
SOFTHALF_FORTRAN_GEMM(sbgemm_, softhalf_bf16, float);
SOFTHALF_FORTRAN_GEMM(shgemm_, softhalf_fp16, float);
SOFTHALF_FORTRAN_GEMM(bgemm_, softhalf_bf16, softhalf_bf16);

#define SOFTHALF_FORTRAN_GEMV(name, Input, Output)                                                \
  SOFTHALF_API void name(const char* trans, const blasint* m, const blasint* n,                   \
                         const Output* alpha, const Input* a, const blasint* lda, const Input* x, \
                         const blasint* incx, const Output* beta, Output* y, const blasint* incy)
SOFTHALF_FORTRAN_GEMV(sbgemv_, softhalf_bf16, float);
SOFTHALF_FORTRAN_GEMV(shgemv_, softhalf_fp16, float);
SOFTHALF_FORTRAN_GEMV(bgemv_, softhalf_bf16, softhalf_bf16);

#define SOFTHALF_FORTRAN_CONVERT(name, From, To)                                          \
  SOFTHALF_API void name(const blasint* n, const From* in, const blasint* incin, To* out, \
                         const blasint* incout)
SOFTHALF_FORTRAN_CONVERT(sbstobf16_, float, softhalf_bf16);
SOFTHALF_FORTRAN_CONVERT(sbdtobf16_, double, softhalf_bf16);
SOFTHALF_FORTRAN_CONVERT(sbf16tos_, softhalf_bf16, float);
SOFTHALF_FORTRAN_CONVERT(dbf16tod_, softhalf_bf16, double);

SOFTHALF_API float sbdot_(const blasint* n, const softhalf_bf16* x, const blasint* incx,
                          const softhalf_bf16* y, const blasint* incy);

/* x = alpha * x, correctly rounded. It does nothing unless n and incx are positive. */
SOFTHALF_API void bscal_(const blasint* n, const softhalf_bf16* alpha, softhalf_bf16* x,
                         const blasint* incx);

#define SOFTHALF_FORTRAN_PACK_GET_SIZE(name, Size) \
  SOFTHALF_API Size name(const char* which, const blasint* m, const blasint* n, const blasint* k)
#define SOFTHALF_FORTRAN_PACK(name, Input)                                                         \
  SOFTHALF_API void name(const char* which, const char* trans, const blasint* m, const blasint* n, \
                         const blasint* k, const Input* source, const blasint* ld, Input* packed)
#define SOFTHALF_FORTRAN_SCALING_PACK(name, Input)                                                 \
  SOFTHALF_API void name(const char* which, const char* trans, const blasint* m, const blasint* n, \
                         const blasint* k, const Input* alpha, const Input* source,                \
                         const blasint* ld, Input* packed)
#define SOFTHALF_FORTRAN_COMPUTE(name, Input)                                                    \
  SOFTHALF_API void name(const char* trans_a, const char* trans_b, const blasint* m,             \
                         const blasint* n, const blasint* k, const Input* a, const blasint* lda, \
                         const Input* b, const blasint* ldb, const Input* beta, Input* c,        \
                         const blasint* ldc)

/* MKL's, by their form above. Each has three spellings, such as hgemm, hgemm_ and HGEMM. */
#define SOFTHALF_MKL_FORTRAN_ROUTINES(ROUTINE)                                                   \
  ROUTINE(GEMM, hgemm, HGEMM, softhalf_fp16, softhalf_fp16)                                      \
  ROUTINE(PACK_GET_SIZE, hgemm_pack_get_size, HGEMM_PACK_GET_SIZE, size_t)                       \
  ROUTINE(SCALING_PACK, hgemm_pack, HGEMM_PACK, softhalf_fp16)                                   \
  ROUTINE(COMPUTE, hgemm_compute, HGEMM_COMPUTE, softhalf_fp16)                                  \
  ROUTINE(GEMM, gemm_bf16bf16f32, GEMM_BF16BF16F32, softhalf_bf16, float)                        \
  ROUTINE(PACK_GET_SIZE, gemm_bf16bf16f32_pack_get_size, GEMM_BF16BF16F32_PACK_GET_SIZE, size_t) \
  ROUTINE(PACK, gemm_bf16bf16f32_pack, GEMM_BF16BF16F32_PACK, softhalf_bf16)                     \
  ROUTINE(GEMM, gemm_bf16bf16f32_compute, GEMM_BF16BF16F32_COMPUTE, softhalf_bf16, float)        \
  ROUTINE(GEMM, gemm_f16f16f32, GEMM_F16F16F32, softhalf_fp16, float)                            \
  ROUTINE(PACK_GET_SIZE, gemm_f16f16f32_pack_get_size, GEMM_F16F16F32_PACK_GET_SIZE, size_t)     \
  ROUTINE(PACK, gemm_f16f16f32_pack, GEMM_F16F16F32_PACK, softhalf_fp16)                         \
  ROUTINE(GEMM, gemm_f16f16f32_compute, GEMM_F16F16F32_COMPUTE, softhalf_fp16, float)
#define SOFTHALF_DECLARE_SPELLINGS(FORM, name, NAME, ...) \
  SOFTHALF_FORTRAN_##FORM(name, __VA_ARGS__);             \
  SOFTHALF_FORTRAN_##FORM(name##_, __VA_ARGS__);          \
  SOFTHALF_FORTRAN_##FORM(NAME, __VA_ARGS__);
SOFTHALF_MKL_FORTRAN_ROUTINES(SOFTHALF_DECLARE_SPELLINGS)

SOFTHALF_END_C

#endif /* SOFTHALF_CBLAS_H_ */
