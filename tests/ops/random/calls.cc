// Describes the calls of this family: see harness/describe.h.
#include <cmath>

#include "harness/describe.h"
#include "ops/random/reference.h"

namespace calls {
namespace {

template <class Op>
void RandomFill(Trial& t, Op op) {
  auto args = Blank<softhalf_random_args>();
  args.distribution = t.OneIn(2) ? SOFTHALF_UNIFORM : SOFTHALF_NORMAL;
  args.a = t.Factor(0) / 2;
  args.b = t.Factor(1) / 2;
  if (args.distribution == SOFTHALF_NORMAL) args.b = std::abs(args.b);
  if (args.distribution == SOFTHALF_UNIFORM && args.b < args.a) std::swap(args.a, args.b);
  args.counter = AnyCounter(t);
  t.Tensor(args.y, t.AnyExtents(kElements / 4));
  t.Settle(args);
  t.Check(op, args, t.Output("y", Of(args.y)));
}

template <class Op>
void Dropout(Trial& t, Op op) {
  auto args = Blank<softhalf_dropout_args>();
  args.probability = static_cast<float>(t.Fraction(0.1));
  args.flags = t.Flags(kFlush);
  args.counter = AnyCounter(t);
  t.Tensor(args.y, t.AnyExtents(kElements / 2));
  t.Like(args.x, args.y);
  args.shared_axes = t.OneIn(3) ? AnyAxes(t, args.y) : 0;
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  t.Check(op, args, x, t.OutputOver("y", Of(args.y), {&x}));
}

template <class Op>
void Sample(Trial& t, Op op) {
  auto args = Blank<softhalf_sample_args>();
  Extents shape = t.AnyExtents(kElements / 4, 3000);
  if (shape.empty() || shape.back() == 0 || t.OneIn(3))
    shape = {t.choices.Between(4, 9), t.choices.Between(1, t.settings.large ? 9000 : 600)};
  args.temperature = std::abs(t.Factor(1));
  args.top_p = t.OneIn(2) ? 1 : std::max(static_cast<float>(t.Fraction(0.9)), 0x1p-149f);
  args.top_k = t.OneIn(2) ? 0 : t.choices.Between(1, t.OneIn(2) ? 5 : shape.back() + 1);
  args.token_dtype = t.IndexDtype();
  args.counter = AnyCounter(t);
  t.Tensor(args.logits, shape);
  t.Settle(args);
  Operand& logits = t.Input("logits", Of(args.logits), {Content::kMask});
  t.Check(op, args, logits,
          t.Output("tokens", EachLine(args.token_dtype, args.logits, args.logits.rank - 1)));
}

SOFTHALF_DESCRIBE(random, RandomFill, 100);
SOFTHALF_DESCRIBE(dropout, Dropout, 100);
SOFTHALF_DESCRIBE(sample, Sample, 150);

}  // namespace
}  // namespace calls
