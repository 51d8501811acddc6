// A GEMM as BLAS states it, which the plain, batched and packed routines share.
#ifndef SOFTHALF_CBLAS_PRODUCT_H_
#define SOFTHALF_CBLAS_PRODUCT_H_

#include "routine.h"

namespace softhalf::cblas {

// The operands' positions in a routine's Fortran arguments. Each leading dimension comes next.
constexpr Positions kGemmPositions = {7, 9, 12};

struct Factor {
  CBLAS_TRANSPOSE op;
  const void* data;
  blasint leading;
};

// C = alpha * op(A) * op(B) + beta * C.
struct Product {
  // The same product with column-major matrices: for row-major ones, C' = B' * A'.
  Product InColumns(CBLAS_ORDER order) const {
    return order == CblasRowMajor ? Product{n, m, k, alpha, b, a, beta, c, ldc} : *this;
  }

  // These two are for a column-major product.

  // Whether its arguments are in range. If not, it reports the first that is not.
  bool Check(const char* name, Positions positions) const {
    // OpenBLAS, unlike the reference, lets an empty matrix have a leading dimension of 0.
    return Require(IsTranspose(a.op), name, 1) && Require(IsTranspose(b.op), name, 2) &&
           Require(m >= 0, name, 3) && Require(n >= 0, name, 4) && Require(k >= 0, name, 5) &&
           Require(a.leading >= (Transposes(a.op) ? k : m), name, positions.a + 1) &&
           Require(b.leading >= (Transposes(b.op) ? n : k), name, positions.b + 1) &&
           Require(ldc >= m, name, positions.c + 1);
  }

  softhalf_gemm_args Args(const Routine& routine) const {
    softhalf_gemm_args args =
        softhalf_gemm_defaults(ColumnMajor(routine.input, m, k, a.leading, Transposes(a.op)),
                               ColumnMajor(routine.input, k, n, b.leading, Transposes(b.op)),
                               ColumnMajor(routine.output, m, n, ldc));
    args.alpha = alpha;
    args.beta = beta;
    return args;
  }

  blasint m, n, k;
  float alpha;
  Factor a, b;
  float beta;
  void* c;
  blasint ldc;
};

}  // namespace softhalf::cblas

#endif  // SOFTHALF_CBLAS_PRODUCT_H_
