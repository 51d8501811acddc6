// Matrix products. `matmul`, `einsum`, `mv` and their gradients all end in these.
#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

Sizes ProductShape(const Tensor& a, const Tensor& b, size_t rank) {
  RequireOneDtype(a, b);
  Require(a.rank == rank && b.rank == rank, "an operand", "has the wrong rank");
  Require(a.sizes[rank - 1] == b.sizes[rank - 2] && (rank == 2 || a.sizes[0] == b.sizes[0]),
          "the shapes", "do not match");
  Sizes shape = a.shape();
  shape[rank - 1] = b.sizes[rank - 1];
  return shape;
}

template <size_t kRank>
void Product(Call& call, const RawTensor& a, const RawTensor& b) {
  Multiply(call, a, b, call.Result(a.dtype, ProductShape(a, b, kRank)));
}

template <size_t kRank>
Tensor SumWithProduct(Call& call, const Tensor& addend, const Tensor& a, const Tensor& b,
                      double beta, double alpha) {
  RequireOneDtype(a, addend);
  const Tensor c = call.Result(a.dtype, ProductShape(a, b, kRank));
  Multiply(call, a, b, c, addend, ToFloat(alpha), ToFloat(beta));
  return c;
}

template <size_t kRank>
void AddProduct(Call& call, const Tensor& addend, const RawTensor& a, const RawTensor& b,
                double beta, double alpha) {
  SumWithProduct<kRank>(call, addend, a, b, beta, alpha);
}

// One product whose sum runs over the batch too, so that it rounds only once.
void AddBmm(Call& call, const Tensor& addend, const RawTensor& a, const RawTensor& b, double beta,
            double alpha) {
  ProductShape(a, b, 3);
  SumWithProduct<2>(call, addend, call.Merged(a.Transposed(0, 1), 1, 3), call.Merged(b, 0, 2), beta,
                    alpha);
}

void AddMv(Call& call, const Tensor& addend, const RawTensor& a, const RawTensor& x, double beta,
           double alpha) {
  RequireOneDtype(a, addend);
  Require(addend.rank <= 1, "an operand", "has the wrong rank");
  ProductShape(a, x.Unsqueezed(x.rank), 2);
  const Tensor y = call.Result(a.dtype, {a.sizes[0]});
  Multiply(call, x.Unsqueezed(0), a.Transposed(0, 1), y.Unsqueezed(0), addend, ToFloat(alpha),
           ToFloat(beta));
}

void Dot(Call& call, const RawTensor& a, const RawTensor& b) {
  const Tensor row = a.Unsqueezed(0), column = b.Unsqueezed(b.rank);
  ProductShape(row, column, 2);
  Multiply(call, row, column, call.Result(a.dtype, {}).WithRank(2));
}

// It rounds twice, as the two operators do that it stands for.
void AddmmActivation(Call& call, const Tensor& addend, const RawTensor& a, const RawTensor& b,
                     double beta, double alpha, bool use_gelu) {
  const Tensor y = SumWithProduct<2>(call, addend, a, b, beta, alpha);
  softhalf_pointwise_args args = Operator(SOFTHALF_ACTIVATE);
  args.function = use_gelu ? SOFTHALF_GELU : SOFTHALF_RELU;
  Pointwise(call, args, y, y);
}

// Whether PyTorch is sure to make one mm or addmm of a linear layer. Otherwise it may round the
// product before it adds the bias.
bool IsOneProduct(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (!bias || x.rank == 2) return true;
  return x.IsDense() && weight.rank == 2 && bias.rank == 1 && bias.strides[0] == 1;
}

// Autograd records the operators that PyTorch makes of it.
Outcome LinearUnderAutograd(Call& /*call*/, const RawTensor& x, const RawTensor& weight,
                            const OptionalTensor& bias) {
  return IsOneProduct(x, weight, bias) ? kPassed : kRefused;
}

// In inference mode, this saves the views on the way to mm.
Outcome Linear(Call& call, const RawTensor& x, const RawTensor& weight,
               const OptionalTensor& bias) {
  if (x.rank == 0 || x.count() == 0 || weight.rank != 2 || bias.rank > 1) return kRefused;
  RequireOneDtype(x, bias);
  const Tensor rows = call.Merged(x, 0, x.rank - 1), matrix = weight.Transposed(0, 1);
  Sizes shape = x.shape();
  shape[x.rank - 1] = ProductShape(rows, matrix, 2)[1];
  if (shape[x.rank - 1] == 0) return kPassed;
  Multiply(call, rows, matrix, call.Result(x.dtype, shape).Merged(0, x.rank - 1), bias);
  return kDone;
}

}  // namespace

Kernels ProductKernels() {
  return {{"mm", kKernel<Product<2>>},
          {"bmm", kKernel<Product<3>>},
          {"addmm", kKernel<AddProduct<2>>},
          {"baddbmm", kKernel<AddProduct<3>>},
          {"addbmm", kKernel<AddBmm>},
          {"addmv", kKernel<AddMv>},
          {"dot", kKernel<Dot>},
          {"vdot", kKernel<Dot>},
          {"_addmm_activation", kKernel<AddmmActivation>},
          {"linear", kKernel<Linear>},
          {"linear under autograd", kKernel<LinearUnderAutograd>}};
}

}  // namespace softhalf::python::operators
