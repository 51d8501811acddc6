/* What the tests of the BLAS library share. Include it after a header that defines blasint and the
 * CBLAS constants.
 *
 * Operands are small integers, so every sum is exact and has one right answer. */
#ifndef SOFTHALF_CBLAS_TESTS_SUPPORT_H_
#define SOFTHALF_CBLAS_TESTS_SUPPORT_H_

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(condition) Check(condition, #condition, __FILE__, __LINE__)

static inline void Check(int condition, const char* text, const char* file, int line) {
  if (condition) return;
  printf("%s:%d: %s is false\n", file, line, text);
  exit(1);
}

enum { kNoFault = -1 };
static blasint fault_position = kNoFault;
static char fault_name[40];

/* NOLINTNEXTLINE(misc-definitions-in-headers): each program is one file. */
void xerbla_(const char* name, const blasint* position, size_t length) {
  snprintf(fault_name, sizeof fault_name, "%.*s", (int)length, name);
  fault_position = *position;
}

static inline blasint TakeFault(void) {
  const blasint position = fault_position;
  fault_position = kNoFault;
  return position;
}

/* From `low` to `high`, both included. */
static inline int Between(uint64_t* random, int low, int high) {
  *random = *random * 6364136223846793005u + 1442695040888963407u;
  return low + (int)((*random >> 33) % (uint64_t)(high - low + 1));
}

/* Of an integer below 2^24 in magnitude, to nearest. */
static inline uint16_t Bf16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* Of an integer below 65504 in magnitude, to nearest. */
static inline uint16_t Fp16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t magnitude = (bits & 0x7FFFFFFF) - (112U << 23);
  const uint32_t rounded = (magnitude + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  return value == 0 ? 0 : (uint16_t)((bits >> 16 & 0x8000) | rounded);
}

/* The same values in each type, in buffers of exactly their size. Gaps hold kGap. */
typedef struct {
  long first, row_stride, col_stride, size;
  float* fp32;
  uint16_t *bf16, *fp16;
} Matrix;

static const float kGap = 99;

static inline long At(const Matrix* m, long i, long j) {
  return m->first + i * m->row_stride + j * m->col_stride;
}

static inline Matrix Make(uint64_t* random, long rows, long cols, long row_stride,
                          long col_stride) {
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

static inline Matrix MakeDense(uint64_t* random, long rows, long cols, int by_rows,
                               blasint* leading) {
  *leading = (blasint)(by_rows ? cols : rows) + Between(random, rows * cols == 0, 2);
  return Make(random, rows, cols, by_rows ? (long)*leading : 1, by_rows ? 1 : (long)*leading);
}

static inline void Free(Matrix m) {
  free(m.fp32);
  free(m.bf16);
  free(m.fp16);
}

/* What all of C's buffer must hold afterwards. Where beta is 0, it fills C with NaN. */
static inline float* Expect(long m, long n, long k, float alpha, const Matrix* a, const Matrix* b,
                            float beta, Matrix* c) {
  float* expected = malloc(c->size * sizeof *expected);
  CHECK(expected != NULL);
  memcpy(expected, c->fp32, c->size * sizeof *expected);
  for (long i = 0; i < m; ++i) {
    for (long j = 0; j < n; ++j) {
      const long at = At(c, i, j);
      float sum = 0;
      for (long p = 0; p < k; ++p) sum += a->fp32[At(a, i, p)] * b->fp32[At(b, p, j)];
      expected[at] = alpha * sum + (beta != 0 ? beta * c->fp32[at] : 0);
      if (beta != 0) continue;
      c->fp32[at] = NAN;
      c->bf16[at] = 0x7FC0;
      c->fp16[at] = 0x7E00;
    }
  }
  return expected;
}

static inline int IsTransposed(int op) { return op == CblasTrans || op == CblasConjTrans; }

static inline char Letter(uint64_t* random, int op) {
  return "NTCRntcr"[op - CblasNoTrans + 4 * Between(random, 0, 1)];
}

typedef enum { kFp32, kBf16, kFp16 } Type;

/* Checks all of one of C's buffers, and frees `expected`. */
static inline void CheckResult(const Matrix* c, Type type, float* expected) {
  for (long i = 0; i < c->size; ++i) {
    const uint16_t found = type == kBf16 ? c->bf16[i] : c->fp16[i];
    const uint16_t wanted = type == kBf16 ? Bf16(expected[i]) : Fp16(expected[i]);
    const int are_zeros = expected[i] == 0 && (found & 0x7FFF) == 0;
    CHECK(type == kFp32 ? c->fp32[i] == expected[i] : found == wanted || are_zeros);
  }
  free(expected);
}

/* A random GEMM, with its flags as Fortran's letters too. */
typedef struct {
  int order, op_a, op_b;
  char letter_a, letter_b;
  blasint m, n, k, lda, ldb, ldc;
  float alpha, beta;
  Matrix a, b, c;
  float* expected;
} Gemm;

/* Its sizes are from `least` to `most`. `last_op` is the last flag that the other library knows. */
static inline Gemm DrawGemm(uint64_t* random, int order, int last_op, int least, int most) {
  Gemm g;
  const int by_rows = order == CblasRowMajor;
  g.order = order;
  g.op_a = Between(random, CblasNoTrans, last_op);
  g.op_b = Between(random, CblasNoTrans, last_op);
  g.letter_a = Letter(random, g.op_a);
  g.letter_b = Letter(random, g.op_b);
  const long m = Between(random, least, most), n = Between(random, least, most);
  const long k = Between(random, least, most);
  g.m = (blasint)m, g.n = (blasint)n, g.k = (blasint)k;
  g.alpha = (float)Between(random, -2, 2);
  g.beta = (float)Between(random, -1, 2);
  g.a = MakeDense(random, m, k, by_rows != IsTransposed(g.op_a), &g.lda);
  g.b = MakeDense(random, k, n, by_rows != IsTransposed(g.op_b), &g.ldb);
  g.c = MakeDense(random, m, n, by_rows, &g.ldc);
  g.expected = Expect(m, n, k, g.alpha, &g.a, &g.b, g.beta, &g.c);
  return g;
}

/* Checks its result, and frees it. */
static inline void FinishGemm(const Gemm* g, Type type) {
  CheckResult(&g->c, type, g->expected);
  Free(g->a), Free(g->b), Free(g->c);
}

static inline int AnyOrder(uint64_t* random) {
  return Between(random, CblasRowMajor, CblasColMajor);
}

static inline uint64_t Seed(void) {
  const char* chosen = getenv("SOFTHALF_SEED");
  const uint64_t seed = chosen != NULL ? strtoull(chosen, NULL, 10) : (uint64_t)time(NULL);
  printf("SOFTHALF_SEED=%llu\n", (unsigned long long)seed);
  return seed;
}

#endif /* SOFTHALF_CBLAS_TESTS_SUPPORT_H_ */
