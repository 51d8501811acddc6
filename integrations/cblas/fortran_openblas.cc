// OpenBLAS's Fortran routines.
#include "fortran.h"
#include "routine.h"
#include "softhalf/elementwise.h"

using namespace softhalf::cblas;

SOFTHALF_FORWARD_GEMM(sbgemm_, softhalf_bf16, float, cblas_sbgemm)
SOFTHALF_FORWARD_GEMM(shgemm_, softhalf_fp16, float, cblas_shgemm)
SOFTHALF_FORWARD_GEMM(bgemm_, softhalf_bf16, softhalf_bf16, cblas_bgemm)

#define SOFTHALF_FORWARD_GEMV(name, Input, Output)                                               \
  SOFTHALF_FORTRAN_GEMV(name##_, Input, Output) {                                                \
    cblas_##name(CblasColMajor, TransposeOf(trans), *m, *n, *alpha, a, *lda, x, *incx, *beta, y, \
                 *incy);                                                                         \
  }
SOFTHALF_FORWARD_GEMV(sbgemv, softhalf_bf16, float)
SOFTHALF_FORWARD_GEMV(shgemv, softhalf_fp16, float)
SOFTHALF_FORWARD_GEMV(bgemv, softhalf_bf16, softhalf_bf16)

#define SOFTHALF_FORWARD_CONVERT(name, From, To) \
  SOFTHALF_FORTRAN_CONVERT(name##_, From, To) { cblas_##name(*n, in, *incin, out, *incout); }
SOFTHALF_FORWARD_CONVERT(sbstobf16, float, softhalf_bf16)
SOFTHALF_FORWARD_CONVERT(sbdtobf16, double, softhalf_bf16)
SOFTHALF_FORWARD_CONVERT(sbf16tos, softhalf_bf16, float)
SOFTHALF_FORWARD_CONVERT(dbf16tod, softhalf_bf16, double)

float sbdot_(const blasint* n, const softhalf_bf16* x, const blasint* incx, const softhalf_bf16* y,
             const blasint* incy) {
  return cblas_sbdot(*n, x, *incx, y, *incy);
}

// It has no CBLAS form.
void bscal_(const blasint* n, const softhalf_bf16* alpha, softhalf_bf16* x, const blasint* incx) {
  if (*n <= 0 || *incx <= 0) return;
  const softhalf_bf16 factor = *alpha;  // which may be an element of x
  const softhalf_layout vector = *incx == 1 ? ColumnMajor(SOFTHALF_BF16, 1, *n, *n, true)
                                            : ColumnMajor(SOFTHALF_BF16, *n, 1, *incx, true);
  const softhalf_binary_args args =
      softhalf_binary_defaults(vector, softhalf_matrix(SOFTHALF_BF16, 1, 1));
  Require(softhalf_multiply(nullptr, &args, x, &factor, x).code == SOFTHALF_OK, "BSCAL ", 3);
}
