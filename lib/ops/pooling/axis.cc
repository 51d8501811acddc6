#include "ops/pooling/axis.h"

#include "ops/pooling/op.h"

namespace softhalf::SOFTHALF_LEVEL {

static_assert(int{SPEC_NEAREST} == SOFTHALF_NEAREST && int{SPEC_CUBIC} == SOFTHALF_CUBIC);

GatherAxis::GatherAxis(const softhalf_pooling_args& args, size_t axis, bool is_backward)
    : kind_(args.kind < SOFTHALF_ADAPTIVE_MAX_POOL ? kWindow : kAdaptive),
      is_backward_(is_backward),
      averages_(!op::TakesMaximum(args.kind)),
      counts_padding_(kind_ == kWindow && (args.flags & SOFTHALF_COUNT_PADDING) != 0),
      inputs_(SizeAlong(args.x, axis)),
      outputs_(SizeAlong(args.y, axis)) {
  if (kind_ != kWindow || !HasAxis(args.x, axis)) return;
  const size_t i = axis + args.x.rank - 5;
  kernel_ = args.kernel[i];
  stride_ = args.window.stride[i];
  dilation_ = args.window.dilation[i];
  before_ = args.window.pad_before[i];
  after_ = args.window.pad_after[i];
}

GatherAxis::GatherAxis(const softhalf_resize_args& args, size_t axis, bool is_backward)
    : kind_(HasAxis(args.x, axis) ? kResize : kWindow),
      is_backward_(is_backward),
      inputs_(SizeAlong(args.x, axis)),
      outputs_(SizeAlong(args.y, axis)) {
  if (kind_ != kResize) return;
  const int aligns = (args.flags & SOFTHALF_ALIGN_CORNERS) != 0, inputs = static_cast<int>(inputs_);
  ruler_ = {args.interpolation, aligns, (args.flags & SOFTHALF_ANTIALIAS) != 0, inputs,
            spec_resize_spacing(inputs, static_cast<int>(outputs_), aligns,
                                args.spacing[axis + args.x.rank - 5])};
}

Range GatherAxis::Span(size_t output) const {
  if (kind_ == kWindow) {
    const size_t start = output * stride_, end = start + (kernel_ - 1) * dilation_ + 1;
    return {Max(start, before_) - before_, Min(end - before_, inputs_)};
  }
  if (kind_ == kAdaptive) {
    const uint64_t start = uint64_t{output} * inputs_;
    return {static_cast<size_t>(start / outputs_),
            static_cast<size_t>((start + inputs_ - 1) / outputs_ + 1)};
  }
  const spec_footprint footprint = spec_footprint_of(ruler_, static_cast<int>(output));
  return {static_cast<size_t>(footprint.begin), static_cast<size_t>(footprint.end)};
}

size_t GatherAxis::FirstAbove(size_t input, bool of_end, size_t guess) const {
  const auto is_above = [&](size_t output) {
    return output >= outputs_ || (of_end ? Span(output).end : Span(output).begin) > input;
  };
  // Inputs mostly come in order, so it looks near the guess first, in growing steps.
  Range left = {guess > 0 && is_above(guess - 1) ? 0 : guess, 0};
  for (size_t step = 1;; step *= 2) {
    left.end = Min(left.begin + step - 1, outputs_);
    if (is_above(left.end)) break;
    left.begin = left.end + 1;
  }
  while (left.begin < left.end) {
    const size_t middle = left.begin + Count(left) / 2;
    left = is_above(middle) ? Range{left.begin, middle} : Range{middle + 1, left.end};
  }
  return left.begin;
}

Taps GatherAxis::TapsOf(size_t result) {
  if (is_backward_) {
    reached_ = {FirstAbove(result, true, reached_.begin), FirstAbove(result, false, reached_.end)};
    return {reached_.begin, Count(reached_)};
  }
  Range span = Span(result);
  if (dilation_ == 1) return {span.begin, Count(span)};
  const size_t start = result * stride_;
  if (start < before_) span.begin = RoundUp(before_ - start, dilation_) - (before_ - start);
  return {span.begin, DivideUp(Count(span), dilation_)};
}

float GatherAxis::Weight(size_t result, size_t source) {
  const size_t output = is_backward_ ? source : result, input = is_backward_ ? result : source;
  if (kind_ != kResize) return is_backward_ && averages_ ? 1 / CountOf(output) : 1;
  const spec_footprint footprint = spec_footprint_of(ruler_, static_cast<int>(output));
  auto& known = totals_[output % 8];
  if (known.output != output) known = {output, spec_weight_total(ruler_, footprint)};
  return spec_raw_weight(ruler_, footprint, static_cast<int>(input)) / known.total;
}

float GatherAxis::CountOf(size_t output) const {
  const size_t count = counts_padding_ ? Min(kernel_, before_ + inputs_ + after_ - output * stride_)
                                       : Count(Span(output));
  return static_cast<float>(static_cast<int32_t>(count));
}

}  // namespace softhalf::SOFTHALF_LEVEL
