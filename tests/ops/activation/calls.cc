// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/activation/reference.h"

namespace calls {
namespace {

template <class Op>
void Activation(Trial& t, Op op) {
  auto args = Blank<softhalf_activation_args>();
  args.function = AnyFunction(t);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  if (t.OneIn(2)) t.Like(args.up, args.x);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& up = t.Input("up", Of(args.up));
  t.Check(op, args, x, up, t.OutputOver("y", Of(args.y), {&x, &up}));
}

template <class Op>
void ActivationBackward(Trial& t, Op op) {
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
  Operand& x = t.Input("x", Of(args.x));
  Operand& up = t.Input("up", Of(args.up));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& dx = t.OutputOver("dx", Of(args.dx), {&x, &up, &dy});
  t.Check(op, args, x, up, dy, dx, t.OutputOver("dup", Of(args.dup), {&x, &up, &dy}));
}

SOFTHALF_DESCRIBE(activation, Activation, 200);
SOFTHALF_DESCRIBE(activation_backward, ActivationBackward, 200);

}  // namespace
}  // namespace calls
