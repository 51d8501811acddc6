// Formats, GEMM, softmax, optimizer steps and scans. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

void Convert(Trial& trial, const Tensor& source, softhalf_dtype to, softhalf_rounding rounding,
             softhalf_flags flags = 0) {
  softhalf_convert_args args =
      softhalf_convert_defaults(source.layout.dtype, to, source.layout.cols);
  args.rounding = rounding;
  args.flags = flags;
  args.seed = trial.Next();
  args.first_index = 0xFFFFFFF5;
  const Tensor result = trial.Zeros(Flat(to, args.count));
  trial.Expect(trial.ops().convert(trial.context(), &args, source.data, result.data));
  trial.Absorb(result);
}

void Conversions(Trial& trial) {
  for (softhalf_dtype from = SOFTHALF_BF16; from <= SOFTHALF_FP64; ++from) {
    for (softhalf_dtype to = SOFTHALF_BF16; to <= SOFTHALF_FP64; ++to) {
      const bool is_stochastic_too = to <= SOFTHALF_FP16 && from != SOFTHALF_FP64;
      for (softhalf_rounding rounding = 0; rounding < (is_stochastic_too ? 3 : 2); ++rounding) {
        if (!trial.Reserve(kSmallestMemory)) return;
        const Tensor any = from == SOFTHALF_FP64 ? trial.Random(Flat(from, 203), -155, 130)
                                                 : trial.Noise(Flat(from, 203));
        Convert(trial, any, to, rounding);
        Convert(trial, any, to, rounding,
                to == SOFTHALF_FP64 ? 0 : softhalf_flags{SOFTHALF_SATURATE});
        if (from != SOFTHALF_FP16)
          Convert(trial, trial.Random(Flat(from, 203), -26, 16), to, rounding);
      }
    }
  }
}

void EveryWidening(Trial& trial) {
  for (uint32_t first = 0; first < 2 * 65536; first += 1024) {
    if (!trial.Reserve(kSmallestMemory)) return;
    const Tensor source = trial.Zeros(Flat(kFloats[first >> 16], 1024));
    for (uint32_t i = 0; i < 1024; ++i)
      static_cast<uint16_t*>(source.data)[i] = static_cast<uint16_t>(first + i);
    Convert(trial, source, SOFTHALF_FP32, SOFTHALF_ROUND_NEAREST);
  }
}

void Scalars(Trial& trial) {
  for (int i = 0; i < 2000; ++i) {
    const auto a = static_cast<uint16_t>(trial.Next());
    const auto b = static_cast<uint16_t>(a ^ (trial.Next() >> (16 + i % 8)));
    const auto c = static_cast<uint16_t>(trial.Next());
    uint16_t bf16[] = {softhalf_bf16_add(a, b), softhalf_bf16_sub(a, b),
                       softhalf_bf16_mul(a, b), softhalf_bf16_div(a, b),
                       softhalf_bf16_sqrt(a),   softhalf_bf16_fma(a, b, c)};
    uint16_t fp16[] = {softhalf_fp16_add(a, b), softhalf_fp16_sub(a, b),
                       softhalf_fp16_mul(a, b), softhalf_fp16_div(a, b),
                       softhalf_fp16_sqrt(a),   softhalf_fp16_fma(a, b, c)};
    trial.Absorb({Flat(SOFTHALF_BF16, 6), bf16});
    trial.Absorb({Flat(SOFTHALF_FP16, 6), fp16});
  }
}

// `variant` picks the transposes, the type of A and C, packing, and the last steps.
void Gemm(Trial& trial, size_t batch, size_t m, size_t n, size_t k, softhalf_dtype dtype,
          unsigned variant) {
  const softhalf_dtype a_dtype = variant % 5 == 4 ? kFloats[variant % 3] : dtype;
  const auto layout = [](softhalf_dtype type, size_t count, size_t rows, size_t cols, bool flip) {
    return flip ? softhalf_transposed(
                      softhalf_matrices(type, count, cols, rows))  // NOLINT(*-call-argument)
                : softhalf_matrices(type, count, rows, cols);
  };
  const bool packed = variant % 3 == 2 && trial.ops().takes_packed_weights;
  const size_t size = softhalf_dtype_size(dtype);
  if (!trial.Reserve(4 * batch * m * (k + n) + size * k * n + 2 * n + 128 +
                     (packed ? size * k * (n + 31) : 0)))
    return;
  const Tensor a = trial.Random(layout(a_dtype, batch, m, k, (variant & 2) != 0));
  const Tensor b = trial.Random(layout(dtype, 1, k, n, (variant & 1) != 0));
  // Most results are fp32, which hides no difference in the sums.
  const Tensor c =
      trial.Random(layout(variant % 4 == 3 ? dtype : kFloats[2], batch, m, n, variant % 7 == 6));
  const Tensor bias = trial.Random(Flat(variant % 2 == 1 ? SOFTHALF_BF16 : SOFTHALF_NONE, n));
  softhalf_gemm_args args = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
  args.bias = bias.layout;
  if (variant % 4 == 1) {
    args.alpha = -0.7f;
    args.beta = 1.3f;
  }
  void* weights = b.data;
  if (packed) {
    const size_t bytes = 64 + size * k * ((n + 31) / 32 * 32);
    weights = trial.Zeros(Flat(dtype, bytes / size)).data;
    trial.Expect(softhalf_pack(trial.context(), &b.layout, b.data, weights, bytes));
    args.flags = SOFTHALF_PACKED_B;
  }
  trial.Expect(trial.ops().gemm(trial.context(), &args, a.data, weights, bias.data, c.data));
  trial.Absorb(c);
}

template <size_t kBatch, size_t kM, size_t kN, size_t kK, unsigned kVariants>
void Gemms(Trial& trial) {
  for (unsigned variant = 0; variant < kVariants; ++variant) {
    for (const softhalf_dtype dtype : kFloats) {
      if (dtype != SOFTHALF_FP32 || variant % 3 != 2)
        Gemm(trial, kBatch, kM, kN, kK, dtype, variant);
    }
  }
}

void GemmOfEachHeight(Trial& trial) {
  for (unsigned m = 1; m <= 13; ++m) {
    for (unsigned variant = 0; variant < 3; ++variant)
      Gemm(trial, 1, m, 19, 21, kFloats[m % 2], variant);
  }
}

template <size_t kRows, size_t kCols>
void Softmaxes(Trial& trial) {
  constexpr softhalf_dtype kMasks[] = {SOFTHALF_NONE, SOFTHALF_BOOL, SOFTHALF_FP16};
  for (unsigned variant = 0; variant < 6; ++variant) {
    if (!trial.Reserve(16 * kRows * kCols + 2 * kCols + 64)) return;
    const bool is_log = variant % 2 == 1;
    const Tensor x = trial.Random(softhalf_matrix(kFloats[variant % 3], kRows, kCols), -2, 5);
    const Tensor mask = trial.Random(Flat(kMasks[variant / 2], kCols));
    const Tensor y = trial.Zeros(softhalf_matrix(kFloats[(variant + 2) % 3], kRows, kCols));
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout);
    args.y = y.layout;
    args.mask = mask.layout;
    args.scale = 0.3f;
    args.flags = SOFTHALF_FLUSH_TINY;
    trial.Expect((is_log ? trial.ops().log_softmax : trial.ops().softmax)(
        trial.context(), &args, x.data, mask.data, y.data));
    trial.Absorb(y);

    const Tensor dy = trial.Random(x.layout),
                 dx = trial.Zeros(softhalf_matrix(SOFTHALF_FP32, kRows, kCols));
    softhalf_softmax_backward_args backward = softhalf_softmax_backward_defaults(y.layout);
    backward.dy = dy.layout;
    backward.dx = dx.layout;
    backward.mask = mask.layout;
    backward.scale = args.scale;
    backward.flags = SOFTHALF_FLUSH_TINY;
    trial.Expect((is_log ? trial.ops().log_softmax_backward : trial.ops().softmax_backward)(
        trial.context(), &backward, y.data, dy.data, mask.data, dx.data));
    trial.Absorb(dx);
  }
}

void CrossEntropy(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(kSmallestMemory)) return;
    const Tensor logits = trial.Random(softhalf_matrix(dtype, 19, 77), -2, 6);
    const Tensor targets =
        trial.Random(Flat(dtype == SOFTHALF_FP16 ? SOFTHALF_INT64 : SOFTHALF_INT32, 19), 0, 7);
    const Tensor losses = trial.Zeros(Flat(SOFTHALF_FP32, 20));
    softhalf_cross_entropy_args args = softhalf_cross_entropy_defaults(logits.layout);
    args.target_dtype = targets.layout.dtype;
    args.ignore_index = 3;
    args.gradient_scale = 1000;
    args.flags = SOFTHALF_FLUSH_TINY;
    auto* loss = losses.floats();
    trial.Expect(trial.ops().cross_entropy(trial.context(), &args, logits.data, targets.data,
                                           loss + 1, loss, logits.data));
    trial.Absorb(losses);
    trial.Absorb(logits);
  }
}

template <softhalf_algorithm kAlgorithm>
void OptimizerSteps(Trial& trial) {
  constexpr size_t kCount = 101;
  for (const softhalf_dtype dtype : kFloats) {
    for (softhalf_update update = 0; update < (dtype == SOFTHALF_FP32 ? 2 : 4); ++update) {
      if (!trial.Reserve(kSmallestMemory)) return;
      softhalf_optimizer_args args = softhalf_optimizer_defaults(kAlgorithm, dtype, kCount);
      args.update = update;
      if (update % 2 == 1) args.moment_dtype = args.gradient_dtype = SOFTHALF_FP32;
      if (kAlgorithm == SOFTHALF_SGD && update != 1) args.flags = SOFTHALF_NESTEROV;
      args.momentum = 0.9;
      args.weight_decay = 0.1;
      args.gradient_scale = 0.3;
      args.seed = trial.Next();
      const Tensor weights = trial.Random(Flat(dtype, kCount), -14, 1);
      const Tensor moment1 = trial.Zeros(Flat(args.moment_dtype, kCount)),
                   moment2 = trial.Zeros(moment1.layout);
      const Tensor extra = update == SOFTHALF_UPDATE_MASTER
                               ? trial.Random(Flat(SOFTHALF_FP32, kCount))
                               : trial.Zeros(Flat(SOFTHALF_BF16, kCount));
      constexpr uint64_t kSteps[] = {1, 2, 7073, uint64_t{1} << 63};
      for (const uint64_t step : kSteps) {
        args.step = step;
        const Tensor gradients = trial.Random(Flat(args.gradient_dtype, kCount), -14, 3);
        trial.Expect(trial.ops().optimizer_step(trial.context(), &args, weights.data,
                                                gradients.data, moment1.data, moment2.data,
                                                extra.data));
      }
      trial.AbsorbEach(weights, moment1, moment2, extra);
    }
  }
}

template <size_t kCount>
void Scans(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(8 * kCount + 128)) return;
    const Tensor any = trial.Noise(Flat(dtype, kCount));
    const Tensor finite = trial.Random(any.layout, -10, dtype == SOFTHALF_BF16 ? 100 : 10);
    const Tensor range = trial.Zeros(Flat(SOFTHALF_INT64, sizeof(softhalf_fp16_range) / 8));
    auto* non_finite = static_cast<uint64_t*>(trial.Zeros(Flat(SOFTHALF_INT64, 1)).data);
    auto* results = static_cast<double*>(trial.Zeros(Flat(SOFTHALF_FP64, 2)).data);
    trial.Expect(trial.ops().scan_fp16_range(trial.context(), dtype, kCount, any.data,
                                             static_cast<softhalf_fp16_range*>(range.data)));
    trial.Expect(
        trial.ops().count_non_finite(trial.context(), dtype, kCount, any.data, non_finite));
    trial.Expect(trial.ops().sum_squares(trial.context(), dtype, kCount, finite.data, &results[0]));
    trial.Absorb(range);
    trial.Absorb(*non_finite);
    trial.Expect(softhalf_gradient_scale(results[0], 3, 0.5, &results[1]));
    trial.Absorb({Flat(SOFTHALF_FP64, 2), results});
  }
}

}  // namespace

const Case kCoreCases[] = {
    {"convert", Conversions},
    {"convert/every-widening", EveryWidening},
    {"scalar", Scalars, kCpuOnly},
    {"gemm/tiny", Gemms<2, 3, 5, 7, 15>},
    {"gemm/each-height", GemmOfEachHeight},
    {"gemm/two-runs", Gemms<1, 2, 9, 131, 2>},
    {"gemm/one-row", Gemms<1, 1, 77, 555, 3>},
    {"gemm/few-rows", Gemms<1, 7, 45, 270, 3>},
    {"gemm/large", Gemms<1, 35, 213, 290, 1>},
    {"gemm/transposes", Gemms<1, 35, 29, 135, 7>},
    {"softmax", Softmaxes<5, 83>},
    {"softmax/wide", Softmaxes<2, 4500>},
    {"cross-entropy", CrossEntropy},
    {"adamw", OptimizerSteps<SOFTHALF_ADAMW>},
    {"adam", OptimizerSteps<SOFTHALF_ADAM>},
    {"sgd", OptimizerSteps<SOFTHALF_SGD>},
    {"scan", Scans<1003>},
    {"scan/blocks", Scans<20011>},
    {nullptr, nullptr},
};

}  // namespace check
