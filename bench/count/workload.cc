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
alignas(64) char workspace[1 << 20], packed[(1 << 17) + 64];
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

softhalf_status PackedGemv() {
  softhalf_gemm_args args =
      softhalf_gemm_defaults(Row(), softhalf_matrix(dtype, kSide, kSide), Row());
  args.flags = SOFTHALF_PACKED_B;
  return softhalf_gemm(&context, &args, a, packed, nullptr, c);
}

softhalf_status PackWeights() {
  const softhalf_layout weights = softhalf_matrix(dtype, kSide, kSide);
  return softhalf_pack(&context, &weights, b, packed, sizeof packed);
}

// What a microcontroller can spare.
softhalf_status UseSmallWorkspace() {
  context.workspace_bytes = 24 << 10;
  return {};
}

softhalf_status SmallGemm() {
  const softhalf_layout square = softhalf_matrix(dtype, 64, 64);
  const softhalf_gemm_args args = softhalf_gemm_defaults(square, square, square);
  return softhalf_gemm(&context, &args, a, b, nullptr, c);
}

// A convolution with its channels last, and packed weights.
struct Layer {
  constexpr size_t Products() const {
    return (image[2] + stride - 1) / stride * ((image[3] + stride - 1) / stride) * kernel[0] *
           kernel[1] * kernel[2] * kernel[3];
  }

  softhalf_convolution_args Args() const {
    softhalf_window window = softhalf_even_window(stride, 0);
    for (size_t axis = 0; axis < 2; ++axis) {
      window.pad_before[axis] = (kernel[2 + axis] - 1) / 2;
      window.pad_after[axis] = kernel[2 + axis] / 2;
    }
    softhalf_convolution_args args = softhalf_convolution_defaults(
        softhalf_channels_last(dtype, 4, image), softhalf_dense(dtype, 4, kernel), window);
    args.y = softhalf_channels_last(dtype, 4, args.y.sizes);
    args.groups = image[1] / kernel[1];
    if (!is_small) return args;
    args.bias = softhalf_dense(dtype, 1, kernel);
    args.function = SOFTHALF_RELU;
    return args;
  }

  size_t image[4], kernel[4], stride;
  bool is_small;  // it has a bias and ReLU, and a microcontroller's workspace
};

constexpr Layer kResNet = {{1, 64, 28, 28}, {64, 64, 3, 3}, 1, false};
// MLPerf Tiny's keyword spotter has the first of these once, and then the others four times.
constexpr Layer kDsCnnFirst = {{1, 1, 49, 10}, {64, 1, 10, 4}, 2, true};
constexpr Layer kDsCnnDepthwise = {{1, 64, 25, 5}, {64, 1, 3, 3}, 1, true};
constexpr Layer kDsCnnPointwise = {{1, 64, 25, 5}, {64, 64, 1, 1}, 1, true};

template <const Layer& kLayer>
softhalf_status Convolution() {
  softhalf_convolution_args args = kLayer.Args();
  args.weights = softhalf_packed_weights(args.weights);
  return softhalf_convolution(&context, &args, a, packed, kLayer.is_small ? b : nullptr, nullptr,
                              c);
}

template <const Layer& kLayer>
softhalf_status PackFilters() {
  if (kLayer.is_small) UseSmallWorkspace();
  const softhalf_convolution_args args = kLayer.Args();
  return softhalf_convolution_pack(&context, &args, b, packed, sizeof packed);
}

struct Kernel {
  const char* name;
  size_t work;
  softhalf_status (*run)();
  void (*plain)() = nullptr;
  softhalf_status (*prepare)() = nullptr;
};

template <const Layer& kLayer>
constexpr Kernel KernelOf(const char* name) {
  return {name, kLayer.Products(), Convolution<kLayer>, nullptr, PackFilters<kLayer>};
}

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
    {"gemv-packed", kCount, PackedGemv, nullptr, PackWeights},
    {"gemm-64", size_t{64} * 64 * 64, SmallGemm, nullptr, UseSmallWorkspace},
    KernelOf<kResNet>("convolution"),
    KernelOf<kDsCnnFirst>("ds-cnn-first"),
    KernelOf<kDsCnnDepthwise>("ds-cnn-depthwise"),
    KernelOf<kDsCnnPointwise>("ds-cnn-pointwise"),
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

  const bool is_plain = dtype == SOFTHALF_FP32;
  for (const Kernel& kernel : kKernels) {
    if (strcmp(kernel.name, argv[1]) != 0 || (is_plain && kernel.plain == nullptr)) continue;
    if (kernel.prepare != nullptr && kernel.prepare().code != SOFTHALF_OK) return 1;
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
