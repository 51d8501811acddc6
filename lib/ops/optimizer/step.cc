// An optimizer step, with the loads and roundings around it, in one pass.
#include "loops/slow_spans.h"
#include "ops/optimizer/pairs.h"
#include "simd/rounding.h"
#include "spec/optimizer_constants.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Recipe {
  softhalf_dtype weight, gradient, moment;
  softhalf_update update;
  bool adaptive;  // AdamW or Adam
};

struct Job {
  op::OptimizerStep buffers;
  spec_step step;
  bool has_moment1;
  bool flush_tiny;
};

SOFTHALF_INLINE void StoreMoment(softhalf_dtype dtype, Floats moment, Bits random, void* array,
                                 size_t i, size_t lanes) {
  moment = FlushBelow(moment, SPEC_TINY_MOMENT);
  if (dtype == SOFTHALF_FP32) return Store(dtype, moment, array, i, lanes);
  StoreStochastically(SOFTHALF_BF16, moment, random, array, i, lanes);
}

// Updates the moments, and returns what to subtract from the weight.
SOFTHALF_INLINE Floats Change(const Recipe& recipe, const Job& job, Floats weight, Bits random,
                              size_t i, size_t lanes) {
  const spec_step& step = job.step;
  const op::OptimizerStep& buffers = job.buffers;
  Floats gradient = Splat(step.gradient_scale) * Load(recipe.gradient, buffers.gradients, i, lanes);
  if (IsNonzero(step.coupled_decay)) gradient = gradient + Splat(step.coupled_decay) * weight;
  if (!recipe.adaptive && !job.has_moment1) return Splat(step.step_size) * gradient;

  const Floats moment1 =
      NextMoment1(step, Load(recipe.moment, buffers.moment1, i, lanes), gradient);
  StoreMoment(recipe.moment, moment1, RandomForMoment1(random), buffers.moment1, i, lanes);
  if (!recipe.adaptive) {
    const bool nesterov = IsNonzero(step.look_ahead);
    return Splat(step.step_size) *
           (nesterov ? gradient + Splat(step.look_ahead) * moment1 : moment1);
  }

  const Floats moment2 =
      NextMoment2(step, Load(recipe.moment, buffers.moment2, i, lanes), gradient);
  StoreMoment(recipe.moment, moment2, RandomForMoment2(random), buffers.moment2, i, lanes);
  return AdamChange(step, weight, moment1, SquareRoot(moment2));
}

SOFTHALF_INLINE void StepVector(const Recipe& recipe, const Job& job, Bits random, size_t i,
                                size_t lanes) {
  void* const weights = job.buffers.weights;
  void* const extra = job.buffers.extra;
  const auto flushed = [&](Floats x) SOFTHALF_INLINE_LAMBDA {
    return job.flush_tiny ? FlushBelow(x, SPEC_TINY_RESULT) : x;
  };
  const bool is_master = recipe.update == SOFTHALF_UPDATE_MASTER;
  const bool is_kahan = recipe.update == SOFTHALF_UPDATE_KAHAN;
  const Floats weight =
      is_master ? Load(SOFTHALF_FP32, extra, i, lanes) : Load(recipe.weight, weights, i, lanes);
  const Floats carried = is_kahan ? Load(SOFTHALF_BF16, extra, i, lanes) : Zeros();
  const Floats change = Change(recipe, job, is_kahan ? weight + carried : weight, random, i, lanes);

  if (is_kahan) {
    // Small parts first, so that changes below the fp32 ulp of the weight count too.
    const Floats pending = carried - change;
    const Floats rounded = RoundToNearest(recipe.weight, flushed(weight + pending));
    Store(recipe.weight, rounded, weights, i, lanes);
    return StoreMoment(SOFTHALF_BF16, (weight - rounded) + pending, RandomForValue(random), extra,
                       i, lanes);
  }
  const Floats result = flushed(weight - change);
  if (is_master) Store(SOFTHALF_FP32, result, extra, i, lanes);
  if (recipe.update == SOFTHALF_UPDATE_STOCHASTIC && recipe.weight != SOFTHALF_FP32) {
    return StoreStochastically(recipe.weight, result, RandomForValue(random), weights, i, lanes);
  }
  Store(recipe.weight, result, weights, i, lanes);
}

SOFTHALF_INLINE void StepRange(const Recipe recipe, const Job job, size_t begin, size_t end,
                               RandomWords random) {
  ForEachVector(end - begin, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    StepVector(recipe, job, random.Next(), begin + i, lanes);
  });
}

// The default recipe of Adam gets a loop of its own for each weight type.
template <softhalf_dtype kDtype>
SOFTHALF_NOINLINE bool StepIfDefault(const Recipe& recipe, const Job& job, size_t begin, size_t end,
                                     RandomWords random) {
  constexpr softhalf_dtype kMoment = kDtype == SOFTHALF_FP32 ? SOFTHALF_FP32 : SOFTHALF_BF16;
  if (recipe.weight != kDtype || recipe.gradient != kDtype || recipe.moment != kMoment ||
      recipe.update != SOFTHALF_UPDATE_STOCHASTIC || !recipe.adaptive) {
    return false;
  }
#if !SOFTHALF_ONE_LANE
  if constexpr (kDtype != SOFTHALF_FP32) {
    const Job copy = job;  // which no store can change
    for (; !IsNonzero(copy.step.coupled_decay) && end - begin >= kPairBlock; begin += kPairBlock)
      StepPairBlock<kDtype>(copy.step, copy.buffers, copy.flush_tiny, begin, random);
  }
#endif
  StepRange({kDtype, kDtype, kMoment, SOFTHALF_UPDATE_STOCHASTIC, true}, job, begin, end, random);
  return true;
}

struct Step {
  const softhalf_optimizer_args& args;
  Recipe recipe;
  Job job;
};

// The Targets only say what it overwrites.
void StepSpan(const Step* step, Position first, Target /*weights*/, Target /*moment1*/,
              Target /*moment2*/, Target /*extra*/, size_t count) {
  const Recipe& recipe = step->recipe;
  const Job& job = step->job;
  const auto step_range = [&](size_t begin, size_t end, const RandomWords& random) {
    if (!SOFTHALF_COMPACT && (StepIfDefault<SOFTHALF_BF16>(recipe, job, begin, end, random) ||
                              StepIfDefault<SOFTHALF_FP16>(recipe, job, begin, end, random) ||
                              StepIfDefault<SOFTHALF_FP32>(recipe, job, begin, end, random))) {
      return;
    }
    StepRange(recipe, job, begin, end, random);
  };
  ForEachKey(step->args, first.index, first.index + count, step_range);
}

}  // namespace

SOFTHALF_TWIN(StepSpan);

template <>
void Compute(const softhalf_context& context, const softhalf_optimizer_args& args,
             const op::OptimizerStep& call) {
  const Step step = {args,
                     {args.weight_dtype, args.gradient_dtype, args.moment_dtype, args.update,
                      args.algorithm != SOFTHALF_SGD},
                     {call, spec_step_constants(&args), op::HasMoment1(args), Flushes(args.flags)}};
  ShareElements(context, args.count, kElementsPerTask / 2, [&](size_t begin, size_t end) {
    const auto updated = [&](bool is_used, softhalf_dtype dtype,
                             void* array) SOFTHALF_INLINE_LAMBDA {
      return is_used ? Target{dtype, array, 0, SOFTHALF_ACCUMULATE}.From(begin) : Target{};
    };
    const bool is_master = args.update == SOFTHALF_UPDATE_MASTER;
    ExactlyOverSpan<StepSpan>(end - begin, &step, Position{begin},
                              updated(true, args.weight_dtype, call.weights),
                              updated(step.job.has_moment1, args.moment_dtype, call.moment1),
                              updated(step.recipe.adaptive, args.moment_dtype, call.moment2),
                              updated(is_master || args.update == SOFTHALF_UPDATE_KAHAN,
                                      is_master ? SOFTHALF_FP32 : SOFTHALF_BF16, call.extra));
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
