// Sums, and the statistics that are made of them.
#include <cmath>

#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// No dims stand for all.
struct Reduction {
  Reduction(const Tensor& x, const Integers& dims, bool keeps_dims) {
    for (size_t i = 0; i < dims.count; ++i) {
      const uint32_t bit = 1U << x.Axis(dims.of[i]);
      Require((axes & bit) == 0, "dim", "is repeated");
      axes |= bit;
    }
    const uint32_t all = (1U << x.rank) - 1;
    axes = dims.count == 0 ? all : axes & all;
    for (size_t axis = 0; axis < x.rank; ++axis) {
      const bool is_reduced = (axes >> axis & 1) != 0;
      if (is_reduced) terms *= x.sizes[axis];
      if (!is_reduced || keeps_dims) shape.Append(is_reduced ? 1 : x.sizes[axis]);
    }
  }

  uint32_t axes = 0;
  size_t terms = 1;
  Sizes shape;
};

template <softhalf_reducer kReducer>
void Plain(Call& call, const Tensor& x, Integers dims, bool keeps_dims, Dtype dtype) {
  const Reduction over(x, dims, keeps_dims);
  Reduce(call, kReducer, x, over.axes, call.Result(dtype.Or(x), over.shape));
}

void LogSumExp(Call& call, const Tensor& x, Integers dims, bool keeps_dims) {
  Require(dims.count > 0, "dim", "is empty");
  Plain<SOFTHALF_LOGSUMEXP>(call, x, dims, keeps_dims, {SOFTHALF_NONE});
}

Outcome VectorNorm(Call& call, const Tensor& x, double order, Integers dims, bool keeps_dims,
                   Dtype dtype) {
  if (order != 2) return kRefused;
  Require(dtype.Or(x) == x.dtype || dtype.value == SOFTHALF_FP32, "dtype", "is narrower");
  Plain<SOFTHALF_NORM>(call, x, dims, keeps_dims, dtype);
  return kDone;
}

// The gradients of the other orders take powers, which leave fp16's range unless they are widened.
Outcome VectorNormUnderAutograd(Call& /*call*/, Ignored /*x*/, double order, Ignored, Ignored,
                                Ignored) {
  return order == 0 || order == 1 || order == 2 || std::isinf(order) ? kPassed : kRefused;
}

template <bool kTakesRoot, bool kWithMean>
Outcome Variance(Call& call, const Tensor& x, Integers dims, std::optional<double> correction,
                 bool keeps_dims) {
  const Reduction over(x, dims, keeps_dims);
  // PyTorch warns that there are no degrees of freedom.
  if (static_cast<double>(over.terms) <= correction.value_or(1)) return kExact;
  const Tensor y = call.Result(x.dtype, over.shape);
  const Tensor mean = kWithMean ? call.Result(x.dtype, over.shape) : Tensor();
  const Tensor variance = kTakesRoot ? call.Scratch(SOFTHALF_FP32, over.shape) : y;
  Reduce(call, SOFTHALF_VARIANCE, x, over.axes, variance, ToFloat(correction.value_or(1)));
  if (kTakesRoot) Pointwise(call, Operator(SOFTHALF_SQRT), y, variance);
  if (kWithMean) Reduce(call, SOFTHALF_MEAN, x, over.axes, mean);
  return kDone;
}

void CumulativeSum(Call& call, const Tensor& x, int64_t dim, Dtype dtype) {
  softhalf_axis_args args = softhalf_axis_defaults(x.WithRank(1), x.Axis(dim));
  const Tensor y = call.Result(dtype.Or(x), x.shape());
  args.y = y.WithRank(1);
  call.Run(softhalf_cumulative_sum, args, x.data, y.data);
}

}  // namespace

Kernels ReductionKernels() {
  return {{"sum.dim_IntList", kKernel<Plain<SOFTHALF_SUM>>},
          {"mean.dim", kKernel<Plain<SOFTHALF_MEAN>>},
          {"logsumexp", kKernel<LogSumExp>},
          {"linalg_vector_norm", kKernel<VectorNorm>},
          {"linalg_vector_norm under autograd", kKernel<VectorNormUnderAutograd>},
          {"var.correction", kKernel<Variance<false, false>>},
          {"std.correction", kKernel<Variance<true, false>>},
          {"var_mean.correction", kKernel<Variance<false, true>>},
          {"std_mean.correction", kKernel<Variance<true, true>>},
          {"cumsum", kKernel<CumulativeSum>}};
}

}  // namespace softhalf::python::operators
