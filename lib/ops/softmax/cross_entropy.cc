#include "ops/softmax/cross_entropy.h"

#include "loops/rows.h"
#include "loops/slow_path.h"
#include "ops/softmax/row.h"
#include "simd/functions.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Returns the row's loss, and writes its gradient times `scale` if that has data.
float RowLoss(const Logits& logits, size_t target, float scale, const RowOutput& gradient,
              Scratch scratch) {
  SoftmaxRow row(logits, scratch);
  const float shifted = LoadOne(logits.dtype, logits.x, target) - row.shift();
  SoftmaxRow::SplitSum sum = row.SumSplit(gradient.data != nullptr);
  if (sum.maxima == 0) sum.rest = spec_float(SPEC_NAN);  // every logit is -Inf
  if (gradient.data != nullptr) {
    // In this order nothing cancels when the target is the one maximum.
    const float at_target = (spec_exp(shifted, 0) - sum.maxima) - sum.rest;
    row.WriteScaled(scale / (sum.maxima + sum.rest), gradient, target, at_target);
  }
  return LogOf(sum) - shifted;
}

float SumLosses(const float* values, size_t count) {
  RowSum sum;
  ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    sum.Add(slot, Load(SOFTHALF_FP32, values, i, lanes));
  });
  return sum.Finish();
}

}  // namespace

SOFTHALF_TWIN(SumLosses);

float TotalLoss(const float* row_losses, size_t rows, float divisor, softhalf_flags flags) {
  const float loss = Exactly<SumLosses>(row_losses, rows) / divisor;
  return Flushes(flags) ? spec_flush_below(loss, SPEC_TINY_RESULT) : loss;
}

template <>
void Compute(const softhalf_context& context, const softhalf_cross_entropy_args& args,
             const op::CrossEntropy& call) {
  const size_t rows = args.logits.batch * args.logits.rows;
  const float divisor = DivisorOf(args, call.targets, rows);
  const bool flush_tiny = Flushes(args.flags);
  const size_t tasks = RowTasks(context.threads, args.logits);
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch scratch = memory.Get(context, tasks, task);
    ForEachRow(args.logits, tasks, task, [&](const RowIndex& index) {
      const int64_t target = IndexAt(args.target_dtype, call.targets, index.flat);
      RowOutput gradient = {nullptr, args.gradient.dtype, flush_tiny};
      if (call.gradient != nullptr) gradient.data = RowOf(args.gradient, call.gradient, index);
      float loss = 0;
      if (target != args.ignore_index) {
        const Logits logits = {RowOf(args.logits, call.logits, index),
                               nullptr,
                               args.logits.dtype,
                               SOFTHALF_NONE,
                               args.logits.cols,
                               1};
        loss = RowLoss(logits, static_cast<size_t>(target), args.gradient_scale / divisor, gradient,
                       scratch);
      } else if (gradient.data != nullptr) {
        Fill(gradient, args.logits.cols, 0);
      }
      call.row_losses[index.flat] = flush_tiny ? spec_flush_below(loss, SPEC_TINY_RESULT) : loss;
    });
  });
  if (call.loss != nullptr) *call.loss = TotalLoss(call.row_losses, rows, divisor, args.flags);
}

template <>
softhalf_workspace_size Workspace<op::CrossEntropy>(const softhalf_cross_entropy_args& args,
                                                    size_t threads) {
  return {0, IsEmpty(args.logits)
                 ? 0
                 : WorkspaceBytes(RowTasks(threads, args.logits), args.logits.cols)};
}

}  // namespace softhalf::SOFTHALF_LEVEL
