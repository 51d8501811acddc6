// The kernels that take indices: embedding, cross-entropy and rotary positions.
#include "bindings.h"

namespace softhalf::python {
namespace {

// An operand with one index for each row of `x`.
Operand& Indices(Call& call, const char* name, const OptionalArray& array, const Operand& x) {
  Require(!x.shape().empty(), x.name(), "must have at least one axis");
  Operand& indices = call.Input(name, array);
  indices.RequireShape(Shape(x.shape().begin(), x.shape().end() - 1));
  indices.Flat();
  return indices;
}

softhalf_embedding_args EmbeddingArgs(Operand& table, Operand& indices, Operand& y,
                                      int64_t ignore_index) {
  auto args = softhalf_embedding_defaults(table.Matrices(), y.Matrices());
  args.index_dtype = indices.Flat().dtype;
  args.ignore_index = ignore_index;
  return args;
}

Array Embedding(const Array& table_array, const Array& indices_array, int64_t ignore_index,
                const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& table = call.Input("table", table_array);
  Operand& indices = call.Input("indices", indices_array);
  Require(table.shape().size() == 2, "table", "must have two axes");
  Shape shape = indices.shape();
  shape.push_back(table.shape()[1]);
  Operand& y = call.Result("out", {out, dtype}, shape, table);
  const auto args = EmbeddingArgs(table, indices, y, ignore_index);
  call.Run<softhalf_embedding>(&args, table.data(), indices.data(), y.data());
  call.CheckIndices();
  return Returned(y);
}

Array EmbeddingBackward(const Array& dy_array, const Array& indices_array, size_t entries,
                        int64_t ignore_index, const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& dy = call.Input("dy", dy_array);
  Operand& indices = Indices(call, "indices", indices_array, dy);
  Operand& dtable = call.Result("out", {out, dtype}, {entries, dy.shape().back()}, dy);
  const auto args = EmbeddingArgs(dtable, indices, dy, ignore_index);
  call.Run<softhalf_embedding_backward>(&args, dy.data(), indices.data(), dtable.data());
  call.CheckIndices();
  return Returned(dtable);
}

std::tuple<Array, Array> CrossEntropy(const Array& logits_array, const Array& targets_array,
                                      std::string_view reduction, int64_t ignore_index,
                                      const OptionalArray& gradient_array, float gradient_scale) {
  Call call;
  Operand& logits = call.Input("logits", logits_array);
  const Operand& targets = Indices(call, "targets", targets_array, logits);
  Operand& gradient = call.Output("gradient", gradient_array, logits.shape());
  const nb::str fp32(DtypeName(SOFTHALF_FP32));
  Operand& loss = call.Result("loss", {std::nullopt, fp32}, {}, logits);
  Operand& row_losses = call.Result("row_losses", {std::nullopt, fp32}, targets.shape(), logits);

  auto args = softhalf_cross_entropy_defaults(logits.Matrices());
  args.target_dtype = targets.dtype();
  args.reduction = Choose("reduction", reduction,
                          {{"mean", SOFTHALF_REDUCE_MEAN}, {"sum", SOFTHALF_REDUCE_SUM}});
  args.ignore_index = ignore_index;
  args.gradient = gradient.Matrices();
  args.gradient_scale = gradient_scale;
  call.Run<softhalf_cross_entropy>(&args, logits.data(), targets.data(), Call::Floats(row_losses),
                                   Call::Floats(loss), gradient.data());
  call.CheckIndices();
  return {Returned(loss), Returned(row_losses)};
}

Array RotaryTable(const Array& out, double base, uint32_t first_position) {
  Call call;
  Operand& table = call.Output("out", out);
  Require(table.shape().size() == 2, "out", "must have the axes [positions, width]");
  float* values = Call::Floats(table);
  auto args = softhalf_rotary_table_defaults(table.shape()[0], table.shape()[1]);
  args.base = base;
  args.first_position = first_position;
  call.Run<softhalf_rotary_table>(&args, nullptr, values);
  return Returned(table);
}

template <auto kKernel>
Array Rotary(const Array& x_array, const Array& table_array, const OptionalArray& positions_array,
             size_t first_position, std::optional<size_t> head_width, std::string_view pairing,
             const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& table = call.Input("table", table_array);
  const Operand& positions = Indices(call, "positions", positions_array, x);
  Operand& y = call.Result("out", {out, dtype}, x.shape(), x);
  auto args = softhalf_rotary_defaults(x.Matrices(), table.Matrices());
  args.pairing =
      Choose("pairing", pairing,
             {{"halves", SOFTHALF_PAIR_HALVES}, {"neighbours", SOFTHALF_PAIR_NEIGHBOURS}});
  args.position_dtype = positions.dtype();
  args.first_position = first_position;
  args.head_width = head_width.value_or(args.head_width);
  args.y = y.Matrices();
  call.Run<kKernel>(&args, x.data(), table.data<float>(), positions.data(), y.data());
  return Returned(y);
}

}  // namespace

#define SOFTHALF_ROTARY_ARGUMENTS                                                      \
  "x"_a, "table"_a, nb::kw_only(), SOFTHALF_OPTIONAL("positions"),                     \
      "first_position"_a = 0, SOFTHALF_OPTIONAL("head_width"), "pairing"_a = "halves", \
      SOFTHALF_DESTINATION

void BindTokens(nb::module_& module) {
  module.def("embedding", Embedding, "table"_a, "indices"_a, nb::kw_only(), "ignore_index"_a = -100,
             SOFTHALF_DESTINATION, "table[indices], with zeros for the ignore index.");
  module.def("embedding_backward", EmbeddingBackward, "dy"_a, "indices"_a, "entries"_a,
             nb::kw_only(), "ignore_index"_a = -100, SOFTHALF_DESTINATION,
             "The gradient of a table with that many entries.");
  module.def("cross_entropy", CrossEntropy, "logits"_a, "targets"_a, nb::kw_only(),
             "reduction"_a = "mean", "ignore_index"_a = -100, SOFTHALF_OPTIONAL("gradient"),
             "gradient_scale"_a = 1.0,
             "Returns the loss and that of each row, in float32, and fills `gradient`.\n\n"
             "The classes lie along the last axis.");
  module.def("rotary_table", RotaryTable, "out"_a, nb::kw_only(), "base"_a = 10000.0,
             "first_position"_a = 0,
             "Fills a float32 [positions, width] table: cosines, then sines.");
  module.def(
      "rotary", Rotary<softhalf_rotary>, SOFTHALF_ROTARY_ARGUMENTS,
      "Turns pairs, 'halves' or 'neighbours', in each head of [..., tokens, heads * width].");
  module.def("rotary_backward", Rotary<softhalf_rotary_backward>, SOFTHALF_ROTARY_ARGUMENTS,
             "The inverse of rotary, which takes dy to dx.");
}

}  // namespace softhalf::python
