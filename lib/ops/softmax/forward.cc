#include "loops/rows.h"
#include "ops/softmax/op.h"
#include "ops/softmax/row.h"
#include "ops/softmax/short_rows.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Each returns false, with nothing written, if every logit is -Inf.

bool WriteSoftmax(SoftmaxRow& row, const RowOutput& output, const Upcoming& upcoming) {
  const float sum = row.Sum(upcoming);
  if (sum == 0) return false;
  row.WriteScaled(1 / sum, output);
  return true;
}

bool WriteLogSoftmax(SoftmaxRow& row, const RowOutput& output) {
  const SoftmaxRow::SplitSum sum = row.SumSplit(false);
  if (sum.maxima + sum.rest == 0) return false;
  row.WriteShifted(LogOf(sum), output);
  return true;
}

template <bool kIsLog>
void WriteRows(const softhalf_context& context, const softhalf_softmax_args& args,
               const op::Softmax& call) {
  if (HasShortRows(args.x, args.mask))
    return ShareRowRanges(context, args.x,
                          [&](Range rows) { WriteShortRows(args, call, kIsLog, rows); });
  const size_t tasks = RowTasks(context.threads, args.x);
  const float masked = (args.flags & SOFTHALF_ZERO_MASKED_ROWS) != 0 ? 0.0f : spec_float(SPEC_NAN);
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch scratch = memory.Get(context, tasks, task);
    ForEachRow(args.x, tasks, task, [&](const RowIndex& index) {
      const Logits logits = {RowOf(args.x, call.x, index),
                             RowOf(args.mask, call.mask, index),
                             args.x.dtype,
                             args.mask.dtype,
                             args.x.cols,
                             args.scale};
      const RowOutput output = {RowOf(args.y, call.y, index), args.y.dtype, Flushes(args.flags)};
      const bool is_last = index.flat + 1 == args.x.batch * args.x.rows;
      const RowIndex next = is_last ? index : RowAfter(args.x, index);
      const Upcoming upcoming = {RowOf(args.x, call.x, next), output.data, SizeOf(logits.dtype),
                                 SizeOf(output.dtype)};
      SoftmaxRow row(logits, scratch);
      const bool written =
          kIsLog ? WriteLogSoftmax(row, output) : WriteSoftmax(row, output, upcoming);
      if (!written) Fill(output, logits.count, masked);
    });
  });
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_softmax_args& args,
             const op::Softmax& call) {
  WriteRows<false>(context, args, call);
}

template <>
void Compute(const softhalf_context& context, const softhalf_softmax_args& args,
             const op::LogSoftmax& call) {
  WriteRows<true>(context, args, call);
}

template <>
softhalf_workspace_size Workspace<op::Softmax>(const softhalf_softmax_args& args, size_t threads) {
  return {0, WorkspaceBytes(RowTasks(threads, args.x), args.x.cols)};
}

}  // namespace softhalf::SOFTHALF_LEVEL
