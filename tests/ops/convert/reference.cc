#include "ops/convert/reference.h"

#include "reference/elements.h"
#include "support/oracle.h"

namespace reference {
namespace {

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

void convert(const softhalf_convert_args& args, const void* source, void* destination) {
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

}  // namespace reference
