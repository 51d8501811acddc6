/* Reductions, cumulative sums and scatter-add, along any axes. The rules of base.h apply. */
#ifndef SOFTHALF_REDUCTION_H_
#define SOFTHALF_REDUCTION_H_

#include "softhalf/tensor.h"

SOFTHALF_BEGIN_C

/* Below, n elements are reduced to one, and e is 70 * 2^-24. Errors are those before the rounding,
 * for an n of up to 2^24. */
typedef int32_t softhalf_reducer;
enum {
  SOFTHALF_SUM = 1,  /* within e * sum |x| */
  SOFTHALF_MEAN = 2, /* that sum / n */
  /* sum (x - m)^2 / (n - correction), where m is the first x plus the mean distance from it. It is
   * NaN unless n is above the correction. For |x| below 2^100, it is within 2 e of itself, plus
   * twice the square of m's error, which is below 2^-24 * |m| + 2 e * max |x - first x|. */
  SOFTHALF_VARIANCE = 3,
  /* sqrt(sum x^2), with a relative error below e. Squares that overflow or vanish do no harm. */
  SOFTHALF_NORM = 4,
  SOFTHALF_MAX = 5, /* exact; NaN if there is one, and +0 counts as greater than -0 */
  SOFTHALF_MIN = 6,
  SOFTHALF_ARGMAX = 7, /* the index of the first NaN, or else of the first x equal to the maximum */
  SOFTHALF_ARGMIN = 8,
  SOFTHALF_LOGSUMEXP = 9 /* max + log sum exp(x - max), within 2 e + 2^-23 * (|max| + log n) */
};

typedef struct softhalf_reduce_args {
  size_t struct_size;
  softhalf_reducer reducer;
  uint32_t axes;        /* bit i is set if axis i is reduced */
  float correction;     /* for the variance: finite, and not negative */
  softhalf_flags flags; /* SOFTHALF_ACCUMULATE, SOFTHALF_FLUSH_TINY; neither for an index */
  softhalf_tensor x;
  /* The shape of x, with the reduced axes either of size 1 or left out. For an index it is int32 or
   * int64, and counts in row-major order through those axes. */
  softhalf_tensor y;
} softhalf_reduce_args;

/* The unbiased variance, and a dense y without the reduced axes: int64, or of the dtype of x. */
static inline softhalf_reduce_args softhalf_reduce_defaults(softhalf_reducer reducer,
                                                            softhalf_tensor x, uint32_t axes) {
  softhalf_reduce_args args;
  size_t sizes[SOFTHALF_MAX_RANK] = {0};
  uint32_t i, rank = 0;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.reducer = reducer;
  args.axes = axes;
  args.correction = 1;
  args.x = x;
  for (i = 0; i < x.rank && i < SOFTHALF_MAX_RANK; ++i) {
    if ((axes >> i & 1) == 0) sizes[rank++] = x.sizes[i];
  }
  args.y = softhalf_dense(x.dtype, rank, sizes);
  if (reducer == SOFTHALF_ARGMAX || reducer == SOFTHALF_ARGMIN) args.y.dtype = SOFTHALF_INT64;
  return args;
}

/* Reduces x over some of its axes. The sum is also the backward pass of broadcasting.
 *
 * Order: the terms t of a sum, in row-major order, are cut into blocks of 4096, and those into
 * rounds of 64. Each round adds (t[i] + t[i + 16]) + (t[i + 32] + t[i + 48]) to partial sum i of
 * 16, with +0 past the end. A block's partial sums are merged by halving, and the blocks' sums are
 * added in order, to a sum that keeps its rounding errors.
 *
 * Of no elements, the mean is NaN and the logsumexp -Inf, and an extreme or its index is refused.
 * It is never in place. */
SOFTHALF_API softhalf_status softhalf_reduce(const softhalf_context* context,
                                             const softhalf_reduce_args* args, const void* x,
                                             void* y);

typedef struct softhalf_axis_args {
  size_t struct_size;
  uint32_t axis;
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY, and any that the function names */
  softhalf_tensor x, y; /* of one shape */
} softhalf_axis_args;

/* A y laid out like x. */
static inline softhalf_axis_args softhalf_axis_defaults(softhalf_tensor x, uint32_t axis) {
  softhalf_axis_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.axis = axis;
  args.x = x;
  args.y = x;
  return args;
}

/* y[i] = x[0] + ... + x[i], along the axis.
 *
 * Order: x is cut into runs of 64. y[i] is the sum of its run up to i, in order from +0, added to
 * the sum of the earlier runs, which keeps its rounding errors.
 *
 * Error: before its rounding, y[i] is within e * (|x[0]| + ... + |x[i]|). It may be in place. */
SOFTHALF_API softhalf_status softhalf_cumulative_sum(const softhalf_context* context,
                                                     const softhalf_axis_args* args, const void* x,
                                                     void* y);

typedef struct softhalf_scatter_add_args {
  size_t struct_size;
  uint32_t axis;
  softhalf_flags flags;    /* SOFTHALF_ACCUMULATE, SOFTHALF_FLUSH_TINY */
  softhalf_tensor x;       /* the shape of y, but for the axis */
  softhalf_tensor indices; /* int32 or int64; broadcasts to x */
  softhalf_tensor y;
} softhalf_scatter_add_args;

/* Overwrites y. */
static inline softhalf_scatter_add_args softhalf_scatter_add_defaults(softhalf_tensor x,
                                                                      softhalf_tensor indices,
                                                                      softhalf_tensor y,
                                                                      uint32_t axis) {
  softhalf_scatter_add_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.axis = axis;
  args.x = x;
  args.indices = indices;
  args.y = y;
  return args;
}

/* Along the axis, y[j] is the sum of each x[i] whose index is j, or +0 if there is none. Indices
 * that vary only along the axis make it PyTorch's index_add, which is the gradient of a lookup. An
 * index outside y is SOFTHALF_BAD_VALUE.
 *
 * Order and error are those of softhalf_embedding_backward. It is never in place. */
SOFTHALF_API softhalf_status softhalf_scatter_add(const softhalf_context* context,
                                                  const softhalf_scatter_add_args* args,
                                                  const void* x, const void* indices, void* y);

/* The workspace for that call on `threads` threads. The least is 0. With the best, time is linear
 * in x and y. That takes 8 bytes for each y along the axis, and so may exceed
 * SOFTHALF_MAX_WORKSPACE_PER_THREAD. With a fraction of those, it reads the indices more often. */
SOFTHALF_API softhalf_status softhalf_scatter_add_workspace(const softhalf_scatter_add_args* args,
                                                            size_t threads,
                                                            softhalf_workspace_size* size);

SOFTHALF_END_C

#endif /* SOFTHALF_REDUCTION_H_ */
