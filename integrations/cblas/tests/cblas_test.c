/* The BLAS library, as a C program sees it. With -DWITH_OPENBLAS it is compiled against OpenBLAS's
 * own headers, and also holds the positions of errors to those of OpenBLAS's fp32 routines.
 *
 * Operands are small integers, so every sum is exact and has one right answer. */
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_OPENBLAS
#include <cblas.h>
/* The first is in f77blas.h, whose xerbla_ would clash with ours. The others are MKL's. */
void sbgemm_(char*, char*, blasint*, blasint*, blasint*, float*, bfloat16*, blasint*, bfloat16*,
             blasint*, float*, float*, blasint*);
extern __typeof__(cblas_sbgemm) cblas_gemm_bf16bf16f32, cblas_gemm_f16f16f32;
#else
#include "softhalf/cblas.h"
#endif

#define CHECK(condition) Check(condition, #condition, __LINE__)

static void Check(int condition, const char* text, int line) {
  if (condition) return;
  printf("line %d: %s is false\n", line, text);
  exit(1);
}

enum { kNoFault = -1 };
static blasint fault_position = kNoFault;
static char fault_name[16];

void xerbla_(const char* name, const blasint* position, size_t length) {
  snprintf(fault_name, sizeof fault_name, "%.*s", (int)length, name);
  fault_position = *position;
}

static blasint TakeFault(void) {
  const blasint position = fault_position;
  fault_position = kNoFault;
  return position;
}

/* From `low` to `high`, both included. */
static int Between(uint64_t* random, int low, int high) {
  *random = *random * 6364136223846793005u + 1442695040888963407u;
  return low + (int)((*random >> 33) % (uint64_t)(high - low + 1));
}

/* Of an integer below 2^24 in magnitude, to nearest. */
static uint16_t Bf16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* Of an integer below 2^8 in magnitude. */
static uint16_t Fp16(float value) {
  const uint16_t bits = Bf16(value);
  return value == 0 ? 0 : (uint16_t)((bits & 0x8000) | ((bits & 0x7FFF) - (112 << 7)) << 3);
}

/* The same values in each type, in buffers of exactly their size. Gaps hold kGap. */
typedef struct {
  long first, row_stride, col_stride, size;
  float* fp32;
  uint16_t *bf16, *fp16;
} Matrix;

static const float kGap = 99;

static long At(const Matrix* m, long i, long j) {
  return m->first + i * m->row_stride + j * m->col_stride;
}

static Matrix Make(uint64_t* random, long rows, long cols, long row_stride, long col_stride) {
  const long reach = rows * cols == 0 ? 0 : (rows - 1) * labs(row_stride) + (cols - 1) * col_stride;
  Matrix m = {row_stride < 0 ? reach : 0, row_stride, col_stride, reach + 1, NULL, NULL, NULL};
  m.fp32 = calloc(m.size, sizeof *m.fp32);
  m.bf16 = calloc(m.size, sizeof *m.bf16);
  m.fp16 = calloc(m.size, sizeof *m.fp16);
  CHECK(m.fp32 && m.bf16 && m.fp16);
  for (long i = 0; i < m.size; ++i) m.fp32[i] = kGap;
  for (long i = 0; i < rows; ++i) {
    for (long j = 0; j < cols; ++j) m.fp32[At(&m, i, j)] = (float)Between(random, -8, 8);
  }
  for (long i = 0; i < m.size; ++i) {
    m.bf16[i] = Bf16(m.fp32[i]);
    m.fp16[i] = Fp16(m.fp32[i]);
  }
  return m;
}

static Matrix MakeDense(uint64_t* random, long rows, long cols, int by_rows, blasint* leading) {
  *leading = (blasint)(by_rows ? cols : rows) + Between(random, rows * cols == 0, 2);
  return Make(random, rows, cols, by_rows ? (long)*leading : 1, by_rows ? 1 : (long)*leading);
}

static void Free(Matrix m) {
  free(m.fp32);
  free(m.bf16);
  free(m.fp16);
}

/* What all of C's buffer must hold afterwards. Where beta is 0, it fills C with NaN. */
static float* Expect(long m, long n, long k, float alpha, const Matrix* a, const Matrix* b,
                     float beta, Matrix* c) {
  float* expected = malloc(c->size * sizeof *expected);
  CHECK(expected != NULL);
  memcpy(expected, c->fp32, c->size * sizeof *expected);
  for (long i = 0; i < m; ++i) {
    for (long j = 0; j < n; ++j) {
      const long at = At(c, i, j);
      float sum = 0;
      for (long p = 0; p < k; ++p) sum += a->fp32[At(a, i, p)] * b->fp32[At(b, p, j)];
      expected[at] = alpha * sum + beta * c->fp32[at];
      if (beta != 0) continue;
      c->fp32[at] = NAN;
      c->bf16[at] = 0x7FC0;
    }
  }
  return expected;
}

static int IsTransposed(int op) { return op == CblasTrans || op == CblasConjTrans; }

static char Letter(uint64_t* random, int op) {
  return "NTCRntcr"[op - CblasNoTrans + 4 * Between(random, 0, 1)];
}

static void TestGemm(uint64_t* random, int least, int most) {
  const int routine = Between(random, 0, 5);
  const int order = routine == 5 ? CblasColMajor : Between(random, CblasRowMajor, CblasColMajor);
  const int op_a = Between(random, CblasNoTrans, CblasConjNoTrans);
  const int op_b = Between(random, CblasNoTrans, CblasConjNoTrans);
  const int by_rows = order == CblasRowMajor;
  blasint m = Between(random, least, most), n = Between(random, least, most);
  blasint k = Between(random, least, most), lda, ldb, ldc;
  float alpha = (float)Between(random, -2, 2), beta = (float)Between(random, -1, 2);
  const Matrix a = MakeDense(random, (long)m, (long)k, by_rows != IsTransposed(op_a), &lda);
  const Matrix b = MakeDense(random, (long)k, (long)n, by_rows != IsTransposed(op_b), &ldb);
  Matrix c = MakeDense(random, (long)m, (long)n, by_rows, &ldc);
  float* expected = Expect((long)m, (long)n, (long)k, alpha, &a, &b, beta, &c);

#define GEMM(name, type) \
  name(order, op_a, op_b, m, n, k, alpha, (void*)a.type, lda, (void*)b.type, ldb, beta, c.fp32, ldc)
  if (routine == 0) GEMM(cblas_sbgemm, bf16);
  if (routine == 1) GEMM(cblas_shgemm, fp16);
  if (routine == 2) GEMM(cblas_gemm_bf16bf16f32, bf16);
  if (routine == 3) GEMM(cblas_gemm_f16f16f32, fp16);
  if (routine == 4) {
    cblas_bgemm(order, op_a, op_b, m, n, k, Bf16(alpha), a.bf16, lda, b.bf16, ldb, Bf16(beta),
                c.bf16, ldc);
  }
  if (routine == 5) {
    char letter_a = Letter(random, op_a), letter_b = Letter(random, op_b);
    sbgemm_(&letter_a, &letter_b, &m, &n, &k, &alpha, a.bf16, &lda, b.bf16, &ldb, &beta, c.fp32,
            &ldc);
  }
  for (long i = 0; i < c.size; ++i) {
    const int are_zeros = expected[i] == 0 && (c.bf16[i] & 0x7FFF) == 0;
    CHECK(routine == 4 ? c.bf16[i] == Bf16(expected[i]) || are_zeros : c.fp32[i] == expected[i]);
  }
  free(expected);
  Free(a), Free(b), Free(c);
}

static blasint Increment(uint64_t* random) {
  return Between(random, 1, 3) * (Between(random, 0, 1) ? 1 : -1);
}

static void TestGemv(uint64_t* random) {
  const int order = Between(random, CblasRowMajor, CblasColMajor);
  const int op = Between(random, CblasNoTrans, CblasConjNoTrans);
  const int rows = Between(random, 0, 20), cols = Between(random, 0, 20);
  const blasint incx = Increment(random), incy = Increment(random);
  const float alpha = (float)Between(random, -2, 2), beta = (float)Between(random, -1, 2);
  blasint lda;
  const Matrix a =
      MakeDense(random, rows, cols, (order == CblasRowMajor) != IsTransposed(op), &lda);
  const Matrix x = Make(random, cols, 1, (long)incx, 0);
  Matrix y = Make(random, rows, 1, (long)incy, 0);
  float* expected = Expect(cols == 0 ? 0 : rows, 1, cols, alpha, &a, &x, beta, &y);
  cblas_sbgemv(order, op, IsTransposed(op) ? cols : rows, IsTransposed(op) ? rows : cols, alpha,
               a.bf16, lda, x.bf16, incx, beta, y.fp32, incy);
  for (long i = 0; i < y.size; ++i) CHECK(y.fp32[i] == expected[i]);
  free(expected);
  Free(a), Free(x), Free(y);
}

static void TestDotAndConverters(uint64_t* random) {
  const int n = Between(random, 0, 600);
  const blasint incx = Between(random, -2, 2), incy = Increment(random);
  const Matrix x = Make(random, n, 1, (long)incx, 0), y = Make(random, n, 1, (long)incy, 0);
  float sum = 0;
  for (long i = 0; i < n; ++i) sum += x.fp32[At(&x, i, 0)] * y.fp32[At(&y, i, 0)];
  CHECK(cblas_sbdot(n, x.bf16, incx, y.bf16, incy) == sum);

  double doubles[600];
  cblas_sbf16tos(n, x.bf16, incx, y.fp32, incy);
  cblas_sbstobf16(n, x.fp32, incx, y.bf16, incy);
  cblas_dbf16tod(n, x.bf16, incx, doubles, -1);
  cblas_sbdtobf16(n, doubles, -1, y.fp16, incy);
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

/* Large enough to use the pool and a workspace. */
static void* TestLargeGemms(void* random) {
  for (int trial = 0; trial < 2; ++trial) TestGemm(random, 130, 160);
  return NULL;
}

int main(void) {
  const char* chosen = getenv("SOFTHALF_SEED");
  uint64_t random = chosen != NULL ? strtoull(chosen, NULL, 10) : (uint64_t)time(NULL);
  printf("SOFTHALF_SEED=%llu\n", (unsigned long long)random);
  for (int trial = 0; trial < 400; ++trial) {
    TestGemm(&random, 0, 19);
    TestGemv(&random);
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
  puts("passed");
  return 0;
}
