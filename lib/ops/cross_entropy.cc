#include "ops/operations.h"
#include "ops/rows.h"
#include "ops/softmax_row.h"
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
  if (sum.peaks == 0) sum.rest = spec_float(SPEC_NAN);  // every logit is -Inf
  if (gradient.data != nullptr) {
    // In this order nothing cancels when the target is the one peak.
    const float at_target = (spec_exp(shifted, 0) - sum.peaks) - sum.rest;
    row.WriteScaled(scale / (sum.peaks + sum.rest), gradient, target, at_target);
  }
  return LogOf(sum) - shifted;
}

float SumOf(const float* values, size_t count) {
  RowSum sum;
  ForEachSlot(count, [&](size_t slot, size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    sum.Add(slot, Load(SOFTHALF_FP32, values, i, lanes));
  });
  return sum.Finish();
}

}  // namespace

void CrossEntropy(const softhalf_context& context, const softhalf_cross_entropy_args& args,
                  size_t counted_rows, const CrossEntropyBuffers& buffers) {
  const float divisor =
      args.reduction == SOFTHALF_REDUCE_SUM ? 1 : static_cast<float>(counted_rows);
  const bool flush_tiny = Flushes(args.flags);
  const size_t tasks = RowTasks(context.threads, args.logits);
  RunTasks(context, tasks, [&](size_t task) {
    TaskMemory memory;
    const Scratch scratch = memory.Get(context, tasks, task);
    ForEachRow(args.logits, tasks, task, [&](const RowIndex& index) {
      const int64_t target = IndexAt(args.target_dtype, buffers.targets, index.flat);
      RowOutput gradient = {nullptr, args.gradient.dtype, flush_tiny};
      if (buffers.gradient != nullptr)
        gradient.data = RowOf(args.gradient, buffers.gradient, index);
      float loss = 0;
      if (target != args.ignore_index) {
        const Logits logits = {RowOf(args.logits, buffers.logits, index),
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
      buffers.row_losses[index.flat] = flush_tiny ? spec_cut(loss, SPEC_TINY_RESULT) : loss;
    });
  });
  if (buffers.loss != nullptr) {
    const float loss = SumOf(buffers.row_losses, args.logits.batch * args.logits.rows) / divisor;
    *buffers.loss = flush_tiny ? spec_cut(loss, SPEC_TINY_RESULT) : loss;
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL
