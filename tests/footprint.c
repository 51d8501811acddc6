/* bf16 GEMM, softmax and AdamW on a microcontroller. As a program, this measures their stack.
 * Linked with `kernels` as its entry point, it holds nothing else, and its size is their flash. */
#include <stdio.h>

#include "softhalf/softhalf.h"

enum { SIDE = 20, COUNT = SIDE * SIDE, PAINTED_WORDS = 4096 };

#if SOFTHALF_CORTEX_M_FAST
enum { STACK_LIMIT = 6144 };
#elif defined(__ARM_FP)
enum { STACK_LIMIT = 1024 };
#else
enum { STACK_LIMIT = 1152 }; /* software floating point adds frames of its own */
#endif

static softhalf_bf16 a[COUNT], b[COUNT], c[COUNT], moment1[COUNT], moment2[COUNT];
static softhalf_gemm_args gemm;
static softhalf_softmax_args softmax;
static softhalf_optimizer_args adamw;

int kernels(void);

__attribute__((noinline)) int kernels(void) {
  return softhalf_gemm(NULL, &gemm, a, b, NULL, c).code |
         softhalf_softmax(NULL, &softmax, c, NULL, b).code |
         softhalf_optimizer_step(NULL, &adamw, a, b, moment1, moment2, NULL).code;
}

int main(void) {
  const softhalf_layout square = softhalf_matrix(SOFTHALF_BF16, SIDE, SIDE);
  gemm = softhalf_gemm_defaults(square, square, square);
  softmax = softhalf_softmax_defaults(square);
  adamw = softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, COUNT);
  adamw.flags = SOFTHALF_SKIP_NON_FINITE;
  for (int i = 0; i < COUNT; ++i) a[i] = b[i] = (softhalf_bf16)(0x3C00 + i);

  /* Paint the free stack, and see how deep the calls wear it. */
  const uint32_t paint = 0xA5C35A3C;
  volatile uint32_t* top = NULL;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= PAINTED_WORDS; ++i) top[-i] = paint;
  const int status = kernels();
  int words = PAINTED_WORDS;
  while (words > 0 && top[-words] == paint) --words;
  printf("stack: %d bytes, limit %d\n", 4 * words, STACK_LIMIT);
  return status == SOFTHALF_OK && words > 0 && 4 * words <= STACK_LIMIT ? 0 : 1;
}
