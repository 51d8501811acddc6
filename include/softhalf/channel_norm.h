/* Batch, group and instance normalisation, and their backward passes.
 *
 * The rules of base.h apply. x is [samples, C, any further axes], and only `samples` may be 0. A
 * "set" is the elements that are normalised together: a channel over all samples for a batch norm,
 * and a group of adjacent channels in one sample for a group norm.
 *
 * Order: each channel's share of a set is summed as by softhalf_reduce, and the channels' sums are
 * added in order, to a sum that keeps its rounding errors. The mean comes from the distances to the
 * set's first element, and the variance from a second pass. If the squares overflow or vanish, that
 * pass is repeated with a power of two as a factor. */
#ifndef SOFTHALF_CHANNEL_NORM_H_
#define SOFTHALF_CHANNEL_NORM_H_

#include "softhalf/tensor.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_channel_norm_args {
  size_t struct_size;
  float epsilon;        /* finite, and not negative */
  float momentum;       /* from 0 to 1: the new batch's share in the running statistics */
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY, for y */
  size_t groups;        /* of a group norm: divides C, or is 0 for C, which is an instance norm */
  softhalf_tensor x, y; /* of one shape */
  softhalf_tensor weight, bias;   /* [C], or absent */
  softhalf_tensor mean, variance; /* [C]: a batch norm's running statistics; or both absent */
} softhalf_channel_norm_args;

/* PyTorch's epsilon and momentum, no weight or bias, and a y laid out like x. */
static inline softhalf_channel_norm_args softhalf_channel_norm_defaults(softhalf_tensor x) {
  softhalf_channel_norm_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.epsilon = 1e-5f;
  args.momentum = 0.1f;
  args.x = x;
  args.y = x;
  return args;
}

/* For inference: y = (x - mean) * (weight * inverse) + bias, where the inverse is
 * 1 / sqrt(variance + epsilon), or 0 if that root is. It needs the running statistics.
 *
 * Error: before its rounding, y is within 2^-21 * (|y - bias| + |bias|). It may be in place on x.
 */
SOFTHALF_API softhalf_status softhalf_batch_norm(const softhalf_context* context,
                                                 const softhalf_channel_norm_args* args,
                                                 const void* x, const void* weight,
                                                 const void* bias, const void* mean,
                                                 const void* variance, void* y);

/* The same with the batch's own mean and variance. Each running statistic r, if there are any, then
 * becomes (1 - momentum) * r + momentum * its new value, where the variance is the unbiased one. So
 * a channel must have at least two elements. Keep those in fp32: 16 bits lose small steps.
 *
 * `statistics` is null, or receives the mean and the inverse of each set, as a dense [C, 2].
 *
 * Error: for inputs below 2^100 in magnitude that normalise to n, y is within 2^-16 * (max |n| *
 * |weight| + |bias|) + 2^-23 * |mean * inverse * weight| before its rounding. A set with Inf or NaN
 * gives NaN. y may be in place on x. */
SOFTHALF_API softhalf_status softhalf_batch_norm_training(
    const softhalf_context* context, const softhalf_channel_norm_args* args, const void* x,
    const void* weight, const void* bias, void* mean, void* variance, void* y, float* statistics);

/* The same for a group or an instance norm, which has no running statistics. `statistics` is a
 * dense [samples, groups, 2]. */
SOFTHALF_API softhalf_status softhalf_group_norm(const softhalf_context* context,
                                                 const softhalf_channel_norm_args* args,
                                                 const void* x, const void* weight,
                                                 const void* bias, void* y, float* statistics);

typedef struct softhalf_channel_norm_backward_args {
  size_t struct_size;
  float epsilon;
  softhalf_flags flags; /* SOFTHALF_ACCUMULATE, for dweight and dbias; SOFTHALF_FLUSH_TINY */
  size_t groups;
  softhalf_tensor x, dy;
  softhalf_tensor dx;                     /* of the same shape, or absent */
  softhalf_tensor weight, dweight, dbias; /* each [C], or absent */
  softhalf_tensor mean, variance;         /* both [C] after softhalf_batch_norm, or else absent */
} softhalf_channel_norm_backward_args;

/* Gradients laid out like their operands, for a pass that measured its own statistics. */
static inline softhalf_channel_norm_backward_args softhalf_channel_norm_backward_defaults(
    const softhalf_channel_norm_args* forward) {
  softhalf_channel_norm_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.epsilon = forward->epsilon;
  args.flags = forward->flags;
  args.groups = forward->groups;
  args.x = args.dx = forward->x;
  args.dy = forward->y;
  args.weight = args.dweight = forward->weight;
  args.dbias = forward->bias;
  return args;
}

/* With n = (x - mean) * inverse and g = dy * weight, and means over a set:
 *
 *   dx = inverse * (g - mean(g) - n * mean(g * n)),  dweight = sum(dy * n),  dbias = sum(dy)
 *
 * It takes the `statistics` of softhalf_batch_norm_training. For a frozen norm it takes the running
 * mean and variance instead, `statistics` is null, and dx = inverse * g.
 *
 * Error: before its rounding, each result is within 2^-16 of its formula with all terms made
 * positive. dx may be in place on x or dy. */
SOFTHALF_API softhalf_status softhalf_batch_norm_backward(
    const softhalf_context* context, const softhalf_channel_norm_backward_args* args, const void* x,
    const void* weight, const void* mean, const void* variance, const float* statistics,
    const void* dy, void* dx, void* dweight, void* dbias);

/* The same for softhalf_group_norm. dweight and dbias add their samples' sums in order, and keep
 * the rounding errors. */
SOFTHALF_API softhalf_status softhalf_group_norm_backward(
    const softhalf_context* context, const softhalf_channel_norm_backward_args* args, const void* x,
    const void* weight, const float* statistics, const void* dy, void* dx, void* dweight,
    void* dbias);

typedef struct softhalf_fold_batch_norm_args {
  size_t struct_size;
  float epsilon;
  softhalf_flags flags; /* SOFTHALF_TRANSPOSED */
  size_t groups;        /* of the convolution */
  /* The convolution's, with O outputs. A linear layer's [O, K] will do too. */
  softhalf_tensor weights;
  softhalf_tensor bias;                   /* [O], or absent */
  softhalf_tensor norm_weight, norm_bias; /* [O], or absent */
  softhalf_tensor mean, variance;         /* [O] */
  softhalf_tensor folded_weights;         /* of the shape of the weights */
  softhalf_tensor folded_bias;            /* [O] */
} softhalf_fold_batch_norm_args;

/* No bias yet. `vector` describes each of the norm's four, and the folded bias. */
static inline softhalf_fold_batch_norm_args softhalf_fold_batch_norm_defaults(
    softhalf_tensor weights, softhalf_tensor vector) {
  softhalf_fold_batch_norm_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.epsilon = 1e-5f;
  args.groups = 1;
  args.weights = args.folded_weights = weights;
  args.norm_weight = args.norm_bias = args.mean = args.variance = args.folded_bias = vector;
  return args;
}

/* The weights and the bias of one convolution that does the work of this one and of a
 * softhalf_batch_norm after it. With f = norm_weight * inverse for each output channel, they are
 * weights * f and (bias - mean) * f + norm_bias.
 *
 * Error: as for softhalf_batch_norm. The weights are rounded anew, so fold from fp32 ones where you
 * have them. Each result may be in place on its original. */
SOFTHALF_API softhalf_status softhalf_fold_batch_norm(
    const softhalf_context* context, const softhalf_fold_batch_norm_args* args, const void* weights,
    const void* bias, const void* norm_weight, const void* norm_bias, const void* mean,
    const void* variance, void* folded_weights, void* folded_bias);

SOFTHALF_END_C

#endif /* SOFTHALF_CHANNEL_NORM_H_ */
