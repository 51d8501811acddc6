/* OpenBLAS's routines, as a C program sees them. With -DWITH_OPENBLAS it is compiled against
 * OpenBLAS's own headers, and also holds the positions of errors to those of its fp32 routines. */
#include <pthread.h>

#ifdef WITH_OPENBLAS
#include <cblas.h>
#define xerbla_ xerbla_of_openblas /* which it declares in another way than the reference */
#include <f77blas.h>
#undef xerbla_
extern __typeof__(cblas_sbgemv) cblas_shgemv; /* which it does not declare */
typedef enum CBLAS_TRANSPOSE Transpose;
#else
#include "softhalf/cblas.h"
typedef CBLAS_TRANSPOSE Transpose;
#endif

#include "support.h"

static void TestGemm(uint64_t* random, int least, int most) {
  const int routine = Between(random, 0, 5);
  Gemm g = DrawGemm(random, routine < 3 ? AnyOrder(random) : CblasColMajor, CblasConjNoTrans, least,
                    most);
  uint16_t alpha = Bf16(g.alpha), beta = Bf16(g.beta);
#define GEMM(name, in, out, alpha, beta)                                                          \
  name(g.order, g.op_a, g.op_b, g.m, g.n, g.k, alpha, (void*)g.a.in, g.lda, (void*)g.b.in, g.ldb, \
       beta, g.c.out, g.ldc)
#define FORTRAN_GEMM(name, in, out, alpha, beta)                                                 \
  name(&g.letter_a, &g.letter_b, &g.m, &g.n, &g.k, &alpha, (void*)g.a.in, &g.lda, (void*)g.b.in, \
       &g.ldb, &beta, g.c.out, &g.ldc)
  if (routine == 0) GEMM(cblas_sbgemm, bf16, fp32, g.alpha, g.beta);
  if (routine == 1) GEMM(cblas_shgemm, fp16, fp32, g.alpha, g.beta);
  if (routine == 2) GEMM(cblas_bgemm, bf16, bf16, alpha, beta);
  if (routine == 3) FORTRAN_GEMM(sbgemm_, bf16, fp32, g.alpha, g.beta);
  if (routine == 4) FORTRAN_GEMM(shgemm_, fp16, fp32, g.alpha, g.beta);
  if (routine == 5) FORTRAN_GEMM(bgemm_, bf16, bf16, alpha, beta);
  FinishGemm(&g, routine % 3 == 2 ? kBf16 : kFp32);
}

/* The products of a group are drawn from one seed, so they are alike but for their buffers. All but
 * the first then get a negated A, and so another result. */
static void TestBatch(uint64_t* random) {
  enum { kGroups = 3, kMost = 3 * kGroups };
  const int order = AnyOrder(random), groups = Between(random, 0, kGroups);
  Transpose op_a[kGroups] = {0}, op_b[kGroups] = {0};
  blasint m[kGroups] = {0}, n[kGroups] = {0}, k[kGroups] = {0}, lda[kGroups] = {0},
          ldb[kGroups] = {0}, ldc[kGroups] = {0}, sizes[kGroups] = {0};
  float alpha[kGroups] = {0}, beta[kGroups] = {0}, *c[kMost] = {0};
  const uint16_t *a[kMost] = {0}, *b[kMost] = {0};
  Gemm all[kMost];
  int count = 0;
  for (int group = 0; group < groups; ++group) {
    sizes[group] = Between(random, 0, 3);
    const uint64_t seed = *random;
    for (int i = 0; i < sizes[group]; ++i, ++count) {
      *random = seed;
      Gemm* g = &all[count];
      *g = DrawGemm(random, order, CblasConjNoTrans, 0, 9);
      for (long at = 0; i > 0 && at < g->a.size; ++at) g->a.bf16[at] = Bf16(g->a.fp32[at] *= -1);
      if (i > 0) {
        free(g->expected);
        g->expected =
            Expect((long)g->m, (long)g->n, (long)g->k, g->alpha, &g->a, &g->b, g->beta, &g->c);
      }
      op_a[group] = g->op_a, op_b[group] = g->op_b, alpha[group] = g->alpha, beta[group] = g->beta;
      m[group] = g->m, n[group] = g->n, k[group] = g->k;
      lda[group] = g->lda, ldb[group] = g->ldb, ldc[group] = g->ldc;
      a[count] = g->a.bf16, b[count] = g->b.bf16, c[count] = g->c.fp32;
    }
  }
  cblas_sbgemm_batch(order, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, groups,
                     sizes);
  for (int i = 0; i < count; ++i) FinishGemm(&all[i], kFp32);
}

/* Matrix i of a batch that lies in the one column of `all`. */
static Matrix Member(const Matrix* all, const Matrix* model, long stride, int i) {
  Matrix member = *all;
  member.first = i * stride, member.row_stride = model->row_stride,
  member.col_stride = model->col_stride;
  return member;
}

static void TestStridedBatch(uint64_t* random) {
  const Gemm g = DrawGemm(random, AnyOrder(random), CblasConjNoTrans, 0, 9);
  const int count = Between(random, 0, 4);
  const long stride_a = Between(random, 0, 1) * (long)Between(random, 1, 120);
  const long stride_b = Between(random, 0, 1) * (long)Between(random, 1, 120);
  const long stride_c = g.c.size + Between(random, 0, 3);
  const Matrix a = Make(random, count * stride_a + g.a.size, 1, 1, 0);
  const Matrix b = Make(random, count * stride_b + g.b.size, 1, 1, 0);
  Matrix c = Make(random, count * stride_c + 1, 1, 1, 0);
  float* expected = Expect(0, 0, 0, 0, &a, &b, 0, &c);
  for (int i = 0; i < count; ++i) {
    const Matrix left = Member(&a, &g.a, stride_a, i), right = Member(&b, &g.b, stride_b, i);
    Matrix result = Member(&c, &g.c, stride_c, i);
    float* one = Expect((long)g.m, (long)g.n, (long)g.k, g.alpha, &left, &right, g.beta, &result);
    memcpy(expected + result.first, one + result.first, stride_c * sizeof *one);
    free(one);
  }
  cblas_sbgemm_batch_strided(g.order, g.op_a, g.op_b, g.m, g.n, g.k, g.alpha, a.bf16, g.lda,
                             (blasint)stride_a, b.bf16, g.ldb, (blasint)stride_b, g.beta, c.fp32,
                             g.ldc, (blasint)stride_c, count);
  CheckResult(&c, kFp32, expected);
  free(g.expected);
  Free(a), Free(b), Free(c), Free(g.a), Free(g.b), Free(g.c);
}

static blasint Increment(uint64_t* random) {
  return Between(random, 1, 3) * (Between(random, 0, 1) ? 1 : -1);
}

static void TestGemv(uint64_t* random) {
  const int routine = Between(random, 0, 5);
  const int order = routine < 3 ? AnyOrder(random) : CblasColMajor;
  const int op = Between(random, CblasNoTrans, CblasConjNoTrans);
  const int rows = Between(random, 0, 20), cols = Between(random, 0, 20);
  blasint incx = Increment(random), incy = Increment(random);
  float alpha = (float)Between(random, -2, 2), beta = (float)Between(random, -1, 2);
  blasint lda;
  const Matrix a =
      MakeDense(random, rows, cols, (order == CblasRowMajor) != IsTransposed(op), &lda);
  const Matrix x = Make(random, cols, 1, (long)incx, 0);
  Matrix y = Make(random, rows, 1, (long)incy, 0);
  float* expected = Expect(cols == 0 ? 0 : rows, 1, cols, alpha, &a, &x, beta, &y);
  blasint m = IsTransposed(op) ? cols : rows, n = IsTransposed(op) ? rows : cols;
  uint16_t short_alpha = Bf16(alpha), short_beta = Bf16(beta);
  char letter = Letter(random, op);
#define GEMV(name, in, out, alpha, beta) \
  name(order, op, m, n, alpha, a.in, lda, x.in, incx, beta, y.out, incy)
#define FORTRAN_GEMV(name, in, out, alpha, beta) \
  name(&letter, &m, &n, &alpha, (void*)a.in, &lda, (void*)x.in, &incx, &beta, y.out, &incy)
  if (routine == 0) GEMV(cblas_sbgemv, bf16, fp32, alpha, beta);
  if (routine == 1) GEMV(cblas_shgemv, fp16, fp32, alpha, beta);
  if (routine == 2) GEMV(cblas_bgemv, bf16, bf16, short_alpha, short_beta);
  if (routine == 3) FORTRAN_GEMV(sbgemv_, bf16, fp32, alpha, beta);
  if (routine == 4) FORTRAN_GEMV(shgemv_, fp16, fp32, alpha, beta);
  if (routine == 5) FORTRAN_GEMV(bgemv_, bf16, bf16, short_alpha, short_beta);
  CheckResult(&y, routine % 3 == 2 ? kBf16 : kFp32, expected);
  Free(a), Free(x), Free(y);
}

static void TestScale(uint64_t* random) {
  blasint n = Between(random, 0, 40), incx = Between(random, -1, 3);
  const float alpha = (float)Between(random, -100, 100);
  Matrix x = Make(random, (long)n, 1, (long)incx, 0);
  float* expected = Expect(incx > 0 ? (long)n : 0, 1, 0, 0, &x, &x, alpha, &x);
  for (long i = 0; alpha == 0 && i < x.size; ++i) {
    if (isnan(x.fp32[i])) x.bf16[i] = Bf16(1);
  }
  uint16_t factor = Bf16(alpha);
  bscal_(&n, &factor, x.bf16, &incx);
  CheckResult(&x, kBf16, expected);
  Free(x);
}

static void TestDotAndConverters(uint64_t* random) {
  blasint n = Between(random, 0, 600), incx = Between(random, -2, 2), incy = Increment(random);
  const Matrix x = Make(random, (long)n, 1, (long)incx, 0),
               y = Make(random, (long)n, 1, (long)incy, 0);
  float sum = 0;
  for (long i = 0; i < n; ++i) sum += x.fp32[At(&x, i, 0)] * y.fp32[At(&y, i, 0)];
  CHECK(cblas_sbdot(n, x.bf16, incx, y.bf16, incy) == sum);
  CHECK(sbdot_(&n, x.bf16, &incx, y.bf16, &incy) == sum);

  double doubles[600];
  if (Between(random, 0, 1)) {
    cblas_sbf16tos(n, x.bf16, incx, y.fp32, incy);
    cblas_sbstobf16(n, x.fp32, incx, y.bf16, incy);
    cblas_dbf16tod(n, x.bf16, incx, doubles, -1);
    cblas_sbdtobf16(n, doubles, -1, y.fp16, incy);
  } else {
    blasint backwards = -1;
    sbf16tos_(&n, x.bf16, &incx, y.fp32, &incy);
    sbstobf16_(&n, x.fp32, &incx, y.bf16, &incy);
    dbf16tod_(&n, x.bf16, &incx, doubles, &backwards);
    sbdtobf16_(&n, doubles, &backwards, y.fp16, &incy);
  }
  for (long i = 0; i < n; ++i) {
    const long from = At(&x, i, 0), to = At(&y, i, 0);
    CHECK(y.fp32[to] == x.fp32[from] && doubles[n - 1 - i] == x.fp32[from]);
    CHECK(y.bf16[to] == x.bf16[from] && y.fp16[to] == x.bf16[from]);
  }
  for (long i = 0; i < y.size; ++i) {
    if (i % incy != 0) CHECK(y.fp32[i] == kGap && y.bf16[i] == Bf16(kGap));
  }
  Free(x), Free(y);
}

static void TestRounding(void) {
  const float floats[] = {0x1p-127f, 0x1.01p0f, 0x1.03p0f, NAN};
  const double twice_rounded = 0x1.01p0 + 0x1p-40;
  uint16_t out[4];
  float back;
  cblas_sbstobf16(4, floats, 1, out, 1);
  CHECK(out[0] == 0x0040 && out[1] == 0x3F80 && out[2] == 0x3F82 && (out[3] & 0x7FFF) > 0x7F80);
  cblas_sbf16tos(1, out, 1, &back, 1);
  CHECK(back == floats[0]);
  cblas_sbdtobf16(1, &twice_rounded, 1, out, 1);
  CHECK(out[0] == 0x3F81);

  /* 2^24 + 1 + 1 is 2^24 in fp32, and 1 + 1 + 2^24 is not: the sum keeps the vector's order. */
  const uint16_t ones[] = {0x3F80, 0x3F80, 0x3F80}, terms[] = {0x4B80, 0x3F80, 0x3F80};
  CHECK(cblas_sbdot(3, terms, 1, ones, 1) == 0x1p24f);
  CHECK(cblas_sbdot(3, terms, -1, ones, -1) == 0x1p24f + 2);
}

static void TestErrors(void) {
  enum { kRow = CblasRowMajor, kCol = CblasColMajor, kN = CblasNoTrans, kT = CblasTrans };
  /* order, op(A), op(B), m, n, k, lda, ldb, ldc, and the position */
  static const int gemms[][10] = {
      {0, kN, kN, 2, 3, 4, 4, 4, 4, 0},          {kCol, 0, kN, 2, 3, 4, 4, 4, 4, 1},
      {kCol, kN, 0, 2, 3, 4, 4, 4, 4, 2},        {kCol, kN, kN, -1, -1, 4, 4, 4, 4, 3},
      {kCol, kN, kN, 2, -1, 4, 4, 4, 4, 4},      {kCol, kN, kN, 2, 3, -1, 4, 4, 4, 5},
      {kCol, kN, kN, 2, 3, 4, 1, 4, 4, 8},       {kCol, kT, kN, 2, 3, 4, 3, 4, 4, 8},
      {kCol, kN, kN, 2, 3, 4, 4, 3, 4, 10},      {kCol, kN, kT, 2, 3, 4, 4, 2, 4, 10},
      {kCol, kN, kN, 2, 3, 4, 4, 4, 1, 13},      {kRow, 0, kN, 2, 3, 4, 4, 4, 4, 2},
      {kRow, kN, kN, -1, 3, 4, 4, 4, 4, 4},      {kRow, kN, kN, 2, 3, 4, 3, 4, 4, 10},
      {kRow, kN, kN, 2, 3, 4, 4, 2, 4, 8},       {kRow, kN, kN, 2, 3, 4, 4, 4, 2, 13},
      {kCol, kN, kN, 0, 3, 0, 0, 0, 0, kNoFault}};
  /* order, op(A), m, n, lda, incx, incy, and the position */
  static const int gemvs[][8] = {{0, kN, 2, 3, 3, 1, 1, 0},     {kCol, 0, 2, 3, 3, 1, 1, 1},
                                 {kCol, kN, -1, 3, 3, 1, 1, 2}, {kRow, kN, -1, 3, 3, 1, 1, 3},
                                 {kRow, kN, 2, 3, 2, 1, 1, 6},  {kCol, kT, 2, 3, 1, 1, 1, 6},
                                 {kCol, kN, 2, 3, 3, 0, 1, 8},  {kCol, kN, 2, 3, 3, 1, 0, 11}};
  const uint16_t halves[16] = {0};
  float c[16] = {kGap};
  for (size_t i = 0; i < sizeof gemms / sizeof *gemms; ++i) {
    const int* g = gemms[i];
    cblas_sbgemm(g[0], g[1], g[2], g[3], g[4], g[5], 1, halves, g[6], halves, g[7], 0, c, g[8]);
    CHECK(TakeFault() == g[9] && strcmp(fault_name, "SBGEMM ") == 0);
#ifdef WITH_OPENBLAS
    cblas_sgemm(g[0], g[1], g[2], g[3], g[4], g[5], 1, c, g[6], c, g[7], 0, c, g[8]);
    CHECK(TakeFault() == g[9]);
    strcpy(fault_name, "SBGEMM ");
#endif
  }
  for (size_t i = 0; i < sizeof gemvs / sizeof *gemvs; ++i) {
    const int* g = gemvs[i];
    cblas_sbgemv(g[0], g[1], g[2], g[3], 1, halves, g[4], halves, g[5], 0, c, g[6]);
    CHECK(TakeFault() == g[7] && strcmp(fault_name, "SBGEMV ") == 0);
#ifdef WITH_OPENBLAS
    cblas_sgemv(g[0], g[1], g[2], g[3], 1, c, g[4], c, g[5], 0, c, g[6]);
    CHECK(TakeFault() == g[7]);
#endif
  }
  cblas_sbgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, halves, 2, NULL, 2, 0, c, 2);
  CHECK(TakeFault() == 9);
  CHECK(isnan(cblas_sbdot(2, halves, 1, NULL, -1)) && TakeFault() == 4);
  cblas_sbf16tos(2, NULL, 2, c, 1);
  CHECK(TakeFault() == 2);
  CHECK(c[0] == kGap);
}

/* A fault in a batch's last product leaves the first unwritten. */
static void TestBatchErrors(void) {
  const Transpose ops[] = {CblasNoTrans, CblasNoTrans};
  const blasint twos[] = {2, 2}, ones[] = {1, 1}, bad_leading[] = {2, 1}, bad_size[] = {1, -1};
  const float scalars[] = {1, 1};
  const uint16_t halves[] = {0x3F80, 0x3F80, 0x3F80, 0x3F80, 0x3F80};
  float first[8] = {kGap}, second[4] = {0}, *c[] = {first, second};
  const uint16_t *good[] = {halves, halves}, *null[] = {halves, NULL};
  const uint16_t* overlapping[] = {halves, (const uint16_t*)second};
#define BATCH(a, lda, groups, sizes)                                                          \
  (cblas_sbgemm_batch(CblasColMajor, ops, ops, twos, twos, twos, scalars, a, lda, good, twos, \
                      scalars, c, twos, groups, sizes),                                       \
   TakeFault())
  CHECK(BATCH(good, bad_leading, 2, ones) == 8 && strcmp(fault_name, "SBGEMM_BATCH ") == 0);
  CHECK(BATCH(null, twos, 2, ones) == 7 && BATCH(overlapping, twos, 2, ones) == 12);
  CHECK(BATCH(good, NULL, 2, ones) == 8 && BATCH(good, twos, -1, ones) == 14);
  CHECK(BATCH(good, twos, 2, bad_size) == 15 && BATCH(good, twos, 2, NULL) == 15);

#define STRIDED(stride_a, ldb, stride_b, stride_c, count)                                       \
  (cblas_sbgemm_batch_strided(CblasColMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, halves, 2, \
                              stride_a, halves, ldb, stride_b, 1, first, 2, stride_c, count),   \
   TakeFault())
  CHECK(STRIDED(-1, 2, 0, 4, 2) == 9 && strcmp(fault_name, "SBGEMM_BATCH_STRIDED ") == 0);
  CHECK(STRIDED(0, 1, 0, 4, 2) == 11 && STRIDED(0, 2, -1, 4, 2) == 12);
  CHECK(STRIDED(0, 2, 0, 3, 2) == 14 && STRIDED(0, 2, 0, -4, 2) == 16 &&
        STRIDED(0, 2, 0, 4, -1) == 17);
  CHECK(first[0] == kGap);
  CHECK(STRIDED(1, 2, 0, 4, 2) == kNoFault && BATCH(good, twos, 2, ones) == kNoFault);
  CHECK(first[0] == kGap + 4 && first[7] == 2 && second[3] == 2);
}

/* Large enough to use the pool and a workspace. */
static void* TestLargeGemms(void* random) {
  for (int trial = 0; trial < 2; ++trial) TestGemm(random, 130, 160);
  return NULL;
}

int main(void) {
  uint64_t random = Seed();
  for (int trial = 0; trial < 400; ++trial) {
    TestGemm(&random, 0, 19);
    TestBatch(&random);
    TestStridedBatch(&random);
    TestGemv(&random);
    TestScale(&random);
    TestDotAndConverters(&random);
  }
  uint64_t other_random = ~random;
  pthread_t other;
  CHECK(pthread_create(&other, NULL, TestLargeGemms, &other_random) == 0);
  TestLargeGemms(&random);
  CHECK(pthread_join(other, NULL) == 0);
  TestRounding();
  CHECK(TakeFault() == kNoFault);
  TestErrors();
  TestBatchErrors();
  puts("passed");
  return 0;
}
