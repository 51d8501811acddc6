/* MKL's routines, as a C program sees them. With -DWITH_MKL it is compiled against MKL's own
 * headers. */
#ifdef WITH_MKL
#include <mkl_blas.h>
#include <mkl_cblas.h>
typedef MKL_INT blasint;
#else
#include "softhalf/cblas.h"
#endif

#include "support.h"

/* The spelling that a Fortran compiler calls is not in MKL's headers. */
#define SPELT(name, NAME) (spelling == 1 ? name : spelling == 2 ? NAME : name##_)
#ifdef WITH_MKL
#define DECLARE(name) extern __typeof__(name) name##_
#define DECLARE_FAMILY(name)     \
  DECLARE(name);                 \
  DECLARE(name##_pack_get_size); \
  DECLARE(name##_pack);          \
  DECLARE(name##_compute)
DECLARE_FAMILY(hgemm);
DECLARE_FAMILY(gemm_bf16bf16f32);
DECLARE_FAMILY(gemm_f16f16f32);
#endif

/* Below, a `spelling` of 0 is CBLAS, and a `family` is one of these. */
enum { kBf16ToFp32, kFp16ToFp32, kFp16ToFp16 };

static Gemm Draw(uint64_t* random, int spelling, int most) {
  return DrawGemm(random, spelling == 0 ? AnyOrder(random) : CblasColMajor, CblasConjTrans, 0,
                  most);
}

static void TestGemm(uint64_t* random, int family, int spelling) {
  const Gemm g = Draw(random, spelling, 19);
  const uint16_t alpha = Fp16(g.alpha), beta = Fp16(g.beta);
#define GEMM(name, NAME, in, out, alpha, beta)                                                   \
  (spelling == 0 ? cblas_##name(g.order, g.op_a, g.op_b, g.m, g.n, g.k, alpha, g.a.in, g.lda,    \
                                g.b.in, g.ldb, beta, g.c.out, g.ldc)                             \
                 : SPELT(name, NAME)(&g.letter_a, &g.letter_b, &g.m, &g.n, &g.k, &alpha, g.a.in, \
                                     &g.lda, g.b.in, &g.ldb, &beta, g.c.out, &g.ldc))
  if (family == kBf16ToFp32) GEMM(gemm_bf16bf16f32, GEMM_BF16BF16F32, bf16, fp32, g.alpha, g.beta);
  if (family == kFp16ToFp32) GEMM(gemm_f16f16f32, GEMM_F16F16F32, fp16, fp32, g.alpha, g.beta);
  if (family == kFp16ToFp16) GEMM(hgemm, HGEMM, fp16, fp16, alpha, beta);
  FinishGemm(&g, family == kFp16ToFp16 ? kFp16 : kFp32);
}

/* A or B, packed in a buffer of exactly the size that the library asks for. */
static uint16_t* Pack(const Gemm* g, int family, int spelling, int which, float alpha) {
  const int is_a = which == CblasAMatrix, op = is_a ? g->op_a : g->op_b;
  const char *side = is_a ? "A" : "b", *letter = is_a ? &g->letter_a : &g->letter_b;
  const Matrix* source = is_a ? &g->a : &g->b;
  const blasint ld = is_a ? g->lda : g->ldb;
  /* The size that the operand lacks must not matter. */
  const blasint m = is_a ? g->m : 1, n = is_a ? 1 : g->n, k = g->k;
#define SIZE(name, NAME)                                        \
  (spelling == 0 ? cblas_##name##_pack_get_size(which, m, n, k) \
                 : SPELT(name##_pack_get_size, NAME##_PACK_GET_SIZE)(side, &m, &n, &k))
  const size_t bytes = family == kBf16ToFp32   ? SIZE(gemm_bf16bf16f32, GEMM_BF16BF16F32)
                       : family == kFp16ToFp32 ? SIZE(gemm_f16f16f32, GEMM_F16F16F32)
                                               : SIZE(hgemm, HGEMM);
  uint16_t* packed = malloc(bytes);
  CHECK(packed != NULL);
#define PACK(name, NAME, in)                                                       \
  (spelling == 0                                                                   \
       ? cblas_##name##_pack(g->order, which, op, m, n, k, source->in, ld, packed) \
       : SPELT(name##_pack, NAME##_PACK)(side, letter, &m, &n, &k, source->in, &ld, packed))
  const uint16_t scale = Fp16(alpha);
  if (family == kBf16ToFp32) {
    PACK(gemm_bf16bf16f32, GEMM_BF16BF16F32, bf16);
  } else if (family == kFp16ToFp32) {
    PACK(gemm_f16f16f32, GEMM_F16F16F32, fp16);
  } else if (spelling == 0) {
    cblas_hgemm_pack(g->order, which, op, m, n, k, scale, source->fp16, ld, packed);
  } else {
    SPELT(hgemm_pack, HGEMM_PACK)(side, letter, &m, &n, &k, &scale, source->fp16, &ld, packed);
  }
  return packed;
}

static void TestPacked(uint64_t* random, int family, int spelling) {
  const Gemm g = Draw(random, spelling, 40);
  const int sides = Between(random, 1, 3), packs_a = sides & 1, packs_b = sides & 2;
  /* Where both are packed, their alphas multiply. */
  uint16_t* packed_a =
      packs_a ? Pack(&g, family, spelling, CblasAMatrix, packs_b ? -1 : g.alpha) : NULL;
  uint16_t* packed_b =
      packs_b ? Pack(&g, family, spelling, CblasBMatrix, packs_a ? -g.alpha : g.alpha) : NULL;
  const uint16_t* a = packs_a ? packed_a : family == kBf16ToFp32 ? g.a.bf16 : g.a.fp16;
  const uint16_t* b = packs_b ? packed_b : family == kBf16ToFp32 ? g.b.bf16 : g.b.fp16;
  const blasint op_a = packs_a ? CblasPacked : g.op_a, op_b = packs_b ? CblasPacked : g.op_b;
  const char *letter_a = packs_a ? "P" : &g.letter_a, *letter_b = packs_b ? "p" : &g.letter_b;
  const blasint lda = packs_a ? -1 : g.lda, ldb = packs_b ? -1 : g.ldb;
#define COMPUTE(name, NAME)                                                                       \
  (spelling == 0                                                                                  \
       ? cblas_##name##_compute(g.order, op_a, op_b, g.m, g.n, g.k, g.alpha, a, lda, b, ldb,      \
                                g.beta, g.c.fp32, g.ldc)                                          \
       : SPELT(name##_compute, NAME##_COMPUTE)(letter_a, letter_b, &g.m, &g.n, &g.k, &g.alpha, a, \
                                               &lda, b, &ldb, &g.beta, g.c.fp32, &g.ldc))
  const uint16_t beta = Fp16(g.beta);
  if (family == kBf16ToFp32) {
    COMPUTE(gemm_bf16bf16f32, GEMM_BF16BF16F32);
  } else if (family == kFp16ToFp32) {
    COMPUTE(gemm_f16f16f32, GEMM_F16F16F32);
  } else if (spelling == 0) {
    cblas_hgemm_compute(g.order, op_a, op_b, g.m, g.n, g.k, a, lda, b, ldb, beta, g.c.fp16, g.ldc);
  } else {
    SPELT(hgemm_compute, HGEMM_COMPUTE)(letter_a, letter_b, &g.m, &g.n, &g.k, a, &lda, b, &ldb,
                                        &beta, g.c.fp16, &g.ldc);
  }
  FinishGemm(&g, family == kFp16ToFp16 ? kFp16 : kFp32);
  free(packed_a), free(packed_b);
}

static void TestErrors(void) {
  enum { kRow = CblasRowMajor, kCol = CblasColMajor, kN = CblasNoTrans, kP = CblasPacked };
  const int kA = CblasAMatrix, col = kCol, plain = kN, packed_flag = kP;
  static uint16_t halves[256], packed[256];
  float c[4] = {kGap};
  CHECK(cblas_hgemm_pack_get_size(0, 2, 2, 2) == 0 && TakeFault() == 1);
  CHECK(cblas_hgemm_pack_get_size(kA, 2, 2, -1) == 0 && TakeFault() == 4);
  CHECK(cblas_gemm_bf16bf16f32_pack_get_size(kA, 2, 2, 2) <= sizeof packed);

#define TRY_PACK(which, op, m, source, ld, to) \
  (cblas_gemm_bf16bf16f32_pack(col, which, op, m, 2, 2, source, ld, to), TakeFault())
  CHECK(TRY_PACK(0, plain, 2, halves, 2, packed) == 1 &&
        TRY_PACK(kA, 0, 2, halves, 2, packed) == 2);
  CHECK(TRY_PACK(kA, plain, -1, halves, 2, packed) == 3 &&
        TRY_PACK(kA, plain, 2, NULL, 2, packed) == 6);
  CHECK(TRY_PACK(kA, plain, 2, halves, 1, packed) == 7 &&
        TRY_PACK(kA, plain, 2, halves, 2, NULL) == 8);
  CHECK(TRY_PACK(kA, plain, 2, packed + 32, 2, packed) == 8 && packed[0] == 0);
  CHECK(strcmp(fault_name, "GEMM_BF16BF16F32_PACK ") == 0);
  CHECK(TRY_PACK(kA, plain, 2, halves, 2, packed) == kNoFault);

  /* Packed for another type, order, side or size, or not at all. */
#define TRY_COMPUTE(name, order, op_a, op_b, m, a, b) \
  (cblas_##name##_compute((int)order, op_a, op_b, m, 2, 2, 1, a, 2, b, 2, 0, c, 2), TakeFault())
  CHECK(TRY_COMPUTE(gemm_f16f16f32, kCol, kP, kN, 2, packed, halves) == 7);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kRow, kP, kN, 2, packed, halves) == 9);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kN, kP, 2, halves, packed) == 9);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, kN, 1, packed, halves) == 7);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, kN, 2, halves, halves) == 7);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, kN, 2, NULL, halves) == 7);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, kN, 2, packed, NULL) == 9);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, 0, 2, packed, halves) == 2);
  cblas_gemm_bf16bf16f32(col, packed_flag, plain, 2, 2, 2, 1, packed, 2, halves, 2, 0, c, 2);
  CHECK(TakeFault() == 1 && c[0] == kGap);
  CHECK(TRY_COMPUTE(gemm_bf16bf16f32, kCol, kP, kN, 2, packed, halves) == kNoFault && c[0] == 0);
}

int main(void) {
  uint64_t random = Seed();
  for (int trial = 0; trial < 120; ++trial) {
    TestGemm(&random, trial % 3, trial % 4);
    TestPacked(&random, trial % 3, trial % 4);
  }
  CHECK(TakeFault() == kNoFault);
  TestErrors();
  puts("passed");
  return 0;
}
