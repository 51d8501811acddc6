/* RMSNorm and LayerNorm over rows, optionally fused with a residual add, and their backward passes.
 *
 * The rules of base.h apply. Errors are stated for rows of up to 2^16 elements. */
#ifndef SOFTHALF_NORM_H_
#define SOFTHALF_NORM_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

/* The floats for each row that a forward pass leaves for its backward pass. */
#define SOFTHALF_NORM_STATISTICS 4

typedef struct softhalf_norm_args {
  size_t struct_size;
  float epsilon;                 /* finite, and not negative */
  softhalf_flags flags;          /* SOFTHALF_FLUSH_TINY */
  softhalf_layout x, y;          /* of one shape */
  softhalf_layout weight, bias;  /* each one row with the columns of x, or absent */
  softhalf_layout residual, sum; /* both of the shape of x, or both absent */
} softhalf_norm_args;

/* An epsilon of 1e-5, no optional operand, and a y laid out like x. */
static inline softhalf_norm_args softhalf_norm_defaults(softhalf_layout x) {
  softhalf_norm_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.epsilon = 1e-5f;
  args.x = x;
  args.y = x;
  return args;
}

/* y = n * weight + bias in each row, where n = x / sqrt(mean(x^2) + epsilon).
 *
 * With a residual, sum = x + residual is written first, and then takes the place of x. The bits are
 * those of softhalf_add followed by the norm. `statistics` is null, or receives
 * SOFTHALF_NORM_STATISTICS floats for each of the batch * rows rows.
 *
 * Error: before its rounding, y is within 2^-21 * (|n * weight| + |bias|), so without a bias a
 * 16-bit y is within 1 ulp. This holds for every finite x, even if its squares leave fp32's range.
 *
 * A row that holds NaN or Inf is all NaN. Where the root is 0, n is 0. y and sum may each be in
 * place on x or the residual, but not on the same one. */
SOFTHALF_API softhalf_status softhalf_rms_norm(const softhalf_context* context,
                                               const softhalf_norm_args* args, const void* x,
                                               const void* residual, const void* weight,
                                               const void* bias, void* sum, void* y,
                                               float* statistics);

/* The same with x - mean(x) in place of x. A constant row gives exactly the bias.
 *
 * Error: before its rounding, y is within 2^-20 * (max |n| * |weight| + |bias|), however far the
 * mean is from 0. */
SOFTHALF_API softhalf_status softhalf_layer_norm(const softhalf_context* context,
                                                 const softhalf_norm_args* args, const void* x,
                                                 const void* residual, const void* weight,
                                                 const void* bias, void* sum, void* y,
                                                 float* statistics);

typedef struct softhalf_norm_backward_args {
  size_t struct_size;
  softhalf_flags flags;      /* SOFTHALF_ACCUMULATE (dweight and dbias), SOFTHALF_FLUSH_TINY */
  softhalf_layout x, dy, dx; /* of one shape */
  softhalf_layout dsum;      /* the gradient along the residual stream: of that shape, or absent */
  softhalf_layout weight, dweight, dbias; /* each one row with the columns of x, or absent */
} softhalf_norm_backward_args;

/* No optional operand, and dy and dx laid out like x. */
static inline softhalf_norm_backward_args softhalf_norm_backward_defaults(softhalf_layout x) {
  softhalf_norm_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.x = x;
  args.dy = x;
  args.dx = x;
  return args;
}

/* `x` is what the forward pass normalised, so its `sum` if it had a residual; dx is then the
 * gradient of both terms. `statistics` are those it wrote. With g = dy * weight, and r the
 * reciprocal of the forward pass's root, or 0 where that is 0:
 *
 *   dx      = (g - n * mean(g * n)) * r + dsum
 *   dweight = softhalf_column_sums of the fp32 products dy * n, over the whole batch
 *   dbias   = softhalf_column_sums of dy, over the whole batch
 *
 * Error: before its rounding, dx is within 2^-19 * (max |g| * (1 + max n^2) * r + |dsum|).
 *
 * NaN or Inf in a row of x or dy leaves no finite value in that row of dx. Without rows, dweight
 * and dbias are sums of nothing. dx may be in place on x, dy or dsum. */
SOFTHALF_API softhalf_status softhalf_rms_norm_backward(const softhalf_context* context,
                                                        const softhalf_norm_backward_args* args,
                                                        const void* x, const float* statistics,
                                                        const void* weight, const void* dy,
                                                        const void* dsum, void* dx, void* dweight,
                                                        void* dbias);

/* dx = ((g - mean(g)) - n * mean(g * n)) * r + dsum, otherwise the same. */
SOFTHALF_API softhalf_status softhalf_layer_norm_backward(const softhalf_context* context,
                                                          const softhalf_norm_backward_args* args,
                                                          const void* x, const float* statistics,
                                                          const void* weight, const void* dy,
                                                          const void* dsum, void* dx, void* dweight,
                                                          void* dbias);

SOFTHALF_END_C

#endif /* SOFTHALF_NORM_H_ */
