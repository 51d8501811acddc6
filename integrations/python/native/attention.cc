#include "bindings.h"

namespace softhalf::python {
namespace {

// The operands and options that both passes have.
struct Inputs {
  Inputs(Call& call, const Array& q_array, const Array& k_array, const Array& v_array,
         const OptionalArray& bias_array, const OptionalArray& mask_array,
         std::optional<float> scale, bool causal)
      : q(call.Input("q", q_array)),
        k(call.Input("k", k_array)),
        v(call.Input("v", v_array)),
        bias(call.Input("bias", bias_array)),
        mask(call.Input("mask", mask_array)),
        args(softhalf_attention_defaults(q.Heads(), k.Heads(), v.Heads(), {})) {
    Require(scale != 0.0f, "scale", "must not be 0");
    args.scale = scale.value_or(0);
    args.flags = causal ? SOFTHALF_CAUSAL : 0;
    args.bias = bias.Heads(ForEachQuery(args.k.rows));
    args.mask = mask.Heads(ForEachQuery(args.k.rows));
  }

  Shape ForEachQuery(size_t width) const {
    return {args.q.sequences, args.q.heads, args.q.rows, width};
  }

  Operand &q, &k, &v, &bias, &mask;
  softhalf_attention_args args;
};

Array Attention(const Array& q, const Array& k, const Array& v, const OptionalArray& bias,
                const OptionalArray& mask, std::optional<float> scale, bool causal,
                const OptionalArray& statistics_array, const OptionalArray& out, nb::handle dtype) {
  Call call;
  Inputs in(call, q, k, v, bias, mask, scale, causal);
  Operand& y = call.Result("out", {out, dtype}, in.ForEachQuery(in.args.v.cols), in.q);
  float* statistics = Call::Floats(call.Output("statistics", statistics_array, in.ForEachQuery(2)));
  in.args.y = y.Heads();
  call.Run<softhalf_attention>(&in.args, in.q.data(), in.k.data(), in.v.data(), in.bias.data(),
                               in.mask.data(), y.data(), statistics);
  return Returned(y);
}

std::tuple<Array, Array, Array> AttentionBackward(
    const Array& q, const Array& k, const Array& v, const Array& y_array,
    const Array& statistics_array, const Array& dy_array, const OptionalArray& bias,
    const OptionalArray& mask, std::optional<float> scale, bool causal, const OptionalArray& dq_out,
    const OptionalArray& dk_out, const OptionalArray& dv_out, const OptionalArray& dbias_out) {
  Call call;
  const Inputs in(call, q, k, v, bias, mask, scale, causal);
  Operand& y = call.Input("y", y_array);
  Operand& statistics = call.Input("statistics", statistics_array);
  Operand& dy = call.Input("dy", dy_array);
  Operand& dq = call.Result("dq", {dq_out}, in.q.shape(), in.q);
  Operand& dk = call.Result("dk", {dk_out}, in.k.shape(), in.k);
  Operand& dv = call.Result("dv", {dv_out}, in.v.shape(), in.v);
  Operand& dbias = call.Output("dbias", dbias_out, in.bias.shape());
  statistics.RequireShape(in.ForEachQuery(2));

  auto args = softhalf_attention_backward_defaults(&in.args);
  args.y = y.Heads();
  args.dy = dy.Heads();
  args.dq = dq.Heads();
  args.dk = dk.Heads();
  args.dv = dv.Heads();
  args.dbias = dbias.Heads();
  if (dbias) args.bias = in.bias.Heads();  // with sizes of 1, so that dbias sums over them
  call.Run<softhalf_attention_backward>(
      &args, in.q.data(), in.k.data(), in.v.data(), in.bias.data(), in.mask.data(), y.data(),
      Call::Floats(statistics), dy.data(), dq.data(), dk.data(), dv.data(), dbias.data());
  return {Returned(dq), Returned(dk), Returned(dv)};
}

}  // namespace

#define SOFTHALF_ATTENTION_OPTIONS                                                                 \
  nb::kw_only(), SOFTHALF_OPTIONAL("bias"), SOFTHALF_OPTIONAL("mask"), SOFTHALF_OPTIONAL("scale"), \
      "causal"_a = false

void BindAttention(nb::module_& module) {
  module.def("attention", Attention, "q"_a, "k"_a, "v"_a, SOFTHALF_ATTENTION_OPTIONS,
             SOFTHALF_OPTIONAL("statistics"), SOFTHALF_DESTINATION,
             "softmax(scale * q @ k.mT + bias) @ v, on [sequences, heads, tokens, width].\n\n"
             "`mask` is true for visible keys. With `causal`, the last query is at the last key.\n"
             "`statistics`, in float32 and shaped like q with a width of 2, is filled for the\n"
             "backward pass.");
  module.def("attention_backward", AttentionBackward, "q"_a, "k"_a, "v"_a, "y"_a, "statistics"_a,
             "dy"_a, SOFTHALF_ATTENTION_OPTIONS, SOFTHALF_OPTIONAL("dq"), SOFTHALF_OPTIONAL("dk"),
             SOFTHALF_OPTIONAL("dv"), SOFTHALF_OPTIONAL("dbias"),
             "Returns (dq, dk, dv), and fills `dbias`, which needs a bias with four axes.");
}

}  // namespace softhalf::python
