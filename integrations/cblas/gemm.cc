#include "product.h"

namespace softhalf::cblas {
namespace {

constexpr Routine kSbgemm = {"SBGEMM ", SOFTHALF_BF16, SOFTHALF_FP32};
constexpr Routine kShgemm = {"SHGEMM ", SOFTHALF_FP16, SOFTHALF_FP32};
constexpr Routine kBgemm = {"BGEMM ", SOFTHALF_BF16, SOFTHALF_BF16};
constexpr Routine kHgemm = {"HGEMM ", SOFTHALF_FP16, SOFTHALF_FP16};

void Gemm(const Routine& routine, CBLAS_ORDER order, const Product& given) {
  if (!IsOrder(order)) return Report(routine.name, kNoPosition);
  const Product product = given.InColumns(order);
  if (!product.Check(routine.name, kGemmPositions)) return;
  Multiply(routine.name, kGemmPositions, product.Args(routine), product.a.data, product.b.data,
           product.c);
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

#define SOFTHALF_DEFINE_GEMM(name, Input, Output, routine)                           \
  SOFTHALF_CBLAS_GEMM(name, Input, Output) {                                         \
    const Factor left = {trans_a, a, lda}, right = {trans_b, b, ldb};                \
    Gemm(routine, order,                                                             \
         {m, n, k, routine.Widen(alpha), left, right, routine.Widen(beta), c, ldc}); \
  }

SOFTHALF_DEFINE_GEMM(cblas_sbgemm, softhalf_bf16, float, kSbgemm)
SOFTHALF_DEFINE_GEMM(cblas_shgemm, softhalf_fp16, float, kShgemm)
SOFTHALF_DEFINE_GEMM(cblas_bgemm, softhalf_bf16, softhalf_bf16, kBgemm)
SOFTHALF_DEFINE_GEMM(cblas_hgemm, softhalf_fp16, softhalf_fp16, kHgemm)
SOFTHALF_DEFINE_GEMM(cblas_gemm_bf16bf16f32, softhalf_bf16, float, kSbgemm)
SOFTHALF_DEFINE_GEMM(cblas_gemm_f16f16f32, softhalf_fp16, float, kShgemm)
