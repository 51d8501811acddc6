// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/convert/reference.h"

namespace calls {
namespace {

template <class Op>
void Convert(Trial& t, Op op) {
  const auto dtype = [&] { return t.OneIn(5) ? SOFTHALF_FP64 : t.Dtype(); };
  auto args = Blank<softhalf_convert_args>();
  args.from = dtype();
  args.to = dtype();
  args.count = t.Count(2 * kElements);
  args.rounding =
      static_cast<softhalf_rounding>(t.choices.Below(softhalf_dtype_size(args.to) == 2 ? 3 : 2));
  args.flags = t.Flags(SOFTHALF_SATURATE);
  for (uint64_t* counter : {&args.seed, &args.step, &args.tensor, &args.first_index})
    *counter = t.Counter();
  t.Settle(args);
  Operand& source = t.Input("source", Array(args.from, args.count));
  t.Check(op, args, source, t.OutputOver("destination", Array(args.to, args.count), {&source}));
}

SOFTHALF_DESCRIBE(convert, Convert, 300);

}  // namespace
}  // namespace calls
