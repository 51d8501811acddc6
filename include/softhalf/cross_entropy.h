/* Cross-entropy of logits against class indices, fused with its gradient.
 *
 * The rules of base.h apply. Errors are stated for the rows of softmax.h. */
#ifndef SOFTHALF_CROSS_ENTROPY_H_
#define SOFTHALF_CROSS_ENTROPY_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_reduction;
enum {
  SOFTHALF_REDUCE_MEAN = 0, /* over the rows that are not ignored */
  SOFTHALF_REDUCE_SUM = 1
};

typedef struct softhalf_cross_entropy_args {
  size_t struct_size;
  softhalf_dtype target_dtype; /* SOFTHALF_INT32 or SOFTHALF_INT64 */
  softhalf_reduction reduction;
  float gradient_scale; /* finite; multiplies the gradient but not the loss: the loss scale */
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY */
  int64_t ignore_index;
  softhalf_layout logits;   /* one column for each class */
  softhalf_layout gradient; /* of the same shape, or absent */
} softhalf_cross_entropy_args;

/* int32 targets, the mean, an ignore index of -100, and a gradient laid out like the logits. */
static inline softhalf_cross_entropy_args softhalf_cross_entropy_defaults(softhalf_layout logits) {
  softhalf_cross_entropy_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.target_dtype = SOFTHALF_INT32;
  args.gradient_scale = 1;
  args.ignore_index = -100;
  args.logits = logits;
  args.gradient = logits;
  return args;
}

/* `targets` and `row_losses` have batch * rows elements. `loss` has one, and may be null.
 *
 *   row_losses[r] = -log_softmax(logits[r])[targets[r]], with the bits of an fp32 log-softmax
 *   *loss         = sum(row_losses) / n
 *   gradient[r]   = (softmax(logits[r]) - one_hot(targets[r])) * gradient_scale / n
 *
 * where n counts the rows that are not ignored, or is 1 for SOFTHALF_REDUCE_SUM.
 *
 * Error: each loss has a relative error below 2^-16. Before its rounding, the gradient is within
 * 2^-20 * |gradient_scale| / n.
 *
 * A row whose target is the ignore index is not read, and its loss and gradient are +0. The mean of
 * no rows is NaN, as in PyTorch. Any other target outside the classes is SOFTHALF_BAD_VALUE. A row
 * with NaN, +Inf or only -Inf has NaN for its loss and gradient. Otherwise a target whose logit is
 * -Inf has a loss of +Inf and a finite gradient. The gradient may be in place on the logits. */
SOFTHALF_API softhalf_status softhalf_cross_entropy(const softhalf_context* context,
                                                    const softhalf_cross_entropy_args* args,
                                                    const void* logits, const void* targets,
                                                    float* row_losses, float* loss, void* gradient);

/* The workspace for that call on `threads` threads. */
SOFTHALF_API softhalf_status softhalf_cross_entropy_workspace(
    const softhalf_cross_entropy_args* args, size_t threads, softhalf_workspace_size* size);

SOFTHALF_END_C

#endif /* SOFTHALF_CROSS_ENTROPY_H_ */
