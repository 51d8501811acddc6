// Conversions, optimizer steps and scans.
#include "reference/elements.h"
#include "reference/reference.h"
#include "spec/optimizer_constants.h"
#include "spec/random.h"
#include "support/oracle.h"

namespace reference {
namespace {

template <class Args>
spec_u32 RandomWord(const Args& args, size_t i) {
  const uint64_t index = args.first_index + i;
  return spec_random_word(spec_random_key(args.seed, args.step, args.tensor, index),
                          static_cast<spec_u32>(index));
}

spec_u32 Magnitude(float x) { return spec_bits(x) & SPEC_MAGNITUDE; }

float Nearest(softhalf_dtype dtype, float x) {
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(spec_narrow_bf16(x))
                                : spec_widen_fp16(spec_narrow_fp16(x));
}

void PutMoment(softhalf_dtype dtype, void* array, size_t i, float x, spec_u32 random) {
  Put(dtype, array, i, Stochastic(dtype, spec_cut(x, SPEC_TINY_MOMENT), random));
}

// Rounded toward zero, with the last bit set if that lost anything.
float RoundedToOdd(double x) {
  const auto truncated = static_cast<float>(oracle::TowardZero(SOFTHALF_FP32, x));
  return spec_float(spec_bits(truncated) | (truncated != x ? 1 : 0));
}

void ConvertWithFp64(const softhalf_convert_args& args, const void* source, void* destination) {
  const double largest = args.to == SOFTHALF_FP64 ? __DBL_MAX__ : oracle::Largest(args.to);
  for (size_t i = 0; i < args.count; ++i) {
    double x = args.from == SOFTHALF_FP64 ? static_cast<const double*>(source)[i]
                                          : Get(args.from, source, i);
    if ((args.flags & SOFTHALF_SATURATE) != 0 && __builtin_fabs(x) > largest) {
      x = __builtin_copysign(largest, x);
    }
    if (args.to == SOFTHALF_FP64) {
      static_cast<double*>(destination)[i] = x;
      continue;
    }
    if (args.rounding == SOFTHALF_ROUND_STOCHASTIC) {
      x = Stochastic(args.to, RoundedToOdd(x), spec_random_for_value(RandomWord(args, i)));
    }
    if (args.rounding == SOFTHALF_ROUND_TOWARD_ZERO) x = oracle::TowardZero(args.to, x);
    Put(args.to, destination, i, static_cast<float>(oracle::Nearest(args.to, x)));
  }
}

}  // namespace

void Convert(const softhalf_convert_args& args, const void* source, void* destination) {
  if (args.from == SOFTHALF_FP64 || args.to == SOFTHALF_FP64) {
    return ConvertWithFp64(args, source, destination);
  }
  const spec_u32 largest_half = args.to == SOFTHALF_BF16 ? SPEC_BF16_MAX : SPEC_FP16_MAX;
  const spec_u32 largest = args.to == SOFTHALF_FP32 ? SPEC_FP32_MAX : largest_half;
  for (size_t i = 0; i < args.count; ++i) {
    float x = Get(args.from, source, i);
    if ((args.flags & SOFTHALF_SATURATE) != 0 && Magnitude(x) > largest &&
        Magnitude(x) <= SPEC_INFINITY) {
      x = spec_float((spec_bits(x) & SPEC_SIGN) | largest);
    }
    if (args.rounding == SOFTHALF_ROUND_STOCHASTIC) {
      x = Stochastic(args.to, x, spec_random_for_value(RandomWord(args, i)));
    }
    Put(args.to, destination, i, x);
    if (args.rounding == SOFTHALF_ROUND_TOWARD_ZERO && Magnitude(x) < SPEC_INFINITY &&
        Magnitude(Get(args.to, destination, i)) > Magnitude(x)) {
      --static_cast<uint16_t*>(destination)[i];
    }
  }
}

void OptimizerStep(const softhalf_optimizer_args& args, void* weights, const void* gradients,
                   void* moment1, void* moment2, void* extra) {
  const spec_step step = spec_step_constants(&args);
  const bool is_kahan = args.update == SOFTHALF_UPDATE_KAHAN;
  const bool is_master = args.update == SOFTHALF_UPDATE_MASTER;
  for (size_t i = 0; i < args.count; ++i) {
    const spec_u32 word = RandomWord(args, i);
    const float stored =
        is_master ? Get(SOFTHALF_FP32, extra, i) : Get(args.weight_dtype, weights, i);
    const float carried = is_kahan ? Get(SOFTHALF_BF16, extra, i) : 0;
    const float weight = is_kahan ? stored + carried : stored;
    const float gradient =
        spec_step_gradient(&step, Get(args.gradient_dtype, gradients, i), weight);

    float m = gradient;
    if (args.algorithm != SOFTHALF_SGD || args.momentum != 0) {
      m = spec_step_moment1(&step, Get(args.moment_dtype, moment1, i), gradient);
      PutMoment(args.moment_dtype, moment1, i, m, spec_random_for_moment1(word));
    }
    float change = spec_sgd_change(&step, gradient, m);
    if (args.algorithm != SOFTHALF_SGD) {
      const float v = spec_step_moment2(&step, Get(args.moment_dtype, moment2, i), gradient);
      PutMoment(args.moment_dtype, moment2, i, v, spec_random_for_moment2(word));
      change = spec_adam_change(&step, weight, m, v);
    }

    const spec_u32 random = spec_random_for_value(word);
    float result = Flushed(args.flags, is_kahan ? stored + (carried - change) : stored - change);
    if (is_kahan) {
      result = Nearest(args.weight_dtype, result);
      PutMoment(SOFTHALF_BF16, extra, i, (stored - result) + (carried - change), random);
    }
    if (is_master) Put(SOFTHALF_FP32, extra, i, result);
    if (args.update == SOFTHALF_UPDATE_STOCHASTIC)
      result = Stochastic(args.weight_dtype, result, random);
    Put(args.weight_dtype, weights, i, result);
  }
}

double SumSquares(softhalf_dtype dtype, size_t count, const void* values) {
  double total = 0;
  for (size_t first = 0; first < count; first += SPEC_SQUARES_BLOCK) {
    const size_t end = count - first < SPEC_SQUARES_BLOCK ? count : first + SPEC_SQUARES_BLOCK;
    spec_u32 largest = 0;
    for (size_t i = first; i < end; ++i) {
      if (Magnitude(Get(dtype, values, i)) > largest) largest = Magnitude(Get(dtype, values, i));
    }
    const float scale = spec_squares_scale(largest);
    float sums[SPEC_ROW_LANES] = {};
    for (size_t i = first; i < end; ++i) {
      const float scaled = Get(dtype, values, i) * scale;
      sums[i % SPEC_ROW_LANES] += scaled * scaled;
    }
    for (size_t width = SPEC_ROW_LANES / 2; width > 0; width /= 2) {
      for (size_t j = 0; j < width; ++j) sums[j] += sums[j + width];
    }
    total += static_cast<double>(sums[0]) / scale / scale;
  }
  return total;
}

softhalf_fp16_range Fp16Range(softhalf_dtype dtype, size_t count, const void* values) {
  softhalf_fp16_range range = {};
  for (size_t i = 0; i < count; ++i) {
    const spec_u32 magnitude = Magnitude(Get(dtype, values, i));
    const spec_u32 half = spec_narrow_fp16(spec_float(magnitude));
    if (magnitude >= SPEC_INFINITY) {
      ++range.non_finite;
      continue;
    }
    if (spec_float(magnitude) > range.largest) range.largest = spec_float(magnitude);
    if (half == 0) {
      ++(magnitude == 0 ? range.zero : range.vanishing);
    } else if (half < 0x7C00) {
      ++(half < 0x0400 ? range.subnormal : range.normal);
    } else {
      ++range.overflowing;
    }
  }
  return range;
}

}  // namespace reference
