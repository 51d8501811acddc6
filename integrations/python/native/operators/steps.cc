#include "operators/steps.h"

#include <cmath>

#include "unaligned_gemm.h"

namespace softhalf::python::operators {
namespace {

bool HasLines(const Tensor& x, size_t along, size_t across) {
  return (x.sizes[along] == 1 || x.strides[along] == 1) &&
         (x.sizes[across] == 1 || x.strides[across] >= x.sizes[along]);
}

bool HasMatrices(const Tensor& x) {
  return HasLines(x, x.rank - 1, x.rank - 2) || HasLines(x, x.rank - 2, x.rank - 1);
}

softhalf_layout LayoutOf(const Tensor& x) {
  if (x.rank == 2) return {x.dtype, 1, x.sizes[0], x.sizes[1], 0, x.strides[0], x.strides[1]};
  return {x.dtype, x.sizes[0], x.sizes[1], x.sizes[2], x.strides[0], x.strides[1], x.strides[2]};
}

bool AreSame(const Tensor& a, const Tensor& b) {
  return a.data == b.data && a.shape() == b.shape() &&
         std::equal(a.strides, a.strides + a.rank, b.strides);
}

}  // namespace

softhalf_layout AsMatrices(Call& call, Tensor& x) {
  if (!HasMatrices(x)) x = call.Dense(x);
  return LayoutOf(x);
}

softhalf_layout AsRows(Call& call, Tensor& x) {
  if (!x) return {};
  if (!HasLines(x, 1, 0)) x = call.Dense(x);
  return LayoutOf(x);
}

void Multiply(Call& call, Tensor a, Tensor b, Tensor c, Tensor addend, float alpha, float beta) {
  Require(std::isfinite(alpha) && std::isfinite(beta), "alpha or beta", "is not finite");
  const bool follow_each_other =
      c.rank == 2 || c.sizes[0] <= 1 ||
      c.strides[0] * c.element_bytes() >= c.Narrowed(0, 0, 1).SpannedBytes();
  if (!HasMatrices(c) || !follow_each_other) c = call.Staged(c);
  auto args = softhalf_gemm_defaults(AsMatrices(call, a), AsMatrices(call, b), LayoutOf(c));
  args.alpha = alpha;
  if (addend) addend = addend.Expanded(c.shape());
  if (!addend || beta == 0) {
    addend = {};
  } else if (AreSame(addend, c)) {
    args.beta = beta;
    addend = {};
  } else {
    for (size_t axis = 0; axis < addend.rank; ++axis) {
      if (addend.strides[axis] == 0) addend.sizes[axis] = std::min<size_t>(addend.sizes[axis], 1);
    }
    if (beta != 1) addend = Scaled(call, addend, beta);
    args.bias = AsMatrices(call, addend);
  }
  call.Run(GemmAtAnyAlignment, args, nullptr, a.data, b.data, addend.data, c.data);
}

void Pointwise(Call& call, softhalf_pointwise_args args, const Tensor& y, const Tensor& a,
               const Tensor& b, const Tensor& c) {
  args.a = a;
  args.b = b;
  args.c = c;
  args.y = y;
  Check(softhalf_pointwise(call.ContextFor(y), &args, a.data, b.data, c.data, y.data));
}

Tensor Scaled(Call& call, const Tensor& x, float factor) {
  const Tensor y = call.Scratch(SOFTHALF_FP32, x.shape(), OrderOf(x));
  Pointwise(call, Operator(SOFTHALF_MULTIPLY), y, x, call.Number(factor));
  return y;
}

void Reduce(Call& call, softhalf_reducer reducer, const Tensor& x, uint32_t axes, const Tensor& y,
            float correction) {
  softhalf_reduce_args args = softhalf_reduce_defaults(reducer, x, axes);
  args.correction = correction;
  args.y = y;
  call.Run(softhalf_reduce, args, x.data, y.data);
}

}  // namespace softhalf::python::operators
