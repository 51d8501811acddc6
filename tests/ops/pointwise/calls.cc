// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/pointwise/reference.h"

namespace calls {
namespace {

template <class Op>
void Pointwise(Trial& t, Op op) {
  auto args = Blank<softhalf_pointwise_args>();
  args.op =
      static_cast<softhalf_operator>(t.choices.Between(SOFTHALF_ADD, SOFTHALF_ACTIVATE_BACKWARD));
  args.function = AnyFunction(t);
  args.alpha = t.Factor(1);
  args.flags = t.Flags(kFlush);
  args.counter = AnyCounter(t);
  t.Tensor(args.y, t.AnyExtents(kElements));
  if (args.y.dtype != SOFTHALF_FP32 && t.OneIn(4)) args.rounding = SOFTHALF_ROUND_STOCHASTIC;
  t.BroadcastTo(args.a, args.y);
  if (args.op < SOFTHALF_SQRT || args.op == SOFTHALF_ACTIVATE_BACKWARD)
    t.BroadcastTo(args.b, args.y);
  if (args.op == SOFTHALF_CLAMP || args.op == SOFTHALF_LERP) t.BroadcastTo(args.c, args.y);
  t.Settle(args);
  const bool is_positive = (args.op == SOFTHALF_POW || args.op == SOFTHALF_LOG) && t.OneIn(2);
  Operand& a = t.Input("a", Of(args.a), {is_positive ? Content::kMagnitudes : Content::kNumbers});
  Operand& b = t.Input("b", Of(args.b));
  Operand& c = t.Input("c", Of(args.c));
  t.Check(op, args, a, b, c, t.OutputOver("y", Of(args.y), {&a, &b, &c}));
}

SOFTHALF_DESCRIBE(pointwise, Pointwise, 700);

}  // namespace
}  // namespace calls
