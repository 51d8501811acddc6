// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/embedding/reference.h"

namespace calls {
namespace {

template <class Op>
void Embedding(Trial& t, Op op, bool is_backward) {
  auto args = Blank<softhalf_embedding_args>();
  args.index_dtype = t.IndexDtype();
  args.flags = t.Flags(is_backward ? SOFTHALF_ACCUMULATE | kFlush : kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  const Shape shape = t.AnyShape(kElements);
  t.RowMajor(args.y, shape);
  t.RowMajor(args.table, {1, t.choices.Between(t.settings.large ? 2 : 0, shape.cols < 200 ? 40 : 4),
                          shape.cols});
  t.Settle(args);
  Operand& from = t.Input(is_backward ? "dy" : "table", Of(is_backward ? args.y : args.table));
  Operand& indices = t.Input("indices", Array(args.index_dtype, args.y.batch, args.y.rows),
                             {Content::kIndices, args.table.rows, &args.ignore_index});
  if (is_backward) t.query = Query(t, softhalf_embedding_backward_workspace, args);
  t.Check(op, args, from, indices,
          t.Output(is_backward ? "dtable" : "y", Of(is_backward ? args.table : args.y)));
}

SOFTHALF_DESCRIBE(embedding, Embedding, 100, false);
SOFTHALF_DESCRIBE(embedding_backward, Embedding, 200, true);

}  // namespace
}  // namespace calls
