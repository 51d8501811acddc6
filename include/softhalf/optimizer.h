/* AdamW, Adam and SGD steps that do not lose small updates. The rules of base.h apply. */
#ifndef SOFTHALF_OPTIMIZER_H_
#define SOFTHALF_OPTIMIZER_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_algorithm;
enum { SOFTHALF_ADAMW = 1, SOFTHALF_ADAM = 2, SOFTHALF_SGD = 3 };

/* How an update reaches a 16-bit weight. fp32 weights take the first two, which are then alike. */
typedef int32_t softhalf_update;
enum {
  /* Round stochastically, so that updates of any size count on average. Needs no memory. */
  SOFTHALF_UPDATE_STOCHASTIC = 0,
  /* Round to nearest. An update below half an ulp of the weight is lost. */
  SOFTHALF_UPDATE_NEAREST = 1,
  /* `extra` is bf16, starts as zeros, and carries what rounding lost: the precise weight is
   * weights + extra. */
  SOFTHALF_UPDATE_KAHAN = 2,
  /* `extra` is fp32 and starts as a copy of the weights. It takes the update, and the weights are
   * overwritten with it, rounded to nearest. */
  SOFTHALF_UPDATE_MASTER = 3
};

typedef struct softhalf_optimizer_args {
  size_t struct_size;
  softhalf_algorithm algorithm;
  softhalf_update update;
  softhalf_dtype weight_dtype;   /* bf16, fp16 or fp32 */
  softhalf_dtype gradient_dtype; /* bf16, fp16 or fp32 */
  softhalf_dtype moment_dtype;   /* bf16 (always rounded stochastically) or fp32 */
  softhalf_flags flags; /* SOFTHALF_SKIP_NON_FINITE, SOFTHALF_NESTEROV, SOFTHALF_FLUSH_TINY */
  size_t count;
  uint64_t step; /* 1 for the first step; do not count skipped ones */
  /* Give each tensor its own number, and each shard its offset: see softhalf_convert_args. */
  uint64_t seed, tensor, first_index;
  /* Each is finite in fp32, and only gradient_scale may be negative. */
  double learning_rate, weight_decay;
  double gradient_scale;        /* undoes the loss scale and clips: see softhalf_gradient_scale */
  double beta1, beta2, epsilon; /* AdamW and Adam; the betas are below 1 */
  double momentum, dampening;   /* SGD: at most 1. Nesterov needs a momentum, and no dampening */
} softhalf_optimizer_args;

/* Step 1 with PyTorch's default hyperparameters, gradients in the type of the weights, stochastic
 * rounding, and moments in bf16, or in fp32 for fp32 weights. */
static inline softhalf_optimizer_args softhalf_optimizer_defaults(softhalf_algorithm algorithm,
                                                                  softhalf_dtype weight_dtype,
                                                                  size_t count) {
  softhalf_optimizer_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.algorithm = algorithm;
  args.weight_dtype = weight_dtype;
  args.gradient_dtype = weight_dtype;
  args.moment_dtype = weight_dtype == SOFTHALF_FP32 ? SOFTHALF_FP32 : SOFTHALF_BF16;
  args.count = count;
  args.step = 1;
  args.learning_rate = 1e-3;
  args.weight_decay = algorithm == SOFTHALF_ADAMW ? 1e-2 : 0;
  args.gradient_scale = 1;
  args.beta1 = 0.9;
  args.beta2 = 0.999;
  args.epsilon = 1e-8;
  return args;
}

/* One step, in one pass over memory. With g = gradient_scale * gradient, in fp32:
 *
 *   Adam, SGD    g += weight_decay * w
 *   AdamW        w -= learning_rate * weight_decay * w
 *   AdamW, Adam  m = beta1 * m + (1 - beta1) * g
 *                v = beta2 * v + (1 - beta2) * g * g
 *                w -= learning_rate * (m / c1) / (sqrt(v / c2) + epsilon)
 *   SGD          m = momentum * m + (1 - dampening) * g, or g at step 1 or with no momentum
 *                w -= learning_rate * (m, or g + momentum * m with SOFTHALF_NESTEROV)
 *
 * where c1 and c2 are softhalf_bias_correction of beta1 and beta2.
 *
 * m is `moment1`, v is `moment2`, and `extra` is the Kahan buffer or the master copy. Each is a
 * dense array of `count` elements, and no two may overlap. Those that the step does not use may be
 * null: SGD has no v, and no m if its momentum is 0. Moments start as zeros.
 *
 * Rounding: the weight is rounded once, as `update` says, and takes the new moments before they are
 * rounded. A moment or a Kahan buffer below 2^-100 is stored as +0. SOFTHALF_FLUSH_TINY cuts the
 * weight.
 *
 * Error: before it is rounded, the new w is within 2^-24 * |w| + 2^-19 * d of the exact one, where
 * d is the change that the formulas give for |w|, |g| and |m|. Adam with a weight decay has no such
 * limit, since the two terms of g may cancel in v.
 *
 * An Inf or NaN gradient ruins its own weight and moments for good, unless SOFTHALF_SKIP_NON_FINITE
 * skips the step. A finite one that overflows v is not caught, and v then stays Inf. With an
 * epsilon of 0, Adam gives NaN where m and v are 0. */
SOFTHALF_API softhalf_status softhalf_optimizer_step(const softhalf_context* context,
                                                     const softhalf_optimizer_args* args,
                                                     void* weights, const void* gradients,
                                                     void* moment1, void* moment2, void* extra);

/* 1 - beta^step for beta in [0, 1), with a relative error below 2^-46, in at most 64 rounds of
 * arithmetic at any step. It is 0 at step 0, and NaN for any other beta. */
SOFTHALF_API double softhalf_bias_correction(double beta, uint64_t step);

SOFTHALF_END_C

#endif /* SOFTHALF_OPTIMIZER_H_ */
