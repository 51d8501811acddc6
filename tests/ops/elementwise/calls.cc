// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/elementwise/reference.h"

namespace calls {
namespace {

template <class Op>
void Binary(Trial& t, Op op) {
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
  Operand& a = t.Input("a", Of(args.a));
  Operand& b = t.Input("b", Of(args.b));
  t.Check(op, args, a, b, t.OutputOver("y", Of(args.y), {&a, &b}));
}

template <class Op>
void Scale(Trial& t, Op op) {
  auto args = Blank<softhalf_scale_args>();
  args.scale = t.Factor(0.7f);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  t.Check(op, args, x, t.OutputOver("y", Of(args.y), {&x}));
}

SOFTHALF_DESCRIBE(add, Binary, 150);
SOFTHALF_DESCRIBE(multiply, Binary, 150);
SOFTHALF_DESCRIBE(scale, Scale, 100);

}  // namespace
}  // namespace calls
