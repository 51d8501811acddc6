// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/sums/reference.h"

namespace calls {
namespace {

template <class Op>
void Sums(Trial& t, Op op, bool of_columns) {
  auto args = Blank<softhalf_sums_args>();
  const Shape shape = of_columns ? t.AnyShape(kElements) : AnyRows(t);
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, shape);
  t.RowMajor(args.y, of_columns ? Shape{t.OrOne(shape.batch), 1, shape.cols}
                                : Shape{shape.batch, shape.rows, 1});
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  t.Check(op, args, x, t.Output("y", Of(args.y)));
}

SOFTHALF_DESCRIBE(row_sums, Sums, 150, false);
SOFTHALF_DESCRIBE(column_sums, Sums, 150, true);

}  // namespace
}  // namespace calls
