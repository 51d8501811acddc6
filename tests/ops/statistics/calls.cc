// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/statistics/reference.h"

namespace calls {
namespace {

// `dtype` says how to compare its 8-byte words.
template <class Op>
void Statistic(Trial& t, Op op, const char* result_name, softhalf_dtype dtype, size_t words) {
  struct {
    softhalf_dtype dtype;
    size_t count;
  } args = {t.Dtype(), t.Count(4 * kElements)};
  t.Settle(args);
  Operand& values = t.Input("values", Array(args.dtype, args.count));
  Operand& result = t.Output(result_name, Array(dtype, words), {Content::kZeros});
  t.Run(
      [&](const softhalf_context* context) {
        return op.function(context, args.dtype, args.count, values.actual, result.actual);
      },
      [&] { op.reference(args.dtype, args.count, values.expected, result.expected); });
}

SOFTHALF_DESCRIBE(count_non_finite, Statistic, 60, "non_finite", SOFTHALF_INT64, 1);
SOFTHALF_DESCRIBE(sum_squares, Statistic, 100, "sum", SOFTHALF_FP64, 1);
SOFTHALF_DESCRIBE(scan_fp16_range, Statistic, 60, "range", SOFTHALF_INT64,
                  sizeof(softhalf_fp16_range) / 8);

}  // namespace
}  // namespace calls
