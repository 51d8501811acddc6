/* Softmax and cross-entropy along any axis of a tensor.
 *
 * Each has the bits, the special values and the error limit of its row function, in softmax.h or
 * cross_entropy.h, with a scale of 1 and no mask. It may be in place where that one may. */
#ifndef SOFTHALF_AXIS_SOFTMAX_H_
#define SOFTHALF_AXIS_SOFTMAX_H_

#include "softhalf/cross_entropy.h"
#include "softhalf/reduction.h"

SOFTHALF_BEGIN_C

/* Both also take SOFTHALF_ZERO_MASKED_ROWS. */
SOFTHALF_API softhalf_status softhalf_axis_softmax(const softhalf_context* context,
                                                   const softhalf_axis_args* args, const void* x,
                                                   void* y);
SOFTHALF_API softhalf_status softhalf_axis_log_softmax(const softhalf_context* context,
                                                       const softhalf_axis_args* args,
                                                       const void* x, void* y);

typedef struct softhalf_axis_softmax_backward_args {
  size_t struct_size;
  uint32_t axis;
  softhalf_flags flags;      /* SOFTHALF_FLUSH_TINY */
  softhalf_tensor y, dy, dx; /* of one shape */
} softhalf_axis_softmax_backward_args;

/* dy and dx laid out like y. */
static inline softhalf_axis_softmax_backward_args softhalf_axis_softmax_backward_defaults(
    softhalf_tensor y, uint32_t axis) {
  softhalf_axis_softmax_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.axis = axis;
  args.y = args.dy = args.dx = y;
  return args;
}

SOFTHALF_API softhalf_status softhalf_axis_softmax_backward(
    const softhalf_context* context, const softhalf_axis_softmax_backward_args* args, const void* y,
    const void* dy, void* dx);
SOFTHALF_API softhalf_status softhalf_axis_log_softmax_backward(
    const softhalf_context* context, const softhalf_axis_softmax_backward_args* args, const void* y,
    const void* dy, void* dx);

typedef struct softhalf_axis_cross_entropy_args {
  size_t struct_size;
  uint32_t axis; /* of the classes */
  softhalf_dtype target_dtype;
  softhalf_reduction reduction;
  float gradient_scale;
  softhalf_flags flags;
  int64_t ignore_index;
  softhalf_tensor logits;
  softhalf_tensor gradient; /* of the same shape, or absent */
} softhalf_axis_cross_entropy_args;

/* As softhalf_cross_entropy_defaults. */
static inline softhalf_axis_cross_entropy_args softhalf_axis_cross_entropy_defaults(
    softhalf_tensor logits, uint32_t axis) {
  softhalf_axis_cross_entropy_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.axis = axis;
  args.target_dtype = SOFTHALF_INT32;
  args.gradient_scale = 1;
  args.ignore_index = -100;
  args.logits = args.gradient = logits;
  return args;
}

/* `targets` and `row_losses` are dense, with the shape of the logits without the axis. */
SOFTHALF_API softhalf_status softhalf_axis_cross_entropy(
    const softhalf_context* context, const softhalf_axis_cross_entropy_args* args,
    const void* logits, const void* targets, float* row_losses, float* loss, void* gradient);

SOFTHALF_END_C

#endif /* SOFTHALF_AXIS_SOFTMAX_H_ */
