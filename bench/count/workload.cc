// Runs one kernel a given number of times, so that the difference of two instruction counts is the
// kernel's own. Prints how many elements or multiply-adds one run covers.
//
// usage: softhalf-count gemm|gemv|softmax|adamw bf16|fp16|plain REPEATS [LEVEL]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "softhalf/softhalf.h"

namespace {

constexpr size_t kSide = 256;
constexpr size_t kCount = kSide * kSide;
constexpr size_t kSomeRows = 16;
constexpr size_t kSome = kSomeRows * kSide;

// Each is read as whichever type the kernel takes.
alignas(64) float a[kCount], b[kCount], c[kCount], d[kSome];
alignas(64) char workspace[1 << 20];

// The fp32 loops that one would write without a library.

__attribute__((noinline)) void PlainGemm(size_t rows) {
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < kSide; ++j) {
      float sum = 0;
      for (size_t k = 0; k < kSide; ++k) sum += a[i * kSide + k] * b[j * kSide + k];
      c[i * kSide + j] = sum;
    }
  }
}

__attribute__((noinline)) void PlainSoftmax() {
  for (size_t row = 0; row < kSome; row += kSide) {
    float largest = a[row];
    float sum = 0;
    for (size_t i = row; i < row + kSide; ++i) largest = a[i] > largest ? a[i] : largest;
    for (size_t i = row; i < row + kSide; ++i) sum += c[i] = expf(a[i] - largest);
    const float inverse = 1 / sum;
    for (size_t i = row; i < row + kSide; ++i) c[i] *= inverse;
  }
}

__attribute__((noinline)) void PlainAdamW() {
  for (size_t i = 0; i < kSome; ++i) {
    c[i] = 0.9f * c[i] + 0.1f * b[i];
    d[i] = 0.999f * d[i] + 0.001f * b[i] * b[i];
    a[i] = 0.99999f * a[i] - 3e-4f * c[i] / (sqrtf(d[i]) + 1e-8f);
  }
}

void Fill(softhalf_dtype dtype, float* array) {
  uint32_t state = array == a ? 1 : 2;
  for (size_t i = 0; i < kCount; ++i) {
    state = state * 1664525 + 1013904223;
    const uint32_t bits = (state & 0x81FFFFFF) | 0x3E000000;  // from 1/8 to 2, of either sign
    memcpy(&c[i], &bits, sizeof bits);
  }
  const softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP32, dtype, kCount);
  softhalf_convert(nullptr, &args, c, array);
  memset(c, 0, sizeof c);
}

// Returns the work done, or 0 on an error.
size_t Run(const char* kernel, softhalf_dtype dtype, const softhalf_context* context) {
  const bool plain = dtype == SOFTHALF_FP32;
  softhalf_status status = {};
  size_t work = kSome;
  if (strcmp(kernel, "softmax") == 0) {
    const softhalf_softmax_args args =
        softhalf_softmax_defaults(softhalf_matrix(dtype, kSomeRows, kSide));
    plain ? PlainSoftmax() : void(status = softhalf_softmax(context, &args, a, nullptr, c));
  } else if (strcmp(kernel, "adamw") == 0) {
    const softhalf_optimizer_args args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, dtype, kSome);
    plain ? PlainAdamW()
          : void(status = softhalf_optimizer_step(context, &args, a, b, c, d, nullptr));
  } else {
    const size_t rows = strcmp(kernel, "gemv") == 0 ? 1 : kSide;
    const softhalf_layout ends = softhalf_matrix(dtype, rows, kSide);
    const softhalf_gemm_args args = softhalf_gemm_defaults(
        ends, softhalf_transposed(softhalf_matrix(dtype, kSide, kSide)), ends);
    plain ? PlainGemm(rows) : void(status = softhalf_gemm(context, &args, a, b, nullptr, c));
    work = rows * kCount;
  }
  return status.code == SOFTHALF_OK ? work : 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || (argc > 4 && softhalf_cap_level(argv[4]).code != SOFTHALF_OK)) return 2;
  softhalf_dtype dtype = strcmp(argv[2], "bf16") == 0 ? SOFTHALF_BF16 : SOFTHALF_FP16;
  if (strcmp(argv[2], "plain") == 0) dtype = SOFTHALF_FP32;
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  Fill(dtype, a);
  Fill(dtype, b);
  size_t work = 0;
  for (long repeats = strtol(argv[3], nullptr, 10); repeats > 0; --repeats)
    work = Run(argv[1], dtype, &context);
  printf("work %lu\n", static_cast<unsigned long>(work));
  return work > 0 ? 0 : 1;
}
