// Conversions and scalar arithmetic. Changing a case changes its digest.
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
  trial.Expect(OPERATION(convert)(trial.context(), &args, source.data, result.data));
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

void SaturationToFp64(Trial& trial) {
  for (softhalf_dtype from = SOFTHALF_BF16; from <= SOFTHALF_FP64; ++from) {
    if (!trial.Reserve(kSmallestMemory)) return;
    const Tensor source = trial.Random(Flat(from, 43));
    trial.Sprinkle(source, 4, {Special::kInfinity, Special::kMinusInfinity, Special::kNaN});
    Convert(trial, source, SOFTHALF_FP64, SOFTHALF_ROUND_NEAREST, SOFTHALF_SATURATE);
  }
}

}  // namespace

const Case convert_cases[] = {
    {"convert", Conversions},
    {"convert/every-widening", EveryWidening},
    {"convert/saturate-to-fp64", SaturationToFp64},
    {"scalar", Scalars, kCpuOnly},
    {nullptr, nullptr},
};

}  // namespace check
