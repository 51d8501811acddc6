// The steps of attention between its sums. Each of those is one chain from +0 in the order of its
// index, and leaves out the terms whose weight is 0. A product of a 16-bit operand with another,
// or with a weight or gradient whose mantissa was rounded, is fused. sum(dy * y) is not.
#ifndef SOFTHALF_SPEC_ATTENTION_H_
#define SOFTHALF_SPEC_ATTENTION_H_

#include "spec/functions.h"

// The logit of a hidden key: -Inf.
#define SPEC_HIDDEN SPEC_MINUS_INFINITY

// The search for a row's largest logit starts here, so that -Inf minus the result is never NaN.
#define SPEC_LEAST_ROW_MAX (SPEC_SIGN | SPEC_FP32_MAX)

// A logit this far below the row maximum has weight 0. Other weights are above 2^-48, so their
// products with bf16 values of at least 2^-56 are multiples of 2^-126, and no sum of them is
// subnormal.
#define SPEC_WEIGHT_FLOOR (-33.0f)

// For spec_round_mantissa: what leaves room for the 8 bits of a bf16 factor, or the 11 of an fp16
// one.
#define SPEC_ROOM_FOR_BF16 0x1p8f
#define SPEC_ROOM_FOR_FP16 0x1p11f
#define SPEC_NO_ROOM 0.0f

// Rounds x to 24 - log2(room) bits, so that its product with a 16-bit value has at most 24. Unlike
// rounding the bit pattern, this keeps every NaN. It is two fused steps, so Inf becomes NaN, and a
// number too large to make room becomes Inf.
SPEC_FUNCTION float spec_round_mantissa(float x, float room) {
  const float raised = x * room;
  const bool overflows = (spec_bits(raised) & SPEC_MAGNITUDE) == SPEC_INFINITY && raised != x;
  return overflows ? raised : (x + raised) - raised;
}

SPEC_FUNCTION float spec_attention_scale(float given, spec_u32 width) {
  return given != 0 ? given : spec_divide(1.0f, spec_sqrt((float)width));
}

SPEC_FUNCTION float spec_add_bias(float scaled, float bias) {
  return spec_bits(bias) == SPEC_HIDDEN ? bias : scaled + bias;
}

// `shifted` is a logit minus its row's maximum.
SPEC_FUNCTION float spec_weight(float shifted, float room) {
  return shifted < SPEC_WEIGHT_FLOOR ? 0.0f : spec_round_mantissa(spec_exp(shifted, 0), room);
}

SPEC_FUNCTION float spec_weighted_mean(float total, float sum) {
  return sum == 0 ? 0.0f : spec_divide(total, sum);
}

// The row maximum that the backward pass gets, made the same on every CPU: they disagree on the
// larger of -0 and +0, and of NaN and a number. So a zero becomes +0, and a NaN row saves the least
// maximum, which gives NaN probabilities to just its visible keys.
SPEC_FUNCTION float spec_saved_row_max(float row_max, float sum) {
  return sum > 0 ? row_max + 0.0f : spec_float(SPEC_LEAST_ROW_MAX);
}

SPEC_FUNCTION float spec_probability(float shifted, float inverse_sum) {
  return shifted < SPEC_WEIGHT_FLOOR ? 0.0f : spec_exp(shifted, 0) * inverse_sum;
}

// `excess` is sum(dy * v) - sum(dy * y), and `tiny` is SPEC_TINY_RESULT or 0.
SPEC_FUNCTION float spec_logit_gradient(float probability, float excess, spec_u32 tiny,
                                        float room) {
  return probability == 0 ? 0.0f
                          : spec_round_mantissa(spec_flush_below(probability * excess, tiny), room);
}

// For dq and dk, and with a scale of 1 for dv. A result of 0 is always +0.
SPEC_FUNCTION float spec_scale_gradient(float sum, float scale) { return scale * sum + 0.0f; }

#endif  // SOFTHALF_SPEC_ATTENTION_H_
