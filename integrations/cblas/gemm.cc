#include "routine.h"

namespace softhalf::cblas {
namespace {

struct Routine {
  const char* name;
  softhalf_dtype input, output;
};

constexpr Routine kSbgemm = {"SBGEMM ", SOFTHALF_BF16, SOFTHALF_FP32};
constexpr Routine kShgemm = {"SHGEMM ", SOFTHALF_FP16, SOFTHALF_FP32};
constexpr Routine kBgemm = {"BGEMM ", SOFTHALF_BF16, SOFTHALF_BF16};

struct Factor {
  CBLAS_TRANSPOSE op;
  const void* data;
  blasint leading;
};

// Positions are those of Fortran's argument list.
void Gemm(const Routine& routine, CBLAS_ORDER order, blasint m, blasint n, blasint k, float alpha,
          Factor a, Factor b, float beta, void* c, blasint ldc) {
  const char* name = routine.name;
  if (!IsOrder(order)) return Report(name, kNoPosition);
  if (order == CblasRowMajor) {
    return Gemm(routine, CblasColMajor, n, m, k, alpha, b, a, beta, c, ldc);  // C' = B' * A'
  }
  if (!IsTranspose(a.op)) return Report(name, 1);
  if (!IsTranspose(b.op)) return Report(name, 2);
  if (m < 0) return Report(name, 3);
  if (n < 0) return Report(name, 4);
  if (k < 0) return Report(name, 5);
  // OpenBLAS, unlike the reference, lets an empty matrix have a leading dimension of 0.
  if (a.leading < (Transposes(a.op) ? k : m)) return Report(name, 8);
  if (b.leading < (Transposes(b.op) ? n : k)) return Report(name, 10);
  if (ldc < m) return Report(name, 13);

  softhalf_gemm_args args =
      softhalf_gemm_defaults(ColumnMajor(routine.input, m, k, a.leading, Transposes(a.op)),
                             ColumnMajor(routine.input, k, n, b.leading, Transposes(b.op)),
                             ColumnMajor(routine.output, m, n, ldc));
  args.alpha = alpha;
  args.beta = beta;
  Multiply(name, {7, 9, 12}, args, a.data, b.data, c);
}

float Widen(float value) { return value; }
float Widen(softhalf_bf16 value) { return softhalf_bf16_to_float(value); }

CBLAS_TRANSPOSE FromLetter(char letter) {
  switch (letter | 0x20) {
    case 'n':
    case 'r':
      return CblasNoTrans;
    case 't':
    case 'c':
      return CblasTrans;
    default:
      return 0;
  }
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

#define SOFTHALF_DEFINE_GEMM(name, Input, Output, routine)                                         \
  SOFTHALF_CBLAS_GEMM(name, Input, Output) {                                                       \
    Gemm(routine, order, m, n, k, Widen(alpha), {trans_a, a, lda}, {trans_b, b, ldb}, Widen(beta), \
         c, ldc);                                                                                  \
  }

SOFTHALF_DEFINE_GEMM(cblas_sbgemm, softhalf_bf16, float, kSbgemm)
SOFTHALF_DEFINE_GEMM(cblas_shgemm, softhalf_fp16, float, kShgemm)
SOFTHALF_DEFINE_GEMM(cblas_bgemm, softhalf_bf16, softhalf_bf16, kBgemm)
SOFTHALF_DEFINE_GEMM(cblas_gemm_bf16bf16f32, softhalf_bf16, float, kSbgemm)
SOFTHALF_DEFINE_GEMM(cblas_gemm_f16f16f32, softhalf_fp16, float, kShgemm)

void sbgemm_(const char* trans_a, const char* trans_b, const blasint* m, const blasint* n,
             const blasint* k, const float* alpha, const softhalf_bf16* a, const blasint* lda,
             const softhalf_bf16* b, const blasint* ldb, const float* beta, float* c,
             const blasint* ldc) {
  Gemm(kSbgemm, CblasColMajor, *m, *n, *k, *alpha, {FromLetter(*trans_a), a, *lda},
       {FromLetter(*trans_b), b, *ldb}, *beta, c, *ldc);
}
