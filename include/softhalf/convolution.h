/* Convolution in 1, 2 and 3 dimensions, plain or transposed, and its backward pass.
 *
 * The rules of base.h apply, and window.h has the limits on images. Below, x has C channels, y has
 * O, and there are G groups. */
#ifndef SOFTHALF_CONVOLUTION_H_
#define SOFTHALF_CONVOLUTION_H_

#include "softhalf/activation.h"
#include "softhalf/window.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_convolution_args {
  size_t struct_size;
  softhalf_flags flags;       /* SOFTHALF_TRANSPOSED, SOFTHALF_FLUSH_TINY */
  softhalf_function function; /* the activation, or 0 for none */
  float negative_slope;       /* of SOFTHALF_LEAKY_RELU; finite */
  size_t groups;              /* divides C and O; C for a depthwise convolution */
  softhalf_window window;
  softhalf_tensor x;        /* [samples, C, spatial...] */
  softhalf_tensor weights;  /* [O, C / G, kernel...], or if transposed [C, O / G, kernel...] */
  softhalf_tensor bias;     /* [O], or absent */
  softhalf_tensor residual; /* of the shape of y, or absent */
  softhalf_tensor y;        /* [samples, O, spatial...]: see softhalf_convolution_output */
} softhalf_convolution_args;

/* The y that the other arguments give, with the dtype of x, and stored like it.
 *
 * For a transposed convolution that is the smallest y. Each spatial axis may be longer by less than
 * its stride or its dilation, which is PyTorch's output_padding. */
static inline softhalf_tensor softhalf_convolution_output(const softhalf_convolution_args* args) {
  const softhalf_window* window = &args->window;
  const int transposed = (args->flags & SOFTHALF_TRANSPOSED) != 0;
  softhalf_tensor y = args->x;
  size_t i;
  y.sizes[1] = transposed ? args->weights.sizes[1] * args->groups : args->weights.sizes[0];
  for (i = 0; i < 3; ++i) {
    const size_t size = args->x.sizes[2 + i], kernel = args->weights.sizes[2 + i];
    const size_t spread = (size - 1) * window->stride[i] + (kernel - 1) * window->dilation[i] + 1;
    const size_t padding = window->pad_before[i] + window->pad_after[i];
    y.sizes[2 + i] = !transposed        ? softhalf_window_count(window, i, size, kernel, 0)
                     : spread > padding ? spread - padding
                                        : 0;
  }
  return softhalf_stored_like(&args->x, y.sizes);
}

/* One group, no bias, residual or activation, and the y that follows from those. */
static inline softhalf_convolution_args softhalf_convolution_defaults(softhalf_tensor x,
                                                                      softhalf_tensor weights,
                                                                      softhalf_window window) {
  softhalf_convolution_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.negative_slope = 0.01f;
  args.groups = 1;
  args.window = window;
  args.x = x;
  args.weights = weights;
  args.y = softhalf_convolution_output(&args);
  return args;
}

/* y = function((total + bias) + residual), where the total is sum(x * weights) over the kernel and
 * the channels of the group. As in PyTorch, the kernel is not flipped. With SOFTHALF_TRANSPOSED,
 * the window describes the convolution that leads from y to x, and this is its transpose.
 *
 * Order: the total is that of softhalf_gemm, with k running over the kernel's positions in
 * row-major order, and within each over the channels. So a 1 x 1 convolution has the bits of
 * softhalf_gemm_activation. A position in the padding counts as an x of +0, which makes NaN of an
 * infinite weight. If transposed, k leaves out the positions that fall between two inputs.
 *
 * Error: with K terms, the total is within (128 + K / 128 + 1) * 2^-24 * sum |x * weights|. The
 * bias and the residual each add one fp32 rounding. activation.h has the function's error.
 *
 * y may be in place on the residual. */
SOFTHALF_API softhalf_status softhalf_convolution(const softhalf_context* context,
                                                  const softhalf_convolution_args* args,
                                                  const void* x, const void* weights,
                                                  const void* bias, const void* residual, void* y);

/* The workspace for that call on `threads` threads. The least is 0. */
SOFTHALF_API softhalf_status softhalf_convolution_workspace(const softhalf_convolution_args* args,
                                                            size_t threads,
                                                            softhalf_workspace_size* size);

/* The description of what softhalf_convolution_pack makes of `weights`. Any call but
 * softhalf_convolution refuses it. */
static inline softhalf_tensor softhalf_packed_weights(softhalf_tensor weights) {
  weights.strides[0] = SOFTHALF_PACKED_STRIDE;
  return weights;
}

/* The bytes that softhalf_convolution_pack needs: at most those of the weights with an O / G above
 * 16 rounded up to a multiple of that, and a 64-byte header. */
SOFTHALF_API softhalf_status softhalf_convolution_packed_size(const softhalf_convolution_args* args,
                                                              size_t* bytes);

/* Copies the weights, in their own type, into the order that convolves fastest. Of `args`, it reads
 * only the weights, the groups and SOFTHALF_TRANSPOSED, so the result serves any image and window.
 * The rest is as for softhalf_pack: it changes no result, and is not a storage format. */
SOFTHALF_API softhalf_status softhalf_convolution_pack(const softhalf_context* context,
                                                       const softhalf_convolution_args* args,
                                                       const void* weights, void* packed,
                                                       size_t packed_bytes);

typedef struct softhalf_convolution_backward_args {
  size_t struct_size;
  softhalf_flags flags; /* SOFTHALF_TRANSPOSED, SOFTHALF_ACCUMULATE, SOFTHALF_FLUSH_TINY */
  size_t groups;
  softhalf_window window;
  softhalf_tensor x, weights, dy;
  softhalf_tensor dx, dweights, dbias; /* each has the shape of its operand, or is absent */
} softhalf_convolution_backward_args;

/* Gradients laid out like their operands. There is a dbias if there was a bias. */
static inline softhalf_convolution_backward_args softhalf_convolution_backward_defaults(
    const softhalf_convolution_args* forward) {
  softhalf_convolution_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.flags = forward->flags;
  args.groups = forward->groups;
  args.window = forward->window;
  args.x = args.dx = forward->x;
  args.weights = args.dweights = forward->weights;
  args.dy = forward->y;
  args.dbias = forward->bias;
  return args;
}

/* The gradients of a convolution without its activation. That of the residual is dy itself.
 *
 *   dx        the convolution of dy with the same weights, transposed if the forward one was not
 *   dweights  the total of softhalf_gemm, with k running over the samples, and within each over
 *             the positions of dy, or if transposed of x
 *   dbias     softhalf_reduce's sum of dy over all axes but the channels
 *
 * Each has the order and the error limit of the sum that it is. SOFTHALF_ACCUMULATE applies to
 * dweights and dbias. x is read only for dweights, and the weights only for dx: otherwise they may
 * be null. It is never in place. */
SOFTHALF_API softhalf_status softhalf_convolution_backward(
    const softhalf_context* context, const softhalf_convolution_backward_args* args, const void* x,
    const void* weights, const void* dy, void* dx, void* dweights, void* dbias);

/* The workspace for that call on `threads` threads. The least is 0. */
SOFTHALF_API softhalf_status softhalf_convolution_backward_workspace(
    const softhalf_convolution_backward_args* args, size_t threads, softhalf_workspace_size* size);

SOFTHALF_END_C

#endif /* SOFTHALF_CONVOLUTION_H_ */
