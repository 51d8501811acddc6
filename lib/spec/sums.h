// The order of every sum.
#ifndef SOFTHALF_SPEC_SUMS_H_
#define SOFTHALF_SPEC_SUMS_H_

#include "spec/formats.h"

// GEMM sums runs of this many products from +0, and adds the runs' sums in order.
#define SPEC_GEMM_RUN 128

// Element i of a row goes to partial sum i mod 16. They are merged by halving: j with j + 8, then
// with j + 4, j + 2 and j + 1. Rotating the partial sums keeps these pairs, so zeros before or
// after a row change nothing.
#define SPEC_ROW_LANES 16

// A sum, and the rounding errors made on the way to it.
typedef struct {
  float value, error;
} spec_sum;

// Knuth's two-sum: the error of the addition is found exactly, whichever term is larger.
SPEC_FUNCTION spec_sum spec_sum_add(spec_sum sum, float term) {
  const float value = sum.value + term;
  const float added = value - sum.value;
  const spec_sum result = {value, sum.error + ((sum.value - (value - added)) + (term - added))};
  return result;
}

SPEC_FUNCTION spec_sum spec_sum_merge(spec_sum a, spec_sum b) {
  a.error += b.error;
  return spec_sum_add(a, b.value);
}

// Once a sum is infinite its error is NaN, and is left out.
SPEC_FUNCTION float spec_sum_result(spec_sum sum) {
  const int finite = (spec_bits(sum.value) & SPEC_MAGNITUDE) < SPEC_INFINITY;
  return finite ? sum.value + sum.error : sum.value;
}

// Merges `count` partial sums, a power of two, and overwrites them.
SPEC_FUNCTION float spec_sum_finish(spec_sum* sums, int count) {
  for (int width = count / 2; width > 0; width /= 2) {
    for (int j = 0; j < width; ++j) sums[j] = spec_sum_merge(sums[j], sums[j + width]);
  }
  return spec_sum_result(sums[0]);
}

// The squares of a whole tensor are summed in blocks of this many, in 16 plain partial sums each.
#define SPEC_SQUARES_BLOCK 4096

// The power of two by which a block is multiplied first, so that its squares neither overflow nor
// vanish. `largest` is the pattern of its largest magnitude.
SPEC_FUNCTION float spec_squares_scale(spec_u32 largest) {
  if (largest == 0) return 1.0f;
  if (largest < (127u - 32) << 23) return 0x1p88f;
  if (largest >= (127u + 48) << 23) return 0x1p-80f;
  return 1.0f;
}

// A reduction folds each round of terms to SPEC_ROW_LANES, as (t[i] + t[i + 16]) + (t[i + 32] +
// t[i + 48]), and adds those to plain partial sums. That gives a contiguous axis independent
// chains, and lets any other axis add four rows in registers. Each block's sum goes to one
// spec_sum.
#define SPEC_REDUCE_ROUND 64
#define SPEC_REDUCE_BLOCK 4096

// Whether a sum of squares has overflowed, or is below 2^-64 and so may have lost terms.
SPEC_FUNCTION spec_u32 spec_squares_need_rescale(float sum) {
  const spec_u32 magnitude = spec_bits(sum) & SPEC_MAGNITUDE;
  return (spec_u32)(magnitude < (127u - 64) << 23) | (spec_u32)(magnitude == SPEC_INFINITY);
}

// The factor for a second try if so, and otherwise 1.
SPEC_FUNCTION float spec_squares_rescale(float sum) {
  return spec_squares_need_rescale(sum) == 0 ? 1.0f : sum < 1.0f ? 0x1p88f : 0x1p-80f;
}

// A cumulative sum, a pooling or a resize starts a new chain after this many terms.
#define SPEC_CHAIN_RUN 64

// Keys order like their values, with -Inf at 0, -0 below +0, and every NaN above +Inf.
#define SPEC_KEY_OFFSET 0x007FFFFFu

SPEC_FUNCTION spec_u32 spec_order_key(float x) {
  const spec_u32 bits = spec_bits(x);
  return (bits < SPEC_SIGN ? bits | SPEC_SIGN : ~bits) - SPEC_KEY_OFFSET;
}

SPEC_FUNCTION float spec_value_of_key(spec_u32 key) {
  const spec_u32 bits = key + SPEC_KEY_OFFSET;
  return spec_float(bits < SPEC_SIGN ? ~bits : bits ^ SPEC_SIGN);
}

#endif  // SOFTHALF_SPEC_SUMS_H_
