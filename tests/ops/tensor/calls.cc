// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/tensor/reference.h"

namespace calls {
namespace {

softhalf_dtype AnySamples(Trial& t) {
  return t.OneIn(3)
             ? t.choices.Pick({SOFTHALF_UINT8, SOFTHALF_INT8, SOFTHALF_UINT16, SOFTHALF_INT16})
             : t.Dtype();
}

template <class Op>
void CopyTensor(Trial& t, Op op) {
  auto args = Blank<softhalf_copy_args>();
  const bool moves = t.OneIn(6);
  const auto any = static_cast<softhalf_dtype>(t.choices.Between(SOFTHALF_FP64, SOFTHALF_INT16));
  t.Tensor(args.y, t.AnyExtents(kElements), moves ? any : t.Dtype());
  t.BroadcastTo(args.x, args.y, moves ? any : AnySamples(t));
  t.Settle(args);
  Operand& x = t.Input("x", AnyDtypeOf(args.x));
  t.Check(op, args, x, t.OutputOver("y", AnyDtypeOf(args.y), {&x}));
}

template <class Op>
void PadTensor(Trial& t, Op op) {
  auto args = Blank<softhalf_pad_args>();
  args.padding = static_cast<softhalf_padding>(t.choices.Below(4));
  args.value = t.Factor(0);
  Extents shape = t.AnyExtents(kElements, 1000);
  t.Tensor(args.x, shape, AnySamples(t));
  for (size_t axis = 0, padded = 0; axis < shape.size() && padded < 3; ++axis) {
    const size_t size = shape[axis];
    if (t.OneIn(3) || (size == 0 && args.padding != SOFTHALF_PAD_CONSTANT)) continue;
    const size_t most = args.padding == SOFTHALF_PAD_REFLECT    ? size - 1
                        : args.padding == SOFTHALF_PAD_CIRCULAR ? size
                                                                : 3;
    const size_t limit = std::min(most, t.settings.large ? size / 4 : 5) + 1;
    args.before[axis] = t.choices.Below(limit);
    shape[axis] += args.before[axis] + t.choices.Below(limit);
    ++padded;
  }
  t.Tensor(args.y, shape);
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  t.Check(op, args, x, t.Output("y", Of(args.y)));
}

SOFTHALF_DESCRIBE(copy, CopyTensor, 300);
SOFTHALF_DESCRIBE(pad, PadTensor, 100);

}  // namespace
}  // namespace calls
