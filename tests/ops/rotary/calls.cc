// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/rotary/reference.h"

namespace calls {
namespace {

template <class Op>
void RotaryTable(Trial& t, Op op) {
  auto args = Blank<softhalf_rotary_table_args>();
  size_t positions = 0, pairs = 0;
  t.Sizes({&positions, &pairs}, 1000, 0);
  if (t.settings.large) positions = t.choices.Between(600, 900);
  args.base = t.choices.Pick({10000.0, 1.0, 5e5, 0x1p64});
  args.first_position = static_cast<uint32_t>(t.Counter() % (UINT32_MAX - positions));
  t.RowMajor(args.table, {1, positions, 2 * pairs + 2}, SOFTHALF_FP32);
  t.Settle(args);
  Operand& frequencies = t.OrNull(
      t.Input("frequencies", Array(SOFTHALF_FP64, args.table.cols / 2), {Content::kFractions}));
  t.Check(op, args, frequencies, t.Output("table", Of(args.table)));
}

template <class Op>
void Rotary(Trial& t, Op op) {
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
  Operand& x = t.Input("x", Of(args.x));
  Operand& table = t.Input("table", Of(args.table));
  Operand& positions = t.Input("positions", Array(args.position_dtype, args.x.batch, args.x.rows),
                               {Content::kIndices, args.table.rows - args.first_position});
  t.Check(op, args, x, table, positions, t.OutputOver("y", Of(args.y), {&x}));
}

SOFTHALF_DESCRIBE_ON_CPU(rotary_table, RotaryTable, 40);
SOFTHALF_DESCRIBE(rotary, Rotary, 150);
SOFTHALF_DESCRIBE(rotary_backward, Rotary, 100);

}  // namespace
}  // namespace calls
