#include "bindings.h"

namespace softhalf::python {
namespace {

Shape RowShape(const Operand& x) {
  Require(!x.shape().empty(), x.name(), "must have at least one axis");
  return {x.shape().back()};
}

Shape StatisticsShape(Shape shape) {
  shape.back() = SOFTHALF_NORM_STATISTICS;
  return shape;
}

template <auto kKernel>
Array Norm(const Array& x_array, const OptionalArray& weight_array, const OptionalArray& bias_array,
           float eps, const OptionalArray& residual_array, const OptionalArray& statistics_array,
           const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& weight = call.Input("weight", weight_array);
  Operand& bias = call.Input("bias", bias_array);
  const Shape row = RowShape(x);
  weight.RequireShape(row);
  bias.RequireShape(row);
  Operand& residual = call.Output("residual", residual_array, x.shape());
  Operand& statistics = call.Output("statistics", statistics_array, StatisticsShape(x.shape()));
  Operand& y = call.Result("out", {out, dtype}, x.shape(), x);

  softhalf_norm_args args = softhalf_norm_defaults(x.Matrices());
  args.epsilon = eps;
  args.weight = weight.Flat();
  args.bias = bias.Flat();
  args.residual = args.sum = residual.Matrices();
  args.y = y.Matrices();
  call.Run<kKernel>(&args, x.data(), residual.data(), weight.data(), bias.data(), residual.data(),
                    y.data(), Call::Floats(statistics));
  return Returned(y);
}

template <auto kKernel>
Array NormBackward(const Array& x_array, const Array& statistics_array, const Array& dy_array,
                   const OptionalArray& weight_array, const OptionalArray& dweight_array,
                   const OptionalArray& dbias_array, const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& statistics = call.Input("statistics", statistics_array);
  Operand& dy = call.Input("dy", dy_array);
  Operand& weight = call.Input("weight", weight_array);
  const Shape row = RowShape(x);
  statistics.RequireShape(StatisticsShape(x.shape()));
  dy.RequireShape(x.shape());
  weight.RequireShape(row);
  Operand& dweight = call.Output("dweight", dweight_array, row);
  Operand& dbias = call.Output("dbias", dbias_array, row);
  Operand& dx = call.Result("out", {out, dtype}, x.shape(), x);

  auto args = softhalf_norm_backward_defaults(x.Matrices());
  args.dy = dy.Matrices();
  args.dx = dx.Matrices();
  args.weight = weight.Flat();
  args.dweight = dweight.Flat();
  args.dbias = dbias.Flat();
  call.Run<kKernel>(&args, x.data(), Call::Floats(statistics), weight.data(), dy.data(), nullptr,
                    dx.data(), dweight.data(), dbias.data());
  return Returned(dx);
}

}  // namespace

#define SOFTHALF_NORM_ARGUMENTS                                                       \
  "x"_a, SOFTHALF_OPTIONAL("weight"), SOFTHALF_OPTIONAL("bias"), nb::kw_only(),       \
      "eps"_a = 1e-5, SOFTHALF_OPTIONAL("residual"), SOFTHALF_OPTIONAL("statistics"), \
      SOFTHALF_DESTINATION
#define SOFTHALF_NORM_BACKWARD_ARGUMENTS                                     \
  "x"_a, "statistics"_a, "dy"_a, SOFTHALF_OPTIONAL("weight"), nb::kw_only(), \
      SOFTHALF_OPTIONAL("dweight"), SOFTHALF_OPTIONAL("dbias"), SOFTHALF_DESTINATION

void BindNorms(nb::module_& module) {
  module.def("rms_norm", Norm<softhalf_rms_norm>, SOFTHALF_NORM_ARGUMENTS,
             "x / sqrt(mean(x**2) + eps) * weight + bias, along the last axis.\n\n"
             "With a `residual`, x is first added to it in place, and the sum is normalised.\n"
             "`statistics`, in float32 and shaped like x with a last axis of 4, is filled for the\n"
             "backward pass.");
  module.def("layer_norm", Norm<softhalf_layer_norm>, SOFTHALF_NORM_ARGUMENTS,
             "As rms_norm, with x - mean(x) in place of x.");
  module.def("rms_norm_backward", NormBackward<softhalf_rms_norm_backward>,
             SOFTHALF_NORM_BACKWARD_ARGUMENTS, "Returns dx, and fills `dweight` and `dbias`.");
  module.def("layer_norm_backward", NormBackward<softhalf_layer_norm_backward>,
             SOFTHALF_NORM_BACKWARD_ARGUMENTS, "Returns dx, and fills `dweight` and `dbias`.");
}

}  // namespace softhalf::python
