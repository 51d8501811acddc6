// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/reduction/reference.h"

namespace calls {
namespace {

template <class Op>
void Reduce(Trial& t, Op op) {
  auto args = Blank<softhalf_reduce_args>();
  args.reducer = static_cast<softhalf_reducer>(t.choices.Between(SOFTHALF_SUM, SOFTHALF_LOGSUMEXP));
  const bool gives_index = args.reducer == SOFTHALF_ARGMAX || args.reducer == SOFTHALF_ARGMIN;
  args.correction = t.choices.Pick({1.0f, 0.0f, 2.5f});
  args.flags = gives_index ? 0 : t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  Extents shape = t.AnyExtents(2 * kElements, 12000), kept;
  if (args.reducer >= SOFTHALF_MAX && args.reducer <= SOFTHALF_ARGMIN)
    std::replace(shape.begin(), shape.end(), 0, 1);
  t.Tensor(args.x, shape);
  args.axes = AnyAxes(t, args.x);
  const bool keeps_axes = t.OneIn(2);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = (args.axes >> axis & 1) != 0;
    if (keeps_axes || !is_reduced) kept.push_back(is_reduced ? 1 : shape[axis]);
  }
  t.Tensor(args.y, kept, gives_index ? t.IndexDtype() : t.Dtype());
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  t.Check(op, args, x, t.Output("y", AnyDtypeOf(args.y)));
}

template <class Op>
void ScatterAdd(Trial& t, Op op) {
  auto args = Blank<softhalf_scatter_add_args>();
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  Extents shape = AnyLines(t, args.axis, kElements / 2);
  t.Tensor(args.x, shape);
  const size_t count = shape[args.axis];
  softhalf_tensor model = args.x;
  for (size_t axis = 0; axis < shape.size() && t.OneIn(2); ++axis)
    model.sizes[shape.size() - 1 - axis] = 1;
  t.BroadcastTo(args.indices, model, t.IndexDtype());
  shape[args.axis] = t.choices.Between(1, t.OneIn(2) ? 4 : 2 * count + 1);
  t.Tensor(args.y, shape);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& indices = t.Input("indices", AnyDtypeOf(args.indices),
                             {Content::kIndices, args.y.sizes[args.axis % SOFTHALF_MAX_RANK]});
  t.query = Query(t, softhalf_scatter_add_workspace, args);
  t.may_want_more = true;
  t.Check(op, args, x, indices, t.Output("y", Of(args.y)));
}

SOFTHALF_DESCRIBE(reduce, Reduce, 700);
SOFTHALF_DESCRIBE(cumulative_sum, AlongAxis, 100, kFlush);
SOFTHALF_DESCRIBE(scatter_add, ScatterAdd, 150);

}  // namespace
}  // namespace calls
