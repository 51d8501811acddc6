// MKL's Fortran routines, each in its three spellings.
#include "fortran.h"

using namespace softhalf::cblas;

#define SOFTHALF_FORWARD_PACK_GET_SIZE(name, Size, cblas_name) \
  SOFTHALF_FORTRAN_PACK_GET_SIZE(name, Size) { return cblas_name(IdentifierOf(which), *m, *n, *k); }

#define SOFTHALF_FORWARD_PACK(name, Input, cblas_name)                                          \
  SOFTHALF_FORTRAN_PACK(name, Input) {                                                          \
    cblas_name(CblasColMajor, IdentifierOf(which), TransposeOf(trans), *m, *n, *k, source, *ld, \
               packed);                                                                         \
  }

#define SOFTHALF_FORWARD_SCALING_PACK(name, Input, cblas_name)                                     \
  SOFTHALF_FORTRAN_SCALING_PACK(name, Input) {                                                     \
    cblas_name(CblasColMajor, IdentifierOf(which), TransposeOf(trans), *m, *n, *k, *alpha, source, \
               *ld, packed);                                                                       \
  }

#define SOFTHALF_FORWARD_COMPUTE(name, Input, cblas_name)                                         \
  SOFTHALF_FORTRAN_COMPUTE(name, Input) {                                                         \
    cblas_name(CblasColMajor, TransposeOf(trans_a), TransposeOf(trans_b), *m, *n, *k, a, *lda, b, \
               *ldb, *beta, c, *ldc);                                                             \
  }

#define SOFTHALF_DEFINE(FORM, name, NAME, ...)                                      \
  SOFTHALF_FORWARD_##FORM(name, __VA_ARGS__, cblas_##name) SOFTHALF_FORWARD_##FORM( \
      name##_, __VA_ARGS__, cblas_##name) SOFTHALF_FORWARD_##FORM(NAME, __VA_ARGS__, cblas_##name)

SOFTHALF_MKL_FORTRAN_ROUTINES(SOFTHALF_DEFINE)
