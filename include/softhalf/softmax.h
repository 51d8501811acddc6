/* Softmax and log-softmax over rows, and their backward passes.
 *
 * The rules of base.h apply. Errors are stated for rows of up to 2^18 elements. */
#ifndef SOFTHALF_SOFTMAX_H_
#define SOFTHALF_SOFTMAX_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_softmax_args {
  size_t struct_size;
  float scale;          /* finite */
  softhalf_flags flags; /* SOFTHALF_ZERO_MASKED_ROWS, SOFTHALF_FLUSH_TINY */
  softhalf_layout x, y; /* of one shape */
  /* Additive (bf16, fp16, fp32), SOFTHALF_BOOL, or absent. It has the columns of x. Its batch and
   * its rows are those of x, or 1 to serve all. */
  softhalf_layout mask;
} softhalf_softmax_args;

/* Scale 1, no mask, and a y laid out like x. */
static inline softhalf_softmax_args softhalf_softmax_defaults(softhalf_layout x) {
  softhalf_softmax_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.scale = 1;
  args.x = x;
  args.y = x;
  return args;
}

/* y = exp(z) / sum exp(z) in each row, for the logits z = scale * x + mask, with the product and
 * the sum each rounded to fp32. Where a boolean mask is 0, z is -Inf whatever x holds.
 *
 * Error: a 16-bit y is within 1 ulp of the exact function of z. An fp32 y has a relative error
 * below (16 + max z - z) * 2^-24.
 *
 * A z of -Inf gives +0, and any number of them on either side of a row change no other bit of it. A
 * row that holds NaN or +Inf is all NaN. So is a row of only -Inf, unless SOFTHALF_ZERO_MASKED_ROWS
 * is set. y may be in place on x. */
SOFTHALF_API softhalf_status softhalf_softmax(const softhalf_context* context,
                                              const softhalf_softmax_args* args, const void* x,
                                              const void* mask, void* y);

/* y = z - log sum exp(z), so -Inf where z is. Otherwise as softhalf_softmax.
 *
 * Error: a 16-bit y is within 1 ulp, and an fp32 y has a relative error below 2^-16, also where one
 * logit dominates and y is almost 0. */
SOFTHALF_API softhalf_status softhalf_log_softmax(const softhalf_context* context,
                                                  const softhalf_softmax_args* args, const void* x,
                                                  const void* mask, void* y);

/* The workspace for either call on `threads` threads. */
SOFTHALF_API softhalf_status softhalf_softmax_workspace(const softhalf_softmax_args* args,
                                                        size_t threads,
                                                        softhalf_workspace_size* size);

typedef struct softhalf_softmax_backward_args {
  size_t struct_size;
  float scale;               /* that of the forward pass */
  softhalf_flags flags;      /* SOFTHALF_FLUSH_TINY */
  softhalf_layout y, dy, dx; /* of one shape */
  /* That of the forward pass, or absent. dx is +0 where it is false or -Inf. Softmax gives zeros
   * there without it. */
  softhalf_layout mask;
} softhalf_softmax_backward_args;

/* Scale 1, no mask, and dy and dx laid out like y. */
static inline softhalf_softmax_backward_args softhalf_softmax_backward_defaults(softhalf_layout y) {
  softhalf_softmax_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.scale = 1;
  args.y = y;
  args.dy = y;
  args.dx = y;
  return args;
}

/* dx = scale * y * (dy - sum(y * dy)) in each row, where y is the forward result.
 *
 * Error: before its rounding, dx is within 2^-21 * |scale * y| * (|dy| + sum |y * dy|).
 *
 * The sum takes in the whole row, so dy must be finite at hidden positions too: NaN or Inf in a row
 * of dy leaves only the mask's zeros finite. dx may be in place on y or dy. */
SOFTHALF_API softhalf_status softhalf_softmax_backward(const softhalf_context* context,
                                                       const softhalf_softmax_backward_args* args,
                                                       const void* y, const void* dy,
                                                       const void* mask, void* dx);

/* dx = scale * (dy - exp(y) * sum dy), where y is the forward result; a y above 0 counts as 0.
 *
 * Error: before its rounding, dx is within 2^-20 * |scale| * (|dy| + exp(y) * sum |dy|), taking an
 * exp(y) below 2^-126 as 0. Otherwise as softhalf_softmax_backward. */
SOFTHALF_API softhalf_status softhalf_log_softmax_backward(
    const softhalf_context* context, const softhalf_softmax_backward_args* args, const void* y,
    const void* dy, const void* mask, void* dx);

SOFTHALF_END_C

#endif /* SOFTHALF_SOFTMAX_H_ */
