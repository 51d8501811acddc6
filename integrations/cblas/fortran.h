// What the Fortran routines share. A letter that is not known gives 0, which every routine refuses.
#ifndef SOFTHALF_CBLAS_FORTRAN_H_
#define SOFTHALF_CBLAS_FORTRAN_H_

#include "softhalf/cblas.h"

namespace softhalf::cblas {

inline CBLAS_TRANSPOSE TransposeOf(const char* letter) {
  switch (*letter | 0x20) {
    case 'n':
    case 'r':
      return CblasNoTrans;
    case 't':
    case 'c':
      return CblasTrans;
    case 'p':
      return CblasPacked;
    default:
      return 0;
  }
}

inline CBLAS_IDENTIFIER IdentifierOf(const char* letter) {
  const int lower = *letter | 0x20;
  return lower == 'a' ? CblasAMatrix : lower == 'b' ? CblasBMatrix : 0;
}

}  // namespace softhalf::cblas

// Defines a Fortran routine with GEMM's arguments by its CBLAS form.
#define SOFTHALF_FORWARD_GEMM(name, Input, Output, cblas_name)                                   \
  SOFTHALF_FORTRAN_GEMM(name, Input, Output) {                                                   \
    cblas_name(CblasColMajor, TransposeOf(trans_a), TransposeOf(trans_b), *m, *n, *k, *alpha, a, \
               *lda, b, *ldb, *beta, c, *ldc);                                                   \
  }

#endif  // SOFTHALF_CBLAS_FORTRAN_H_
