// Softmax and log-softmax along any axis, and their gradients.
#include "operators/kernel.h"

namespace softhalf::python::operators {
namespace {

template <auto kFunction>
void Along(Call& call, const Tensor& x, int64_t dim, softhalf_dtype dtype, softhalf_flags flags) {
  softhalf_axis_args args = softhalf_axis_defaults(x.WithRank(1), x.Axis(dim));
  const Tensor y = call.Result(dtype, x.shape());
  args.y = y.WithRank(1);
  args.flags = flags;
  call.Run(kFunction, args, x.data, y.data);
}

// Dense rows are quicker to describe as such.
template <auto kFunction, auto kOnRows>
void Forward(Call& call, const Tensor& x, int64_t dim, bool half_to_float) {
  Require(!half_to_float, "half_to_float", "is set");
  if (x.Axis(dim) + 1 != x.rank || !x.IsDense() || !call.MakesNewResults()) {
    return Along<kFunction>(call, x, dim, x.dtype, 0);
  }
  const size_t cols = x.sizes[x.rank - 1];
  const auto args = softhalf_softmax_defaults(softhalf_matrix(x.dtype, x.count() / cols, cols));
  Check(kOnRows(call.ContextFor(x), &args, x.data, nullptr, call.ResultLike(x).data));
}

// As unfused attention calls it: a row of only -Inf gives zeros.
void SafeSoftmax(Call& call, const Tensor& x, int64_t dim, Dtype dtype) {
  Along<softhalf_axis_softmax>(call, x, dim, dtype.Or(x), SOFTHALF_ZERO_MASKED_ROWS);
}

template <auto kFunction>
void Backward(Call& call, const Tensor& dy, const Tensor& y, int64_t dim, Dtype input_dtype) {
  RequireOneDtype(dy, y);
  Require(input_dtype.value == dy.dtype, "input_dtype", "is not that of the gradient");
  Require(dy.shape() == y.shape(), "the shapes", "do not match");
  auto args = softhalf_axis_softmax_backward_defaults(y.WithRank(1), y.Axis(dim));
  const Tensor dx = call.ResultLike(y);
  args.dy = dy.WithRank(1);
  args.dx = dx.WithRank(1);
  call.Run(kFunction, args, y.data, dy.data, dx.data);
}

}  // namespace

Kernels SoftmaxKernels() {
  return {{"_softmax", kKernel<Forward<softhalf_axis_softmax, softhalf_softmax>>},
          {"_log_softmax", kKernel<Forward<softhalf_axis_log_softmax, softhalf_log_softmax>>},
          {"_safe_softmax", kKernel<SafeSoftmax>},
          {"_softmax_backward_data", kKernel<Backward<softhalf_axis_softmax_backward>>},
          {"_log_softmax_backward_data", kKernel<Backward<softhalf_axis_log_softmax_backward>>}};
}

}  // namespace softhalf::python::operators
