#include "ops/optimizer/reference.h"

#include "reference/elements.h"
#include "spec/optimizer_constants.h"

namespace reference {
namespace {

float Nearest(softhalf_dtype dtype, float x) {
  return dtype == SOFTHALF_BF16 ? spec_widen_bf16(spec_narrow_bf16(x))
                                : spec_widen_fp16(spec_narrow_fp16(x));
}

void PutMoment(softhalf_dtype dtype, void* array, size_t i, float x, spec_u32 random) {
  Put(dtype, array, i, Stochastic(dtype, spec_flush_below(x, SPEC_TINY_MOMENT), random));
}

}  // namespace

void optimizer_step(const softhalf_optimizer_args& args, void* weights, const void* gradients,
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

}  // namespace reference
