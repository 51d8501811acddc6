#include "ops/pointwise/reference.h"

#include "ops/activation/reference.h"
#include "reference/tensors.h"
#include "spec/elementary.h"
#include "spec/power.h"

namespace reference {
namespace {

float Minimum(float a, float b) { return b < a || isnan(b) ? b : a; }
float Maximum(float a, float b) { return b > a || isnan(b) ? b : a; }

float Operate(const softhalf_pointwise_args& args, float a, float b, float c) {
  switch (args.op) {
    case SOFTHALF_ADD:
      return a + b;
    case SOFTHALF_SUBTRACT:
      return a - b;
    case SOFTHALF_MULTIPLY:
      return a * b;
    case SOFTHALF_DIVIDE:
      return a / b;
    case SOFTHALF_MINIMUM:
      return Minimum(a, b);
    case SOFTHALF_MAXIMUM:
      return Maximum(a, b);
    case SOFTHALF_ADD_SCALED:
      return a + args.alpha * b;
    case SOFTHALF_CLAMP:
      return Minimum(Maximum(a, b), c);
    case SOFTHALF_LERP:
      return c < 0.5f ? a + c * (b - a) : b + (c - 1) * (b - a);
    case SOFTHALF_POW:
      return spec_pow(a, b);
    case SOFTHALF_SQRT:
      return sqrtf(a);
    case SOFTHALF_RSQRT:
      return 1 / sqrtf(a);
    case SOFTHALF_EXP:
      return spec_exp_any(a);
    case SOFTHALF_LOG:
      return spec_log(a);
    case SOFTHALF_SIN:
      return spec_sine(a, 0);
    case SOFTHALF_COS:
      return spec_sine(a, 1);
    case SOFTHALF_ACTIVATE:
      return Activate(args.function, args.alpha, a).value;
    default:
      return b * Activate(args.function, args.alpha, a).slope;
  }
}

}  // namespace

void pointwise(const softhalf_pointwise_args& args, const void* a, const void* b, const void* c,
               void* y) {
  ForEachIndex(args.y, [&](const Indices& at, size_t flat) {
    const auto of = [&](const softhalf_tensor& x, const void* data) {
      return Has(x) ? Get(x.dtype, data, OffsetOf(x, at, args.y.rank)) : 0;
    };
    float result = Flushed(args.flags, Operate(args, of(args.a, a), of(args.b, b), of(args.c, c)));
    if (args.rounding == SOFTHALF_ROUND_STOCHASTIC)
      result = Stochastic(args.y.dtype, result, spec_random_for_value(WordAt(args.counter, flat)));
    Write(args.y, y, 0, at, result);
  });
}

}  // namespace reference
