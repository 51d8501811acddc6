/* Products are inexact and results are fp32, so one fused or reordered operation changes a digest.
 * This file does no floating-point arithmetic itself, so it may be compiled with any flags. */
#include "digests.h"

#include <stdio.h>
#include <stdlib.h>

enum { kRows = 13, kDepth = 300, kCols = 37, kCount = kRows * kCols };

static void Require(softhalf_status status) {
  if (status.code == SOFTHALF_OK) return;
  puts(status.message);
  exit(1);
}

/* The bits of a float of either sign, from 1/16 to 1 in magnitude. */
static uint32_t RandomBits(void) {
  static uint64_t state;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return ((uint32_t)(state >> 32) & 0x81FFFFFFu) + 0x3D800000u;
}

static void Fill(uint32_t* values, size_t count) {
  for (size_t i = 0; i < count; ++i) values[i] = RandomBits();
}

static void Print(const char* name, const uint32_t* values, size_t count) {
  uint64_t digest = 0;
  for (size_t i = 0; i < count; ++i) digest = (digest + values[i]) * 0x9E3779B97F4A7C15u;
  printf("%s %016llx\n", name, (unsigned long long)digest);
}

static void Gemm(const softhalf_context* context, uint32_t* c) {
  static uint32_t a[kRows * kDepth];
  static softhalf_bf16 b[kDepth * kCols];
  Fill(a, sizeof a / sizeof *a);
  for (size_t i = 0; i < sizeof b / sizeof *b; ++i) b[i] = (softhalf_bf16)(RandomBits() >> 16);
  Fill(c, kCount);
  softhalf_gemm_args args = softhalf_gemm_defaults(softhalf_matrix(SOFTHALF_FP32, kRows, kDepth),
                                                   softhalf_matrix(SOFTHALF_BF16, kDepth, kCols),
                                                   softhalf_matrix(SOFTHALF_FP32, kRows, kCols));
  args.alpha = 0.7f;
  args.beta = 0.3f;
  Require(softhalf_gemm(context, &args, a, b, NULL, c));
  Print("gemm", c, kCount);
}

/* A program linked with -ffast-math runs with flush-to-zero, which would make this product 0. */
static void SubnormalGemm(const softhalf_context* context) {
  const softhalf_bf16 subnormal = 0x0001, one = 0x3F80;
  uint32_t product = 0;
  const softhalf_layout input = softhalf_matrix(SOFTHALF_BF16, 1, 1);
  const softhalf_gemm_args args =
      softhalf_gemm_defaults(input, input, softhalf_matrix(SOFTHALF_FP32, 1, 1));
  Require(softhalf_gemm(context, &args, &subnormal, &one, NULL, &product));
  Print("subnormal", &product, 1);
}

static void Softmax(const softhalf_context* context, uint32_t* logits) {
  softhalf_softmax_args args =
      softhalf_softmax_defaults(softhalf_matrix(SOFTHALF_FP32, kRows, kCols));
  args.scale = 0.9f;
  Require(softhalf_softmax(context, &args, logits, NULL, logits));
  Print("softmax", logits, kCount);
}

static void AdamW(const softhalf_context* context) {
  static uint32_t weights[kCount], gradients[kCount], moment1[kCount], moment2[kCount];
  Fill(weights, kCount);
  softhalf_optimizer_args args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_FP32, kCount);
  args.learning_rate = 0.25;
  /* The first step starts from moments of zero, where fusing would not show. */
  for (args.step = 1; args.step <= 2; ++args.step) {
    Fill(gradients, kCount);
    Require(softhalf_optimizer_step(context, &args, weights, gradients, moment1, moment2, NULL));
  }
  Print("adamw", weights, kCount);
}

void PrintDigests(void) {
  static char workspace[2 * SOFTHALF_MAX_WORKSPACE_PER_THREAD];
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  softhalf_pool* pool = NULL;
  Require(softhalf_pool_create(2, &pool));
  Require(softhalf_pool_attach(pool, &context));

  uint32_t logits[kCount];
  Gemm(&context, logits);
  SubnormalGemm(&context);
  Softmax(&context, logits);
  AdamW(&context);
  softhalf_pool_destroy(pool);
}
