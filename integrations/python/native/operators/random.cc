// Random numbers. Each call takes one draw from PyTorch's generator, as the seed of softhalf's, so
// `manual_seed`, `fork_rng` and checkpoints work as ever.
#include "operators/kernel.h"

namespace softhalf::python::operators {
namespace {

template <softhalf_distribution kDistribution>
Outcome Fill(Call& call, const RawTensor& x, double a, double b, Ignored /*generator*/) {
  constexpr double kLargestFp16 = 65504;
  if (x.count() == 0) return kPassed;
  Require(kDistribution != SOFTHALF_UNIFORM || x.dtype != SOFTHALF_FP16 ||
              (a >= -kLargestFp16 && b <= kLargestFp16 && b - a <= kLargestFp16),
          "the range", "exceeds fp16");
  const Tensor y = call.ResultLike(x);
  softhalf_random_args args = softhalf_random_defaults(kDistribution, y);
  args.a = ToFloat(a);
  args.b = ToFloat(b);
  args.counter = call.Draw();
  call.Run(softhalf_random, args, y.data);
  return kDone;
}

void Drop(Call& call, const Tensor& x, double probability, uint64_t seed, const Tensor& y) {
  softhalf_dropout_args args = softhalf_dropout_defaults(x, ToFloat(probability));
  args.counter.seed = seed;
  args.y = y;
  call.Run(softhalf_dropout, args, x.data, y.data);
}

// It keeps the seed, and no mask.
Outcome Dropout(Call& call, const Tensor& x, double probability, bool is_training) {
  if (!is_training || probability == 0) return kPassed;
  const uint64_t seed = call.Draw().seed;
  Drop(call, x, probability, seed, call.ResultLike(x, OrderOf(x)));
  if (call.IsRecorded()) *call.Result(SOFTHALF_INT64, {}).As<uint64_t>() = seed;
  return kDone;
}

void DropoutBackward(Call& call, const Tensor& dy, const Tensor& seed, Ignored /*x*/,
                     double probability) {
  Drop(call, dy, probability, *seed.As<uint64_t>(), call.Gradient(0, dy, OrderOf(dy)));
}

}  // namespace

Kernels RandomKernels() {
  return {{"uniform_", kKernel<Fill<SOFTHALF_UNIFORM>>},
          {"normal_", kKernel<Fill<SOFTHALF_NORMAL>>},
          {"dropout", kDifferentiable<Dropout, DropoutBackward, host::kNoOperands>}};
}

}  // namespace softhalf::python::operators
