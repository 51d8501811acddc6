// Calls of the operations of a model's other layers.
#include <cmath>
#include <vector>

#include "calls/operations/operations.h"

namespace calls {
namespace {

Elements NormStatistics(const softhalf_layout& x) {
  return Array(SOFTHALF_FP32, x.batch, x.rows, x.cols == 0 ? 0 : SOFTHALF_NORM_STATISTICS);
}

}  // namespace

void Binary(Trial& t, bool is_product) {
  auto args = Blank<softhalf_binary_args>();
  const Shape shape = t.AnyShape(kElements);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.a, shape);
  t.Like(args.y, args.a);
  if (t.OneIn(2)) {
    t.Like(args.b, args.a);
  } else {
    t.RowMajor(args.b, {t.OrOne(shape.batch), t.OrOne(shape.rows), t.OrOne(shape.cols)});
  }
  t.Settle(args);
  Operand& a = t.Input(Of(args.a));
  Operand& b = t.Input(Of(args.b));
  t.Check(is_product ? softhalf_multiply : softhalf_add, Variant(reference::Binary, is_product),
          args, a, b, t.OutputOver(Of(args.y), {&a, &b}));
}

void Scale(Trial& t) {
  auto args = Blank<softhalf_scale_args>();
  args.scale = t.Factor(0.7f);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  t.Check(softhalf_scale, reference::Scale, args, x, t.OutputOver(Of(args.y), {&x}));
}

void Sums(Trial& t, bool of_columns) {
  auto args = Blank<softhalf_sums_args>();
  const Shape shape = of_columns ? t.AnyShape(kElements) : AnyRows(t);
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, shape);
  t.RowMajor(args.y, of_columns ? Shape{t.OrOne(shape.batch), 1, shape.cols}
                                : Shape{shape.batch, shape.rows, 1});
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  t.Check(of_columns ? softhalf_column_sums : softhalf_row_sums,
          of_columns ? reference::ColumnSums : reference::RowSums, args, x, t.Output(Of(args.y)));
}

void Norm(Trial& t, bool is_layer) {
  auto args = Blank<softhalf_norm_args>();
  args.epsilon = std::fabs(t.Factor(1e-5f));
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.y, args.x);
  for (softhalf_layout* row : {&args.weight, &args.bias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  if (t.OneIn(2)) {
    t.Like(args.residual, args.x);
    t.Like(args.sum, args.x);
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& residual = t.Input(Of(args.residual));
  Operand& weight = t.Input(Of(args.weight));
  Operand& bias = t.Input(Of(args.bias));
  Operand& sum = t.OutputOver(Of(args.sum), {&x, &residual});
  Operand& y = t.OutputOver(Of(args.y), {&x, &residual});
  t.Check(is_layer ? softhalf_layer_norm : softhalf_rms_norm, Variant(reference::Norm, is_layer),
          args, x, residual, weight, bias, sum, y, t.OrNull(t.Output(NormStatistics(args.x))));
}

void NormBackward(Trial& t, bool is_layer) {
  auto args = Blank<softhalf_norm_backward_args>();
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.dy, args.x);
  t.Like(args.dx, args.x);
  if (t.OneIn(2)) t.Like(args.dsum, args.x);
  for (softhalf_layout* row : {&args.weight, &args.dweight, &args.dbias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& statistics = t.Input(NormStatistics(args.x));
  Operand& weight = t.Input(Of(args.weight));
  Operand& dy = t.Input(Of(args.dy));
  Operand& dsum = t.Input(Of(args.dsum));
  Operand& dx = t.OutputOver(Of(args.dx), {&x, &dy, &dsum});
  Operand& dweight = t.Output(Of(args.dweight));
  const auto forward = [&] {
    if (!x.IsAffordable() || x.elements.ElementBytes() == 0) return false;
    softhalf_norm_args norm = softhalf_norm_defaults(args.x);
    norm.y = softhalf_matrices(SOFTHALF_FP32, args.x.batch, args.x.rows, args.x.cols);
    std::vector<float> y(x.elements.Count());
    return (is_layer ? softhalf_layer_norm : softhalf_rms_norm)(nullptr, &norm, x.actual, nullptr,
                                                                nullptr, nullptr, nullptr, y.data(),
                                                                statistics.actual)
               .code == SOFTHALF_OK;
  };
  t.prepare = forward;
  t.Check(is_layer ? softhalf_layer_norm_backward : softhalf_rms_norm_backward,
          Variant(reference::NormBackward, is_layer), args, x, statistics, weight, dy, dsum, dx,
          dweight, t.Output(Of(args.dbias)));
}

void Activation(Trial& t) {
  auto args = Blank<softhalf_activation_args>();
  args.function = AnyFunction(t);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  if (t.OneIn(2)) t.Like(args.up, args.x);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& up = t.Input(Of(args.up));
  t.Check(softhalf_activation, reference::Activation, args, x, up,
          t.OutputOver(Of(args.y), {&x, &up}));
}

void ActivationBackward(Trial& t) {
  auto args = Blank<softhalf_activation_backward_args>();
  args.function = AnyFunction(t);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.dy, args.x);
  t.Like(args.dx, args.x);
  if (t.OneIn(2)) {
    t.Like(args.up, args.x);
    t.Like(args.dup, args.x);
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& up = t.Input(Of(args.up));
  Operand& dy = t.Input(Of(args.dy));
  Operand& dx = t.OutputOver(Of(args.dx), {&x, &up, &dy});
  t.Check(softhalf_activation_backward, reference::ActivationBackward, args, x, up, dy, dx,
          t.OutputOver(Of(args.dup), {&x, &up, &dy}));
}

void RotaryTable(Trial& t) {
  auto args = Blank<softhalf_rotary_table_args>();
  size_t positions = 0, pairs = 0;
  t.Sizes({&positions, &pairs}, 1000, 0);
  if (t.settings.large) positions = t.choices.Between(600, 900);
  args.base = t.choices.Pick({10000.0, 1.0, 5e5, 0x1p64});
  args.first_position = static_cast<uint32_t>(t.Counter() % (UINT32_MAX - positions));
  t.RowMajor(args.table, {1, positions, 2 * pairs + 2}, SOFTHALF_FP32);
  t.Settle(args);
  Operand& frequencies =
      t.OrNull(t.Input(Array(SOFTHALF_FP64, args.table.cols / 2), {Content::kFractions}));
  t.Check(softhalf_rotary_table, reference::RotaryTable, args, frequencies,
          t.Output(Of(args.table)));
}

void Rotary(Trial& t, bool is_backward) {
  auto args = Blank<softhalf_rotary_args>();
  Shape shape = AnyRows(t);
  const size_t width = 2 * t.choices.Between(1, 40);
  args.pairing = t.OneIn(2) ? SOFTHALF_PAIR_NEIGHBOURS : SOFTHALF_PAIR_HALVES;
  args.position_dtype = t.OneIn(3) ? SOFTHALF_NONE : t.IndexDtype();
  args.flags = t.Flags(kFlush);
  args.first_position = t.choices.Below(4);
  args.head_width = width + (t.OneIn(2) ? 0 : t.choices.Below(20));
  shape.cols = (shape.cols + args.head_width - 1) / args.head_width * args.head_width;
  if (shape.rows > 500) shape.rows = 500;
  t.RowMajor(args.x, shape);
  t.Like(args.y, args.x);
  t.RowMajor(args.table, {1, args.first_position + shape.rows + t.choices.Below(3), width},
             SOFTHALF_FP32);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& table = t.Input(Of(args.table));
  Operand& positions = t.Input(Array(args.position_dtype, args.x.batch, args.x.rows),
                               {Content::kIndices, args.table.rows - args.first_position});
  t.Check(is_backward ? softhalf_rotary_backward : softhalf_rotary,
          Variant(reference::Rotary, is_backward), args, x, table, positions,
          t.OutputOver(Of(args.y), {&x}));
}

void Embedding(Trial& t, bool is_backward) {
  auto args = Blank<softhalf_embedding_args>();
  args.index_dtype = t.IndexDtype();
  args.flags = t.Flags(is_backward ? SOFTHALF_ACCUMULATE | kFlush : kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  const Shape shape = t.AnyShape(kElements);
  t.RowMajor(args.y, shape);
  t.RowMajor(args.table, {1, t.choices.Between(t.settings.large ? 2 : 0, shape.cols < 200 ? 40 : 4),
                          shape.cols});
  t.Settle(args);
  Operand& from = t.Input(Of(is_backward ? args.y : args.table));
  Operand& indices = t.Input(Array(args.index_dtype, args.y.batch, args.y.rows),
                             {Content::kIndices, args.table.rows, &args.ignore_index});
  const auto query = Query(t, softhalf_embedding_backward_workspace, args);
  if (is_backward) t.query = query;
  t.Check(is_backward ? softhalf_embedding_backward : softhalf_embedding,
          is_backward ? reference::EmbeddingBackward : reference::Embedding, args, from, indices,
          t.Output(Of(is_backward ? args.table : args.y)));
}

}  // namespace calls
