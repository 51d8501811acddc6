#include "ops/softmax/reference.h"

#include "reference/elements.h"
#include "spec/functions.h"

namespace reference {
namespace {

constexpr float kInfinity = __builtin_inff();
constexpr float kNaN = __builtin_nanf("");

template <class Logit>
float Shift(size_t count, const Logit& logit) {
  float largest = -kInfinity;
  for (size_t j = 0; j < count; ++j) {
    if (logit(j) > largest) largest = logit(j);
  }
  return largest == -kInfinity || largest == 0 ? 0 : largest;
}

struct SplitSum {
  float peaks, rest;
};

template <class Logit>
SplitSum SumSplit(size_t count, const Logit& logit, float shift) {
  size_t peaks = 0;
  const float lifted = RowSum(count, [&](size_t j) {
    const float shifted = logit(j) - shift;
    if (shifted == 0) ++peaks;
    return shifted == 0 ? 0 : spec_exp(shifted, SPEC_LIFT);
  });
  return {static_cast<float>(peaks), lifted < 0x1p-62f ? 0 : lifted * SPEC_UNLIFT};
}

}  // namespace

void Softmax(const softhalf_softmax_args& args, bool is_log, const void* x, const void* mask,
             void* y) {
  const size_t count = args.x.cols;
  ForEachRow(args.x, [&](size_t matrix, size_t row) {
    const auto logit = [&](size_t j) {
      const float scaled = args.scale * Get(args.x, x, matrix, row, j);
      if (args.mask.dtype == SOFTHALF_NONE) return scaled;
      const float entry = Get(args.mask, mask, matrix, row, j);
      if (args.mask.dtype == SOFTHALF_BOOL) return entry != 0 ? scaled : -kInfinity;
      return scaled + entry;
    };
    const float shift = Shift(count, logit);
    const float sum = RowSum(count, [&](size_t j) { return spec_exp(logit(j) - shift, 0); });
    const SplitSum split = SumSplit(count, logit, shift);
    for (size_t j = 0; j < count; ++j) {
      float result = (args.flags & SOFTHALF_ZERO_MASKED_ROWS) != 0 ? 0 : kNaN;
      if (sum != 0) {
        result = is_log ? (logit(j) - shift) - spec_log1p((split.peaks - 1) + split.rest)
                        : spec_exp(logit(j) - shift, 0) * (1 / sum);
      }
      Put(args.y, y, matrix, row, j, Flushed(args.flags, result));
    }
  });
}

void SoftmaxBackward(const softhalf_softmax_backward_args& args, bool is_log, const void* y,
                     const void* dy, const void* mask, void* dx) {
  ForEachRow(args.y, [&](size_t matrix, size_t row) {
    const auto y_at = [&](size_t j) { return Get(args.y, y, matrix, row, j); };
    const auto dy_at = [&](size_t j) { return Get(args.dy, dy, matrix, row, j); };
    const float sum =
        RowSum(args.y.cols, [&](size_t j) { return is_log ? dy_at(j) : y_at(j) * dy_at(j); });
    for (size_t j = 0; j < args.y.cols; ++j) {
      const float unscaled = is_log ? dy_at(j) - spec_exp(y_at(j) > 0 ? 0 : y_at(j), 0) * sum
                                    : y_at(j) * (dy_at(j) - sum);
      const bool hidden = args.mask.dtype != SOFTHALF_NONE &&
                          Get(args.mask, mask, matrix, row, j) ==
                              (args.mask.dtype == SOFTHALF_BOOL ? 0 : -kInfinity);
      Put(args.dx, dx, matrix, row, j, hidden ? 0 : Flushed(args.flags, args.scale * unscaled));
    }
  });
}

void cross_entropy(const softhalf_cross_entropy_args& args, const void* logits, const void* targets,
                   float* row_losses, float* loss, void* gradient) {
  const size_t rows = args.logits.batch * args.logits.rows;
  const size_t count = args.logits.cols;
  size_t counted = 0;
  for (size_t i = 0; i < rows; ++i) {
    if (GetIndex(args.target_dtype, targets, i) != args.ignore_index) ++counted;
  }
  const float divisor = args.reduction == SOFTHALF_REDUCE_SUM ? 1 : static_cast<float>(counted);
  ForEachRow(args.logits, [&](size_t matrix, size_t row) {
    const size_t flat = matrix * args.logits.rows + row;
    const int64_t index = GetIndex(args.target_dtype, targets, flat);
    const auto put = [&](size_t j, float x) {
      if (gradient != nullptr) Put(args.gradient, gradient, matrix, row, j, Flushed(args.flags, x));
    };
    if (index == args.ignore_index) {
      row_losses[flat] = 0;
      for (size_t j = 0; j < count; ++j) put(j, 0);
      return;
    }
    const auto target = static_cast<size_t>(index);
    const auto logit = [&](size_t j) { return Get(args.logits, logits, matrix, row, j); };
    const float shift = Shift(count, logit);
    SplitSum sum = SumSplit(count, logit, shift);
    if (sum.peaks == 0) sum.rest = kNaN;
    row_losses[flat] =
        Flushed(args.flags, spec_log1p((sum.peaks - 1) + sum.rest) - (logit(target) - shift));
    const float factor = args.gradient_scale / divisor / (sum.peaks + sum.rest);
    for (size_t j = 0; j < count; ++j) {
      const float exponential = spec_exp(logit(j) - shift, 0);
      put(j, (j == target ? (exponential - sum.peaks) - sum.rest : exponential) * factor);
    }
  });
  if (loss != nullptr) {
    *loss = Flushed(args.flags, RowSum(rows, [&](size_t i) { return row_losses[i]; }) / divisor);
  }
}

}  // namespace reference
