// Runs one kernel a given number of times, so that the difference of two instruction counts is the
// kernel's own. Prints how many elements or multiply-adds one run covers.
//
// usage: softhalf-count KERNEL bf16|fp16|subnormal|plain REPEATS [LEVEL]
//
// `subnormal` is bf16 with a first operand of nothing else, which is the slow path's worst case.
// `plain` is an fp32 loop without the library.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "softhalf/softhalf.h"

namespace {

constexpr size_t kSide = 256;
constexpr size_t kCount = kSide * kSide;
constexpr size_t kSomeRows = 16;
constexpr size_t kSome = kSomeRows * kSide;

// Each is read as whichever type the kernel takes. Most kernels write c from a and b.
alignas(64) float a[kCount], b[kCount], c[kCount], d[kSome], e[kSome], statistics[kSome];
alignas(64) char workspace[1 << 20], filters[1 << 17];
softhalf_context context;
softhalf_dtype dtype;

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

// From 1/8 to 2, of either sign.
void Fill(softhalf_dtype type, float* array, size_t count, uint32_t state) {
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    const uint32_t bits = (state & 0x81FFFFFF) | 0x3E000000;
    memcpy(&c[i], &bits, sizeof bits);
  }
  const softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP32, type, count);
  softhalf_convert(nullptr, &args, c, array);
  memset(c, 0, sizeof c);
}

softhalf_layout Rows() { return softhalf_matrix(dtype, kSomeRows, kSide); }
softhalf_layout Row() { return softhalf_matrix(dtype, 1, kSide); }

template <size_t kRows, bool kHasBias = false>
softhalf_status Gemm() {
  const softhalf_layout ends = softhalf_matrix(dtype, kRows, kSide);
  softhalf_gemm_args args =
      softhalf_gemm_defaults(ends, softhalf_transposed(softhalf_matrix(dtype, kSide, kSide)), ends);
  if (kHasBias) args.bias = Row();
  return softhalf_gemm(&context, &args, a, b, kHasBias ? b : nullptr, c);
}

template <size_t kQueries>
softhalf_status Attention() {
  const softhalf_heads q = softhalf_heads_stacked(dtype, 1, 2, kQueries, 64);
  const softhalf_heads k = softhalf_heads_stacked(dtype, 1, 2, kSide, 64);
  const softhalf_attention_args args = softhalf_attention_defaults(q, k, k, q);
  return softhalf_attention(&context, &args, b, a, a, nullptr, nullptr, c, nullptr);
}

softhalf_status Softmax() {
  const softhalf_softmax_args args = softhalf_softmax_defaults(Rows());
  return softhalf_softmax(&context, &args, a, nullptr, c);
}

softhalf_status AdamW() {
  const softhalf_optimizer_args args = softhalf_optimizer_defaults(SOFTHALF_ADAMW, dtype, kSome);
  return softhalf_optimizer_step(&context, &args, b, a, c, d, nullptr);
}

template <bool kInPlace>
softhalf_status Add() {
  const softhalf_binary_args args = softhalf_binary_defaults(Rows(), Rows());
  return softhalf_add(&context, &args, kInPlace ? c : b, a, c);
}

template <decltype(softhalf_rms_norm) kNorm>
softhalf_status Norm() {
  softhalf_norm_args args = softhalf_norm_defaults(Rows());
  args.weight = Row();
  return kNorm(&context, &args, a, nullptr, b, nullptr, nullptr, c, statistics);
}

softhalf_status Silu() {
  const softhalf_activation_args args = softhalf_activation_defaults(SOFTHALF_SILU, Rows());
  return softhalf_activation(&context, &args, a, nullptr, c);
}

softhalf_status Rotary() {
  const softhalf_rotary_args args =
      softhalf_rotary_defaults(Rows(), softhalf_matrix(SOFTHALF_FP32, kSomeRows, 64));
  return softhalf_rotary(&context, &args, a, e, nullptr, c);
}

// ResNet-18's 3 x 3 layer of 64 channels, on 28 x 28 pixels. Its packed weights are in `filters`.
softhalf_convolution_args Layer() {
  const size_t image[] = {1, 64, 28, 28}, kernel[] = {64, 64, 3, 3};
  return softhalf_convolution_defaults(softhalf_channels_last(dtype, 4, image),
                                       softhalf_dense(dtype, 4, kernel),
                                       softhalf_even_window(1, 1));
}

softhalf_status Convolution() {
  softhalf_convolution_args args = Layer();
  args.weights = softhalf_packed_weights(args.weights);
  return softhalf_convolution(&context, &args, a, filters, nullptr, nullptr, c);
}

void PackFilters() {
  const softhalf_convolution_args args = Layer();
  softhalf_convolution_pack(&context, &args, b, filters, sizeof filters);
}

struct Kernel {
  const char* name;
  size_t work;
  softhalf_status (*run)();
  void (*plain)() = nullptr;
};

constexpr Kernel kKernels[] = {
    {"gemm", kSide* kCount, Gemm<kSide>, [] { PlainGemm(kSide); }},
    {"gemv", kCount, Gemm<1>, [] { PlainGemm(1); }},
    {"linear", kSomeRows* kCount, Gemm<kSomeRows, true>},
    {"prefill", 64 * kCount, Attention<64>},
    {"decode", kCount, Attention<1>},
    {"softmax", kSome, Softmax, PlainSoftmax},
    {"adamw", kSome, AdamW, PlainAdamW},
    {"add", kSome, Add<false>},
    {"add-in-place", kSome, Add<true>},
    {"rms-norm", kSome, Norm<softhalf_rms_norm>},
    {"layer-norm", kSome, Norm<softhalf_layer_norm>},
    {"silu", kSome, Silu},
    {"rotary", kSome, Rotary},
    {"convolution", size_t{28} * 28 * 64 * 64 * 9, Convolution},
};

void KeepBits(float (&pairs)[kCount], uint32_t mask) {
  for (float& pair : pairs) {
    uint32_t bits;
    memcpy(&bits, &pair, sizeof bits);
    bits &= mask << 16 | mask;
    memcpy(&pair, &bits, sizeof bits);
  }
}

void Prepare(const char* data) {
  dtype = strcmp(data, "fp16") == 0 ? SOFTHALF_FP16 : SOFTHALF_BF16;
  if (strcmp(data, "plain") == 0) dtype = SOFTHALF_FP32;
  context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  Fill(dtype, a, kCount, 1);
  Fill(dtype, b, kCount, 2);
  Fill(SOFTHALF_FP32, e, kSome, 3);
  if (strcmp(data, "subnormal") != 0) return;
  KeepBits(a, 0x807F);
  KeepBits(b, 0xF7FF);  // 2^-16 times as large, so that products are rounded
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || (argc > 4 && softhalf_cap_level(argv[4]).code != SOFTHALF_OK)) return 2;
  Prepare(argv[2]);
  if (strcmp(argv[1], "convolution") == 0) PackFilters();
  const bool is_plain = dtype == SOFTHALF_FP32;
  for (const Kernel& kernel : kKernels) {
    if (strcmp(kernel.name, argv[1]) != 0 || (is_plain && kernel.plain == nullptr)) continue;
    for (long repeats = strtol(argv[3], nullptr, 10); repeats > 0; --repeats) {
      if (is_plain) {
        kernel.plain();
      } else if (kernel.run().code != SOFTHALF_OK) {
        return 1;
      }
    }
    printf("work %lu\n", static_cast<unsigned long>(kernel.work));
    return 0;
  }
  return 2;
}
