// Calls of conversions, optimizer steps and scans.
#include "calls/operations/operations.h"

namespace calls {
namespace {

// `result_dtype` says how to compare the result, which is made of 8-byte words.
template <class Result>
void Scan(Trial& t,
          softhalf_status (*function)(const softhalf_context*, softhalf_dtype, size_t, const void*,
                                      Result*),
          Result (*reference)(softhalf_dtype, size_t, const void*), softhalf_dtype result_dtype) {
  struct {
    softhalf_dtype dtype;
    size_t count;
  } args = {t.Dtype(), t.Count(4 * kElements)};
  t.Settle(args);
  Operand& values = t.Input(Array(args.dtype, args.count));
  Operand& result = t.Output(Array(result_dtype, sizeof(Result) / 8), {Content::kZeros});
  t.Run(
      [&](const softhalf_context* context) {
        return function(context, args.dtype, args.count, values.actual, result.actual);
      },
      [&] {
        *static_cast<Result*>(result.expected) = reference(args.dtype, args.count, values.expected);
      });
}

}  // namespace

void Convert(Trial& t) {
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
  Operand& source = t.Input(Array(args.from, args.count));
  t.Check(softhalf_convert, reference::Convert, args, source,
          t.OutputOver(Array(args.to, args.count), {&source}));
}

void OptimizerStep(Trial& t) {
  const auto algorithm = t.choices.Pick({SOFTHALF_ADAMW, SOFTHALF_ADAM, SOFTHALF_SGD});
  const softhalf_dtype dtype = t.Dtype();
  auto args = softhalf_optimizer_defaults(algorithm, dtype, t.Count(kElements / 2));
  args.update = static_cast<softhalf_update>(
      t.OneIn(2) ? 0 : t.choices.Below(dtype == SOFTHALF_FP32 ? 2 : 4));
  args.gradient_dtype = t.Dtype();
  args.moment_dtype = t.OneIn(3) ? SOFTHALF_FP32 : SOFTHALF_BF16;
  for (uint64_t* counter : {&args.step, &args.seed, &args.tensor, &args.first_index})
    *counter = t.Counter();
  if (args.step == 0) args.step = 1;
  for (double* field : {&args.learning_rate, &args.weight_decay, &args.beta1, &args.beta2,
                        &args.epsilon, &args.momentum, &args.dampening}) {
    *field = t.Fraction(*field);
  }
  args.gradient_scale = t.Factor(1);
  const bool may_look_ahead =
      algorithm == SOFTHALF_SGD && args.momentum != 0 && args.dampening == 0;
  args.flags =
      t.Flags(SOFTHALF_SKIP_NON_FINITE | kFlush | (may_look_ahead ? SOFTHALF_NESTEROV : 0));
  t.Settle(args);
  const bool is_adam = args.algorithm != SOFTHALF_SGD,
             is_master = args.update == SOFTHALF_UPDATE_MASTER;
  const bool has_moment1 = is_adam || args.momentum != 0;
  const bool has_extra = is_master || args.update == SOFTHALF_UPDATE_KAHAN;
  Operand& weights = t.Output(Array(args.weight_dtype, args.count));
  Operand& gradients = t.Input(Array(args.gradient_dtype, args.count));
  Operand& moment1 = t.Output(Array(args.moment_dtype, has_moment1 ? args.count : 0));
  Operand& moment2 =
      t.Output(Array(args.moment_dtype, is_adam ? args.count : 0), {Content::kMagnitudes});
  Operand& extra =
      t.Output(Array(is_master ? SOFTHALF_FP32 : SOFTHALF_BF16, has_extra ? args.count : 0));
  t.may_skip = (args.flags & SOFTHALF_SKIP_NON_FINITE) != 0;
  t.Check(softhalf_optimizer_step, reference::OptimizerStep, args, weights, gradients, moment1,
          moment2, extra);
}

void CountNonFinite(Trial& t) {
  const auto count = [](softhalf_dtype dtype, size_t size, const void* values) {
    return reference::Fp16Range(dtype, size, values).non_finite;
  };
  Scan<uint64_t>(t, softhalf_count_non_finite, count, SOFTHALF_INT64);
}

void SumSquares(Trial& t) { Scan(t, softhalf_sum_squares, reference::SumSquares, SOFTHALF_FP64); }

void ScanFp16Range(Trial& t) {
  Scan(t, softhalf_scan_fp16_range, reference::Fp16Range, SOFTHALF_INT64);
}

}  // namespace calls
