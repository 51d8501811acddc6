// The steps that kernels of several families take.
#ifndef SOFTHALF_PYTHON_OPERATORS_STEPS_H_
#define SOFTHALF_PYTHON_OPERATORS_STEPS_H_

#include "operators/call.h"

namespace softhalf::python::operators {

// x, of rank 2 or 3, as GEMM takes it. x becomes a copy if neither of its last axes is contiguous.
softhalf_layout AsMatrices(Call& call, Tensor& x);
// The same for the kernels that take rows, of a matrix.
softhalf_layout AsRows(Call& call, Tensor& x);

// c = alpha * a * b + beta * addend, rounded once. The addend broadcasts to c, and may be c itself.
void Multiply(Call& call, Tensor a, Tensor b, Tensor c, Tensor addend = {}, float alpha = 1,
              float beta = 1);

// Each of a, b and c broadcasts to y.
void Pointwise(Call& call, softhalf_pointwise_args args, const Tensor& y, const Tensor& a,
               const Tensor& b = {}, const Tensor& c = {});
inline softhalf_pointwise_args Operator(softhalf_operator op) {
  return softhalf_pointwise_defaults(op, {});
}
// x * factor, in fp32.
Tensor Scaled(Call& call, const Tensor& x, float factor);

// Bit i of `axes` is set if axis i is reduced.
void Reduce(Call& call, softhalf_reducer reducer, const Tensor& x, uint32_t axes, const Tensor& y,
            float correction = 0);

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_STEPS_H_
