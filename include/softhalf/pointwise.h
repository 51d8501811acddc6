/* Arithmetic and functions on each element of N-dimensional tensors. The rules of base.h apply. */
#ifndef SOFTHALF_POINTWISE_H_
#define SOFTHALF_POINTWISE_H_

#include "softhalf/activation.h"
#include "softhalf/convert.h"
#include "softhalf/random.h"

SOFTHALF_BEGIN_C

/* Each step is one fp32 operation, and none is fused. For a function, the figure is its relative
 * error in fp32, in units of 2^-24, and a 16-bit y is within 1 ulp. */
typedef int32_t softhalf_operator;
enum {
  SOFTHALF_ADD = 1,               /* a + b */
  SOFTHALF_SUBTRACT = 2,          /* a - b */
  SOFTHALF_MULTIPLY = 3,          /* a * b */
  SOFTHALF_DIVIDE = 4,            /* a / b */
  SOFTHALF_MINIMUM = 5,           /* b if it is less than a, or NaN; otherwise a */
  SOFTHALF_MAXIMUM = 6,           /* b if it is greater than a, or NaN; otherwise a */
  SOFTHALF_ADD_SCALED = 7,        /* a + alpha * b */
  SOFTHALF_CLAMP = 8,             /* minimum(maximum(a, b), c) */
  SOFTHALF_LERP = 9,              /* a + c * (b - a), or from c = 1/2 on, b - (1 - c) * (b - a) */
  SOFTHALF_POW = 10,              /* a^b, with the special cases of C's pow: 2 */
  SOFTHALF_SQRT = 11,             /* of a, correctly rounded */
  SOFTHALF_RSQRT = 12,            /* 1 / sqrt(a): 2 */
  SOFTHALF_EXP = 13,              /* of a: 4 */
  SOFTHALF_LOG = 14,              /* of a: 2 */
  SOFTHALF_SIN = 15,              /* of a, however large: 5, and 2^-43 on top */
  SOFTHALF_COS = 16,              /* likewise */
  SOFTHALF_ACTIVATE = 17,         /* function(a), as softhalf_activation */
  SOFTHALF_ACTIVATE_BACKWARD = 18 /* b * function'(a), as softhalf_activation_backward */
};

typedef struct softhalf_pointwise_args {
  size_t struct_size;
  softhalf_operator op;
  softhalf_function function; /* for the last two operators, and otherwise ignored */
  float alpha;                /* finite; also the negative slope of SOFTHALF_LEAKY_RELU */
  softhalf_flags flags;       /* SOFTHALF_FLUSH_TINY */
  softhalf_rounding rounding; /* to nearest, or for a 16-bit y stochastic */
  softhalf_counter counter;   /* for stochastic rounding, by the index in y */
  /* Each broadcasts to y, so a number is a tensor of rank 0. Those that the operator does not name
   * must be absent. */
  softhalf_tensor a, b, c;
  softhalf_tensor y;
} softhalf_pointwise_args;

/* An alpha of 1, no b or c, and a y laid out like a. */
static inline softhalf_pointwise_args softhalf_pointwise_defaults(softhalf_operator op,
                                                                  softhalf_tensor a) {
  softhalf_pointwise_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.op = op;
  args.alpha = 1;
  args.a = a;
  args.y = a;
  return args;
}

/* y = op(a, b, c), rounded once. Stochastic rounding is that of softhalf_convert. It keeps a moving
 * average in 16 bits going, where rounding to nearest would lose each step.
 *
 * y may be in place on any input that is not broadcast. */
SOFTHALF_API softhalf_status softhalf_pointwise(const softhalf_context* context,
                                                const softhalf_pointwise_args* args, const void* a,
                                                const void* b, const void* c, void* y);

SOFTHALF_END_C

#endif /* SOFTHALF_POINTWISE_H_ */
