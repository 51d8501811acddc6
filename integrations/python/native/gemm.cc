#include <algorithm>

#include "bindings.h"
#include "unaligned_gemm.h"

namespace softhalf::python {
namespace {

// `shape` with other sizes for its last two axes.
Shape WithMatrix(Shape shape, size_t rows, size_t cols) {
  shape.end()[-2] = rows;
  shape.back() = cols;
  return shape;
}

// The longer shape, widened wherever it has a 1.
Shape Broadcast(Shape longer, Shape shorter) {
  if (longer.size() < shorter.size()) longer.swap(shorter);
  std::transform(shorter.rbegin(), shorter.rend(), longer.rbegin(), longer.rbegin(),
                 [](size_t other, size_t own) { return own == 1 ? other : own; });
  return longer;
}

Array Gemm(const Array& a_array, const Array& b_array, const OptionalArray& bias_array, float alpha,
           float beta, std::optional<std::string_view> activation, const OptionalArray& out,
           nb::handle dtype) {
  Call call;
  Operand& a = call.Input("a", a_array);
  Operand& b = call.Input("b", b_array);
  Operand& bias = call.Input("bias", bias_array);
  Require(a.shape().size() >= 2, "a", "must have at least two axes");
  Require(b.shape().size() >= 2, "b", "must have at least two axes");
  Require(out || beta == 0, "beta", "needs an `out` to scale");
  const size_t m = a.shape().end()[-2], k = a.shape().back(), n = b.shape().back();
  Require(b.shape().end()[-2] == k, "b", "must have a row for each column of a");
  const Shape shape = WithMatrix(Broadcast(a.shape(), b.shape()), m, n);
  Operand& c = call.Result("out", {out, dtype}, shape, a);

  const unsigned freedom = call.IsOnHost() ? kEitherMajor | kAnyAlignment : kEitherMajor;
  softhalf_gemm_args args = softhalf_gemm_defaults(a.Matrices(WithMatrix(shape, m, k), freedom),
                                                   b.Matrices(WithMatrix(shape, k, n), freedom),
                                                   c.Matrices(kEitherMajor));
  args.bias = bias.Matrices(shape, kEitherMajor | kOneRowServesAll | kOneColumnServesAll);
  args.alpha = alpha;
  args.beta = beta;
  const softhalf_function function = activation ? ParseFunction("activation", *activation) : 0;
  if (call.IsOnHost()) {
    call.Run<GemmAtAnyAlignment>(&args, activation ? &function : nullptr, a.data(), b.data(),
                                 bias.data(), c.data());
  } else if (activation) {
    call.Run<softhalf_gemm_activation>(&args, function, a.data(), b.data(), bias.data(), c.data());
  } else {
    call.Run<softhalf_gemm>(&args, a.data(), b.data(), bias.data(), c.data());
  }
  return Returned(c);
}

}  // namespace

void BindGemm(nb::module_& module) {
  module.def("gemm", Gemm, "a"_a, "b"_a, nb::kw_only(), SOFTHALF_OPTIONAL("bias"), "alpha"_a = 1.0,
             "beta"_a = 0.0, SOFTHALF_OPTIONAL("activation"), SOFTHALF_DESTINATION,
             "activation(alpha * a @ b + beta * out + bias). Leading axes and the bias broadcast.");
}

}  // namespace softhalf::python
