// Batches of products. All are checked before the first is written.
#include "product.h"

namespace softhalf::cblas {
namespace {

constexpr Routine kBatch = {"SBGEMM_BATCH ", SOFTHALF_BF16, SOFTHALF_FP32};
constexpr Routine kStrided = {"SBGEMM_BATCH_STRIDED ", SOFTHALF_BF16, SOFTHALF_FP32};

// Each stride follows a leading dimension.
constexpr Positions kStridedPositions = {7, 10, 14};
constexpr blasint kGroupCountPosition = 14, kGroupSizePosition = 15, kBatchSizePosition = 17;

void Repeat(softhalf_layout& layout, blasint count, blasint stride) {
  layout.batch = static_cast<size_t>(count);
  layout.batch_stride = static_cast<size_t>(stride);
}

}  // namespace
}  // namespace softhalf::cblas

using namespace softhalf::cblas;

void cblas_sbgemm_batch(CBLAS_ORDER order, const CBLAS_TRANSPOSE* trans_a,
                        const CBLAS_TRANSPOSE* trans_b, const blasint* m, const blasint* n,
                        const blasint* k, const float* alpha, const softhalf_bf16** a,
                        const blasint* lda, const softhalf_bf16** b, const blasint* ldb,
                        const float* beta, float** c, const blasint* ldc, blasint group_count,
                        const blasint* group_size) {
  const char* const name = kBatch.name;
  if (!IsOrder(order)) return Report(name, kNoPosition);
  if (group_count < 0) return Report(name, kGroupCountPosition);
  if (group_count == 0) return;
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion)
  const void* const arrays[] = {trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc};
  blasint position = 0;
  for (const void* array : arrays) {
    if (!Require(array != nullptr, name, ++position)) return;
  }
  if (group_size == nullptr) return Report(name, kGroupSizePosition);

  const auto for_each_product = [&](const auto& step) {
    size_t at = 0;
    for (blasint g = 0; g < group_count; ++g) {
      if (!Require(group_size[g] >= 0, name, kGroupSizePosition)) return false;
      for (blasint i = 0; i < group_size[g]; ++i, ++at) {
        const Factor left = {trans_a[g], a[at], lda[g]}, right = {trans_b[g], b[at], ldb[g]};
        const Product product =
            Product{m[g], n[g], k[g], alpha[g], left, right, beta[g], c[at], ldc[g]}.InColumns(
                order);
        if (!product.Check(name, kGemmPositions) ||
            !step(name, kGemmPositions, product.Args(kBatch), product.a.data, product.b.data,
                  product.c))
          return false;
      }
    }
    return true;
  };
  if (for_each_product(CanMultiply)) for_each_product(Multiply);
}

void cblas_sbgemm_batch_strided(CBLAS_ORDER order, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b,
                                blasint m, blasint n, blasint k, float alpha,
                                const softhalf_bf16* a, blasint lda, blasint stride_a,
                                const softhalf_bf16* b, blasint ldb, blasint stride_b, float beta,
                                float* c, blasint ldc, blasint stride_c, blasint count) {
  const char* const name = kStrided.name;
  if (!IsOrder(order)) return Report(name, kNoPosition);
  const Product product =
      Product{m, n, k, alpha, {trans_a, a, lda}, {trans_b, b, ldb}, beta, c, ldc}.InColumns(order);
  if (!product.Check(name, kStridedPositions)) return;
  const blasint left_stride = order == CblasRowMajor ? stride_b : stride_a;
  const blasint right_stride = order == CblasRowMajor ? stride_a : stride_b;
  if (left_stride < 0) return Report(name, kStridedPositions.a + 2);
  if (right_stride < 0) return Report(name, kStridedPositions.b + 2);
  if (stride_c < 0) return Report(name, kStridedPositions.c + 2);
  if (count < 0) return Report(name, kBatchSizePosition);

  softhalf_gemm_args args = product.Args(kStrided);
  Repeat(args.a, count, left_stride);
  Repeat(args.b, count, right_stride);
  Repeat(args.c, count, stride_c);
  Multiply(name, kStridedPositions, args, product.a.data, product.b.data, c);
}
