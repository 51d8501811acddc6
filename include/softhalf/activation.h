/* Activation functions, their gated forms, and their backward passes. The rules of base.h apply. */
#ifndef SOFTHALF_ACTIVATION_H_
#define SOFTHALF_ACTIVATION_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

typedef int32_t softhalf_function;
enum {
  SOFTHALF_RELU = 1,      /* x above 0, and otherwise +0 */
  SOFTHALF_GELU = 2,      /* x (1 + erf(x / sqrt 2)) / 2 */
  SOFTHALF_GELU_TANH = 3, /* x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 */
  SOFTHALF_SILU = 4,      /* x / (1 + exp(-x)) */
  SOFTHALF_SIGMOID = 5,   /* 1 / (1 + exp(-x)) */
  SOFTHALF_TANH = 6,
  SOFTHALF_RELU6 = 7,       /* ReLU, but at most 6 */
  SOFTHALF_LEAKY_RELU = 8,  /* x above 0, and otherwise 0.01 x, unless the call takes a slope */
  SOFTHALF_HARDSIGMOID = 9, /* ReLU6(x + 3) / 6 */
  SOFTHALF_HARDSWISH = 10   /* x hardsigmoid(x) */
};

typedef struct softhalf_activation_args {
  size_t struct_size;
  softhalf_function function;
  softhalf_flags flags; /* SOFTHALF_FLUSH_TINY */
  softhalf_layout x, y; /* of one shape */
  softhalf_layout up;   /* of that shape for a gated form, or absent */
} softhalf_activation_args;

/* Not gated, and a y laid out like x. */
static inline softhalf_activation_args softhalf_activation_defaults(softhalf_function function,
                                                                    softhalf_layout x) {
  softhalf_activation_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.function = function;
  args.x = x;
  args.y = x;
  return args;
}

/* y = f(x), or f(x) * up with the product in fp32: SwiGLU is SOFTHALF_SILU with an `up`.
 *
 * Error: a 16-bit y is within 1 ulp. In fp32, f(x) has a relative error below 10 * 2^-24, and for
 * either GELU of a negative x, below (10 + 4 x^2) * 2^-24.
 *
 * f(+-Inf) is the limit of f, and f(NaN) is NaN. GELU, SiLU, tanh and hardswish keep the sign of x,
 * also where they give 0. y may be in place on x or up. */
SOFTHALF_API softhalf_status softhalf_activation(const softhalf_context* context,
                                                 const softhalf_activation_args* args,
                                                 const void* x, const void* up, void* y);

typedef struct softhalf_activation_backward_args {
  size_t struct_size;
  softhalf_function function;
  softhalf_flags flags;      /* SOFTHALF_FLUSH_TINY */
  softhalf_layout x, dy, dx; /* of one shape */
  softhalf_layout up, dup;   /* both of that shape, or both absent */
} softhalf_activation_backward_args;

/* Not gated, and dy and dx laid out like x. */
static inline softhalf_activation_backward_args softhalf_activation_backward_defaults(
    softhalf_function function, softhalf_layout x) {
  softhalf_activation_backward_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.function = function;
  args.x = x;
  args.dy = x;
  args.dx = x;
  return args;
}

/* dx = dy * f'(x), where x is the forward input. Gated, dx = (dy * up) * f'(x) and dup = dy * f(x).
 *
 * Error: f' has the relative error of f plus 6 * 2^-24, except for x between -2 and -0.25, where
 * the slopes of GELU, SiLU and hardswish cross zero: there it is within 2^-22. Each product is an
 * fp32 one.
 *
 * f'(+-Inf) is the limit of f', f'(NaN) is NaN, and at a corner it is the slope of the flatter
 * side. Leaky ReLU has its negative slope at 0, and hardswish has 0 at -3 and 1 at 3. An infinite
 * dy gives NaN where f' is 0. dx and dup may each be in place on any one input. */
SOFTHALF_API softhalf_status softhalf_activation_backward(
    const softhalf_context* context, const softhalf_activation_backward_args* args, const void* x,
    const void* up, const void* dy, void* dx, void* dup);

SOFTHALF_END_C

#endif /* SOFTHALF_ACTIVATION_H_ */
