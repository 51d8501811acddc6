/* Pooling and resizing in 1, 2 and 3 dimensions, by PyTorch's rules, and their backward passes.
 *
 * The rules of base.h apply, and window.h has the limits on images. No call needs a workspace, and
 * none is in place.
 *
 * Order: every result here but a maximum is a weighted sum over a box of inputs. Each row of the
 * box, along the last axis, is cut into runs of 64. A run's products are rounded and summed in
 * order, and that sum times the row's weight is added to a total, for the rows and runs in order. A
 * backward pass is the same sum over the outputs that an input reached.
 *
 * Error: with n such runs, a sum is within (70 + n) * 2^-24 * sum |weight * input|. */
#ifndef SOFTHALF_POOLING_H_
#define SOFTHALF_POOLING_H_

#include "softhalf/window.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_pooling_kind;
enum {
  SOFTHALF_MAX_POOL = 1,
  SOFTHALF_AVERAGE_POOL = 2, /* without dilation */
  /* These ignore the kernel and the window. Along an axis with I inputs and O outputs, output o
   * covers the inputs from floor(o I / O) to below ceil((o + 1) I / O). */
  SOFTHALF_ADAPTIVE_MAX_POOL = 3,
  SOFTHALF_ADAPTIVE_AVERAGE_POOL = 4
};

typedef struct softhalf_pooling_args {
  size_t struct_size;
  softhalf_pooling_kind kind;
  softhalf_flags flags; /* SOFTHALF_CEIL_MODE, SOFTHALF_COUNT_PADDING, SOFTHALF_FLUSH_TINY */
  size_t kernel[3];
  softhalf_window window;  /* each padding is shorter than what the kernel spans */
  softhalf_tensor x, y;    /* with the same samples and channels: see softhalf_pooling_output */
  softhalf_tensor indices; /* for a maximum: int32 or int64, of the shape of y; or absent */
} softhalf_pooling_args;

/* The y that the other arguments give, with the dtype of x, and stored like it. An adaptive kind
 * takes a y of any size, and this gives it one position. */
static inline softhalf_tensor softhalf_pooling_output(const softhalf_pooling_args* args) {
  softhalf_tensor y = args->x;
  size_t i;
  for (i = 0; i < 3; ++i) {
    y.sizes[2 + i] = args->kind >= SOFTHALF_ADAPTIVE_MAX_POOL
                         ? 1
                         : softhalf_window_count(&args->window, i, y.sizes[2 + i], args->kernel[i],
                                                 (args->flags & SOFTHALF_CEIL_MODE) != 0);
  }
  return softhalf_stored_like(&args->x, y.sizes);
}

/* A kernel of one size along all axes, no indices, and the y that follows from those. */
static inline softhalf_pooling_args softhalf_pooling_defaults(softhalf_pooling_kind kind,
                                                              softhalf_tensor x, size_t kernel,
                                                              softhalf_window window) {
  softhalf_pooling_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.kind = kind;
  args.kernel[0] = args.kernel[1] = args.kernel[2] = kernel;
  args.window = window;
  args.x = x;
  args.y = softhalf_pooling_output(&args);
  return args;
}

/* The maximum or the average of each window, in each channel.
 *
 * A maximum ignores the padding. It is the window's last NaN, or else the first of its largest
 * values, and `indices` gets that one's row-major position among the spatial axes of x. A dilated
 * window that meets no input gives -Inf and -1.
 *
 * An average is the sum, with weights of 1, divided by the count of the window's inputs. With
 * SOFTHALF_COUNT_PADDING its padding counts too, but not what hangs over that. An adaptive average
 * to a single position is the mean of softhalf_reduce, with its order and error. */
SOFTHALF_API softhalf_status softhalf_pooling(const softhalf_context* context,
                                              const softhalf_pooling_args* args, const void* x,
                                              void* y, void* indices);

/* dx, where args->x describes dx and args->y describes dy. A maximum needs the forward pass's
 * indices, and sums each dy whose index, in its low 32 bits, names the input. An average's weight
 * is the product of 1 / count for each axis. */
SOFTHALF_API softhalf_status softhalf_pooling_backward(const softhalf_context* context,
                                                       const softhalf_pooling_args* args,
                                                       const void* dy, const void* indices,
                                                       void* dx);

/* The most elements that a spatial axis may have in a resize. */
#define SOFTHALF_MAX_RESIZE ((size_t)1 << 22)

/* Below, s is the distance between two outputs, in inputs. */
typedef int32_t softhalf_interpolation;
enum {
  SOFTHALF_NEAREST = 1,       /* input floor(o s), as PyTorch's "nearest" and OpenCV's */
  SOFTHALF_NEAREST_EXACT = 2, /* input floor((o + 1/2) s), as "nearest-exact" and Pillow's */
  SOFTHALF_LINEAR = 3,        /* so bilinear for an image, and trilinear for a volume */
  SOFTHALF_CUBIC = 4          /* Keys's kernel with a = -0.75, or with antialiasing -0.5 */
};

typedef struct softhalf_resize_args {
  size_t struct_size;
  softhalf_interpolation interpolation;
  /* SOFTHALF_FLUSH_TINY; for linear and cubic also SOFTHALF_ALIGN_CORNERS, SOFTHALF_ANTIALIAS */
  softhalf_flags flags;
  /* s for each spatial axis, or 0 for inputs / outputs. For PyTorch's scale_factor, give its
   * inverse. The last output must start within x. SOFTHALF_ALIGN_CORNERS ignores it. */
  float spacing[3];
  softhalf_tensor x, y; /* with the same samples and channels */
} softhalf_resize_args;

static inline softhalf_resize_args softhalf_resize_defaults(softhalf_interpolation interpolation,
                                                            softhalf_tensor x, softhalf_tensor y) {
  softhalf_resize_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.interpolation = interpolation;
  args.x = x;
  args.y = y;
  return args;
}

/* Resamples x to the size of y. Output o lies at input (o + 1/2) s - 1/2, or with aligned corners
 * at o s for s = (inputs - 1) / (outputs - 1). Beyond its edges, x repeats its last value. With
 * SOFTHALF_ANTIALIAS the filter widens by an s above 1, ends at the edges, and is scaled to sum to
 * 1, as in Pillow.
 *
 * Error: nearest copies its input. Otherwise places and weights are found in fp32, as PyTorch does.
 * That adds up to 2^-20 * (4 + the axis's inputs) * max |x| for each axis. */
SOFTHALF_API softhalf_status softhalf_resize(const softhalf_context* context,
                                             const softhalf_resize_args* args, const void* x,
                                             void* y);

/* dx, with the same weights, where args->x describes dx and args->y describes dy. */
SOFTHALF_API softhalf_status softhalf_resize_backward(const softhalf_context* context,
                                                      const softhalf_resize_args* args,
                                                      const void* dy, void* dx);

SOFTHALF_END_C

#endif /* SOFTHALF_POOLING_H_ */
